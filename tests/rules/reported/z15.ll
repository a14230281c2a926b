; At most 7: one multiply gives both the product and its overflow.
define zeroext i1 @scale_level(i32 %levels, i32 %gains, ptr %out) {
  %level = trunc i32 %levels to i8
  %gain = trunc i32 %gains to i8
  %pair = call { i8, i1 } @llvm.umul.with.overflow.i8(i8 %level, i8 %gain)
  %product = extractvalue { i8, i1 } %pair, 0
  store i8 %product, ptr %out
  %r = extractvalue { i8, i1 } %pair, 1
  ret i1 %r
}

; At most 1: one VPKSH, which clamps and narrows.
define <16 x i8> @to_signed_bytes(<8 x i16> %front, <8 x i16> %back) {
  %f.top = call <8 x i16> @llvm.smin.v8i16(<8 x i16> %front, <8 x i16> splat (i16 127))
  %f = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %f.top, <8 x i16> splat (i16 -128))
  %b.top = call <8 x i16> @llvm.smin.v8i16(<8 x i16> %back, <8 x i16> splat (i16 127))
  %b = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %b.top, <8 x i16> splat (i16 -128))
  %both = shufflevector <8 x i16> %f, <8 x i16> %b, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %r = trunc <16 x i16> %both to <16 x i8>
  ret <16 x i8> %r
}

; At most 16: the borrows stay in vector registers.
define void @subtract_three_quadwords(ptr %p, ptr %q) {
  %p1 = getelementptr i128, ptr %p, i64 1
  %q1 = getelementptr i128, ptr %q, i64 1
  %p2 = getelementptr i128, ptr %p, i64 2
  %a = load i128, ptr %p
  %b = load i128, ptr %q
  %c = load i128, ptr %p1
  %d = load i128, ptr %q1
  %e = load i128, ptr %p2
  %x = call {i128, i1} @llvm.usub.with.overflow.i128(i128 %a, i128 %b)
  %s = extractvalue {i128, i1} %x, 0
  %k = extractvalue {i128, i1} %x, 1
  %kz = zext i1 %k to i128
  %y = call {i128, i1} @llvm.usub.with.overflow.i128(i128 %c, i128 %d)
  %u = extractvalue {i128, i1} %y, 0
  %l = extractvalue {i128, i1} %y, 1
  %z = call {i128, i1} @llvm.usub.with.overflow.i128(i128 %u, i128 %kz)
  %v = extractvalue {i128, i1} %z, 0
  %m = extractvalue {i128, i1} %z, 1
  %o = or i1 %l, %m
  %oz = zext i1 %o to i128
  %r = sub i128 %e, %oz
  store i128 %s, ptr %p
  store i128 %v, ptr %p1
  store i128 %r, ptr %p2
  ret void
}
