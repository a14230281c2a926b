// Turns a picture grey, finds its edges, and dithers it.
int printf(const char *, ...);
enum { W = 96, H = 64 };
static unsigned picture[H][W];
static unsigned char grey[H][W], edges[H][W];

static int clamped(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }
static int magnitude(int x) { return x < 0 ? -x : x; }

__attribute__((noinline)) void to_grey(const unsigned *in, unsigned char *out, int n) {
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; i++)
    out[i] = (77 * (in[i] >> 16 & 255) + 150 * (in[i] >> 8 & 255) + 29 * (in[i] & 255)) >> 8;
}

__attribute__((noinline)) void sobel(const unsigned char *p, unsigned char *out, int w, int h) {
  for (int y = 1; y < h - 1; y++)
#pragma clang loop vectorize(disable)
    for (int i = y * w + 1; i < y * w + w - 1; i++) {
      int rising = p[i - w + 1] - p[i + w - 1], falling = p[i + w + 1] - p[i - w - 1];
      int across = rising + falling + 2 * (p[i + 1] - p[i - 1]);
      int down = falling - rising + 2 * (p[i + w] - p[i - w]);
      out[i] = clamped((magnitude(across) + magnitude(down)) / 3);
    }
}

__attribute__((noinline)) unsigned dither(const unsigned char *p, int w, int h) {
  short below[W + 1] = {0};
  unsigned digest = 0;
  for (int y = 0; y < h; y++)
    for (int x = 0, carried = 0; x < w; x++) {
      int value = clamped(p[y * w + x] + carried + below[x]), error = value - (value > 127) * 255;
      carried = error * 9 / 16;
      below[x] = error - carried;
      digest = digest * 31 + (value > 127);
    }
  return digest;
}

int main(void) {
  for (int y = 0; y < H; y++)
#pragma clang loop vectorize(disable)
    for (int x = 0; x < W; x++) picture[y][x] = (x * x + y * y) << 12 ^ x * y * 5;
  to_grey(*picture, *grey, W * H);
  sobel(*grey, *edges, W, H);
  printf("%x %x\n", dither(*grey, W, H), dither(*edges, W, H));
}
