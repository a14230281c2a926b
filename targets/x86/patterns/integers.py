"""Forms of scalar arithmetic that suit addresses, BMI and the 32-bit registers."""

from collections.abc import Callable, Iterator

from egraph_backend.ir.core import MUL, SELECT, SHIFT_RIGHT, SIGN_EXTEND
from egraph_backend.ir.integers import ABS, SMAX, SRA, SRL, SSHLSAT, USHLSAT, in_signed_range
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, var
from egraph_backend.ir.types import i32, i64
from egraph_backend.rewrite import I32, I64, Const, Refine, Rewrite, T, each, nsw, rule

from .flags import on_words


@rule(
    op=each(SIGN_EXTEND, where=lambda op: op.operands[0] is i32 and op.type is i64), required=True
)
def offset_after_extension(a: I32, c: Const[I32]) -> Rewrite:
    """Add a constant after the extension, where it can be a displacement."""
    # The guards leave a loop counter's increment alone.
    guards = [nsw(a + c), in_signed_range(c, 16), c.ne(1), c.ne(-1)]
    return Rewrite((a + c).sext(i64), a.sext(i64) + c.sext(i64), when=guards)


@rule(op=each(SRL, SRA, where=lambda op: op.type is i32))
def shift_high_half_at_once(op: Operator, a: I64, n: Const[I32]) -> Iterator[Rewrite]:
    """Merge a shift of the high word into one 64-bit shift, as division by a constant needs."""
    joined = op.operation(a, n.zext(i64) + 32).lo
    for high in (a >> 32, a.ashr(32)):
        yield Rewrite(op(high.lo, n), joined, when=[n.ult(32)])


@rule(op=each(SMAX, where=on_words))
def clamp_to_zero_by_andn(a: T) -> Rewrite:
    return Rewrite(SMAX(a, 0), ~a.ashr(a.width - 1) & a)


@rule(op=each(MUL, where=on_words), factor=(3, 5, 9))
def multiply_by_lea(factor: int, a: T) -> Iterator[Rewrite]:
    """One `lea` multiplies by such a factor. A shift that comes last can be an address's scale."""
    for n in (1, 2, 3):
        yield Rewrite(a * (factor << n), ((a << factor.bit_length() - 1) + a) << n)


@rule(
    op=each(ABS, where=lambda op: op.type.width == 128),
    extend=(Term.sext, Term.zext),
    required=True,
)
def difference_without_widening(op: Operator, extend: Callable[[Term, int], Term]) -> Rewrite:
    a, b = (var(name, op.type.with_width(64)) for name in "ab")
    is_less = a.slt(b) if extend is Term.sext else a.ult(b)
    return Rewrite(op(extend(a, 128) - extend(b, 128)).trunc(64), SELECT(is_less, b - a, a - b))


@rule(op=each(USHLSAT, SSHLSAT, where=lambda op: op.type.width in (8, 16, 32, 64)), required=True)
def shift_that_cannot_saturate(op: Operator, a: T, n: Const[T]) -> Iterator[Rewrite]:
    """The bits that leave, and for a signed shift the new sign, are known zeros."""
    leaving = ~SHIFT_RIGHT(-1, n + (op.operation is SSHLSAT))
    yield Rewrite(op(a, n), a << n, when=[n.is_below(a.width), a.is_zero_in(leaving)])
    yield Rewrite(op(a, 0), a)
    yield Refine(op(0, a), 0)
