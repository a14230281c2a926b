; A product that cannot overflow need not be divided again.
define i64 @src_halve_a_product(i64 %x) {
  %product = mul nsw i64 %x, 6
  %half = sdiv i64 %product, 2
  ret i64 %half
}

define i64 @tgt_halve_a_product(i64 %x) {
  %half = mul nsw i64 %x, 3
  ret i64 %half
}
