"""The comparisons, shifts and products of vectors that AVX2 has no one instruction for."""

from collections.abc import Callable, Iterator

from egraph_backend.ir.core import MUL, SETCC, SHIFT_RIGHT, SIGN_EXTEND
from egraph_backend.ir.integers import SHL, SRA, SRL, UMIN
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const, var
from egraph_backend.ir.types import i8, i16, i32, i64
from egraph_backend.ir.vectors import SPLAT_VECTOR
from egraph_backend.rewrite import Const, Refine, Rewrite, T, U, each, rule

from ..nodes.vectors import BLENDV, INTEGER_VECTORS, PMULDQ, PMULUDQ, SHIFTS, viewed


def _on_lanes(*widths: int) -> Callable[[Operator], bool]:
    return lambda op: op.operands[0] in INTEGER_VECTORS and op.operands[0].width in widths


@rule(op=each(SETCC, where=_on_lanes(8, 16, 32, 64)), required=True)
def by_equal_or_greater(op: Operator, a: U, b: U) -> Rewrite | None:
    """Those two are all that there is, and the second is signed."""
    condition, width, top = op.attrs[0], a.width, a.type.element.sign_bit
    if condition in ("eq", "slt"):
        return None
    if condition == "ule" and width < 64:
        mask = UMIN(a, b).eq(a).sext(width)
    elif condition == "ult":
        mask = (a ^ top).slt(b ^ top).sext(width)
    else:
        mask = ~SETCC(b, a, "eq" if condition == "ne" else f"{condition[0]}lt").sext(width)
    return Rewrite(op(a, b).sext(width), mask)


@rule(
    op=each(SIGN_EXTEND, where=lambda op: op.operands[0].width == 1 and op.type in INTEGER_VECTORS),
    required=True,
)
def blend_by_mask(op: Operator, c: U, a: T, b: T) -> Iterator[Rewrite]:
    mask, element = op(c), i8 if a.width == 16 else a.type.element
    for x, y, first, second in ((a, b, mask, ~mask), (b, a, ~mask, mask)):
        blended = BLENDV(*(viewed(each, element) for each in (y, x, mask))).bitcast(a.type)
        yield Rewrite(a & first | b & second, blended)


def _is_splat(c: Term) -> Term:
    return c.eq(SPLAT_VECTOR(c.lane(0), c.type.lanes)).all()


@rule(op=each(*SHIFTS, where=_on_lanes(16, 32, 64)), required=True)
def shift_by_count(op: Operator, a: T) -> Refine | None:
    if op.operation is SRA and a.width == 64:
        return None
    n, by_count = var("n", a.type.element), SHIFTS[op.operation][2]
    return Refine(op(a, SPLAT_VECTOR(n, op.lanes)), by_count(a, n.zext(i64)))


@rule(op=each(*SHIFTS, where=_on_lanes(8, 16)), required=True)
def shift_wider_lanes(op: Operator, a: T, n: T) -> Refine:
    """Only lanes of 32 bits and more can each have their own amount."""
    wide = (a.sext if op.operation is SRA else a.zext)(32)
    is_uneven = n.is_variable() | ~_is_splat(n.ones) | ~n.is_below(a.width)
    return Refine(op(a, n), op.operation(wide, n.zext(32)).trunc(a.type), when=[is_uneven])


@rule(op=each(SHL, SRL, where=_on_lanes(8)), amount=range(1, 8), required=True)
def shift_bytes_as_words(op: Operator, amount: int, a: T) -> Rewrite:
    """A mask clears the bits that came from the neighbour."""
    shifted = op.operation(viewed(a, i16), amount).bitcast(a.type)
    return Rewrite(op(a, amount), shifted & op(const(-1, a.type), amount))


@rule(op=each(SRA, where=_on_lanes(8, 64)), required=True)
def shift_and_extend_sign(a: T, n: T) -> Iterator[Rewrite]:
    sign = SHIFT_RIGHT(a.type.element.sign_bit, n)
    yield Rewrite(a.ashr(a.width - 1), a.slt(0).sext(a.width))
    yield Rewrite(a.ashr(n), (a >> n ^ sign) - sign, when=[n.is_below(a.width)])
    if a.width == 64:
        sign = SRL(a.type.element.sign_bit, n)
        yield Refine(a.ashr(n), (a >> n ^ sign) - sign, when=[~n.is_below(a.width)])


@rule(op=each(MUL, where=_on_lanes(8)), required=True)
def multiply_bytes_as_words(a: T, b: T) -> Rewrite:
    x, y = viewed(a, i16), viewed(b, i16)
    return Rewrite(a * b, ((x * y).low(8) | (x >> 8) * (y & 0xFF00)).bitcast(a.type))


@rule(op=each(MUL, where=_on_lanes(64)), required=True)
def multiply_by_halves(a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(a * b, PMULUDQ(a, b) + (PMULUDQ(a >> 32, b) + PMULUDQ(a, b >> 32) << 32))
    x, y = (var(name, a.type.with_width(32)).sext(64) for name in "xy")
    yield Rewrite(x * y, PMULDQ(x, y))
    yield Rewrite((a << 32).ashr(32) * (b << 32).ashr(32), PMULDQ(a, b))


@rule(op=each(SRL, where=_on_lanes(64)), required=True)
def empty_high_half(a: T, c: Const[T]) -> Iterator[Rewrite]:
    """The known bits of lanes are not tracked, so these find the factors that have 32 bits."""
    yield Rewrite((a & c) >> 32, 0, when=[(c >> 32).eq(0).all()])
    yield Rewrite(a >> c >> 32, 0, when=[(c - 32).ult(32).all()])
    for narrow in (i8, i16, i32):
        yield Rewrite(var("x", narrow.with_lanes(a.type.lanes)).zext(64) >> 32, 0)


@rule(t=[t for t in INTEGER_VECTORS if t.width == 64], required=True)
def unread_half_of_factor(a: T, b: T) -> Iterator[Rewrite]:
    for order in (1, -1):
        yield Rewrite(PMULUDQ(*(const(0, a.type), b)[::order]), 0)
        yield Rewrite(PMULUDQ(*(a.low(32), b)[::order]), PMULUDQ(*(a, b)[::order]))
