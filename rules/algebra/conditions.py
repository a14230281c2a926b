"""Comparisons and selects."""

from collections.abc import Iterator

from egraph_backend.ir.core import AND, OR, SELECT, SETCC, SIGN_EXTEND, XOR, ZERO_EXTEND
from egraph_backend.ir.integers import (
    ABS,
    SMAX,
    SMIN,
    SRA,
    UADDO,
    UADDSAT,
    UMAX,
    UMIN,
    USUBO,
    USUBSAT,
)
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i1
from egraph_backend.ir.vectors import VSELECT
from egraph_backend.rewrite import I1, Const, Legality, Rewrite, T, U, any_lanes, each, rule, var

_INVERSE = {"eq": "ne", "ne": "eq", "ult": "ule", "ule": "ult", "slt": "sle", "sle": "slt"}
"""With the operands swapped."""
_OPPOSITE = {SMIN: SMAX, SMAX: SMIN, UMIN: UMAX, UMAX: UMIN}


def is_usual(op: Operator) -> bool:
    """Whether it works on widths that registers and lanes have. Others are promoted to these."""
    return {op.type.width, op.operands[0].width} <= {1, 8, 16, 32, 64}


EQUALITIES = each(SETCC, where=lambda op: not op.lanes and op.attrs[0] in ("eq", "ne"))
ORDERINGS = each(SETCC, where=lambda op: op.attrs[0] not in ("eq", "ne"))
SELECTS = each(SELECT, where=lambda op: op.type.is_int)
LANE_SELECTS = each(
    SELECT, VSELECT, where=lambda op: op.type is op.type.as_int and op.type.lanes == op.lanes
)
"""Of integers, or of vectors of them with a condition for each lane."""


@rule(op=any_lanes(SETCC), required=True)
def invert_comparison(op: Operator, a: U, b: U) -> Rewrite:
    return Rewrite(~op(a, b), SETCC(b, a, _INVERSE[op.attrs[0]]))


@rule(op=each(SETCC), required=True)
def compare_with_itself(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a, a), int(op.attrs[0] in ("eq", "ule", "sle")))


@rule(op=ORDERINGS)
def adjacent_bound(op: Operator, a: U, c: Const[U]) -> Iterator[Rewrite]:
    """`a < c` is `a <= c - 1`, and either constant may be the one that encodes."""
    condition = op.attrs[0]
    other, step = _INVERSE[condition], -1 if condition.endswith("lt") else 1
    least = a.type.sign_bit if condition[0] == "s" else 0
    edges = (least, least - 1)[::-step]
    yield Rewrite(op(a, c), SETCC(a, c + step, other), when=[c.ne(edges[0]).all()])
    yield Rewrite(op(c, a), SETCC(c - step, a, other), when=[c.ne(edges[1]).all()])


@rule(op=ORDERINGS)
def compare_non_negative(op: Operator, a: U, b: U) -> Rewrite:
    other = {"u": "s", "s": "u"}[op.attrs[0][0]] + op.attrs[0][1:]
    guards = [x.fits_unsigned(a.width - 1) for x in (a, b)]
    return Rewrite(op(a, b), SETCC(a, b, other), when=guards)


@rule(op=each(SETCC, where=lambda op: op.attrs == ("ult",)))
def unsigned_edges(a: U, b: U) -> Iterator[Rewrite]:
    yield Rewrite(a.ugt(0), a.ne(0))
    yield Rewrite(a.ult(1), a.eq(0))
    yield Rewrite((a + b).ult(a), UADDO(a, b))
    yield Rewrite((~a).ult(b), UADDO(a, b))
    yield Rewrite(a.ult(a - b), USUBO(a, b))
    yield Rewrite(SELECT(a.ult(b), 0, a - b), USUBSAT(a, b))
    yield Rewrite(SELECT(b.ult(a), a - b, 0), USUBSAT(a, b))
    yield Rewrite(SELECT(UADDO(a, b), -1, a + b), UADDSAT(a, b))


@rule(op=EQUALITIES)
def equal_differences(op: Operator, a: U, b: U, c: Const[U], d: Const[U]) -> Iterator[Rewrite]:
    yield Rewrite(op(a - b, 0), op(a, b))
    yield Rewrite(op(a ^ b, 0), op(a, b))
    yield Rewrite(op(a + c, d), op(a, d - c))
    yield Rewrite(op(a ^ c, d), op(a, d ^ c))


@rule(
    op=each(SETCC),
    inner=each(ZERO_EXTEND, SIGN_EXTEND, where=lambda op: is_usual(op) and not op.lanes),
)
def compare_narrow(op: Operator, inner: Operator, c: Const[U]) -> Iterator[Rewrite]:
    """An extended value against a constant in its range."""
    (a,), condition = inner.parameters, op.attrs[0]
    if inner.operation is ZERO_EXTEND and condition[0] == "s":
        condition = "u" + condition[1:]
    narrow = c.trunc(a.type)
    yield Rewrite(op(inner(a), c), SETCC(a, narrow, condition), when=[inner(narrow).eq(c)])
    if not op.commutes:
        yield Rewrite(op(c, inner(a)), SETCC(narrow, a, condition), when=[inner(narrow).eq(c)])


@rule(op=EQUALITIES)
def compare_select(op: Operator, c: I1, x: Const[U], y: Const[U], z: Const[U]) -> Iterator[Rewrite]:
    yield Rewrite(op(SELECT(c, x, y), z), c, when=[op(x, z), ~op(y, z)])
    yield Rewrite(op(SELECT(c, x, y), z), ~c, when=[~op(x, z), op(y, z)])


@rule(op=any_lanes(SELECT), required=True)
def trivial_select(op: Operator, c: I1, a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(op(1, a, b), a)
    yield Rewrite(op(0, a, b), b)
    yield Rewrite(op(c, a, a), a)
    yield Rewrite(op(~c, a, b), op(c, b, a))


@rule(op=SELECTS)
def nested_select(op: Operator, c: I1, a: T, b: T, d: T) -> Iterator[Rewrite]:
    yield Rewrite(op(c, op(c, a, b), d), op(c, a, d))
    yield Rewrite(op(c, d, op(c, a, b)), op(c, d, b))
    yield Rewrite(op(a.eq(b), a, b), b)
    yield Rewrite(op(a.ne(b), a, b), a)


@rule(op=each(SELECT, where=lambda op: op.type is i1), required=True)
def select_bits(c: I1, a: I1) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(c, a, 0), c & a)
    yield Rewrite(SELECT(c, 1, a), c | a)
    yield Rewrite(SELECT(c, 0, a), ~c & a)
    yield Rewrite(SELECT(c, a, 1), ~c | a)


@rule(op=each(SELECT, where=lambda op: op.type is i1))
def select_shared_bit(c: I1, a: I1, b: I1) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(c, a | b, a), a | c & b)
    yield Rewrite(SELECT(c, a, a | b), a | ~c & b)
    yield Rewrite(SELECT(c, a & b, a), a & (~c | b))
    yield Rewrite(SELECT(c, a, a & b), a & (c | b))


@rule(op=each(SETCC, where=lambda op: op.operands[0] is i1), required=True)
def compare_bits(op: Operator, a: I1, b: I1) -> Rewrite:
    forms = {
        "eq": ~(a ^ b),
        "ne": a ^ b,
        "ult": ~a & b,
        "ule": ~a | b,
        "slt": a & ~b,
        "sle": a | ~b,
    }
    return Rewrite(op(a, b), forms[op.attrs[0]])


@rule(op=LANE_SELECTS, condition=("ult", "ule", "slt", "sle"))
def min_and_max(condition: str, a: T, b: T) -> Iterator[Rewrite]:
    least, most = (UMIN, UMAX) if condition[0] == "u" else (SMIN, SMAX)
    yield Rewrite(SELECT(SETCC(a, b, condition), a, b), least(a, b))
    yield Rewrite(SELECT(SETCC(a, b, condition), b, a), most(a, b))


@rule(op=LANE_SELECTS, condition=("slt", "sle"))
def absolute_value(condition: str, a: T) -> Iterator[Rewrite]:
    negative, positive = SETCC(a, 0, condition), SETCC(0, a, condition)
    yield Rewrite(SELECT(negative, -a, a), ABS(a))
    yield Rewrite(SELECT(positive, a, -a), ABS(a))
    yield Rewrite(SELECT(negative, a, -a), -ABS(a))
    yield Rewrite(SELECT(positive, -a, a), -ABS(a))


@rule(op=any_lanes(SRA))
def absolute_value_from_sign(a: T) -> Iterator[Rewrite]:
    sign = a.ashr(a.width - 1)
    yield Rewrite(a + sign ^ sign, ABS(a))
    yield Rewrite((a ^ sign) - sign, ABS(a))
    yield Rewrite(sign & -a | ~sign & a, ABS(a))
    yield Rewrite(sign & a | ~sign & -a, -ABS(a))


@rule(op=SELECTS)
def select_what_is_equal(a: T, b: T, c: Const[T]) -> Iterator[Rewrite]:
    """The register that was compared has the constant already."""
    yield Rewrite(SELECT(a.eq(c), c, b), SELECT(a.eq(c), a, b))
    yield Rewrite(SELECT(a.ne(c), b, c), SELECT(a.ne(c), b, a))


@rule(op=SELECTS)
def select_by_sign(a: T, b: T) -> Iterator[Rewrite]:
    top = a.width - 1
    yield Rewrite(SELECT(a.slt(0), b, 0), a.ashr(top) & b)
    yield Rewrite(SELECT(a.sge(0), 0, b), a.ashr(top) & b)
    yield Rewrite(SELECT(a.sge(0), b, -1), a.ashr(top) | b)
    yield Rewrite(SELECT(a.slt(0), -1, b), a.ashr(top) | b)


@rule(op=SELECTS)
def select_of_constants(c: I1, x: Const[T], y: Const[T], z: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(c, x, y) + z, SELECT(c, x + z, y + z))
    yield Rewrite(SELECT(c, x, y) & z, SELECT(c, x & z, y & z))
    yield Rewrite(SELECT(c, x, y) | z, SELECT(c, x | z, y | z))
    yield Rewrite(SELECT(c, x, y) ^ z, SELECT(c, x ^ z, y ^ z))
    yield Rewrite(z - SELECT(c, x, y), SELECT(c, z - x, z - y))
    yield Rewrite(SELECT(c, x, y) << z, SELECT(c, x << z, y << z), when=[z.ult(z.width)])


@rule(op=each(SMIN, SMAX, UMIN, UMAX, where=is_usual), strict=("lt", "le"))
def extreme_of_three(op: Operator, strict: str, a: T, b: T, c: T) -> Rewrite:
    sign, is_least = op.operation.name[0], op.operation in (SMIN, UMIN)
    is_first = SETCC(*(a, b) if is_least else (b, a), sign + strict)
    return Rewrite(SELECT(is_first, op(a, c), op(b, c)), op(op(a, b), c))


@rule(op=each(VSELECT, where=lambda op: op.lanes))
def invert_lane_select(op: Operator) -> Rewrite:
    mask, a, b = op.parameters
    return Rewrite(op(~mask, a, b), op(mask, b, a))


@rule(op=each(ABS, where=is_usual), inner=each(ZERO_EXTEND, SIGN_EXTEND, where=is_usual))
def absolute_difference(op: Operator, inner: Operator) -> Rewrite:
    a, b = (var(name, inner.operands[0]) for name in "ab")
    least, most = (UMIN, UMAX) if inner.operation is ZERO_EXTEND else (SMIN, SMAX)
    return Rewrite(op(inner(a) - inner(b)), (most(a, b) - least(a, b)).zext(op.type))


@rule(
    op=each(
        ZERO_EXTEND,
        where=lambda op: is_usual(op) and not op.lanes and op.operands[0].width in (8, 16),
    )
)
def absolute_value_when_wide(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(ABS(a)), ABS(a.sext(op.type)))


@rule(op=each(SMIN, SMAX, UMIN, UMAX, where=is_usual))
def clamp_by_extremes(op: Operator, a: T, c: Const[T], d: Const[T]) -> Rewrite:
    """The second bound may be tested on the value as it was before the first."""
    sign, other = op.operation.name[0], _OPPOSITE[op.operation]
    order = 1 if op.operation in (SMIN, UMIN) else -1
    is_beyond = SETCC(*[a, c][::order], f"{sign}lt")
    are_apart = SETCC(*[c, d][::order], f"{sign}le")
    return Rewrite(SELECT(is_beyond, c, op(a, d)), other(op(a, d), c), when=[are_apart.all()])


@rule(op=each(UMIN, where=is_usual))
def clamp_from_zero(a: T, c: Const[T], d: Const[T]) -> Rewrite:
    return Rewrite(UMIN(SMAX(a, c), d), SMIN(SMAX(a, c), d), when=[(c | d).sge(0).all()])


@rule(op=each(SRA, where=lambda op: op.type.width in (16, 32, 64) and not op.lanes))
def sign_by_clamp(a: T) -> Rewrite:
    return Rewrite(a.ashr(a.width - 1) | a.ne(0).zext(a.type), SMIN(SMAX(a, -1), 1))


@rule(op=each(SRA, where=lambda op: is_usual(op) and op.type.width > 1))
def uses_of_sign_mask(a: T) -> Iterator[Rewrite]:
    sign, least = a.ashr(a.width - 1), a.type.element.sign_bit
    for is_set, is_clear in ((sign.eq(-1), sign.ne(-1)), (sign.ne(0), sign.eq(0))):
        yield Rewrite(is_set, a.slt(0))
        yield Rewrite(is_clear, a.sge(0))
    yield from (Rewrite(sign & flipped, USUBSAT(a, least)) for flipped in (a ^ least, a + least))


@rule(op=each(SETCC, where=lambda op: op.commutes and is_usual(op) and op.operands[0].width > 1))
def test_sign_bit(op: Operator, a: U) -> Rewrite:
    masked = a & a.type.element.sign_bit
    return Rewrite(op(masked, 0), a.sge(0) if op.attrs[0] == "eq" else a.slt(0))


@rule(
    op=each(
        SETCC,
        where=lambda op: (
            op.attrs[0] in ("ult", "ule") and op.operands[0].width in (8, 16) and not op.lanes
        ),
    )
)
def range_of_narrow(
    op: Operator, legal: Legality, a: U, c: Const[U], d: Const[U]
) -> Iterator[Rewrite]:
    """A test for a range needs no second extension after its subtraction, if it is made wide."""
    if wide := legal.promoted(a.type):
        for test, last, is_inside in _bounded(op, a + c, d):
            first, spare = -c, [d.ne(0), d.ne(-1)]
            within = (a.zext(wide) + -first.zext(wide)).ule(last.zext(wide))
            beyond = (a.zext(wide) + -(first + last + 1).zext(wide)).ule((~last - 1).zext(wide))
            wraps = UADDO(first, last)
            yield Rewrite(test, within if is_inside else ~within, when=[*spare, ~wraps])
            yield Rewrite(test, ~beyond if is_inside else beyond, when=[*spare, wraps])


def _bounded(op: Operator, a: Term, d: Term) -> Iterator[tuple[Term, Term, bool]]:
    """Each test of `a`, the last value from 0 on that it treats alike, and its answer there."""
    is_strict = op.attrs[0] == "ult"
    yield op(a, d), d - 1 if is_strict else d, True
    yield op(d, a), d if is_strict else d - 1, False


@rule(
    op=each(ZERO_EXTEND, where=lambda op: op.operands == (i1,) and op.type.width in (32, 64)),
    kind=(AND, OR, XOR),
)
def logic_on_numbers(op: Operator, kind: Operation, c: I1, d: I1) -> Rewrite:
    """Conditions that are 0 or 1 already need no mask after they are joined."""
    return Rewrite(op(kind(c, d)), kind(op(c), op(d)), when=[d.is_variable(), c.is_variable()])
