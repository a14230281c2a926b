// Sieves for primes, and tests and factors some numbers.
int printf(const char *, ...);
enum { LIMIT = 12000 };
static unsigned struck[LIMIT / 64 + 1];

__attribute__((noinline)) int sieve(void) {
  int count = 1;
  for (int n = 3; n < LIMIT; n += 2)
    if (!(struck[n / 64] >> (n / 2 & 31) & 1)) {
      count++;
      for (int m = 3 * n; m < LIMIT; m += 2 * n) struck[m / 64] |= 1u << (m / 2 & 31);
    }
  return count;
}

__attribute__((noinline)) unsigned power(unsigned long base, unsigned exponent, unsigned modulus) {
  unsigned long result = 1;
  for (; exponent; exponent >>= 1, base = base * base % modulus)
    if (exponent & 1) result = result * base % modulus;
  return result;
}

static unsigned long divisor(unsigned long a, unsigned long b) {
  while (b) { unsigned long rest = a % b; a = b; b = rest; }
  return a;
}

__attribute__((noinline)) unsigned factor(unsigned n) {
  unsigned long slow = 2, quick = 2, found = 1;
  while (found == 1) {
    slow = (slow * slow + 1) % n;
    for (int i = 0; i < 2; i++) quick = (quick * quick + 1) % n;
    found = divisor(slow > quick ? slow - quick : quick - slow, n);
  }
  return found;
}

int main(void) {
  unsigned likely = 0, sum = 0;
  for (unsigned n = 1000000001; n < 1000000161; n += 2)
    if (power(2, n - 1, n) == 1) likely++;
    else sum += factor(n) % 1000;
  printf("%d %u %u\n", sieve(), likely, sum);
}
