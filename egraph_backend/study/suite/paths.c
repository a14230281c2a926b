// Finds the cheapest ways across a grid, with a binary heap.
int printf(const char *, ...);
enum { SIDE = 40, CELLS = SIDE * SIDE };
struct entry { unsigned distance; unsigned short cell; };
static struct entry heap[4 * CELLS];
static unsigned distances[CELLS], length;
static unsigned char tolls[CELLS];

__attribute__((noinline)) void push(unsigned distance, unsigned short cell) {
  unsigned i = ++length;
  for (; i > 1 && heap[i / 2].distance > distance; i /= 2) heap[i] = heap[i / 2];
  heap[i] = (struct entry){distance, cell};
}

__attribute__((noinline)) struct entry pop(void) {
  struct entry first = heap[1], last = heap[length--];
  unsigned i = 1;
  for (unsigned child; (child = 2 * i) <= length; i = child) {
    child += child < length && heap[child + 1].distance < heap[child].distance;
    if (heap[child].distance >= last.distance) break;
    heap[i] = heap[child];
  }
  heap[i] = last;
  return first;
}

__attribute__((noinline)) unsigned cheapest(int from, int to) {
  static const signed char steps[] = {0, 1, 0, -1, 0};
  for (int i = 0; i < CELLS; i++) distances[i] = -1;
  for (push(distances[from] = 0, from); length;) {
    struct entry here = pop();
    for (int way = 0; way < 4 && here.distance == distances[here.cell]; way++) {
      unsigned x = here.cell % SIDE + steps[way], y = here.cell / SIDE + steps[way + 1];
      if (x >= SIDE || y >= SIDE) continue;
      unsigned cell = y * SIDE + x, distance = here.distance + tolls[cell];
      if (distance < distances[cell]) push(distances[cell] = distance, cell);
    }
  }
  return distances[to];
}

int main(void) {
  for (unsigned i = 0, seed = 3; i < CELLS; i++) tolls[i] = 1 + ((seed = seed * 69069 + 1) >> 27);
  printf("%u %u\n", cheapest(0, CELLS - 1), cheapest(SIDE - 1, CELLS - SIDE));
}
