; gfx900 after permissions: each flag picks an operation, and a product joins the sum that may take it.
define float @f(float %a, float %b, float %c) {
  %root = call afn float @llvm.sqrt.f32(float %a)
  %quotient = fdiv afn float %b, %root
  %product = fmul contract float %quotient, %c
  %sum = fsub contract float %a, %product
  %strict = fadd float %sum, %product
  ret float %strict
}
