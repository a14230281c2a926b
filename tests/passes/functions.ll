; gfx900 after functions: a remainder of floats is a loop of exact steps.
define float @f(float %a, float %b) {
  %r = frem float %a, %b
  ret float %r
}
