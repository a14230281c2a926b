// Encrypts a buffer with an add-rotate-xor stream cipher, and authenticates it.
int printf(const char *, ...);
static unsigned char text[4096];
static unsigned turned(unsigned x, int n) { return x << n | x >> (32 - n); }
#define MIX(a, b, c, d) \
  (a += b, d = turned(d ^ a, 16), c += d, b = turned(b ^ c, 12), \
   a += b, d = turned(d ^ a, 8), c += d, b = turned(b ^ c, 7))

__attribute__((noinline)) void block(const unsigned *key, unsigned *out) {
  unsigned x[16];
  for (int i = 0; i < 16; i++) x[i] = key[i];
  for (int round = 0; round < 10; round++) {
    for (int i = 0; i < 4; i++) MIX(x[i], x[4 + i], x[8 + i], x[12 + i]);
    for (int i = 0; i < 4; i++) MIX(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
  }
  for (int i = 0; i < 16; i++) out[i] = x[i] + key[i];
}

__attribute__((noinline)) unsigned long tag(const unsigned char *p, int n, unsigned long key) {
  unsigned long sum = 0, prime = (1ul << 61) - 1;
  for (int i = 0; i + 1 < n; i += 2) {
    unsigned __int128 product = (unsigned __int128)(sum + (p[i] | p[i + 1] << 8)) * key;
    sum = (product & prime) + (unsigned long)(product >> 61);
    if (sum >= prime) sum -= prime;
  }
  return sum;
}

int main(void) {
  unsigned key[16], stream[16];
  for (int i = 0; i < 16; i++) key[i] = 0x9e3779b9u * (i + 1);
  for (int at = 0; at < 4096; at += 64, key[12]++) {
    block(key, stream);
    for (int i = 0; i < 64; i++) text[at + i] ^= stream[i / 4] >> i % 4 * 8;
  }
  printf("%lx\n", tag(text, 4096, 0x123456789abcdef));
}
