/* Storage and string instructions, and atomics of every size. */
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
#define SIGN(x) (((x) > 0) - ((x) < 0))
char first[9000], second[9000];
volatile int seven = 7;

APART void show(void) {
  unsigned hash = 0;
  for (int i = 0; i < 9000; i++) hash = hash * 31 + first[i] + 7 * second[i];
  printf("%x\n", hash);
}

APART void storage(char *a, char *b, int byte, int length) {
  memset(a, byte, 8200), memset(b + 3, 0x5a, 300), memset(a + 5000, 0, 700), show();
  memcpy(b + 400, a + 1, 8192), memcpy(a + 9, b, 77), memset(b, byte + 1, length), show();
  memmove(a + 3, a, 16), memmove(b, b + 1, 50), memcpy(a + 100, b, length), show();
  printf("%d %d %d\n", SIGN(memcmp(a, b, 77)), SIGN(memcmp(b, a, 77)), SIGN(memcmp(a + 200, b + 599, 8000)));
  for (int i = 0; i < 40; i += 3) {
    int before = memcmp(a + 9, b, 31);
    memcpy(b, a + 9, 40), b[i] ^= 0x81;
    printf("%d %d %d %d ", SIGN(before), memcmp(a + 9, b, 11) < 0, !memcmp(b, a + 9, 19), memcmp(b, a + 9, 32) > 0);
  }
}

APART void strings(char *a, char *b, const char *text) {
  long end = stpcpy(a, text) - a;
  strcpy(b, a + 1);
  printf("%ld %zu %zu %zu ", end, strlen(b), strnlen(a, seven), strnlen(a, 99));
  printf("%d %d %d ", SIGN(strcmp(a, b)), SIGN(strcmp(b, a)), strcmp(a, text));
  printf("%ld %d\n", (char *)memchr(a, text[4], seven) - a, !memchr(a, text[seven], seven));
}

#define UPDATE(kind) printf("%lx ", (long)__atomic_##kind(p, x, __ATOMIC_SEQ_CST)), x = x * 5 + 77;
#define ATOMICS(name, type)                                                                   \
  APART void name(type *p, type x) {                                                          \
    UPDATE(fetch_add) UPDATE(fetch_sub) UPDATE(fetch_or) UPDATE(fetch_and) UPDATE(fetch_xor)  \
    UPDATE(fetch_nand) UPDATE(fetch_min) UPDATE(fetch_max) UPDATE(exchange_n)                 \
    type expected = x;                                                                        \
    for (int i = 0; i < 2; i++)                                                               \
      printf("%d ", __atomic_compare_exchange_n(p, &expected, x + 1, 0, 5, 5));               \
    __atomic_store_n(p, __atomic_load_n(p, 5) + expected, 5);                                 \
  }                                                                                           \
  void each_##name(void) {                                                                    \
    _Alignas(16) type cells[4] = {1, -2, 3, -4};                                              \
    for (int i = 0; i < 4; i++) name(cells + i, (type)(seven * 0x1234567 * (i - 2)));         \
    for (int i = 0; i < 4; i++) printf("%lx\n", (long)cells[i]);                              \
  }
ATOMICS(bytes, signed char)
ATOMICS(halfwords, unsigned short)
ATOMICS(words, int)
ATOMICS(doublewords, unsigned long)

APART void others(unsigned __int128 *p, float *f) {
  p = __builtin_assume_aligned(p, 16);
  __sync_fetch_and_add(p, ~0UL), __sync_val_compare_and_swap(p, *p, *p << seven);
  printf("%lx %lx %g ", (long)(*p >> 64), (long)*p, __atomic_fetch_add(f, 1.5f, 5));
  printf("%g\n", *f);
}

int main(void) {
  storage(first, second, seven, 3 * seven);
  strings(first, second, "selection");
  each_bytes(), each_halfwords(), each_words(), each_doublewords();
  _Alignas(16) unsigned __int128 quadword = 5;
  others(&quadword, &(float){2});
}
