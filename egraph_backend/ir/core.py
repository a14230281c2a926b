"""The primitive bit-vector and memory operations, from which every other meaning is built.

All are total. Shifts and divisions follow SMT-LIB where LLVM leaves the result open; the ISD
operations in `integers` mark those cases with `UNSPECIFIED`.
"""

from collections.abc import Callable, Iterator
from typing import Any

from .operation import Evaluator, Operation, Operator, Signature
from .term import OPERATIONS, Term
from .types import Kind, Type, i1, i8, integer

CONDITIONS = ("eq", "ne", "ult", "ule", "slt", "sle")
"""Integer comparisons. The other four are these with their operands swapped."""

CAST_WIDTHS = (1, 8, 16, 24, 32, 64, 128)
"""The widths that each width is paired with when a family of casts is verified."""


def require(holds: bool, message: str) -> None:
    if not holds:
        raise TypeError(message)


def same_int(*types: Type) -> Type:
    if not types[0].is_int or any(t is not types[0] for t in types):
        raise TypeError(f"expected operands of one integer type, not {types}")
    return types[0]


def _arithmetic(
    name: str, arity: int, compute: Callable[[Type], Evaluator], *, commutative: bool = False
) -> Operation:
    def python(op: Operator) -> Evaluator:
        inner, mask = compute(op.type), op.type.mask
        return (lambda a: inner(a) & mask) if arity == 1 else (lambda a, b: inner(a, b) & mask)

    return Operation(
        name, arity, result=same_int, python=python, commutative=commutative, lanewise=True
    )


ADD = _arithmetic("add", 2, lambda t: int.__add__, commutative=True)
SUB = _arithmetic("sub", 2, lambda t: int.__sub__)
MUL = _arithmetic("mul", 2, lambda t: int.__mul__, commutative=True)
AND = _arithmetic("and", 2, lambda t: int.__and__, commutative=True)
OR = _arithmetic("or", 2, lambda t: int.__or__, commutative=True)
XOR = _arithmetic("xor", 2, lambda t: int.__xor__, commutative=True)
SHIFT_LEFT = _arithmetic("shift_left", 2, lambda t: lambda a, b: a << min(b, t.width))
SHIFT_RIGHT = _arithmetic("shift_right", 2, lambda t: lambda a, b: a >> min(b, t.width))
SHIFT_SIGNED = _arithmetic("shift_signed", 2, lambda t: lambda a, b: t.signed(a) >> min(b, t.width))
QUOTIENT = _arithmetic("quotient", 2, lambda t: lambda a, b: a // b if b else -1)
REMAINDER = _arithmetic("remainder", 2, lambda t: lambda a, b: a % b if b else a)
CTLZ = _arithmetic("ctlz", 1, lambda t: lambda a: t.width - a.bit_length())
CTPOP = _arithmetic("ctpop", 1, lambda t: int.bit_count)
BITREVERSE = _arithmetic("bitreverse", 1, lambda t: lambda a: int(f"{a:0{t.width}b}"[::-1], 2))


def _setcc_type(a: Type, b: Type, condition: str) -> Type:
    same_int(a, b)
    require(condition in CONDITIONS, f"expected one of {CONDITIONS}, not {condition!r}")
    return i1


def _setcc(op: Operator) -> Evaluator:
    condition = op.attrs[0]
    flip = op.operands[0].sign_bit if condition[0] == "s" else 0
    compare = getattr(int, f"__{condition[-2:]}__")
    return lambda a, b: int(compare(a ^ flip, b ^ flip))


SETCC = Operation(
    "setcc",
    2,
    result=_setcc_type,
    python=_setcc,
    lanewise=True,
    signatures=lambda t: [((t, t), (condition,)) for condition in CONDITIONS],
)


def _select_type(_: Type, a: Type, b: Type) -> Type:
    require(a is b, f"select expects arms of one type, not {a} and {b}")
    return a


class _Select(Operation):
    def __call__(self, *args: Any) -> Term:
        """On a vector of conditions it is VSELECT, so that a rule can serve scalars and vectors."""
        if isinstance(args[0], Term) and args[0].type.lanes:
            return OPERATIONS["vselect"](*args)
        return super().__call__(*args)


SELECT = _Select(
    "select",
    3,
    result=_select_type,
    python=lambda op: lambda c, a, b: a if c else b,
    operand_types=(i1, None, None),
)

UNSPECIFIED = Operation(
    "unspecified",
    2,
    result=lambda _, t: t,
    python=lambda op: lambda _, default: default,
    operand_types=(i1, None),
    doc="Any value where the first operand holds, else the second. Evaluates to the second.",
)


def casts(t: Type) -> Iterator[Signature]:
    """Casts between `t` and each of `CAST_WIDTHS`, both ways."""
    if t.kind is Kind.INT:
        for other in (t.with_width(width) for width in CAST_WIDTHS):
            yield (t,), (other,)
            yield (other,), (t,)


def _resize(name: str, sign: int, python: Callable[[Operator], Evaluator]) -> Operation:
    def result(a: Type, to: Type) -> Type:
        fits = a.is_int and to.is_int and (to.width - a.width) * sign > 0
        require(fits, f"cannot {name} {a} to {to}")
        return to

    return Operation(name, 1, result=result, python=python, lanewise=True, signatures=casts)


TRUNCATE = _resize("truncate", -1, lambda op: op.type.mask.__and__)
ZERO_EXTEND = _resize("zero_extend", 1, lambda op: int)
SIGN_EXTEND = _resize(
    "sign_extend", 1, lambda op: lambda a: op.operands[0].signed(a) & op.type.mask
)


def _bitcast_type(a: Type, to: Type) -> Type:
    require(a.bits == to.bits and not (a.is_memory or to.is_memory), f"cannot bitcast {a} to {to}")
    return to


def bitcasts(t: Type) -> Iterator[Signature]:
    """Bitcasts between `t` and the integers and vectors of its size, both ways."""
    widths = [w for w in (1, 8, 16, 32, 64) if t.bits % w == 0 and 1 < t.bits // w <= 16]
    for other in [integer(t.bits), *(integer(w).with_lanes(t.bits // w) for w in widths)]:
        if other is not t:
            yield (t,), (other,)
            yield (other,), (t,)


BITCAST = Operation(
    "bitcast",
    1,
    result=_bitcast_type,
    python=lambda op: int,
    signatures=bitcasts,
    doc="The same bits as another type. Lane 0 of a vector is lowest.",
)


def _concatenate(op: Operator) -> Evaluator:
    widths = [t.bits for t in reversed(op.operands)]

    def evaluate(*parts: int) -> int:
        whole = 0
        for width, part in zip(widths, reversed(parts), strict=True):
            whole = whole << width | part
        return whole

    return evaluate


BUILD_PAIR = Operation(
    "build_pair",
    2,
    result=lambda lo, hi: integer(same_int(lo).width + same_int(hi).width),
    python=_concatenate,
    doc="An integer from its low and high parts.",
)


def _vector_type(*lanes: Type) -> Type:
    require(len(set(lanes)) == 1 and not lanes[0].lanes, f"lanes must be alike, not {lanes}")
    return lanes[0].with_lanes(len(lanes))


BUILD_VECTOR = Operation(
    "build_vector",
    None,
    result=_vector_type,
    python=_concatenate,
    signatures=lambda t: [((t.element,) * t.lanes, ())],
)


def _lane_type(vector: Type, index: int) -> Type:
    require(0 <= index < vector.lanes, f"{vector} has no lane {index}")
    return vector.element


EXTRACT_LANE = Operation(
    "extract_lane",
    1,
    result=_lane_type,
    python=lambda op: lambda v: v >> op.attrs[0] * op.type.width & op.type.mask,
    signatures=lambda t: [((t,), (i,)) for i in range(t.lanes)],
    doc="EXTRACT_VECTOR_ELT at a constant index.",
)


def _access_type(state: Type, address: Type, byte: Type | None = None) -> Type:
    require(state.is_memory, f"expected a memory state, not {state}")
    require(address is integer(state.width), f"{state} has no addresses of type {address}")
    require(byte in (None, i8), f"expected a byte, not {byte}")
    return state if byte else i8


READ = Operation("read", 2, result=_access_type, python=lambda op: lambda m, p: m.read(p))
WRITE = Operation("write", 3, result=_access_type, python=lambda op: lambda m, p, b: m.write(p, b))

KNOWN_ZEROS, KNOWN_ONES, KNOWN_SIGNS = (
    Operation(f"known_{what}", 1, result=lambda t: t.as_int) for what in ("zeros", "ones", "signs")
)
KNOWN_PLAIN = Operation("known_plain", 1, result=lambda _: i1)
KNOWN_DIVISIBLE = Operation("known_divisible", 1, result=lambda _: i1)
KNOWN_MISALIGNED = Operation("known_misaligned", 1, result=lambda _, size: i1)
FACTS = (KNOWN_ZEROS, KNOWN_ONES, KNOWN_SIGNS, KNOWN_PLAIN, KNOWN_DIVISIBLE, KNOWN_MISALIGNED)
"""The operations that read the analyses. The prover lets each give any claim that is true."""


def _computed_type(*types_and_attrs: Any) -> Type:
    t: Type = types_and_attrs[-1]
    return t


def _computed(op: Operator) -> Evaluator:
    function, mask = op.attrs[0], op.type.mask
    return lambda *values: int(function(*values)) & mask


COMPUTED = tuple(
    Operation("computed", arity, result=_computed_type, python=_computed) for arity in range(9)
)
"""By arity: a constant from arbitrary Python. The prover takes it as any value at all."""
