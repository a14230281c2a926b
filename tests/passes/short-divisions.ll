; gfx900 after short-divisions: a quotient and its remainder share one test for high words.
define i64 @f(i64 %a, i64 %d) {
  %q = udiv i64 %a, %d
  %r = urem i64 %a, %d
  %x = xor i64 %q, %r
  ret i64 %x
}
