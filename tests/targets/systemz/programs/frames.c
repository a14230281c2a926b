// Builtins that look at the stack, copies that may not call, and a buffer that is overrun.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf back;
static void *returned;

void __stack_chk_fail(void) { longjmp(back, 1); }

__attribute__((noinline)) static void fill(char *buffer, long size) { memset(buffer, 'x', size); }

__attribute__((noinline)) static int overrun(long size) {
  char small[3];
  char buffer[32];
  fill(small, 3), fill(buffer, size);
  return buffer[0] + small[2];
}

__attribute__((noinline)) static long grow(long size) {
  long sum = 0;
  for (int i = 1; i < 4; i++) {
    char buffer[size * i];
    fill(buffer, sizeof buffer);
    sum += buffer[sizeof buffer - 1];
  }
  return sum;
}

__attribute__((noinline)) static int note(char *outer) {
  returned = __builtin_return_address(0);
  return (char *)__builtin_frame_address(0) < outer && (long)outer % 64 == 0;
}

__attribute__((noinline)) static void blocks(long size, int byte) {
  static char a[700], b[700];
  memset(a, byte, size), memcpy(b + 1, a, size), memset(a + 2, 0, size / 2);
  printf("%d %d %d ", memcmp(a, b + 1, size) < 0, !memcmp(a + size / 2 + 2, b + 1, size / 3), b[size]);
}

int main(void) {
  static const char *const names[] = {"zero", "one", "two", "three"};
  for (volatile int i = 0; i < 4; i++) {
    _Alignas(64) char here;
    printf("%s %ld %d ", names[i], grow(3000 * i + 1), note(&here));
    printf("%d ", (unsigned long)((char *)returned - (char *)main) < 4096);
    blocks(i * i * 70 + i % 2, 100 + i);
    if (setjmp(back)) puts("smashed");
    else printf("%d\n", overrun(PROTECTED && i == 2 ? 40 : 32));
  }
}
