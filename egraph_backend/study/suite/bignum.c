// Squares factorials in long arithmetic, and adds up their decimal digits.
int printf(const char *, ...);
typedef unsigned long u64;
struct number { int length; unsigned limbs[160]; };

void scale(struct number *n, unsigned by) {
  u64 carry = 0;
  for (int i = 0; i < n->length; i++) {
    carry += (u64)n->limbs[i] * by;
    n->limbs[i] = carry;
    carry >>= 32;
  }
  if (carry) n->limbs[n->length++] = carry;
}

__attribute__((noinline)) void multiply(struct number *r, struct number *a, struct number *b) {
  r->length = a->length + b->length;
  for (int i = 0; i < r->length; i++) r->limbs[i] = 0;
  for (int i = 0; i < a->length; i++) {
    u64 carry = 0;
    for (int j = 0; j < b->length; j++) {
      carry += (u64)a->limbs[i] * b->limbs[j] + r->limbs[i + j];
      r->limbs[i + j] = carry;
      carry >>= 32;
    }
    r->limbs[i + b->length] = carry;
  }
}

__attribute__((noinline)) unsigned digit_sum(struct number *n) {
  unsigned sum = 0;
  while (n->length) {
    u64 rest = 0;
    for (int i = n->length; i--;) {
      rest = rest << 32 | n->limbs[i];
      n->limbs[i] = rest / 10000;
      rest %= 10000;
    }
    for (; rest; rest /= 10) sum += rest % 10;
    while (n->length && !n->limbs[n->length - 1]) n->length--;
  }
  return sum;
}

int main(void) {
  static struct number factorial = {1, {1}}, square;
  for (unsigned i = 1; i <= 320; i++) {
    scale(&factorial, i);
    if (i % 32) continue;
    multiply(&square, &factorial, &factorial);
    printf("%u %u\n", i, digit_sum(&square));
  }
}
