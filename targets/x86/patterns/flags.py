"""Conditions as flags and a code."""

from collections.abc import Iterator

from egraph_backend.ir import integers
from egraph_backend.ir.core import ADD, SELECT, SETCC
from egraph_backend.ir.floats import FSETCC
from egraph_backend.ir.integers import ABS, CTTZ, is_power_of_two
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, var
from egraph_backend.ir.types import f32, f64, i8, i16, i32, i64, i128
from egraph_backend.rewrite import I1, I8, Const, Refine, Rewrite, T, U, each, rule

from ..nodes import (
    ADC_FLAGS,
    ADD_FLAGS,
    BT_FLAGS,
    CONDITION,
    IMUL_FLAGS,
    MUL_FLAGS,
    SBB_FLAGS,
    SUB_FLAGS,
    UCOMI_FLAGS,
    Code,
    Flags,
    holds,
)

WORDS = (i32, i64)
_CODES = {
    # With the operands in order, and swapped.
    "eq": (Code.E, None),
    "ne": (Code.NE, None),
    "ult": (Code.B, Code.A),
    "ule": (Code.BE, Code.AE),
    "slt": (Code.L, Code.G),
    "sle": (Code.LE, Code.GE),
}
_SIGNS = {Code.L: Code.S, Code.GE: Code.NS}
"""A comparison with 0 needs only the sign flag, which llc can reuse from any arithmetic."""
_FLOAT_CODES = {
    # The code, and the order of the operands.
    **{name: (code, 1) for name, code in (("ogt", Code.A), ("oge", Code.AE), ("ueq", Code.E))},
    **{name: (code, 1) for name, code in (("ult", Code.B), ("ule", Code.BE), ("one", Code.NE))},
    **{name: (code, -1) for name, code in (("olt", Code.A), ("ole", Code.AE), ("uno", Code.P))},
    **{name: (code, -1) for name, code in (("ugt", Code.B), ("uge", Code.BE), ("ord", Code.NP))},
}
_OVERFLOWS: dict[Operation, tuple[Operation, Code]] = {
    integers.UADDO: (ADD_FLAGS, Code.B),
    integers.SADDO: (ADD_FLAGS, Code.O),
    integers.SSUBO: (SUB_FLAGS, Code.O),
    integers.SMULO: (IMUL_FLAGS, Code.O),
    integers.UMULO: (MUL_FLAGS, Code.O),
}


def on_words(op: Operator) -> bool:
    return op.operands[0] in WORDS


@rule(op=each(SETCC, where=lambda op: op.operands[0] in (i8, i16, *WORDS)), required=True)
def compare_by_flags(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    """Offer both orders of the operands, since only the second can be an immediate."""
    code, swapped = _CODES[op.attrs[0]]
    for x, y, own in [(a, b, code), *([(b, a, swapped)] if swapped else [])]:
        guards = [x.is_variable()]
        if own in _SIGNS:
            yield Rewrite(
                op(a, b), holds(SUB_FLAGS(x, y), _SIGNS[own]), when=[*guards, y.is_zero_in(-1)]
            )
            guards.append(~y.is_zero_in(-1))
        yield Rewrite(op(a, b), holds(SUB_FLAGS(x, y), own), when=guards)


def compare_floats(state: Term, swapped: Term, condition: str) -> Term:
    """From the flags of `ucomiss` with its operands in order, and swapped."""
    if condition == "oeq":
        return holds(state, Code.E) & holds(state, Code.NP)
    if condition == "une":
        return holds(state, Code.NE) | holds(state, Code.P)
    code, order = _FLOAT_CODES[condition]
    return holds(state if order == 1 else swapped, code)


@rule(op=each(FSETCC, where=lambda op: op.operands[0] in (f32, f64)), required=True)
def compare_floats_by_flags(op: Operator, a: U, b: U) -> Rewrite:
    return Rewrite(op(a, b), compare_floats(UCOMI_FLAGS(a, b), UCOMI_FLAGS(b, a), op.attrs[0]))


@rule(required=True)
def invert_code(state: Flags, code: Const[I8]) -> Rewrite:
    return Rewrite(~CONDITION(state, code), CONDITION(state, code ^ 1))


def _has_flag(op: Operator) -> bool:
    return on_words(op) or op.operands[0] in (i8, i16) and "mul" not in op.operation.name


@rule(op=each(*_OVERFLOWS, where=_has_flag), required=True)
def overflow_flag(op: Operator, a: U, b: U) -> Rewrite:
    node, code = _OVERFLOWS[op.operation]
    return Rewrite(op(a, b), holds(node(a, b), code))


@rule(op=each(integers.UADDO_CARRY, integers.USUBO_CARRY, where=on_words), required=True)
def carry_flag(op: Operator, a: U, b: U, state: Flags) -> Rewrite:
    node = ADC_FLAGS if op.operation is integers.UADDO_CARRY else SBB_FLAGS
    return Rewrite(op(a, b, holds(state, Code.B)), holds(node(a, b, state), Code.B))


@rule(op=each(SETCC, where=lambda op: op.operands[0] is i128 and not op.commutes), required=True)
def compare_by_borrow(op: Operator, a: U, b: U) -> Rewrite:
    """A two-word subtraction sets all flags but ZF correctly, so `a <= b` is tested as `b >= a`."""
    condition = op.attrs[0]
    x, y, code = (
        (a, b, _CODES[condition][0]) if condition[1:] == "lt" else (b, a, _CODES[condition][1])
    )
    assert code
    return Rewrite(op(a, b), holds(SBB_FLAGS(x.hi, y.hi, SUB_FLAGS(x.lo, y.lo)), code))


@rule(
    op=each(integers.SADDO, integers.SSUBO, where=lambda op: op.operands[0] is i128), required=True
)
def overflow_in_two_steps(op: Operator, a: U, b: U) -> Rewrite:
    low, high = (ADD_FLAGS, ADC_FLAGS) if op.operation is integers.SADDO else (SUB_FLAGS, SBB_FLAGS)
    return Rewrite(op(a, b), holds(high(a.hi, b.hi, low(a.lo, b.lo)), Code.O))


@rule(
    op=each(integers.UADDSAT, integers.USUBSAT, where=lambda op: op.type in (i8, i16, *WORDS)),
    required=True,
)
def saturate_by_carry(op: Operator, a: T, b: T) -> Rewrite:
    if op.operation is integers.UADDSAT:
        return Rewrite(op(a, b), SELECT(integers.UADDO(a, b), -1, a + b))
    return Rewrite(op(a, b), SELECT(a.ult(b), 0, a - b))


@rule(op=each(SELECT, where=lambda op: op.type in (i8, i16, *WORDS)), required=True)
def order_by_difference(op: Operator) -> Iterator[Rewrite]:
    """A three-way comparison is `(a > b) - (a < b)`."""
    word = i64 if op.type is i64 else i32
    for t in (i8, i16, *WORDS):
        a, b = var("a", t), var("b", t)
        for condition in ("ult", "slt"):
            less, more = SETCC(a, b, condition), SETCC(b, a, condition)
            order = more.zext(word) - less.zext(word)
            yield Rewrite(SELECT(less, -1, more.zext(op.type)), order.trunc(op.type))


@rule(op=each(ADD, where=on_words))
def flags_of_sum(a: T, b: T) -> Iterator[Rewrite]:
    """Use the flags that an addition sets, in place of a `test` of its sum."""
    state = ADD_FLAGS(a, b)
    yield Rewrite((a + b).eq(0), holds(state, Code.E))
    yield Rewrite((a + b).ne(0), holds(state, Code.NE))
    yield Rewrite((a + b).slt(0), holds(state, Code.S))


@rule(op=each(SETCC, where=lambda op: on_words(op) and op.commutes))
def test_by_bt(op: Operator, a: U, n: U, c: Const[U]) -> Iterator[Rewrite]:
    """Test one high bit with `bt`, since `test` takes no constant wider than 32 bits."""
    code = Code.AE if op.attrs == ("eq",) else Code.B
    for masked in (a >> n & 1, a & 1 << n):
        yield Refine(op(masked, 0), holds(BT_FLAGS(a, n), code), when=[n.is_variable()])
    if a.type is i64:
        guards = [is_power_of_two(c), c.uge(1 << 31)]
        yield Rewrite(op(a & c, 0), holds(BT_FLAGS(a, CTTZ(c)), code), when=guards)


@rule(op=each(ABS, where=on_words), required=True)
def absolute_by_negation(a: T) -> Iterator[Rewrite]:
    is_positive = holds(SUB_FLAGS(0, a), Code.S)
    yield Rewrite(ABS(a), SELECT(is_positive, a, -a))
    yield Rewrite(-ABS(a), SELECT(is_positive, -a, a))


@rule(op=each(SELECT, where=lambda op: op.type in WORDS))
def select_by_counting(c: I1, x: Const[T], y: Const[T]) -> Iterator[Rewrite]:
    """Select between constants by arithmetic, since `cmov` would need both in registers."""
    for bit, base, gap in ((c, y, x - y), (~c, x, y - x)):
        scaled = bit.zext(x.type) << CTTZ(gap)
        yield Rewrite(SELECT(c, x, y), scaled + base, when=[is_power_of_two(gap)])


@rule(t=WORDS)
def select_twice(c: I1, d: I1, a: T, b: T) -> Iterator[Rewrite]:
    """Select twice on two conditions, so that neither has to be put in a register."""
    both = [c.is_variable(), d.is_variable()]
    yield Rewrite(SELECT(c & d, a, b), SELECT(c, SELECT(d, a, b), b), when=both)
    yield Rewrite(SELECT(c | d, a, b), SELECT(c, a, SELECT(d, a, b)), when=both)
