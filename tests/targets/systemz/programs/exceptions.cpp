// Throws through destructors, templates and loops; catches by type; a specification that is broken.
#include <cstdio>
#include <cstdlib>
#include <exception>

struct Trace {
  long id;
  ~Trace() { std::printf("leave %ld\n", id); }
};
namespace {
struct Base { int code; };
struct Derived : Base { Derived(int code) : Base{code} {} };
}

[[gnu::noinline]] long risky(long n) {
  Trace trace{n};
  if (n % 4 == 1) throw n;
  if (n % 4 == 2) throw Derived(n);
  if (n == 7) throw 2.5;
  return 3 * n;
}

template <class T> [[gnu::noinline]] T attempt(T n) {
  try {
    return risky(n);
  } catch (long &thrown) {
    return -thrown;
  }
}

[[gnu::noinline]] long promised(long n) throw(long, Base) { return risky(n); }

int main() {
  // More values live across the calls than there are registers that a callee keeps.
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9;
  double x = 0.5;
  for (volatile long n = 0; n < 12; n = n + 1) {
    try {
      a += b, b ^= c * 3, c += d, d -= e, x += a;
      e += attempt<long>(n), f += g, g ^= h + e;
      try {
        h += n == 7 ? 0 : promised(n + (n == 4));
      } catch (long) {
        i += a;
        throw;
      }
    } catch (const Base &base) {
      i = i * 3 + base.code;
    } catch (...) {
      f ^= i + long(x);
    }
    std::printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %g\n", a, b, c, d, e, f, g, h, i, x);
  }
  std::set_unexpected([] { std::puts("unexpected"), std::exit(0); });
  promised(7);
}
