// Keeps keys in a balanced tree, and walks it.
int printf(const char *, ...);
enum { COUNT = 500 };
struct node { struct node *child[2]; long key; signed char height; };
static struct node pool[COUNT], *fresh = pool;
static int height(const struct node *n) { return n ? n->height : 0; }

static struct node *measured(struct node *n) {
  int left = height(n->child[0]), right = height(n->child[1]);
  n->height = 1 + (left > right ? left : right);
  return n;
}

static struct node *raised(struct node *n, int side) {
  struct node *top = n->child[side];
  n->child[side] = top->child[!side];
  top->child[!side] = measured(n);
  return measured(top);
}

__attribute__((noinline)) struct node *inserted(struct node *n, long key) {
  if (!n) return fresh->key = key, measured(fresh++);
  if (key == n->key) return n;
  int side = key > n->key;
  struct node *below = n->child[side] = inserted(n->child[side], key);
  if (height(below) < height(n->child[!side]) + 2) return measured(n);
  if (height(below->child[!side]) > height(below->child[side])) n->child[side] = raised(below, !side);
  return raised(n, side);
}

__attribute__((noinline)) int between(const struct node *n, long low, long high) {
  int count = 0;
  for (; n; n = n->child[n->key <= high])
    if (n->key >= low && n->key <= high) count += 1 + between(n->child[0], low, high);
  return count;
}

int main(void) {
  struct node *root = 0;
  int found = 0;
  for (long i = 0; i < COUNT; i++) root = inserted(root, i * i * 7919 % 10007);
  for (long i = 0; i < 100; i++) found += between(root, 97 * i, 97 * i + 300);
  printf("%d %d\n", height(root), found);
}
