// packages: robin-map-dev libstdc++-12-dev-s390x-cross
// Walks a sparse grid breadth first with a hash map and a hash set, then erases half of it.
#include <cstdio>
#include <tsl/robin_map.h>
#include <tsl/robin_set.h>
#include <vector>

struct Cell {
  short x, y;
  bool operator==(Cell other) const { return x == other.x && y == other.y; }
};
struct Hash {
  size_t operator()(Cell c) const { return (c.x * 65599L + c.y) * 0x9e3779b97f4a7c15 >> 32; }
};

int main() {
  tsl::robin_set<Cell, Hash> walls;
  unsigned seed = 8;
  for (int i = 0; i < 3000; i++) {
    seed = seed * 1664525 + 1013904223;
    walls.insert({short(int(seed >> 25) - 64), short(int(seed >> 16 & 127) - 64)});
  }
  tsl::robin_map<Cell, int, Hash> distance{{{0, 0}, 0}};
  std::vector<Cell> queue{{0, 0}};
  for (size_t next = 0; next < queue.size() && queue.size() < 6000; next++) {
    Cell c = queue[next];
    int steps = distance[c] + 1;
    for (Cell d : {Cell{1, 0}, Cell{-1, 0}, Cell{0, 1}, Cell{0, -1}}) {
      Cell to{short(c.x + d.x), short(c.y + d.y)};
      if (!walls.count(to) && distance.try_emplace(to, steps).second) queue.push_back(to);
    }
  }
  size_t erased = 0, sum = 0;
  for (Cell c : queue)
    if ((c.x ^ c.y) & 1) erased += distance.erase(c);
  for (const auto &[cell, steps] : distance) {
    if (steps % 2) return 1;
    sum = sum * 31 + cell.x + steps;
  }
  std::printf("%zu walls, %zu reached, %zu erased, %zx\n", walls.size(), queue.size(), erased, sum);
  return erased + distance.size() != queue.size() || !erased;
}
