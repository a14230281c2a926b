"""Operations that a target lacks, in terms of simpler ones at the same type."""

from collections.abc import Iterator

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.core import CTLZ, CTPOP, SELECT
from egraph_backend.ir.integers import CTTZ, FSHL, FSHR, MULHS, MULHU, ROTL, ROTR, UMIN
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type
from egraph_backend.rewrite import Legality, Refine, Rewrite, T, U, any_lanes, each, rule

ON_VECTORS: frozenset[Operation] = frozenset(
    (
        *(core.SHIFT_LEFT, core.SHIFT_RIGHT, core.SHIFT_SIGNED, ROTL, ROTR, FSHL, FSHR),
        *(integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX, integers.ABS),
        *(integers.SADDO, integers.SSUBO, integers.UMULO, integers.SMULO),
        *(integers.UADDSAT, integers.USUBSAT, integers.SADDSAT, integers.SSUBSAT),
        *(integers.USHLSAT, integers.SSHLSAT, integers.SMULFIX, integers.UMULFIX),
        *(integers.UADDO, integers.USUBO, integers.ADDCARRY, integers.SUBCARRY),
        *(integers.UADDO_CARRY, integers.USUBO_CARRY),
        *(CTTZ, CTLZ, CTPOP, integers.CTLZ_ZERO_UNDEF, integers.CTTZ_ZERO_UNDEF),
        *(integers.BSWAP, core.BITREVERSE, floats.FNEG, floats.FABS, floats.FCOPYSIGN),
    )
)
"""The operations that have an expansion on whole vectors."""


def missing(op: Operator, legal: Legality) -> bool:
    """Whether nothing implements or promotes `op`."""
    t = op.operands[0]
    return not legal.has(op) and (legal.is_legal(t) if t.lanes else not legal.promoted(t))


def missing_at_legal_type(op: Operator, legal: Legality) -> bool:
    return missing(op, legal) and legal.is_legal(op.operands[0])


def definition(op: Operator) -> Rewrite:
    assert op.operation.meaning is not None
    return Rewrite(op(*op.parameters), op.operation.meaning(*op.parameters, *op.attrs))


@rule(
    op=any_lanes(
        *(integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX, integers.ABS),
        *(integers.SADDO, integers.SSUBO, integers.UMULO, integers.SMULO),
        *(integers.UADDSAT, integers.USUBSAT, integers.SADDSAT, integers.SSUBSAT),
    ),
    only_if=missing,
    required=True,
)
def by_definition(op: Operator) -> Rewrite:
    return definition(op)


@rule(
    op=any_lanes(
        *(integers.UADDO, integers.USUBO, integers.ADDCARRY, integers.SUBCARRY),
        *(integers.UADDO_CARRY, integers.USUBO_CARRY),
    ),
    required=True,
)
def carries_by_definition(op: Operator, legal: Legality) -> Rewrite | None:
    return None if legal.has(op) or legal.halved(op.operands[0]) else definition(op)


@rule(op=any_lanes(integers.ABS), only_if=missing, required=True)
def absolute_value_by_sign(a: T) -> Rewrite:
    sign = a.ashr(a.width - 1)
    return Rewrite(integers.ABS(a), (a ^ sign) - sign)


@rule(op=any_lanes(integers.SADDSAT, integers.SSUBSAT), only_if=missing, required=True)
def saturate_by_result(op: Operator, a: T, b: T) -> Rewrite:
    """Saturate by the sign of the wrapped result, which an overflow has inverted."""
    adds = op.operation is integers.SADDSAT
    wrapped, overflow = (a + b, integers.SADDO(a, b)) if adds else (a - b, integers.SSUBO(a, b))
    return Rewrite(op(a, b), SELECT(overflow, wrapped.ashr(a.width - 1) ^ a.type.sign_bit, wrapped))


@rule(
    op=any_lanes(integers.UADDSAT, integers.USUBSAT), only_if=missing_at_legal_type, required=True
)
def saturate_by_minimum(op: Operator, a: T, b: T) -> Rewrite:
    adds = op.operation is integers.UADDSAT
    return Rewrite(op(a, b), a + UMIN(b, ~a) if adds else a - UMIN(a, b))


@rule(op=any_lanes(integers.USHLSAT, integers.SSHLSAT), required=True)
def saturating_shift(op: Operator, legal: Legality, a: T, n: T) -> Rewrite | None:
    if op.lanes and not legal.is_legal(a.type):
        return None
    shifted = a << n
    if op.operation is integers.USHLSAT:
        return Refine(op(a, n), SELECT((shifted >> n).eq(a), shifted, -1))
    limit = a.ashr(a.width - 1) ^ a.type.sign_bit - 1
    return Refine(op(a, n), SELECT(shifted.ashr(n).eq(a), shifted, limit))


@rule(op=any_lanes(ROTL, ROTR), required=True)
def rotate_by_funnel(op: Operator, legal: Legality, a: T, n: T) -> Iterator[Rewrite]:
    funnel, other = (FSHL, ROTR) if op.operation is ROTL else (FSHR, ROTL)
    if not legal.has(op) and (not op.lanes or legal.is_legal(a.type)):
        yield Rewrite(op(a, n), funnel(a, a, n))
        if a.width.bit_count() == 1 and (
            legal.has(other(a, n).op) or legal.has(FSHR(a, a, n).op) and funnel is FSHL
        ):
            yield Rewrite(op(a, n), other(a, -n))


@rule(op=any_lanes(FSHL, FSHR), required=True)
def funnel_by_shifts(op: Operator, legal: Legality, a: T, b: T, n: T) -> Iterator[Rewrite]:
    """The second operand is shifted in two steps, so that no shift is by the whole width."""
    top, is_left = a.width - 1, op.operation is FSHL
    if op.lanes and not legal.is_legal(a.type):
        return
    if not top:
        yield Rewrite(op(a, b, n), a if is_left else b)
    elif is_left and legal.has(FSHR(a, b, n).op) and not legal.has(op):
        yield Rewrite(op(a, b, n), FSHR(a >> 1, FSHR(a, b, 1), ~n), when=[n.is_variable()])
    elif not legal.has(op) and not legal.halved(a.type):
        amount = integers.UREM(n, a.width) if a.width & top else n & top
        rest = top - amount if a.width & top else ~n & top
        result = a << amount | b >> 1 >> rest if is_left else a << 1 << rest | b >> amount
        yield Rewrite(op(a, b, n), result, when=[] if op.lanes else [n.is_variable()])


@rule(op=each(MULHU, MULHS), only_if=missing, required=True)
def high_product(op: Operator, legal: Legality, a: T, b: T) -> Rewrite | None:
    wide = a.type.with_width(2 * a.width)
    if legal.is_legal(wide):
        extend = Term.zext if op.operation is MULHU else Term.sext
        return Rewrite(op(a, b), (extend(a, wide) * extend(b, wide)).field(a.width, a.width))
    if op.operation is MULHS:
        top = a.width - 1
        return Rewrite(op(a, b), MULHU(a, b) - (a.ashr(top) & b) - (b.ashr(top) & a))
    return None


@rule(op=any_lanes(integers.CTLZ_ZERO_UNDEF, integers.CTTZ_ZERO_UNDEF), required=True)
def count_of_nonzero(op: Operator, a: T) -> Iterator[Rewrite]:
    total = (CTLZ if op.operation is integers.CTLZ_ZERO_UNDEF else CTTZ)(a)
    yield Refine(op(a), total)
    yield Rewrite(op(a), total, when=[a.ones.ne(0).all()])


@rule(op=any_lanes(CTTZ), only_if=missing_at_legal_type, required=True)
def trailing_zeros(legal: Legality, a: T) -> Iterator[Rewrite]:
    below = ~a & a - 1
    yield Rewrite(CTTZ(a), CTPOP(below))
    if legal.has(CTLZ(a).op):
        yield Rewrite(CTTZ(a), a.width - CTLZ(below))


@rule(op=any_lanes(CTLZ), only_if=missing_at_legal_type, required=True)
def leading_zeros(a: T) -> Rewrite:
    smeared = a
    for step in range((a.width - 1).bit_length()):
        smeared |= smeared >> (1 << step)
    return Rewrite(CTLZ(a), CTPOP(~smeared))


def alternating(run: int, t: Type) -> Term:
    """Runs of ones and zeros in turn, starting with ones: 0x55, 0x33, 0x0f and so on."""
    return const(t.element.mask // ((1 << run) + 1), t)


@rule(op=any_lanes(CTPOP), only_if=missing_at_legal_type, required=True)
def population(a: T) -> Rewrite:
    pairs = a - (a >> 1 & alternating(1, a.type))
    nibbles = (pairs & alternating(2, a.type)) + (pairs >> 2 & alternating(2, a.type))
    total = nibbles + (nibbles >> 4) & alternating(4, a.type)
    for step in range(3, (a.width - 1).bit_length()):
        total += total >> (1 << step)
    return Rewrite(CTPOP(a), total & 0xFF)


def _swap_runs(a: Term, runs: list[int]) -> Term:
    for run in runs:
        mask = alternating(run, a.type)
        a = (a & mask) << run | a >> run & mask
    return a


@rule(op=any_lanes(integers.BSWAP), only_if=missing_at_legal_type, required=True)
def byte_swap(a: U) -> Rewrite:
    return Rewrite(integers.BSWAP(a), _swap_runs(a, [n for n in (8, 16, 32) if n < a.width]))


@rule(op=any_lanes(core.BITREVERSE), only_if=missing_at_legal_type, required=True)
def bit_reversal(a: U) -> Rewrite:
    return Rewrite(
        core.BITREVERSE(a), _swap_runs(integers.BSWAP(a) if a.width > 8 else a, [4, 2, 1])
    )


@rule(
    op=each(integers.SMULFIX, integers.UMULFIX, integers.SMULFIXSAT, integers.UMULFIXSAT),
    required=True,
)
def fixed_point_product(op: Operator) -> Rewrite:
    return definition(op)


@rule(op=any_lanes(integers.SMULFIX, integers.UMULFIX), required=True)
def fixed_point_by_high_product(op: Operator, a: T, b: T) -> Rewrite:
    high, (scale,) = (MULHS if op.operation is integers.SMULFIX else MULHU)(a, b), op.attrs
    return Rewrite(
        op(a, b), high if scale == a.width else FSHR(high, a * b, scale) if scale else a * b
    )


@rule(op=each(core.BUILD_PAIR), required=True)
def pair_in_one_register(op: Operator, legal: Legality) -> Rewrite | None:
    lo, hi = op.parameters
    if legal.halved(op.type) is lo.type:
        return None
    return Rewrite(op(lo, hi), hi.anyext(op.type) << lo.width | lo.zext(op.type))


@rule(op=each(integers.EXTRACT_ELEMENT), required=True)
def high_half_by_shift(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    return None if legal.halved(a.type) else Rewrite(op(a), a.field(op.type.width, op.type.width))
