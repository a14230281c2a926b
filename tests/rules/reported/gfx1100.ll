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
