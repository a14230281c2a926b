// Arithmetic, comparisons, conversions and calls on the 80-bit floats of the x87 unit.
#include <complex.h>
#include <math.h>
#include <stdio.h>

#define APART __attribute__((noinline))
typedef long double real;

APART void compare(real a, real b) {
  printf("%d%d%d%d%d%d%d ", a < b, a <= b, a == b, a != b, a > b, !(a >= b), isunordered(a, b));
  printf("%d%d%d%d ", !!isinf(a), !!isnan(a), !!isnormal(a), !!signbit(a));
}

APART void convert(real a, unsigned long n) {
  printf("%La %La %La %La ", (real)n, (real)(long)n, (real)(int)n, (real)((__int128)n << 3));
  if (a >= 0 && a < 0x1p64L) printf("%lu %lu ", (unsigned long)a, (long)((__int128)a >> 1));
  printf("%a %a %La %La %La\n", (double)a, (float)a, floorl(a), fabsl(a), copysignl(2, a));
}

APART long double complex turned(long double complex z, int times) {
  while (times--) z = z * (0.5L + 2 * I) + 1;
  return z;
}

APART void between(real *p, int *n) { *p = *p / *n, *p = floorl(*p * *n) + *p, ++*n; }

APART real unused(real a) { return puts("unused") + a; }
APART void drops(real a) { unused(a); }

int main(void) {
  static volatile real xs[] = {0, -0.0L, 1.5L, -2.25L, 0x1.fffffffffffffffep63L, 1e-4940L, INFINITY, NAN};
  for (int i = 0; i < 8; i++) {
    real a = xs[i];
    compare(a, 1.5L), convert(a, -1UL / (i + 1)), drops(a);
    int n = 3;
    between(&a, &n);
    if (i < 6) printf("%La\n", -(a * a + 3) / (a - 7));
  }
  long double complex z = turned(xs[2], 3);
  printf("%La %La\n", creall(z), cimagl(z));
}
