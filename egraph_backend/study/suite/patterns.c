// Searches a text for patterns, by backtracking and by bit masks.
int printf(const char *, ...);
enum { SIZE = 1500 };
static char text[SIZE + 1];
static int takes(char wanted, char c) { return c && (wanted == '.' || wanted == c || (wanted == '#' && c >= '0' && c <= '9')); }

__attribute__((noinline)) int matches(const char *pattern, const char *p) {
  for (; *pattern; pattern++, p++) {
    if (pattern[1] == '*') {
      do if (matches(pattern + 2, p)) return 1;
      while (takes(*pattern, *p++));
      return 0;
    }
    if (!takes(*pattern, *p)) return 0;
  }
  return 1;
}

__attribute__((noinline)) int nearly(const char *word) {
  unsigned masks[128] = {0}, exact = 0, close = 0, length = 0;
  int found = 0;
  for (; word[length]; length++) masks[word[length] & 127] |= 1u << length;
  for (const char *p = text; *p; p++) {
    close = ((close << 1 | 1) & masks[*p & 127]) | exact << 1 | 1;
    exact = (exact << 1 | 1) & masks[*p & 127];
    found += close >> (length - 1) & 1;
  }
  return found;
}

int main(void) {
  static const char *const PATTERNS[] = {"ab*a", "#*b.c"};
  int found = 0;
  for (unsigned i = 0, seed = 9; i < SIZE; i++) text[i] = "aabbc019"[(seed = seed * 1103515245 + 12345) >> 29];
  for (int k = 0; k < 2; k++)
    for (int i = 0; i < SIZE; i++) found += matches(PATTERNS[k], text + i);
  printf("%d %d %d\n", found, nearly("abba"), nearly("c019a"));
}
