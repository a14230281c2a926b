// Compares two sequences by edit distance and by their best local match.
int printf(const char *, ...);
enum { LENGTH = 80 };
static char first[LENGTH], second[LENGTH];
static int least(int a, int b) { return a < b ? a : b; }
static int most(int a, int b) { return a > b ? a : b; }

__attribute__((noinline)) int distance(void) {
  unsigned short row[LENGTH + 1];
  for (int j = 0; j <= LENGTH; j++) row[j] = j;
  for (int i = 0; i < LENGTH; i++) {
    int diagonal = row[0]++;
    for (int j = 0; j < LENGTH; j++) {
      int change = diagonal + (first[i] != second[j]);
      diagonal = row[j + 1];
      row[j + 1] = least(change, least(row[j], diagonal) + 1);
    }
  }
  return row[LENGTH];
}

__attribute__((noinline)) int best_match(void) {
  static int score[LENGTH + 1][LENGTH + 1], above[LENGTH + 1];
  int best = 0;
  for (int i = 1; i <= LENGTH; i++)
    for (int j = 1, left = 0; j <= LENGTH; j++) {
      left = most(left - 1, score[i][j - 1] - 4);
      above[j] = most(above[j] - 1, score[i - 1][j] - 4);
      int straight = score[i - 1][j - 1] + (first[i - 1] == second[j - 1] ? 3 : -2);
      best = most(best, score[i][j] = most(most(straight, 0), most(left, above[j])));
    }
  return best;
}

int main(void) {
  for (unsigned i = 0, seed = 11; i < LENGTH; i++) {
    first[i] = "ACGT"[(seed = seed * 214013 + 2531011) >> 30];
    second[(i + 9) % LENGTH] = seed & 0x7000 ? first[i] : 'A';
  }
  printf("%d %d\n", distance(), best_match());
}
