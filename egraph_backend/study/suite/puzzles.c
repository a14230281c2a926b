// Searches with sets of bits: queens on a board, primes in a sieve, and an edit distance.
int printf(const char *, ...);
static unsigned long composite[400];

__attribute__((noinline)) int queens(unsigned all, unsigned files, unsigned left, unsigned right) {
  int count = files == all;
  for (unsigned free = all & ~(files | left | right); free; free &= free - 1) {
    unsigned bit = free & -free;
    count += queens(all, files | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return count;
}

__attribute__((noinline)) int primes(unsigned below) {
  int count = 0;
  for (unsigned n = 2; n < below; n++) {
    if (composite[n / 64] >> n % 64 & 1) continue;
    count++;
    for (unsigned m = n * n; m < below; m += n) composite[m / 64] |= 1ul << m % 64;
  }
  return count;
}

__attribute__((noinline)) int distance(const char *a, const char *b) {
  unsigned char row[64];
  int length = 0;
  do row[length] = length; while (b[length++]);
  for (; *a; a++) {
    int diagonal = row[0]++;
    for (int j = 1; j < length; j++) {
      int changed = diagonal + (*a != b[j - 1]), gap = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
      diagonal = row[j];
      row[j] = changed < gap ? changed : gap;
    }
  }
  return row[length - 1];
}

int main(void) {
  const char *text = "every form of a function stays until the costs are known";
  int sum = 0;
  for (int i = 0; i < 8; i++) sum += distance(text + i, text + 3 * i);
  printf("%d %d %d\n", queens(255, 0, 0, 0), primes(12000), sum);
}
