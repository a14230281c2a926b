"""Options and extensions of C that reach past selection: each program prints what it should."""

import re

import pytest
from riscv.running import CLANG, by_egsel, needs_qemu, output_of, run
from support import select

pytestmark = needs_qemu
CPU = "sifive-u54"
HEADER = "int printf(const char *, ...);\n#define APART __attribute__((noinline))\n"
PROGRAMS = {
    "reserved register": (
        "-ffixed-x18",
        """register long kept asm("s2"); register long top asm("sp");
        APART long seen(long x) { return kept + x; }
        APART long sum(long a, long b, long c) { return seen(a) + seen(b) + seen(c) + a * b * c; }
        volatile long one = 1;
        int main() { long old = kept; kept = 7; long r = sum(one, one, one); kept = old;
                     printf("%ld %ld", r, top % 16); }""",
        "25 0",
    ),
    "tail call with save-restore": (
        "-msave-restore",
        """volatile int n = 5;
        APART int twice(int x) { return n++, 2 * x; }
        APART int f(int x) { return twice(twice(x) + x); }
        int main() { printf("%d", f(n)); }""",
        "30",
    ),
    "stack clash and cache": (
        "-fstack-clash-protection",
        """char code[8];
        int main(int n) { volatile char v[n + 9000]; v[0] = 3;
                          __builtin___clear_cache(code, code + 8); printf("%d", v[0]); }""",
        "3",
    ),
    "memory operands": (
        "",
        """static int hits = 5; struct { unsigned low, next; } pair = {0, 77};
        APART void put(unsigned long wide) { asm("" : "=rm"(pair.low) : "0"(wide)); }
        int main() { int old; put(0x500000009);
          asm volatile("amoadd.w %0, %2, %1" : "=r"(old), "+A"(hits) : "r"(2) : "memory");
          printf("%d %d %u %u", old, hits, pair.low, pair.next); }""",
        "5 7 9 77",
    ),
    "quads and quoted names": (
        "",
        """long double v[] = {1, -2, 3};
        APART int größe(int n) { if (v[0] == 0) return -1;
                                 int k = 0; while (n--) k += v[n] > 0; return k; }
        APART int über(int n) { return größe(n + 2); }
        int main(int n) { printf("%d", über(n)); }""",
        "2",
    ),
    "labels named as a pass names blocks": (
        "-fno-discard-value-names",
        """char runs;
        int main(int n) { static void *ways[] = {&&done, &&turn, &&then};
          __atomic_fetch_add(&runs, 1, __ATOMIC_RELAXED); goto *ways[n];
          turn: printf("a"); goto *ways[n + 1];
          then: printf("b"); goto *ways[n - 1];
          done: printf("c"); }""",
        "abc",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_prints_what_it_should(name, tmp_path):
    flags, source, expected = PROGRAMS[name]
    command = [*CLANG, f"-mcpu={CPU}", "-O2", *flags.split(), "-S", "-emit-llvm", "-xc", "-", "-o-"]
    ir = run(*command, data=(HEADER + source).encode()).decode()
    assert output_of(tmp_path, by_egsel(ir, CPU), timeout=10).decode() == expected


def test_fastcc_passes_nothing_in_a_reserved_register():
    parameters = ", ".join(["i64"] * 9)
    text = f'define fastcc void @f({parameters}) "target-features"="+reserve-x28" {{ ret void }}'
    assert "+reserve-x28" in select(text, CPU).refused[0].reason


@pytest.mark.parametrize("cpu", [CPU, "z15"])
@pytest.mark.parametrize(
    ("call", "after", "opcode"),
    [
        ("call void @g()", "ret void", "call|brasl"),
        ("tail call void @g()", "ret void", "tail|jg"),
        ("call void @llvm.trap()", "unreachable", "unimp|j\t.Ltmp"),
    ],
)
def test_calls_marked_nomerge_stay_apart(cpu, call, after, opcode):
    arms = "".join(
        f"arm{n}: store volatile i8 {n}, ptr %p\n{call} nomerge\n{after}\n" for n in (1, 2)
    )
    text = "declare void @g()\ndefine void @f(i1 %c, ptr %p) minsize {\n"
    text += f"br i1 %c, label %arm1, label %arm2\n{arms}}}"
    assert len(re.findall(rf"\t(?:{opcode})", by_egsel(text, cpu))) == 2
