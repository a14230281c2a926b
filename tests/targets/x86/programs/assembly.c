// Named registers, parts of registers, flags as outputs, memory, vectors and labels.
#include <cpuid.h>
#include <immintrin.h>
#include <stdio.h>

#define APART __attribute__((noinline))

APART unsigned long high_product(unsigned long a, unsigned long b) {
  unsigned long high;
  __asm__("mulq %2" : "+a"(a), "=d"(high) : "rm"(b) : "cc");
  return high ^ a;
}

APART int parts(unsigned char c, unsigned short s, unsigned n) {
  __asm__("rolb %%cl, %0; xchgb %b1, %h1" : "+q"(c), "+Q"(s) : "c"(n));
  return c << 16 | s;
}

APART int carries(unsigned *sum, unsigned x) {
  _Bool carry;
  int zero;
  __asm__("addl %3, %0" : "+m"(*sum), "=@ccc"(carry), "=@ccz"(zero) : "ri"(x));
  return 2 * carry + zero;
}

APART float lanes(float x, __m256 v) {
  __asm__("vaddps %0, %0, %0; vmulss %1, %1, %1" : "+x"(v), "+x"(x) : : "xmm2", "rbx", "r12");
  return v[7] + x;
}

APART int jumps(int x) {
  __asm__ goto("testl %0, %0; js %l1" : : "r"(x) : "cc" : negative);
  return 1;
negative:
  return 2;
}

int main(void) {
  unsigned a, b, c, d, sum = -5;
  __cpuid(0, a, b, c, d);
  printf("%x %lx %x\n", b, high_product(-3, 1234567890123), parts(0x81, 0x1234, 3));
  printf("%d ", carries(&sum, 5));
  printf("%d %g %d %d\n", carries(&sum, 5), lanes(3, _mm256_set1_ps(2)), jumps(1), jumps(-1));
}
