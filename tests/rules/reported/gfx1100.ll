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
