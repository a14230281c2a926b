"""The support library's functions mean what the host's copies of them do."""

import itertools
import platform
import subprocess

import pytest

from egraph_backend.ir import ieee, quads
from egraph_backend.ir.evaluate import evaluate
from egraph_backend.ir.term import Term, const, const_bits
from egraph_backend.ir.types import f32, f64, f128, i32, i64, i128
from egraph_backend.machine.support import QUAD_COMPARISONS, SOFT_QUADS

pytestmark = [
    pytest.mark.needs("clang-22"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86's __float128"),
]

C_TYPES = {f32: "float", f64: "double", i32: "int", i64: "long", i128: "__float128"}
NUMBERS = [ieee.to_bits(x, f128) + last for x, last in ((1 / 3, 5), (7.0, 1), (2e9, 99), (0.0, 3))]


def results(calls, folder):
    """The bits that each call gives. A call is a name, a result type and constant terms."""
    lines = []
    for i, (name, t, operands) in enumerate(calls):
        types = ", ".join(C_TYPES[a.type] for a in operands)
        values = ", ".join(f"AS({C_TYPES[a.type]}, {a.data:#x}uwb)" for a in operands)
        lines.append(f'{C_TYPES[t]} f{i}({types}) __asm__("{name}");')
        lines.append(f"{{ {C_TYPES[t]} r = f{i}({values}); show((void *)&r, sizeof r); }}")
    source = [
        "#include <stdio.h>",
        "#define AS(t, x) (union { unsigned __int128 bits; t value; }){x}.value",
        'void show(unsigned char *p, int n) { while (n--) printf("%02x", p[n]); puts(""); }',
        *lines[::2],
        "int main(void) {",
        *lines[1::2],
        "}",
    ]
    (folder / "calls.c").write_text("\n".join(source))
    subprocess.run(["clang-22", "-std=c23", "-w", "calls.c", "-lm"], cwd=folder, check=True)
    return [int(line, 16) for line in subprocess.check_output([folder / "a.out"]).split()]


def test_arithmetic_and_conversions(tmp_path):
    samples = {i128: NUMBERS, f32: [0xC0490FDB], f64: [1], i32: [-7, 9], i64: [-7, 1 << 62]}
    calls, expected = [], []
    for name, meaning, t, types in SOFT_QUADS:
        for values in itertools.product(*(samples[each] for each in types)):
            operands = list(map(const_bits, values, types))
            calls.append(("sqrtf128" if name == "sqrtl" else name, t, operands))
            expected.append(evaluate(meaning(*operands)))
    assert results(calls, tmp_path) == expected


def test_comparisons(tmp_path):
    values = [const(bits, i128) for bits in (*NUMBERS[:2], ieee.quiet_nan(f128))]
    cases = list(itertools.product(QUAD_COMPARISONS.items(), values, values))
    found = results([(name, i32, [a, b]) for (_, (name, _)), a, b in cases], tmp_path)
    for ((condition, (_, test)), a, b), number in zip(cases, found, strict=True):
        tested = getattr(Term, test)(const(number, i32), 0)
        assert evaluate(tested) == evaluate(quads.QUAD_SETCC(a, b, condition)), condition
