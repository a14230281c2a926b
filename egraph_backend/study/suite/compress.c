// Packs a text by references to what came before, and unpacks it again.
int printf(const char *, ...);
enum { SIZE = 24000 };
static unsigned char text[SIZE + 8], packed[2 * SIZE], back[SIZE];
static unsigned short seen[1024];

__attribute__((noinline)) int pack(const unsigned char *in, int n, unsigned char *out) {
  int length = 0;
  for (int i = 0; i < n;) {
    unsigned hash = (in[i] << 16 | in[i + 1] << 8 | in[i + 2]) * 2654435761u >> 22;
    int from = seen[hash], run = 0;
    seen[hash] = i;
    if (from < i && i - from < 2048)
      while (run < 18 && i + run < n && in[from + run] == in[i + run]) run++;
    if (run < 3) {
      out[length++] = in[i++];
      continue;
    }
    out[length++] = 128 | (run - 3) << 3 | (i - from) >> 8;
    out[length++] = i - from;
    i += run;
  }
  return length;
}

__attribute__((noinline)) int unpack(const unsigned char *in, int n, unsigned char *out) {
  int length = 0;
  for (const unsigned char *end = in + n; in < end;) {
    int first = *in++;
    if (first < 128) {
      out[length++] = first;
      continue;
    }
    int distance = (first & 7) << 8 | *in++;
#pragma clang loop vectorize(disable)
    for (int run = (first >> 3 & 15) + 3; run--; length++) out[length] = out[length - distance];
  }
  return length;
}

int main(void) {
  static const char *words[] = {"goal ", "choice ", "the ", "of a ", "block, ", "cost ", "rule. "};
  unsigned seed = 7, wrong = 0;
  for (int i = 0; i < SIZE;)
    for (const char *p = words[((seed = seed * 69069 + 1) >> 16) % 7]; *p && i < SIZE;)
      text[i++] = *p++;
  int size = pack(text, SIZE, packed), length = unpack(packed, size, back);
  for (int i = 0; i < SIZE; i++) wrong |= text[i] ^ back[i];
  printf("%d %d %u\n", size, length, wrong);
}
