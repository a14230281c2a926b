; x86-64-v3 after forwarded-stores: the first mask keeps only stored bytes; the second keeps another, and the third load is volatile.
define i64 @f(ptr %p, i16 %tag) {
  %top = getelementptr i8, ptr %p, i64 6
  store i16 %tag, ptr %top
  %word = load i64, ptr %p
  %a = and i64 %word, u0x0FFF000000000000
  %b = and i64 %word, u0xFFFF800000000000
  %again = load volatile i64, ptr %p
  %c = and i64 %again, u0xFFFF000000000000
  %ab = add i64 %a, %b
  %r = sub i64 %ab, %c
  ret i64 %r
}
