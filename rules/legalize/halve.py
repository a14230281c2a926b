"""Integer expansion: a value that is too wide is a pair of halves, which are halved in turn."""

from collections.abc import Iterator

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import BUILD_PAIR as PAIR
from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.integers import (
    ADDCARRY,
    FSHL,
    FSHR,
    MULHU,
    SHL,
    SRA,
    SRL,
    SUBCARRY,
    UADDO,
    UADDO_CARRY,
    USUBO,
    USUBO_CARRY,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type
from egraph_backend.rewrite import I1, Const, Legality, Refine, Rewrite, T, U, each, rule


def halves(op: Operator, legal: Legality) -> list[Type]:
    """A rule's domain: the type of half an operand of `op`, if it is halved."""
    half = legal.halved(op.operands[op.operation is SELECT])
    return [half] if half else []


def halves_if_missing(op: Operator, legal: Legality) -> list[Type]:
    """For expansions too long to be worth offering beside the target's own instruction."""
    return [] if legal.has(op) else halves(op, legal)


@rule(op=each(core.AND, core.OR, core.XOR), half=halves, required=True)
def halve_logic(op: Operator, a: T, b: T) -> Rewrite:
    return Rewrite(op(a, b), PAIR(op.operation(a.lo, b.lo), op.operation(a.hi, b.hi)))


@rule(op=each(SELECT), half=halves, required=True)
def halve_select(c: I1, a: T, b: T) -> Rewrite:
    return Rewrite(SELECT(c, a, b), PAIR(SELECT(c, a.lo, b.lo), SELECT(c, a.hi, b.hi)))


_ADDING = (core.ADD, UADDO, ADDCARRY, UADDO_CARRY)
_SUBTRACTING = (core.SUB, USUBO, SUBCARRY, USUBO_CARRY)


@rule(op=each(*_ADDING, *_SUBTRACTING), half=halves, required=True)
def halve_sum(op: Operator) -> Rewrite:
    plain, overflow, chained, carry_out = _ADDING if op.operation in _ADDING else _SUBTRACTING
    a, b, *carry = op.parameters
    middle = (carry_out if carry else overflow)(a.lo, b.lo, *carry)
    if op.operation in (overflow, carry_out):
        return Rewrite(op(a, b, *carry), carry_out(a.hi, b.hi, middle))
    lo = (chained if carry else plain)(a.lo, b.lo, *carry)
    return Rewrite(op(a, b, *carry), PAIR(lo, chained(a.hi, b.hi, middle)))


@rule(op=each(core.MUL), half=halves, required=True)
def halve_product(half: Type, a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(a * b, PAIR(a.lo * b.lo, MULHU(a.lo, b.lo) + a.lo * b.hi + a.hi * b.lo))
    narrow = [a.fits_signed(half.width), b.fits_signed(half.width)]
    yield Rewrite(a * b, PAIR(a.lo * b.lo, integers.MULHS(a.lo, b.lo)), when=narrow)


@rule(op=each(MULHU), half=halves, required=True)
def halve_high_product(a: T, b: T) -> Rewrite:
    def product(x: Term, y: Term) -> Term:
        return x.zext(a.type) * y.zext(a.type)

    first = product(a.hi, b.lo) + MULHU(a.lo, b.lo).zext(a.type)
    second = product(a.lo, b.hi) + first.lo.zext(a.type)
    return Rewrite(
        MULHU(a, b), product(a.hi, b.hi) + first.hi.zext(a.type) + second.hi.zext(a.type)
    )


@rule(op=each(SETCC), half=halves, required=True)
def halve_comparison(op: Operator, legal: Legality, half: Type, a: U, b: U) -> Iterator[Rewrite]:
    condition, bits = op.attrs[0], half.width
    low = SETCC(a.lo, b.lo, condition.replace("s", "u"))
    yield Rewrite(op(a, b), low, when=[a.fits_unsigned(bits), b.fits_unsigned(bits)])
    signed = [a.fits_signed(bits), b.fits_signed(bits)]
    yield Rewrite(op(a, b), SETCC(a.lo, b.lo, condition), when=signed)
    if op.commutes:
        yield Rewrite(op(a, b), SETCC(a.hi, b.hi, condition), when=[(a.zeros & b.zeros).lo.eq(-1)])
    else:
        exact = b.zeros if condition.endswith("lt") else a.zeros
        yield Rewrite(op(a, b), SETCC(a.hi, b.hi, condition), when=[exact.lo.eq(-1)])
    if legal.has(op):
        return
    if op.commutes:
        yield Rewrite(op(a, b), SETCC(a.lo ^ b.lo | a.hi ^ b.hi, 0, condition))
        return
    x, y = (a, b) if condition.endswith("lt") else (b, a)
    flip = half.sign_bit if condition[0] == "s" else 0
    less = USUBO_CARRY(x.hi ^ flip, y.hi ^ flip, USUBO(x.lo, y.lo))
    yield Rewrite(op(a, b), less if x is a else ~less)


def _near(op: Operator, a: Term, n: Term) -> tuple[Term, Term]:
    """The halves of a shift by less than half the width."""
    if op.operation is SHL:
        return a.lo << n, FSHL(a.hi, a.lo, n)
    return FSHR(a.hi, a.lo, n), op.operation(a.hi, n)


def _far(op: Operator, a: Term, n: Term) -> tuple[Term, Term]:
    """The halves of a shift by `n` more than half the width."""
    if op.operation is SHL:
        return const(0, n.type), a.lo << n
    return op.operation(a.hi, n), a.hi.ashr(n.width - 1) if op.operation is SRA else const(
        0, n.type
    )


@rule(op=each(SHL, SRL, SRA), half=halves, required=True)
def halve_shift_by_constant(op: Operator, half: Type, a: T, n: Const[T]) -> Iterator[Rewrite]:
    bits = half.width
    yield Rewrite(op(a, n), PAIR(*_near(op, a, n.lo)), when=[n.ult(bits)])
    yield Rewrite(op(a, n), PAIR(*_far(op, a, n.lo - bits)), when=[n.uge(bits), n.ult(a.width)])


@rule(op=each(SHL, SRL, SRA), half=halves_if_missing, required=True)
def halve_shift(op: Operator, half: Type, a: T, n: T) -> Iterator[Rewrite]:
    bits = half.width
    amount, is_far = n.lo & bits - 1, (n.lo & bits).ne(0)
    near, far = _near(op, a, amount), _far(op, a, amount)
    either = PAIR(*(SELECT(is_far, x, y) for x, y in zip(far, near, strict=True)))
    yield Refine(op(a, n), either, when=[n.is_variable()])


@rule(op=each(FSHL, FSHR), half=halves_if_missing, required=True)
def halve_funnel(op: Operator, half: Type, a: T, b: T, n: T) -> Rewrite:
    """Of the operands' four halves, select three adjacent ones, and funnel-shift each pair."""
    upper = SETCC(n.lo & half.width, 0, "eq" if op.operation is FSHL else "ne")
    parts = (b.lo, b.hi, a.lo, a.hi)
    x, y, z = (SELECT(upper, high, low) for low, high in zip(parts, parts[1:], strict=False))
    result = PAIR(op.operation(y, x, n.lo), op.operation(z, y, n.lo))
    return Rewrite(op(a, b, n), result, when=[n.is_variable()])


@rule(op=each(core.BITREVERSE, integers.BSWAP), half=halves, required=True)
def halve_reversal(op: Operator, a: T) -> Rewrite:
    return Rewrite(op(a), PAIR(op.operation(a.hi), op.operation(a.lo)))


@rule(op=each(core.CTPOP), half=halves, required=True)
def halve_population(a: T) -> Rewrite:
    return Rewrite(core.CTPOP(a), (core.CTPOP(a.lo) + core.CTPOP(a.hi)).zext(a.type))


@rule(op=each(core.CTLZ, integers.CTTZ), half=halves, required=True)
def halve_count(op: Operator, half: Type, a: T) -> Rewrite:
    first, second = (a.hi, a.lo) if op.operation is core.CTLZ else (a.lo, a.hi)
    count = SELECT(first.eq(0), op.operation(second) + half.width, op.operation(first))
    return Rewrite(op(a), count.zext(a.type))


@rule(op=each(ADDCARRY, SUBCARRY, UADDO_CARRY, USUBO_CARRY), required=True)
def no_carry_in(op: Operator, a: U, b: U) -> Rewrite:
    family = _ADDING if op.operation in _ADDING else _SUBTRACTING
    return Rewrite(op(a, b, 0), family[family.index(op.operation) - 2](a, b))
