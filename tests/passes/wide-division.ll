; gfx900 after wide-division: a division that no rule expands becomes a loop.
define i128 @f(i128 %a, i128 %b) {
  %q = udiv i128 %a, %b
  ret i128 %q
}
