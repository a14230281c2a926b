"""Programs print under qemu what they print when llc compiles them.

A C program is cut into two modules, and each of ours is linked with the other of llc's, so that
calls go both ways. The seed picks the CPU and clang's flags. `EGSEL_SEEDS=0:100` gives a long run.
"""

import subprocess

import pytest
from differential import signatures
from differential.test_random_programs import FLAGS, seeds
from riscv.running import CLANG, CPUS, by_egsel, by_llc, needs_qemu, output_of, run
from systemz.running import needs_header

pytestmark = needs_qemu

EVERYDAY = r"""
#include <alloca.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
typedef unsigned char byte;
#define APART __attribute__((noinline))
struct __attribute__((packed)) odd { char c; short s; int i; long l; double d; } odds[3];
__thread int counter = 5;
unsigned char bytes[8] = {1, 2, 3, 0x84, 5, 6, 7, 8};
APART long sum(int n, ...) {
  va_list list; va_start(list, n); long total = 0;
  while (n--) total = total * 3 + (n & 1 ? va_arg(list, int) : (long)va_arg(list, double));
  return total;
}
APART long grown(int n) {
  long *p = alloca(8 * n);
  for (int i = 0; i < n; i++) p[i] = i * 12345678912345;
  return sum(10, 1, 2., 3, 4., 5, 6., 7, 8., 9, 10.) + p[n - 1];
}
APART long packed(struct odd *p, long x) {
  p[1].s = x, p[1].i = x, p[1].l = x, p[1].d = x;
  __asm__ volatile("" ::: "memory");
  return p[1].s + (unsigned)p[1].i + p[1].l + (long)p[1].d;
}
APART unsigned little(byte *p) { return p[0] | p[1] << 8 | p[2] << 16 | (unsigned)p[3] << 24; }
APART unsigned big(byte *p) { return p[3] | p[2] << 8 | p[1] << 16 | (unsigned)p[0] << 24; }
APART unsigned stale(unsigned char *p, char *q) { unsigned a = p[0]; *q = 9; return a | p[1] << 8; }
APART void rounded(double x) {
  printf("%a %a %a %a %a %a\n", floor(x), ceil(x), trunc(x), round(x), rint(x), floorf(x));
}
APART void quads(long double a, long double b, unsigned n) {
  printf("%La %d %d %d\n", a * b + n, a < b, a >= b, a != b);
}
APART int atomics(int *p, unsigned char *q) {
  int expected = -7, old = __atomic_fetch_sub(p, 8, 5);
  old += __atomic_compare_exchange_n(p, &expected, 40, 0, 5, 5) + __atomic_fetch_nand(p, 3, 2);
  return old + __atomic_fetch_add(q, 250, 0) + __atomic_load_n(p, 5) + *q;
}
APART int same(char *p, char *q, long n) { return !memcmp(p, q, n); }
int main(void) {
  int word = 1;
  for (int n = 0; n < 20; n++)
    for (int odd = 0; odd < 22; odd++) {
      char left[24] = "twenty-two letters here", right[24] = "twenty-two letters here";
      right[odd] ^= 0x80;
      putchar('0' + same(left + 1, right + 1, n));
    }
  printf("%ld %ld\n", grown(++counter), packed(odds, -0x123456789a));
  printf("%x %x\n", little(bytes), big(bytes));
  printf("%x %d\n", stale(bytes, (char *)bytes), atomics(&word, bytes + 1));
  double xs[] = {-0.5, 2.5, -2.5, 0.49999999999999994, 1e300, -0.0, INFINITY, 4503599627370495.5};
  for (int i = 0; i < 8; i++) rounded(xs[i]), quads(xs[i], 2.5, -i);
}
"""


def compare_c(source, seed, folder):
    cpu, flags = CPUS[seed % len(CPUS)], FLAGS[seed % len(FLAGS)].split()
    (folder / "random.c").write_text(source)
    flags += [f"-mcpu={cpu}", "-I/usr/include/csmith", "-idirafter", "/usr/include"]
    run(*CLANG, *flags, "-c", "-emit-llvm", "random.c", folder=folder)
    run("llvm-split-22", "-j2", "--round-robin", "-o", "half", "random.bc", folder=folder)
    halves = [run("llvm-dis-22", f"half{i}", "-o", "-", folder=folder).decode() for i in range(2)]
    theirs = [by_llc(half, cpu) for half in halves]
    try:
        expected = output_of(folder, *theirs, timeout=3)
    except subprocess.TimeoutExpired:
        pytest.skip("the program does not end")
    first, second = (by_egsel(half, cpu, "-relocation-model=pic") for half in halves)
    assert output_of(folder, first, theirs[1]) == expected
    assert output_of(folder, theirs[0], second) == expected


@pytest.mark.needs("csmith", "llvm-split-22")
@seeds(quick=[], slow=[7, 8, 12])
def test_csmith(seed, tmp_path):
    needs_header("csmith/csmith.h")
    source = run("csmith", "--seed", str(seed), "--max-funcs", "3", folder=tmp_path).decode()
    compare_c(source, seed, tmp_path)


@pytest.mark.needs("llvm-split-22")
@seeds(quick=[], slow=[0, 1])
def test_signatures(seed, tmp_path):
    compare_c(signatures.program(seed), seed, tmp_path)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("model", ["-fno-pic", pytest.param("-fPIC", marks=pytest.mark.slow)])
def test_everyday_c(cpu, model, tmp_path):
    flags = [f"-mcpu={cpu}", "-O2", "-fno-math-errno", "-fstack-protector-strong", model]
    ir = run(*CLANG, *flags, "-S", "-emit-llvm", "-xc", "-", "-o-", data=EVERYDAY.encode()).decode()
    assert output_of(tmp_path, by_egsel(ir, cpu)) == output_of(tmp_path, by_llc(ir, cpu))
