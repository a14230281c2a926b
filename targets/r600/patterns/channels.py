"""Shuffles as swizzles, and indexing by a variable."""

from collections.abc import Iterator, Sequence

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import bits_of, fconst
from egraph_backend.ir.integers import concatenate
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, i8
from egraph_backend.ir.vectors import (
    EXTRACT_VECTOR_ELT,
    INSERT_LANE,
    INSERT_VECTOR_ELT,
    VECTOR_SHUFFLE,
)
from egraph_backend.rewrite import F32, I32, Const, Refine, Rewrite, each, rule

from ..nodes import IN_LANE, SWIZZLE, Quad
from ..registers import v4f32


def _swizzled(whole: Term, a: Term, constants: Term, mask: Sequence[int]) -> Rewrite:
    """The mask names lanes of `a`, and then lanes of `constants`, which must be 0 or 1."""
    fixed = {i: bits_of(constants.lane(i - 4)) for i in mask if i > 3}
    selectors = [
        SELECT(fixed[i].eq(0), const(4, i8), 5) if i > 3 else const(max(i, 0), i8) for i in mask
    ]
    guards = [bits.eq(0) | bits.eq(bits_of(fconst(1, f32))) for bits in fixed.values()]
    relation = Refine if -1 in mask else Rewrite
    return relation(whole, SWIZZLE(a, concatenate(*selectors)), when=guards)


@rule(op=each(VECTOR_SHUFFLE, where=lambda op: op.type is v4f32 is op.operands[0]), required=True)
def swizzle(op: Operator, a: Quad, b: Quad, c: Const[Quad]) -> Rewrite:
    (mask,) = op.attrs
    return _swizzled(op(a, c if max(mask) > 3 else b), a, c, mask)


@rule(index=range(4), required=True)
def swizzle_one_lane(index: int, x: F32, c: Const[Quad]) -> Rewrite:
    mask = [i if i == index else 4 + i for i in range(4)]
    return _swizzled(INSERT_LANE(c, x, index), IN_LANE(x, index), c, mask)


@rule(required=True)
def index_floats_as_words(a: Quad, x: F32, index: I32) -> Iterator[Rewrite]:
    """BUILD_VERTICAL_VECTOR is a BUILD_VECTOR of words in the vertical bank."""
    yield Refine(EXTRACT_VECTOR_ELT(a, index), EXTRACT_VECTOR_ELT(bits_of(a), index).bitcast(f32))
    inserted = INSERT_VECTOR_ELT(bits_of(a), bits_of(x), index)
    yield Refine(INSERT_VECTOR_ELT(a, x, index), inserted.bitcast(v4f32))
