// Sorts records in three ways, and searches them.
int printf(const char *, ...);
enum { COUNT = 700 };
struct record { int key; short tag; };
static struct record a[COUNT], b[COUNT], spare[COUNT];
static unsigned c[COUNT], d[COUNT];

__attribute__((noinline)) void quick(struct record *r, int n) {
  while (n > 8) {
    int pivot = r[n / 2].key, i = 0, j = n - 1;
    while (i <= j) {
      while (r[i].key < pivot) i++;
      while (r[j].key > pivot) j--;
      if (i <= j) { struct record t = r[i]; r[i++] = r[j]; r[j--] = t; }
    }
    quick(r, j + 1);
    r += i, n -= i;
  }
  for (int i = 1, j; i < n; i++) {
    struct record t = r[i];
    for (j = i; j && r[j - 1].key > t.key; j--) r[j] = r[j - 1];
    r[j] = t;
  }
}

__attribute__((noinline)) void merge(struct record *r, int n) {
  if (n < 2) return;
  int half = n / 2, i = 0, j = half, k = 0;
  merge(r, half), merge(r + half, n - half);
  while (i < half) spare[k++] = j < n && r[j].key < r[i].key ? r[j++] : r[i++];
  while (k--) r[k] = spare[k];
}

__attribute__((noinline)) void radix(const unsigned *from, unsigned *to, int shift) {
  unsigned short starts[257] = {0};
  for (int i = 0; i < COUNT; i++) starts[(from[i] >> shift & 255) + 1]++;
  for (int i = 1; i < 256; i++) starts[i] += starts[i - 1];
  for (int i = 0; i < COUNT; i++) to[starts[from[i] >> shift & 255]++] = from[i];
}

int main(void) {
  unsigned seed = 7, same = 0;
  for (int i = 0; i < COUNT; i++) a[i] = b[i] = (struct record){c[i] = (seed = seed * 1664525 + 1) >> 16, i};
  quick(a, COUNT), merge(b, COUNT), radix(c, d, 0), radix(d, c, 8);
  for (int i = 0; i < COUNT; i++) same += a[i].key == b[i].key && b[i].key == (int)c[i];
  printf("%u %d\n", same, b[COUNT / 2].tag);
}
