; At most 2: one V_SAT_PK_U8_I16 and the store.
define void @store_two_pixels(ptr addrspace(1) %out, <2 x i16> %light) {
  %top = call <2 x i16> @llvm.smin.v2i16(<2 x i16> %light, <2 x i16> splat (i16 255))
  %both = call <2 x i16> @llvm.smax.v2i16(<2 x i16> %top, <2 x i16> zeroinitializer)
  %bytes = trunc <2 x i16> %both to <2 x i8>
  store <2 x i8> %bytes, ptr addrspace(1) %out, align 2
  ret void
}

; At most 1: one V_CVT_PK_U16_F32.
define <2 x i16> @quantize_point(float %x, float %y) {
  %a = call i16 @llvm.fptoui.sat.i16.f32(float %x)
  %b = call i16 @llvm.fptoui.sat.i16.f32(float %y)
  %half = insertelement <2 x i16> poison, i16 %a, i32 0
  %r = insertelement <2 x i16> %half, i16 %b, i32 1
  ret <2 x i16> %r
}

; At most 1: a packed sum reads the high halves.
define i16 @add_high_halves(<2 x i16> %a, <2 x i16> %b) {
  %x = extractelement <2 x i16> %a, i32 1
  %y = extractelement <2 x i16> %b, i32 1
  %z = add i16 %x, %y
  ret i16 %z
}

; At most 1: a median.
define i32 @clamp_by_two_tests(i32 %a) {
  %c = icmp slt i32 %a, 0
  %d = icmp sgt i32 %a, 255
  %x = select i1 %d, i32 255, i32 %a
  %y = select i1 %c, i32 0, i32 %x
  ret i32 %y
}

; At most 5: a column of bytes is gathered once, for both rows.
define i32 @signed_column(i32 %sum, i32 %a0, i32 %a1, i32 %b0, i32 %b1, i32 %b2, i32 %b3) {
  %a0s0 = lshr i32 %a0, 0
  %a0t0 = trunc i32 %a0s0 to i8
  %a0e0 = sext i8 %a0t0 to i32
  %a0s1 = lshr i32 %a0, 8
  %a0t1 = trunc i32 %a0s1 to i8
  %a0e1 = sext i8 %a0t1 to i32
  %a0s2 = lshr i32 %a0, 16
  %a0t2 = trunc i32 %a0s2 to i8
  %a0e2 = sext i8 %a0t2 to i32
  %a0s3 = lshr i32 %a0, 24
  %a0t3 = trunc i32 %a0s3 to i8
  %a0e3 = sext i8 %a0t3 to i32
  %a1s0 = lshr i32 %a1, 0
  %a1t0 = trunc i32 %a1s0 to i8
  %a1e0 = sext i8 %a1t0 to i32
  %a1s1 = lshr i32 %a1, 8
  %a1t1 = trunc i32 %a1s1 to i8
  %a1e1 = sext i8 %a1t1 to i32
  %a1s2 = lshr i32 %a1, 16
  %a1t2 = trunc i32 %a1s2 to i8
  %a1e2 = sext i8 %a1t2 to i32
  %a1s3 = lshr i32 %a1, 24
  %a1t3 = trunc i32 %a1s3 to i8
  %a1e3 = sext i8 %a1t3 to i32
  %b0s0 = lshr i32 %b0, 8
  %b0t0 = trunc i32 %b0s0 to i8
  %b0e0 = sext i8 %b0t0 to i32
  %b1s0 = lshr i32 %b1, 8
  %b1t0 = trunc i32 %b1s0 to i8
  %b1e0 = sext i8 %b1t0 to i32
  %b2s0 = lshr i32 %b2, 8
  %b2t0 = trunc i32 %b2s0 to i8
  %b2e0 = sext i8 %b2t0 to i32
  %b3s0 = lshr i32 %b3, 8
  %b3t0 = trunc i32 %b3s0 to i8
  %b3e0 = sext i8 %b3t0 to i32
  %m000 = mul i32 %a0e0, %b0e0
  %s000 = add i32 %sum, %m000
  %m001 = mul i32 %a0e1, %b1e0
  %s001 = add i32 %s000, %m001
  %m002 = mul i32 %a0e2, %b2e0
  %s002 = add i32 %s001, %m002
  %m003 = mul i32 %a0e3, %b3e0
  %s003 = add i32 %s002, %m003
  %m100 = mul i32 %a1e0, %b0e0
  %s100 = add i32 %s003, %m100
  %m101 = mul i32 %a1e1, %b1e0
  %s101 = add i32 %s100, %m101
  %m102 = mul i32 %a1e2, %b2e0
  %s102 = add i32 %s101, %m102
  %m103 = mul i32 %a1e3, %b3e0
  %s103 = add i32 %s102, %m103
  ret i32 %s103
}

; At most 5: a column of bytes is gathered once, for both rows.
define i32 @unsigned_column(i32 %sum, i32 %a0, i32 %a1, i32 %b0, i32 %b1, i32 %b2, i32 %b3) {
  %a0s0 = lshr i32 %a0, 0
  %a0t0 = trunc i32 %a0s0 to i8
  %a0e0 = zext i8 %a0t0 to i32
  %a0s1 = lshr i32 %a0, 8
  %a0t1 = trunc i32 %a0s1 to i8
  %a0e1 = zext i8 %a0t1 to i32
  %a0s2 = lshr i32 %a0, 16
  %a0t2 = trunc i32 %a0s2 to i8
  %a0e2 = zext i8 %a0t2 to i32
  %a0s3 = lshr i32 %a0, 24
  %a0t3 = trunc i32 %a0s3 to i8
  %a0e3 = zext i8 %a0t3 to i32
  %a1s0 = lshr i32 %a1, 0
  %a1t0 = trunc i32 %a1s0 to i8
  %a1e0 = zext i8 %a1t0 to i32
  %a1s1 = lshr i32 %a1, 8
  %a1t1 = trunc i32 %a1s1 to i8
  %a1e1 = zext i8 %a1t1 to i32
  %a1s2 = lshr i32 %a1, 16
  %a1t2 = trunc i32 %a1s2 to i8
  %a1e2 = zext i8 %a1t2 to i32
  %a1s3 = lshr i32 %a1, 24
  %a1t3 = trunc i32 %a1s3 to i8
  %a1e3 = zext i8 %a1t3 to i32
  %b0s0 = lshr i32 %b0, 8
  %b0t0 = trunc i32 %b0s0 to i8
  %b0e0 = zext i8 %b0t0 to i32
  %b1s0 = lshr i32 %b1, 8
  %b1t0 = trunc i32 %b1s0 to i8
  %b1e0 = zext i8 %b1t0 to i32
  %b2s0 = lshr i32 %b2, 8
  %b2t0 = trunc i32 %b2s0 to i8
  %b2e0 = zext i8 %b2t0 to i32
  %b3s0 = lshr i32 %b3, 8
  %b3t0 = trunc i32 %b3s0 to i8
  %b3e0 = zext i8 %b3t0 to i32
  %m000 = mul i32 %a0e0, %b0e0
  %s000 = add i32 %sum, %m000
  %m001 = mul i32 %a0e1, %b1e0
  %s001 = add i32 %s000, %m001
  %m002 = mul i32 %a0e2, %b2e0
  %s002 = add i32 %s001, %m002
  %m003 = mul i32 %a0e3, %b3e0
  %s003 = add i32 %s002, %m003
  %m100 = mul i32 %a1e0, %b0e0
  %s100 = add i32 %s003, %m100
  %m101 = mul i32 %a1e1, %b1e0
  %s101 = add i32 %s100, %m101
  %m102 = mul i32 %a1e2, %b2e0
  %s102 = add i32 %s101, %m102
  %m103 = mul i32 %a1e3, %b3e0
  %s103 = add i32 %s102, %m103
  ret i32 %s103
}
