"""For machines without flags, whose registers are all of one width: what fills the upper bits.

A comparison or a call wants a narrow value extended. These rules move the extension to where it
costs nothing, such as a load, and let the narrow uses share the extended register.
"""

from collections.abc import Iterator

from egraph_backend.ir.core import (
    ADD,
    AND,
    BUILD_PAIR,
    MUL,
    OR,
    SELECT,
    SIGN_EXTEND,
    XOR,
    ZERO_EXTEND,
)
from egraph_backend.ir.integers import SHL, SRA, SRL
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import var
from egraph_backend.ir.types import i8, i16, integer
from egraph_backend.rewrite import I1, Const, Legality, Rewrite, T, U, each, rule


def _gives_part(op: Operator, legal: Legality) -> bool:
    return not legal.has_flags and op.type.is_int and op.type.width in legal.integers[:-1]


def _fills_register(op: Operator, legal: Legality) -> bool:
    widths = op.operands[0].width, op.type.width
    return not legal.has_flags and widths == legal.integers[-2:]


@rule(op=each(ZERO_EXTEND, SIGN_EXTEND), only_if=_gives_part, required=True)
def extend_all_the_way(op: Operator, legal: Legality, a: U) -> Iterator[Rewrite]:
    whole = op.operation(a, integer(legal.integers[-1]))
    yield Rewrite(op(a), whole.trunc(op.type))
    yield Rewrite(op(a).sext(whole.type), whole)


@rule(op=each(LOAD), only_if=_gives_part, required=True)
def load_whole_register(op: Operator, legal: Legality) -> Rewrite:
    value = op(*op.parameters)
    return Rewrite(value, value.sext(legal.integers[-1]).trunc(op.type))


@rule(op=each(SIGN_EXTEND), only_if=_fills_register, required=True)
def share_extension(op: Operator, a: U) -> Rewrite:
    """Let narrow uses read the low bits of the extended value, so that one register serves all."""
    return Rewrite(op(a), op(op(a).trunc(a.type)))


@rule(op=each(AND, OR, XOR), only_if=_gives_part, required=True)
def extend_logic(op: Operator, legal: Legality, a: T, b: T, c: Const[T]) -> Iterator[Rewrite]:
    """Extend the operands of logic, which may be extended already.

    With a mask, any extension will do.
    """
    bits = legal.integers[-1]
    yield Rewrite(op(a, b).sext(bits), op.operation(a.sext(bits), b.sext(bits)))
    if op.operation is AND:
        masked = a.anyext(bits) & c.zext(bits)
        yield Rewrite((a & c).zext(bits), masked)
        yield Rewrite((a & c).sext(bits), masked, when=[c.sge(0)])


@rule(op=each(SELECT), only_if=_gives_part, required=True)
def extend_arms(legal: Legality, c: I1, a: T, b: T) -> Rewrite:
    bits = legal.integers[-1]
    return Rewrite(SELECT(c, a, b).sext(bits), SELECT(c, a.sext(bits), b.sext(bits)))


@rule(op=each(SRL, SRA), only_if=_gives_part)
def shift_before_truncating(op: Operator, legal: Legality, n: Const[T]) -> Iterator[Rewrite]:
    """Merge a shift of the high half with the shift that extracted that half."""
    a, t = var("a", integer(legal.integers[-1])), op.type
    joined = op.operation(a, n.zext(a.type) + t.width).trunc(t)
    for high in (a >> t.width, a.ashr(t.width)):
        yield Rewrite(op(high.trunc(t), n), joined, when=[n.ult(a.width - t.width)])


def _joins_in_register(op: Operator, legal: Legality) -> bool:
    is_even = op.operands[0] is op.operands[1] and op.operands[0].width in (8, 16)
    return not legal.has_flags and is_even and op.type.width < legal.integers[-1]


@rule(op=each(BUILD_PAIR), only_if=_joins_in_register, required=True)
def extend_pair(op: Operator, legal: Legality, lo: U, hi: U) -> Iterator[Rewrite]:
    """Build a pair from its extended parts, as the loads of a misaligned value deliver them."""
    bits, pair = legal.integers[-1], op(lo, hi)
    yield Rewrite(pair, pair.zext(bits).trunc(op.type))
    yield Rewrite(pair.zext(bits), hi.zext(bits) << lo.width | lo.zext(bits))
    yield Rewrite(pair.sext(bits), hi.sext(bits) << lo.width | lo.zext(bits))


def _is_promoted(op: Operator, legal: Legality) -> bool:
    return not legal.has_flags and op.type in (i8, i16)


@rule(op=each(ADD, MUL, SHL, SRL, AND, OR, XOR), only_if=_is_promoted, required=True)
def compute_extended(op: Operator, legal: Legality, a: T, b: T) -> Rewrite:
    """Compute on extended operands where that cannot overflow, so the result needs no extension."""
    bits, guards = legal.integers[-1], []
    if op.operation in (SHL, SRL):
        guards.append(b.is_below(a.width))
    if op.operation is MUL:
        guards += [x.fits_unsigned(a.width // 2) for x in (a, b)]
    if op.operation in (ADD, SHL):
        greatest = op.operation(*((~x.zeros).zext(2 * a.width) for x in (a, b)))
        guards.append(greatest.ule(a.type.mask))
    return Rewrite(op(a, b).zext(bits), op.operation(a.zext(bits), b.zext(bits)), when=guards)
