/* The calling convention: stack, struct, vector and variable arguments, frames and switches. */
#include <alloca.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define APART __attribute__((noinline))
typedef int words __attribute__((vector_size(16)));
struct big { long a, b, c; };
struct small { short a, b; };
volatile int three = 3;

APART double many(int a, long b, signed char c, unsigned short d, int e, int f, long g,
                  float p, double q, float r, double s, float t, double u) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + p * q - r / s + t * u;
}

APART struct big structs(struct big x, struct small y) {
  return (struct big){x.c + y.a, x.a * y.b, x.b};
}

APART __int128 wide(__int128 a, unsigned __int128 b) { return a / (__int128)b + a % 1000003 + (a << three); }

APART double total(int count, ...) {
  va_list list, again;
  double sum = 0;
  va_start(list, count);
  va_copy(again, list);
  while (count--) sum += va_arg(list, int), sum *= va_arg(list, double);
  words last = va_arg(list, words);
  return sum + last[0] - last[3] + va_arg(again, int);
}

APART int fill(char *buffer, int size) { return snprintf(buffer, size, "%d-%x", size, size * 977); }

APART void frames(int size) {
  _Alignas(64) char aligned[40];
  char *dynamic = alloca(size);
  for (int i = 1; i < 4; i++) {
    char varying[size + i];
    printf("%d %s ", fill(varying, size + i), varying);
  }
  fill(dynamic, size), fill(aligned, 40);
  char *volatile seen = aligned;
  printf("%s %s %ld %d %d %d %d\n", dynamic, aligned, (long)seen % 64, 1, 2, 3, size);
}

APART int choose(int key) {
  switch (key) {
  case 0: return puts("zero") > 0;
  case 1: case 7: return three;
  case 2: return key / three;
  case 100: return -key % three;
  default: return (unsigned)key / (unsigned)three;
  }
}

APART int sibling(int (*function)(int), int key) { return function(key + 1); }

int main(void) {
  int n = three;
  printf("%.6f\n", many(n, -n, -n, 65535, 5, -6, 7, 1.5f, n, 2.5f, 4, -0.25f, 8));
  struct big r = structs((struct big){n, 5, -7}, (struct small){-2, 9});
  printf("%ld %ld %ld\n", r.a, r.b, r.c);
  __int128 w = wide(-((__int128)n << 90) - 12345, 7777777);
  printf("%lx %lx %g\n", (long)(w >> 64), (long)w, (double)w);
  printf("%.3f\n", total(6, 1, 1.5, 2, 2.5, 3, -0.5, 4, 1.25, 5, 2.0, 6, 0.75, (words){n, 2, 3, 40}));
  frames(n + 6);
  for (int key = -3; key < 120; key += key < 8 ? 1 : 91) printf("%d ", sibling(choose, key));
  printf("%.5f %.5f %g %g\n", pow(n, 0.3), fmod(7.5, n), floor(-n / 2.0), copysign(2, -n));
}
