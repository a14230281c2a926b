// Counts the words of a text in a hash table with open addressing.
int printf(const char *, ...);
enum { SIZE = 6000, SLOTS = 1024 };
static char text[SIZE + 1];
static struct { const char *start; unsigned char length; unsigned short count; } table[SLOTS];

static int is_letter(char c) { return (unsigned)((c | 32) - 'a') < 26; }

__attribute__((noinline)) int add(const char *word, int length) {
  unsigned hash = 5381;
  for (int i = 0; i < length; i++) hash = hash * 33 ^ (word[i] | 32);
  for (unsigned at = hash % SLOTS, step = 1;; at = (at + step++) % SLOTS) {
    int i = 0;
    if (!table[at].count) table[at].start = word, table[at].length = length;
    if (table[at].length != length) continue;
    while (i < length && (table[at].start[i] | 32) == (word[i] | 32)) i++;
    if (i == length) return ++table[at].count;
  }
}

__attribute__((noinline)) int commonest(const char *p) {
  int most = 0;
  while (*p) {
    const char *start = p;
    while (is_letter(*p)) p++;
    int count = p > start ? add(start, p - start) : 0;
    most = count > most ? count : most;
    p += *p != 0;
  }
  return most;
}

int main(void) {
  for (unsigned i = 0, seed = 1, run = 0; i < SIZE; i++) {
    seed = seed * 22695477 + 1;
    text[i] = ++run > 4 ? ' ' : "eTa eta,n."[(seed >> 20) % 10];
    if (!is_letter(text[i])) run = 0;
  }
  printf("%d\n", commonest(text));
}
