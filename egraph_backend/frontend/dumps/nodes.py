"""What LLVM's nodes are in our operations. A name that is not listed here is never guessed at."""

import ast
import re
from collections.abc import Callable
from typing import Any

from ...ir import core, floats, integers, vectors
from ...ir.operation import Operation
from ...ir.term import OPERATIONS, Term
from ...ir.types import MAX_BITS, Type, flags, floating, i1, integer

OWN = "egsel::"
"""The prefix of an operation that LLVM lacks, or has with other operands."""

PLAIN = frozenset(
    """add sub mul and or xor udiv urem sdiv srem mulhu mulhs smin smax umin umax abs bswap ctlz
    cttz ctpop bitreverse ctlz_zero_undef cttz_zero_undef uaddsat usubsat saddsat ssubsat fneg fabs
    fcopysign fadd fsub fmul fdiv fma fmuladd fsqrt ffloor fceil ftrunc fround froundeven fminnum
    fmaxnum fminimum fmaximum""".split()
)
"""Those whose operands all have the type of the result."""
SHIFTS = frozenset("shl srl sra rotl rotr fshl fshr ushlsat sshlsat".split())
"""In LLVM the amount has a type of its own."""
CASTS = frozenset(
    """truncate zero_extend sign_extend any_extend fp_extend fp_round sint_to_fp uint_to_fp
    fp_to_sint fp_to_uint""".split()
)
TWO_RESULTS: dict[str, tuple[Operation, Operation]] = {
    "uaddo": (core.ADD, integers.UADDO),
    "saddo": (core.ADD, integers.SADDO),
    "usubo": (core.SUB, integers.USUBO),
    "ssubo": (core.SUB, integers.SSUBO),
    "umulo": (core.MUL, integers.UMULO),
    "smulo": (core.MUL, integers.SMULO),
    "umul_lohi": (core.MUL, integers.MULHU),
    "smul_lohi": (core.MUL, integers.MULHS),
    "udivrem": (integers.UDIV, integers.UREM),
    "sdivrem": (integers.SDIV, integers.SREM),
    **dict.fromkeys(("addcarry", "uaddo_carry"), (integers.ADDCARRY, integers.UADDO_CARRY)),
    **dict.fromkeys(("subcarry", "usubo_carry"), (integers.SUBCARRY, integers.USUBO_CARRY)),
}
RETURNS = frozenset("ret ret_flag ret_glue return".split())
"""What most targets call the node."""


def value_type(name: str) -> Type:
    found = re.fullmatch(r"(?:v([1-9]\d*))?(?:i([1-9]\d*)|f(16|32|64)|cc([1-9]))", name)
    if not found:
        raise TypeError(f"the type {name}")
    lanes, *widths = (int(group or 0) for group in found.groups())
    whole, real, code = widths
    t = integer(whole) if whole else floating(real) if real else flags(code)
    if t.with_lanes(lanes).bits > MAX_BITS:
        raise TypeError(f"the type {name}, of more than {MAX_BITS} bits")
    return t.with_lanes(lanes)


def attributes(detail: str) -> tuple[Any, ...]:
    """Those of one of our own operations: Python's literals, and types."""

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Tuple):
            return tuple(map(value, node.elts))
        return value_type(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)

    return tuple(value(ast.parse(f"({detail},)", mode="eval").body)) if detail else ()


def named(name: str) -> Operation:
    if name not in OPERATIONS:
        raise TypeError(f"the node {name.upper()}, which this target does not have")
    return OPERATIONS[name]


def number(term: Term) -> int:
    if term.value is None:
        raise TypeError(f"expected a constant, not {term}")
    return term.value


def compare(a: Term, b: Term, code: str) -> Term:
    condition = code.removeprefix("set")
    if not a.type.element.is_float:
        is_signed = condition in ("lt", "le", "gt", "ge")
        if not is_signed and condition not in ("eq", "ne", "ult", "ule", "ugt", "uge"):
            raise TypeError(f"the condition {code} on integers")
        result: Term = getattr(a, ("s" if is_signed else "") + condition)(b)
        return result
    # A condition that does not say what a NaN gives may give either.
    condition = {"o": "ord", "uo": "uno"}.get(condition, condition.rjust(3, "o"))
    if condition not in floats.FLOAT_CONDITIONS:
        raise TypeError(f"the condition {code}")
    return floats.FSETCC(a, b, condition)


def condition(term: Term) -> Term:
    """Whatever a target takes for true, its lowest bit is set."""
    if term.op.operation in (core.ZERO_EXTEND, core.SIGN_EXTEND) and term.args[0].width == 1:
        return term.args[0]
    return term.trunc(i1.with_lanes(term.type.lanes))


def _element(a: Term, t: Type) -> Term:
    """After type legalization, a lane comes in a wider integer."""
    return a.trunc(t.element) if a.type.is_int and a.width > t.width else a


def _extract(t: Type, vector: Term, index: Term) -> Term:
    is_fixed = index.value is not None and index.value < vector.type.lanes
    lane = vector.lane(number(index)) if is_fixed else vectors.EXTRACT_VECTOR_ELT(vector, index)
    return lane.anyext(t) if t.is_int else lane


def _insert(t: Type, vector: Term, a: Term, index: Term) -> Term:
    if index.value is not None and index.value < t.lanes:
        return vectors.INSERT_LANE(vector, _element(a, t), index.value)
    return vectors.INSERT_VECTOR_ELT(vector, _element(a, t), index)


IRREGULAR: dict[str, Callable[..., Term]] = {
    "ptradd": lambda t, a, b: a + b,
    "select": lambda t, c, a, b: core.SELECT(condition(c), a, b),
    "vselect": lambda t, c, a, b: core.SELECT(condition(c), a, b),
    "select_cc": lambda t, a, b, x, y, code: core.SELECT(compare(a, b, code), x, y),
    "setcc": lambda t, a, b, code: compare(a, b, code),
    "sign_extend_inreg": lambda t, a, narrow: a.trunc(narrow).sext(t),
    "build_pair": lambda t, lo, hi: core.BUILD_PAIR(lo, hi),
    "extract_element": lambda t, a, half: a.hi if number(half) else a.lo,
    "build_vector": lambda t, *lanes: core.BUILD_VECTOR(*(_element(a, t) for a in lanes)),
    "splat_vector": lambda t, a: vectors.SPLAT_VECTOR(_element(a, t), t.lanes),
    "extract_vector_elt": _extract,
    "insert_vector_elt": _insert,
    "concat_vectors": lambda t, *parts: vectors.assembled(parts, t.lanes),
    "extract_subvector": lambda t, a, at: vectors.EXTRACT_SUBVECTOR(a, number(at), t.lanes),
    "fldexp": lambda t, a, exponent: floats.FLDEXP(a, exponent),
    **dict.fromkeys(("frint", "fnearbyint"), lambda t, a: floats.FROUNDEVEN(a)),
}
"""Each takes the type of the result, and then the operands."""
