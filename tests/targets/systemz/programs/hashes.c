/* Each of xxHash's functions, at lengths that take each of their paths. */
#define XXH_INLINE_ALL
#include <stdio.h>
#include <xxhash.h>

unsigned char data[3000];

int main(void) {
  for (int i = 0; i < 3000; i++) data[i] = i * i * 31 + (i >> 3);
  for (volatile int size = 0; size < 3000; size += 1 + size / 3) {
    XXH128_hash_t wide = XXH3_128bits_withSeed(data + 1, size, size);
    printf("%x %lx %lx %lx %lx\n", XXH32(data, size, 7), XXH64(data, size, 7),
           XXH3_64bits(data, size), wide.high64, wide.low64);
  }
}
