"""What the analysis claims of a vector's bits holds for every value that its operands allow."""

import random

import pytest

from egraph_backend.ir.analysis import known
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.evaluate import evaluator
from egraph_backend.ir.integers import UMIN
from egraph_backend.ir.term import var
from egraph_backend.ir.types import i8, i16, i64
from egraph_backend.ir.vectors import (
    CONCAT_VECTORS,
    EXTRACT_SUBVECTOR,
    SPLAT_VECTOR,
    VECTOR_SHUFFLE,
)

a, x = var("a", i16.with_lanes(4)), var("x", i8)
TERMS = [a & a, a | a, a + a, a * a, UMIN(a, a), a.zext(32), a.sext(32), a.trunc(8), a.bitcast(i64)]
TERMS += [a.bitcast(i8.with_lanes(8)), CONCAT_VECTORS(a, a), EXTRACT_SUBVECTOR(a, 1, 2)]
TERMS += [VECTOR_SHUFFLE(a, a, (7, 0, 2)), BUILD_VECTOR(x, x), SPLAT_VECTOR(x, 4)]


@pytest.mark.parametrize("op", [term.op for term in TERMS], ids=str)
def test_the_facts_are_true(op):
    rng, claimed = random.Random(0), 0
    for _ in range(100):
        values = [rng.getrandbits(t.bits) for t in op.operands]
        shown = [rng.getrandbits(t.bits) | rng.getrandbits(t.bits) for t in op.operands]
        rows = zip(values, shown, op.operands, strict=True)
        facts = tuple(known.pack(~value & mask, value & mask, 0, t) for value, mask, t in rows)
        zeros, ones, _ = known.unpack(known.sound(op, facts), op.type)
        result, claimed = evaluator(op)(*values), claimed | zeros | ones
        assert not zeros & result and not ones & ~result
    assert claimed


def test_nothing_is_known_of_an_open_lane():
    op, zero = VECTOR_SHUFFLE(a, a, (0, -1)).op, known.of_constant(0, a.type)
    assert known.unpack(known.sound(op, (zero, zero)), op.type)[:2] == (0xFFFF, 0)
