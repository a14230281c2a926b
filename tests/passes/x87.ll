; x86-64-v3 after x87:
; Each operation on a long double becomes a statement. A load and a select stay terms.
define i64 @f(ptr %p, x86_fp80 %a, i32 %n) {
  %b = load x86_fp80, ptr %p
  %m = sitofp i32 %n to x86_fp80
  %s = fmul x86_fp80 %b, %m
  %less = fcmp olt x86_fp80 %s, %a
  %least = select i1 %less, x86_fp80 %s, x86_fp80 %a
  %r = fptoui x86_fp80 %least to i64
  ret i64 %r
}
