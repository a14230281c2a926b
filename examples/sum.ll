; A sum that is spelled with logic. The rule in my_rules.py makes it one addition.
define i32 @sum(i32 %a, i32 %b) {
  %either = or i32 %a, %b
  %both = and i32 %a, %b
  %sum = add i32 %either, %both
  ret i32 %sum
}
