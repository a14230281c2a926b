; gfx900 after remainders: a remainder of floats is a loop of exact steps.
define float @f(float %a, float %b) {
  %r = frem float %a, %b
  ret float %r
}
