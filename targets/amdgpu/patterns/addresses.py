"""Addresses in the shapes that instructions take, and accesses in the sizes that they have."""

from collections.abc import Iterator

from egraph_backend.ir.core import BUILD_PAIR, BUILD_VECTOR
from egraph_backend.ir.floats import bits_of
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import Type, f32, i8, i16, i32, i64, i128
from egraph_backend.ir.vectors import EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT, lanes
from egraph_backend.rewrite import I32, I64, Const, Refine, Rewrite, T, each, rule, var

from ..instructions.addresses import MODES
from ..instructions.indexing import INDEXED
from ..nodes.integers import BASE, LANE_ADDRESS, MAD_I64_I32, MAD_U64_U32
from ..types import CONSTANT, GLOBAL, PRIVATE, words

_TWO_WORDS = i32.with_lanes(2)
_INDEXED = [f32.with_lanes(count) for count in INDEXED]


def _accessed(op: Operator) -> Type:
    return op.operands[-1] if op.operation is STORE else op.type


@rule(op=each(BASE), required=True)
def marked_address(p: T) -> Rewrite:
    """BASE only marks an address. After this rewrite the e-class still holds the marked node."""
    return Rewrite(BASE(p), p)


@rule(needs="stack-buffer", required=True)
def lane_address(stack_pointer: I32) -> Rewrite:
    return Rewrite(LANE_ADDRESS(stack_pointer), stack_pointer >> 6)


@rule(required=True)
def index_of_one_word(p: I64, index: I64) -> Rewrite:
    fits = [index.fits_unsigned(32), index.is_variable()]
    return Rewrite(p + index, p + index.lo.zext(64), when=fits)


@rule(required=True)
def scaled_index(p: I64, index: I64, n: Const[I64]) -> Iterator[Rewrite]:
    """One multiply-add extends, scales and adds."""
    stride, is_word = 1 << n.lo, [n.ult(31), index.is_variable()]
    signed, unsigned = index.fits_signed(32), index.fits_unsigned(32)
    address = p + (index << n)
    yield Rewrite(address, MAD_I64_I32(index.lo, stride, p), when=[*is_word, signed, ~unsigned])
    yield Rewrite(address, MAD_U64_U32(index.lo, stride, p), when=[*is_word, unsigned])


@rule(required=True)
def signed_index(p: I64, index: I32) -> Rewrite:
    return Rewrite(p + index.sext(64), MAD_I64_I32(index, 1, p))


@rule(op=each(LOAD, STORE, where=lambda op: op.operands[0] in (GLOBAL, CONSTANT)))
def far_offset(op: Operator, p: I64, c: Const[I64]) -> Rewrite:
    """Split a large offset, so that nearby accesses share the sum with its high part."""
    m, _, *value = op.parameters
    is_far = (c + 0x1000).uge(0x2000)
    return Rewrite(
        op(m, p + c, *value), op(m, p + (c & ~0xFFF) + (c & 0xFFF), *value), when=[is_far]
    )


@rule(
    op=each(LOAD, STORE, where=lambda op: _accessed(op) is i128 and op.operands[0] in MODES),
    required=True,
)
def access_four_words(op: Operator) -> Rewrite:
    m, p, *value = op.parameters
    if value:
        parts = (word for half in (value[0].lo, value[0].hi) for word in (half.lo, half.hi))
        whole = STORE(m, p, BUILD_VECTOR(*parts))
    else:
        a, b, c, d = lanes(LOAD(m, p, words(4)))
        whole = BUILD_PAIR(BUILD_PAIR(a, b), BUILD_PAIR(c, d))
    return Rewrite(op(m, p, *value), whole, when=[m.is_divisible()])


@rule(
    op=each(LOAD, STORE, where=lambda op: _accessed(op) is _TWO_WORDS and op.operands[0] in MODES),
    required=True,
)
def access_two_words(op: Operator) -> Rewrite:
    m, p, *value = op.parameters
    if value:
        return Rewrite(op(m, p, *value), STORE(m, p, BUILD_PAIR(*lanes(*value))))
    both = LOAD(m, p, i64)
    return Rewrite(op(m, p), BUILD_VECTOR(both.lo, both.hi))


@rule(t=(i8, i16), required=True)
def load_whole_word(t: Type, p: I64) -> Iterator[Rewrite]:
    """Load the whole word around a narrow value, since the scalar unit loads nothing smaller."""
    m = var("m", CONSTANT)
    for skipped in range(0, 4, t.bytes):
        word = LOAD(m, p + -skipped if skipped else p, i32)
        guards = [m.is_plain(), p.is_zero_in(3 & ~skipped), (p.ones & skipped).eq(skipped)]
        yield Rewrite(LOAD(m, p, t), word.field(8 * skipped, t.width), when=guards, by_words=True)


@rule(needs="stack-buffer", required=True)
def stack_by_words(p: I32, a: I64) -> Iterator[Rewrite]:
    """No other lane can see the stack, so even a volatile or atomic access may be cut."""
    m = var("m", PRIVATE)
    yield Rewrite(LOAD(m, p, i64), BUILD_PAIR(LOAD(m, p, i32), LOAD(m, p + 4, i32)), by_words=True)
    yield Rewrite(STORE(m, p, a), STORE(STORE(m, p, a.lo), p + 4, a.hi), by_words=True)


@rule(
    op=each(EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT, where=lambda op: op.operands[0] in _INDEXED),
    required=True,
)
def index_floats_as_words(op: Operator) -> Rewrite:
    vector, *value, index = op.parameters
    as_words = op.operation(*map(bits_of, [vector, *value]), index)
    return Refine(op(*op.parameters), as_words.bitcast(op.type))
