// Counts the moves of a disc-flipping game, with a board in two words.
int printf(const char *, ...);
typedef unsigned long board;
static const board INNER = 0x7e7e7e7e7e7e7e7e;
static const int STEPS[] = {1, 7, 8, 9};

static board moved(board b, int way) { return way & 4 ? b >> STEPS[way & 3] : b << STEPS[way & 3]; }

static board run(board from, board theirs, int way) {
  board inner = STEPS[way & 3] == 8 ? theirs : theirs & INNER, found = moved(from, way) & inner;
  for (int i = 0; i < 5; i++) found |= moved(found, way) & inner;
  return found;
}

__attribute__((noinline)) board legal(board ours, board theirs) {
  board found = 0;
  for (int way = 0; way < 8; way++) found |= moved(run(ours, theirs, way), way);
  return found & ~(ours | theirs);
}

__attribute__((noinline)) long count(board ours, board theirs, int depth) {
  board moves = legal(ours, theirs);
  if (depth == 1) return __builtin_popcountl(moves);
  long total = 0;
  for (; moves; moves &= moves - 1) {
    board move = 1ul << __builtin_ctzl(moves), flipped = 0;
    for (int way = 0; way < 8; way++) {
      board line = run(move, theirs, way);
      if (moved(line, way) & ours) flipped |= line;
    }
    total += count(theirs ^ flipped, ours | flipped | move, depth - 1);
  }
  return total;
}

int main(void) { printf("%ld\n", count(0x0000000810000000, 0x0000001008000000, 5)); }
