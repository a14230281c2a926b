"""Carries that the input spells out, and products that overflow as sums do."""

from collections.abc import Iterator

from egraph_backend.ir import integers
from egraph_backend.ir.core import OR, SETCC, SUB, XOR
from egraph_backend.ir.integers import ADDCARRY, SUBCARRY, UADDO, UADDO_CARRY, USUBO, USUBO_CARRY
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term
from egraph_backend.rewrite import I1, Legality, Rewrite, T, U, each, rule


@rule(op=each(UADDO, USUBO))
def carry_into_sum(op: Operator, a: U, c: U, d: U) -> Iterator[Rewrite]:
    flag = op(c, d)
    bit = flag.zext(a.type)
    if op.operation is UADDO:
        yield Rewrite(a + bit, ADDCARRY(a, 0, flag))
    else:
        yield Rewrite(a - bit, SUBCARRY(a, 0, flag))
        yield Rewrite(a + flag.sext(a.type), SUBCARRY(a, 0, flag))


@rule(op=each(UADDO_CARRY, USUBO_CARRY))
def chained_carry_into_sum(op: Operator, a: U, c: U, d: U, e: I1) -> Rewrite:
    flag = op(c, d, e)
    if op.operation is UADDO_CARRY:
        return Rewrite(a + flag.zext(a.type), ADDCARRY(a, 0, flag))
    return Rewrite(a - flag.zext(a.type), SUBCARRY(a, 0, flag))


@rule(op=each(ADDCARRY, SUBCARRY), required=True)
def absorb_sum(op: Operator, a: T, b: T, c: I1) -> Iterator[Rewrite]:
    plain = a + b if op.operation is ADDCARRY else a - b
    yield Rewrite(op(plain, 0, c), op(a, b, c))
    later = op(a, 0, c) + b if op.operation is ADDCARRY else op(a, 0, c) - b
    yield Rewrite(later, op(a, b, c))


@rule(op=each(UADDO, USUBO), either=(OR, XOR))
def carry_out_of_two_steps(op: Operator, either: Operation, a: U, b: U, c: I1) -> Iterator[Rewrite]:
    """Only one of the two steps can overflow."""
    first, chained = (a + b, UADDO_CARRY) if op.operation is UADDO else (a - b, USUBO_CARRY)
    bit = c.zext(a.type)
    yield Rewrite(either(op(a, b), op(first, bit)), chained(a, b, c))
    second = first + bit if op.operation is UADDO else first - bit
    if either is OR:
        yield Rewrite(second, (ADDCARRY if op.operation is UADDO else SUBCARRY)(a, b, c))


@rule(op=each(SUB))
def borrow_from_comparison(op: Operator, legal: Legality, a: T, b: T) -> Rewrite | None:
    """A subtraction may give the comparison as well."""
    guards = [a.is_variable(), b.is_variable()]
    return Rewrite(a.ult(b), USUBO(a, b), when=guards) if legal.has(USUBO(a, b).op) else None


@rule(op=each(integers.UMULO, integers.SMULO, where=lambda op: op.operands[0].width > 2))
def doubling_overflow(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a, 2), (UADDO if op.operation is integers.UMULO else integers.SADDO)(a, a))


@rule(op=each(integers.SHL, where=lambda op: op.type.width > 1))
def double_by_adding(op: Operator, a: T) -> Rewrite:
    return Rewrite(a << 1, a + a)


@rule(op=each(UADDO, USUBO, integers.SADDO, integers.SSUBO), required=True)
def no_overflow(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    yield Rewrite(op(a, 0), 0)
    if op.operation.name[0] == "s" and a.width > 1:
        yield Rewrite(op(a, b), 0, when=[x.fits_signed(a.width - 1) for x in (a, b)])


@rule(op=each(UADDO, USUBO))
def lowest_bit_as_carry(op: Operator, a: U, b: U) -> Rewrite | None:
    return Rewrite(op(a, b & 1), op(a, b.trunc(1).zext(a.type))) if a.width > 1 else None


@rule(
    op=each(
        SETCC, where=lambda op: op.commutes and op.operands[0].width in (32, 64) and not op.lanes
    )
)
def increment_wraps(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    carry = UADDO(a, 1)
    is_zero = carry if op.attrs == ("eq",) else ~carry
    return Rewrite(op(a + 1, 0), is_zero) if legal.has(carry.op) else None


@rule(
    op=each(
        integers.UMULO,
        integers.SMULO,
        where=lambda op: op.operands[0].width in (8, 16) and not op.lanes,
    )
)
def narrow_product_overflows(op: Operator, legal: Legality, a: U, b: U) -> Rewrite | None:
    """The narrow product is then a part of the exact one."""
    if not (wide := legal.promoted(a.type)) or wide.width < 2 * a.width:
        return None
    extend = Term.zext if op.operation is integers.UMULO else Term.sext
    exact = extend(a, wide) * extend(b, wide)
    return Rewrite(op(a, b), extend(exact.trunc(a.type), wide).ne(exact))
