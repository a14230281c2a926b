// Moves bodies that attract each other, in double precision.
int printf(const char *, ...);
enum { COUNT = 8 };
struct body { double x, y, vx, vy, mass; };
static struct body bodies[COUNT];

static double inverse_root(double x) {
  union { double real; unsigned long bits; } guess = {x};
  guess.bits = 0x5fe6000000000000 - (guess.bits >> 1);
  for (int i = 0; i < 4; i++) guess.real *= 1.5 - 0.5 * x * guess.real * guess.real;
  return guess.real;
}

__attribute__((noinline)) void attract(struct body *all, int count, double step) {
  for (struct body *a = all; a < all + count; a++)
    for (struct body *b = a + 1; b < all + count; b++) {
      double dx = a->x - b->x, dy = a->y - b->y, near = inverse_root(dx * dx + dy * dy + 0.1);
      double pull = step * near * near * near;
      a->vx -= dx * b->mass * pull, a->vy -= dy * b->mass * pull;
      b->vx += dx * a->mass * pull, b->vy += dy * a->mass * pull;
    }
}

__attribute__((noinline)) int move(struct body *all, int count, double step) {
  int far = 0;
  for (int i = 0; i < count; i++) {
    all[i].x += step * all[i].vx, all[i].y += step * all[i].vy;
    if (all[i].x * all[i].x + all[i].y * all[i].y > 36) far++, all[i].vx *= 0.99;
  }
  return far;
}

int main(void) {
  int far = 0;
  for (int i = 0; i < COUNT; i++) bodies[i] = (struct body){i, i % 3, 0, i ? 2.0 / i : 0, i ? 0.1 : 9};
  for (int i = 0; i < 200; i++) attract(bodies, COUNT, 0.002), far += move(bodies, COUNT, 0.002);
  printf("%d %d %d\n", far, (int)(bodies[3].x * 1000), (int)(bodies[7].y * 1000));
}
