// Inline assembly with each kind of constraint, and jumps to the addresses of labels.
#include <stdio.h>

long table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
typedef int Lanes __attribute__((vector_size(16)));

static long process(void) {
  register long number __asm__("r1") = 20, result __asm__("r2");
  __asm__ volatile("svc 0" : "=d"(result) : "d"(number) : "memory");
  return result > 0;
}

__attribute__((noinline)) static int is_less(long a, long b) {
  __asm__ goto("cgrjl %0,%1,%l2" : : "d"(a), "d"(b) : : less);
  return a - b;
less:
  return -1 - (int)b;
}

__attribute__((noinline)) static long run(const unsigned char *code, long value) {
  static const int steps[] = {&&stop - &&stop, &&twice - &&stop, &&less - &&stop};
  goto *(&&stop + steps[*code++]);
twice:
  value *= 2;
  goto *(&&stop + steps[*code++]);
less:
  value -= 3;
  goto *(&&stop + steps[*code++]);
stop:
  return value;
}

int main(void) {
  for (volatile long n = 1; n < 6; n++) {
    long a = n, b = 7 * n, early, local[3] = {n, 0, 0};
    int word = n, code;
    char byte = n;
    __asm__("lgr %0,%1\n\tagr %0,%2 # {braces}" : "=&d"(early) : "d"(a), "d"(b) : "cc");
    __asm__("la %0,%2(%1)" : "=d"(a) : "a"(early), "J"(4000));
    __asm__("ahi %0,%2\n\tahi %1,%3" : "+d"(word), "+d"(byte) : "K"(-9), "i"(3) : "cc");
    __asm__("mvc %O0(8,%R0),%1" : "=Q"(local[1]) : "Q"(table[n]));
    __asm__("agsi %0,5" : "+S"(table[n]) : : "cc");
    __asm__("ag %0,%1" : "+d"(b) : "m"(local[1]) : "cc");
    __asm__("la %0,%a1" : "=d"(local[2]) : "p"((char *)n + 8));
    __asm__ volatile("" : "+m,r"(local[0]), "+r,m"(b) : : "memory");
    __asm__("cgr %1,%2" : "=@cc"(code) : "d"(n), "d"(3L));
    __asm__ volatile("lghi %%r13,0\n\tlghi %%r2,0\n\tlzdr %%f8" : : : "r13", "r2", "f8");
    printf("%ld %ld %ld %d %d %ld %ld %d\n", a, b, early, word, byte, table[n], local[0] + local[2], code);

    unsigned __int128 pair = n * 1000003;
    double x = n;
    float y = n;
    long double z = n;
    Lanes lanes = {n, 2, 3, 4};
    __asm__("mlgr %0,%1" : "+d"(pair) : "d"(-5L));
    __asm__("adbr %0,%0\n\tsqebr %1,%1\n\tmxbr %2,%2" : "+f"(x), "+f"(y), "+f"(z) : : "cc");
    __asm__("vaf %0,%1,%1" : "=v"(lanes) : "v"(lanes));
    printf("%lx %lx %g %g %Lg %d %d\n", (long)(pair >> 64), (long)pair, x, y, z, lanes[0], lanes[3]);
    printf("%ld %d %ld\n", process(), is_less(n, 3), run((unsigned char[]){1, n % 3, 2, 0}, n));
  }
}
