// Builds network packets, and checks and routes them.
int printf(const char *, ...);
enum { COUNT = 220, SIZE = 64 };
struct route { unsigned address; unsigned length : 6, port : 4, uses : 22; };
static struct route routes[24];
static unsigned char packets[COUNT][SIZE];
static unsigned half(const unsigned char *p) { return p[0] << 8 | p[1]; }

__attribute__((noinline)) unsigned checksum(const unsigned char *p, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i += 2) sum += half(p + i);
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  return ~sum & 0xffff;
}

__attribute__((noinline)) int forward(unsigned char *p) {
  if (p[0] >> 4 != 4 || checksum(p, 4 * (p[0] & 15))) return -1;
  if (!--p[8]) return -2;
  unsigned to = half(p + 16) << 16 | half(p + 18);
  struct route *best = routes;
  for (struct route *r = routes + 1; r < routes + 24; r++)
    if (!((to ^ r->address) >> (32 - r->length)) && r->length > best->length) best = r;
  best->uses++;
  return best->port;
}

int main(void) {
  unsigned seed = 13;
  int sum = 0;
  for (int i = 1; i < 24; i++) routes[i] = (struct route){seed = seed * 69069 + 5, 1 + i % 7, i % 16};
  for (int i = 0; i < COUNT; i++) {
    unsigned char *p = packets[i];
    for (int k = 12; k < 32; k++) p[k] = (seed = seed * 69069 + 5) >> 24;
    p[0] = 0x45 + i % 4, p[8] = 1 + i % 9;
    unsigned check = checksum(p, 4 * (p[0] & 15)) + (i % 31 == 0);
    p[10] = check >> 8, p[11] = check;
  }
  for (int i = 0; i < COUNT; i++) sum += forward(packets[i]);
  printf("%d %d\n", sum, routes[5].uses);
}
