; z15 after limits: a product of more than 32 words is refused at once.
define void @f(ptr %p, ptr %q) {
  %a = load i4096, ptr %p
  %b = load i4096, ptr %q
  %product = mul i4096 %a, %b
  store i4096 %product, ptr %p
  ret void
}
