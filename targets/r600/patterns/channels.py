"""Shuffles as swizzles, and indexing by a variable."""

from collections.abc import Iterator

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import bits_of, fconst
from egraph_backend.ir.integers import concatenate
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import const, const_var
from egraph_backend.ir.types import f32, i8
from egraph_backend.ir.vectors import EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT, VECTOR_SHUFFLE
from egraph_backend.rewrite import F32, I32, Refine, Rewrite, each, rule

from ..nodes import SWIZZLE, Quad
from ..registers import v4f32


@rule(op=each(VECTOR_SHUFFLE, where=lambda op: op.type is v4f32 is op.operands[0]), required=True)
def swizzle(op: Operator, a: Quad, b: Quad) -> Rewrite:
    """Lanes of the second operand must be the constants 0 or 1."""
    (mask,), one = op.attrs, bits_of(fconst(1, f32))
    b = const_var("b", v4f32) if max(mask) > 3 else b
    constants = {i: bits_of(b.lane(i - 4)) for i in mask if i > 3}
    selectors = [
        SELECT(constants[i].eq(0), const(4, i8), 5) if i > 3 else const(max(i, 0), i8) for i in mask
    ]
    guards = [bits.eq(0) | bits.eq(one) for bits in constants.values()]
    relation = Refine if -1 in mask else Rewrite
    return relation(op(a, b), SWIZZLE(a, concatenate(*selectors)), when=guards)


@rule(required=True)
def index_floats_as_words(a: Quad, x: F32, index: I32) -> Iterator[Rewrite]:
    """BUILD_VERTICAL_VECTOR is a BUILD_VECTOR of words in the vertical bank."""
    yield Refine(EXTRACT_VECTOR_ELT(a, index), EXTRACT_VECTOR_ELT(bits_of(a), index).bitcast(f32))
    inserted = INSERT_VECTOR_ELT(bits_of(a), bits_of(x), index)
    yield Refine(INSERT_VECTOR_ELT(a, x, index), inserted.bitcast(v4f32))
