// Three checksums of one buffer: by table, by sums with a modulus, and by rotations.
int printf(const char *, ...);
typedef unsigned long u64;
static unsigned table[256];
static unsigned char data[4096];

__attribute__((noinline)) unsigned crc(const unsigned char *p, int n) {
  unsigned sum = ~0u;
  while (n--) sum = table[(sum ^ *p++) & 255] ^ sum >> 8;
  return ~sum;
}

__attribute__((noinline)) unsigned fletcher(const unsigned char *p, int n) {
  unsigned low = 1, high = 0;
  for (int i = 0; i < n; i++) {
    low = (low + p[i]) % 65521;
    high = (high + low) % 65521;
  }
  return high << 16 | low;
}

static u64 rotated(u64 x, int by) { return x << by | x >> (64 - by); }

__attribute__((noinline)) u64 mixed(const unsigned char *p, int n) {
  u64 a = n, b = 0x9e3779b97f4a7c15;
  for (; n >= 4; n -= 4, p += 4) {
    a ^= p[0] | p[1] << 8 | p[2] << 16 | (u64)p[3] << 24;
    b = rotated(b + a, 23) * 0xd6e8feb86659fd93;
    a = rotated(a, 41) + (b >> 29 & 0xffffff);
  }
  return a ^ b;
}

int main(void) {
  for (unsigned i = 0; i < 256; i++) {
    unsigned x = i;
    for (int bit = 0; bit < 8; bit++) x = x & 1 ? x >> 1 ^ 0xedb88320 : x >> 1;
    table[i] = x;
  }
  for (unsigned i = 0, seed = 1; i < sizeof data; i++) data[i] = (seed = seed * 69069 + 1) >> 24;
  for (int n = 512; n <= 4096; n += 512)
    printf("%x %x %lx\n", crc(data, n), fletcher(data, n), mixed(data, n));
}
