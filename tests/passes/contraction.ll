; z15 after contraction: only the difference is fused, since the last sum does not allow it.
define double @f(double %a, double %b, double %c) {
  %p = fmul contract double %a, %b
  %d = fsub contract double %c, %p
  %q = fmul contract double %d, %b
  %r = fadd double %q, %a
  ret double %r
}
