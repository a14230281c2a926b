; sifive-p450 after comparisons-by-length: 8 to 16 bytes are two doublewords, 4 to 7 two words, and the rest a call.
declare i32 @bcmp(ptr, ptr, i64)

define i1 @f(ptr %p, ptr %q, i64 %n) {
  %same = call i32 @bcmp(ptr %p, ptr %q, i64 %n)
  %r = icmp eq i32 %same, 0
  ret i1 %r
}
