// Runs a cellular automaton, and joins its live cells into regions.
int printf(const char *, ...);
enum { SIDE = 32 };
static unsigned char cells[2][SIDE + 2][SIDE + 2];
static short parents[SIDE * SIDE];

__attribute__((noinline)) void step(unsigned char (*from)[SIDE + 2], unsigned char (*to)[SIDE + 2]) {
  for (int y = 1; y <= SIDE; y++)
    for (int x = 1; x <= SIDE; x++) {
      int around = -from[y][x];
      for (int dy = -1; dy <= 1; dy++) around += from[y + dy][x - 1] + from[y + dy][x] + from[y + dy][x + 1];
      to[y][x] = around == 3 || (around == 2 && from[y][x]);
    }
}

static int root(int i) {
  while (parents[i] != i) i = parents[i] = parents[parents[i]];
  return i;
}

__attribute__((noinline)) int regions(unsigned char (*grid)[SIDE + 2]) {
  int count = 0;
  for (int i = 0; i < SIDE * SIDE; i++) {
    int x = i % SIDE + 1, y = i / SIDE + 1;
    parents[i] = i;
    if (!grid[y][x]) continue;
    count++;
    if (grid[y][x - 1]) parents[i] = root(i - 1), count--;
    if (grid[y - 1][x] && root(i - SIDE) != root(i)) parents[root(i)] = root(i - SIDE), count--;
  }
  return count;
}

int main(void) {
  int sum = 0;
  for (unsigned i = 0, seed = 2; i < SIDE * SIDE; i++)
    cells[0][i / SIDE + 1][i % SIDE + 1] = (seed = seed * 747796405 + 1) >> 29 < 3;
  for (int turn = 0; turn < 4; turn++) step(cells[turn & 1], cells[~turn & 1]), sum += regions(cells[~turn & 1]);
  printf("%d\n", sum);
}
