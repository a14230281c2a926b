// Converts text between code points, UTF-8 and base 64.
int printf(const char *, ...);
enum { COUNT = 1500 };
static unsigned points[COUNT];
static unsigned char bytes[4 * COUNT + 3];
static char letters[6 * COUNT];

__attribute__((noinline)) int encode(unsigned char *p) {
  unsigned char *start = p;
  for (int i = 0; i < COUNT; i++) {
    unsigned c = points[i];
    int more = (c > 0x7f) + (c > 0x7ff) + (c > 0xffff);
    *p++ = more ? 0xff80 >> more | c >> 6 * more : c;
    while (more--) *p++ = 0x80 | (c >> 6 * more & 63);
  }
  return p - start;
}

__attribute__((noinline)) int agreeing(const unsigned char *p, const unsigned char *end) {
  int same = 0;
  for (int i = 0; p < end; i++) {
    unsigned c = *p++;
    int more = c < 0x80 ? 0 : c < 0xe0 ? 1 : c < 0xf0 ? 2 : 3;
    for (c &= more ? 63 >> more : 127; more--; p++) {
      if ((*p & 0xc0) != 0x80) return -1;
      c = c << 6 | (*p & 63);
    }
    same += c == points[i];
  }
  return same;
}

static char digit(unsigned v) { return v < 26 ? 'A' + v : v < 52 ? 'a' + v - 26 : v < 62 ? v - 4 : "+/"[v & 1]; }

__attribute__((noinline)) void base64(const unsigned char *p, int n, char *out) {
  for (; n > 0; n -= 3, p += 3) {
    unsigned v = p[0] << 16 | p[1] << 8 | p[2];
    for (int shift = 18; shift >= 0; shift -= 6) *out++ = digit(v >> shift & 63);
  }
}

int main(void) {
  for (unsigned i = 0, seed = 5; i < COUNT; i++) seed = seed * 134775813 + 1, points[i] = seed >> (12 + seed % 15);
  int length = encode(bytes);
  base64(bytes, length, letters);
  printf("%d %d %.40s\n", length, agreeing(bytes, bytes + length), letters + 1000);
}
