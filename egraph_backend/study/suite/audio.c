// Packs sound into four bits a sample, with an adaptive step, and unpacks it.
int printf(const char *, ...);
enum { COUNT = 2400 };
struct coder { int level, index; };
static short sound[COUNT], steps[64];
static unsigned char packed[COUNT / 2];
static int within(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

static int follow(struct coder *c, int code) {
  int change = (2 * (code & 7) + 1) * steps[c->index] >> 3;
  c->level = within(code & 8 ? c->level - change : c->level + change, -32768, 32767);
  c->index = within(c->index + (code & 4 ? 2 * (code & 3) + 2 : -1), 0, 63);
  return c->level;
}

__attribute__((noinline)) void pack(void) {
  struct coder c = {0, 0};
  for (int i = 0; i < COUNT; i++) {
    int error = sound[i] - c.level, code = error < 0 ? 8 : 0, step = steps[c.index];
    error = error < 0 ? -error : error;
    for (int bit = 4; bit; bit >>= 1, step >>= 1)
      if (error >= step) code |= bit, error -= step;
    follow(&c, code);
    packed[i / 2] |= code << (i & 1) * 4;
  }
}

__attribute__((noinline)) long noise(void) {
  struct coder c = {0, 0};
  long sum = 0;
  for (int i = 0; i < COUNT; i++) {
    long error = follow(&c, packed[i / 2] >> (i & 1) * 4 & 15) - sound[i];
    sum += error * error;
  }
  return sum / COUNT;
}

int main(void) {
  for (int i = 0, step = 8; i < 64; i++, step += step / 8) steps[i] = step;
  for (int i = 0, x = 9000, v = 0; i < COUNT; i++) v -= x / 32, x += v, sound[i] = x + i * 37 % 201;
  pack();
  printf("%ld\n", noise());
}
