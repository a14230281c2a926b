// long double, the library's functions and, when built for it, rounding modes and exception flags.
#include <fenv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

typedef double Pair __attribute__((vector_size(16)));

static long double total(int count, ...) {
  long double sum = 0;
  va_list list;
  va_start(list, count);
  while (count--) sum += va_arg(list, long double);
  va_end(list);
  return sum;
}

__attribute__((noinline)) static void wide(long double a, long double b, long n) {
  int exponent;
  long double whole, part = modfl(a, &whole), fraction = frexpl(a, &exponent);
  printf("%La %La %La %La %La\n", a + b, a - n, a * b + 0.1L, -a / b, sqrtl(fabsl(a)));
  printf("%La %La %La %La %d\n", fmal(a, b, n), part, whole, fraction, exponent);
  printf("%La %La %La %La\n", copysignl(b, a), floorl(a), fminl(a, b), ldexpl(a, n));
  static _Alignas(16) _Atomic long double sum;
  printf("%La %a ", sum += a, __builtin_canonicalize((double)b));
  printf("%d%d%d%d%d ", a < b, a >= b, a != b, isinf(a) != 0, fpclassify(a));
  printf("%a %a %La\n", (float)a, (double)a, total(2, (long double)(unsigned char)n, b));
  if (fabsl(a) < 100) printf("%d %ld %lx\n", (short)a, lrintl(a), (long)((__int128)(a * 1e25L) >> 30));
}

#define SHOW(format, value)                                  \
  do {                                                       \
    feclearexcept(FE_ALL_EXCEPT);                            \
    volatile __typeof__(value) kept = value;                 \
    int flags = STRICT ? fetestexcept(FE_ALL_EXCEPT) : 0;    \
    printf(format "/%x ", kept, flags);                      \
  } while (0)

__attribute__((noinline)) static void narrow(double a, float b, long n) {
  int exponent;
  SHOW("%a", a / 3);
  SHOW("%a", 1.0 / 3);
  SHOW("%a", -(b * 0.1f));
  SHOW("%a", a - a);
  SHOW("%a", (float)a);
  SHOW("%a", (float)(n * 0x1234567891L));
  SHOW("%a", __builtin_fma(a, a, b));
  SHOW("%a", fabs(sqrt(a)));
  SHOW("%a", rint(a));
  SHOW("%a", ceilf(b));
  SHOW("%a", ldexp(a, n));
  SHOW("%a", frexp(a, &exponent));
  SHOW("%a", ((Pair){a, b} / 7)[1]);
  SHOW("%La", (long double)a / 7);
  SHOW("%d", a < b);
  SHOW("%d", a == b);
  SHOW("%d", fabs(a) < 99 ? (signed char)a : 0);
  puts("");
}

int main(void) {
  static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  static volatile double values[] = {2.25, -7.7, 0, 1e300, INFINITY, NAN};
  for (int mode = 0; mode < (STRICT ? 4 : 1); mode++)
    for (int i = 0; i < 6; i++) {
      fesetround(modes[mode]);
      narrow(values[i], 0.3f * i, i + 1);
      if (i < 4) wide(values[i] / 3.0L, 1.1L + i, i - 1);
    }
}
