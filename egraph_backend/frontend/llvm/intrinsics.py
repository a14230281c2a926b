"""LLVM's target-independent intrinsics without side effects, as terms."""

import re
from collections.abc import Iterable
from functools import reduce

from ...ir import core, floats, integers, quads, vectors
from ...ir.core import SELECT
from ...ir.operation import Operation
from ...ir.term import Term, const
from ...ir.types import Type
from ..dialect import Intrinsic

IGNORED = frozenset(
    "lifetime.start lifetime.end assume donothing sideeffect "
    "experimental.noalias.scope.decl invariant.end var.annotation pseudoprobe fake.use".split()
)
"""Hints that leave no code."""


CONSTRAINED = {
    "experimental.constrained.fptosi": floats.FP_TO_SINT,
    "experimental.constrained.fptoui": floats.FP_TO_UINT,
}
"""The strict operations that a target without a float environment can still do."""


def base_name(symbol: str) -> str:
    """`@llvm.umin.v2i8` is `umin`."""
    return re.sub(r"(\.(v\d+)?(i|f|p|bf)\d+)*$", "", symbol.removeprefix("@llvm."))


def plain(operation: Operation) -> Intrinsic:
    """The operation on the leading arguments."""
    return lambda _, *args: operation(*args[: operation.arity])


def _with_attribute(operation: Operation) -> Intrinsic:
    return lambda _, *args: operation(*args[:-1], args[-1].value)


def _conversion(operation: Operation) -> Intrinsic:
    return lambda t, a: operation(a, t)


def _overflow(value: Operation, flag: Operation) -> Intrinsic:
    return lambda _, a, b: (value(a, b), flag(a, b))


def _count(total: Operation, partial: Operation) -> Intrinsic:
    return lambda _, a, zero_is_poison: (partial if zero_is_poison.value else total)(a)


def _three_way(less: str) -> Intrinsic:
    def compare(t: Type, a: Term, b: Term) -> Term:
        choose = vectors.VSELECT if t.lanes else SELECT
        return choose(core.SETCC(a, b, less), const(-1, t), core.SETCC(b, a, less).zext(t))

    return compare


def _in_order(combine: Operation, neutral: float | None = None) -> Intrinsic:
    """A neutral start is left out: LLVM does not promise that it quiets a NaN."""

    def reduction(t: Type, *args: Term) -> Term:
        skipped = None if neutral is None else floats.fconst(neutral, t).value
        start = [a for a in args[:-1] if a.value is None or a.value != skipped]
        return reduce(combine, [*start, *vectors.lanes(args[-1])])

    return reduction


def _picked(a: Term, lanes: Iterable[int]) -> Term:
    return vectors.VECTOR_SHUFFLE(a, a, tuple(lanes))


def _zero_lanes(t: Type, a: Term, _: Term) -> Term:
    """How many lanes are 0 before the first that is not."""
    count = const(a.type.lanes & t.mask, t)
    for i, lane in reversed(list(enumerate(vectors.lanes(a)))):
        count = SELECT(lane.ne(0) if lane.width > 1 else lane, const(i & t.mask, t), count)
    return count


def _last_active(_: Type, a: Term, mask: Term, otherwise: Term) -> Term:
    pairs = zip(vectors.lanes(mask), vectors.lanes(a), strict=True)
    return reduce(lambda before, pair: SELECT(*pair, before), pairs, otherwise)


def _active_lanes(t: Type, start: Term, end: Term) -> Term:
    left = integers.USUBSAT(end, start)
    lanes = (left.ugt(i) if i <= left.type.mask else const(0, t.element) for i in range(t.lanes))
    return core.BUILD_VECTOR(*lanes)


def _inserted(_: Type, whole: Term, part: Term, at: Term) -> Term:
    lanes = list(vectors.lanes(whole))
    lanes[at.data : at.data + part.type.lanes] = vectors.lanes(part)
    return core.BUILD_VECTOR(*lanes)


PLAIN = {
    **{op.name: op for op in (core.CTPOP, core.BITREVERSE, integers.BSWAP, integers.ABS)},
    **{op.name: op for op in (integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX)},
    **{op.name: op for op in (integers.FSHL, integers.FSHR, floats.FABS, floats.FMA)},
    **{f"vector.reduce.{op.name}": whole for op, whole in vectors.VECREDUCE.items()},
    "uadd.sat": integers.UADDSAT,
    "usub.sat": integers.USUBSAT,
    "sadd.sat": integers.SADDSAT,
    "ssub.sat": integers.SSUBSAT,
    "ushl.sat": integers.USHLSAT,
    "sshl.sat": integers.SSHLSAT,
    "fmuladd": floats.FMULADD,
    "sqrt": floats.FSQRT,
    "ldexp": floats.FLDEXP,
    "copysign": floats.FCOPYSIGN,
    "minnum": floats.FMINNUM,
    "maxnum": floats.FMAXNUM,
    "minimum": floats.FMINIMUM,
    "maximum": floats.FMAXIMUM,
    "floor": floats.FFLOOR,
    "ceil": floats.FCEIL,
    "trunc": floats.FTRUNC,
    "round": floats.FROUND,
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), floats.FROUNDEVEN),
}

INTRINSICS: dict[str, Intrinsic] = {
    **{name: plain(operation) for name, operation in PLAIN.items()},
    "ctlz": _count(core.CTLZ, integers.CTLZ_ZERO_UNDEF),
    "cttz": _count(integers.CTTZ, integers.CTTZ_ZERO_UNDEF),
    "uadd.with.overflow": _overflow(core.ADD, integers.UADDO),
    "sadd.with.overflow": _overflow(core.ADD, integers.SADDO),
    "usub.with.overflow": _overflow(core.SUB, integers.USUBO),
    "ssub.with.overflow": _overflow(core.SUB, integers.SSUBO),
    "umul.with.overflow": _overflow(core.MUL, integers.UMULO),
    "smul.with.overflow": _overflow(core.MUL, integers.SMULO),
    "smul.fix": _with_attribute(integers.SMULFIX),
    "umul.fix": _with_attribute(integers.UMULFIX),
    "smul.fix.sat": _with_attribute(integers.SMULFIXSAT),
    "umul.fix.sat": _with_attribute(integers.UMULFIXSAT),
    "ucmp": _three_way("ult"),
    "scmp": _three_way("slt"),
    "is.fpclass": _with_attribute(floats.IS_FPCLASS),
    "fptosi.sat": _conversion(floats.FP_TO_SINT_SAT),
    "fptoui.sat": _conversion(floats.FP_TO_UINT_SAT),
    "vector.reduce.fadd": _in_order(floats.FADD, -0.0),
    "vector.reduce.fmul": _in_order(floats.FMUL, 1.0),
    "vector.reduce.fmin": _in_order(floats.FMINNUM),
    "vector.reduce.fmax": _in_order(floats.FMAXNUM),
    "vector.reduce.fminimum": _in_order(floats.FMINIMUM),
    "vector.reduce.fmaximum": _in_order(floats.FMAXIMUM),
    "vector.reverse": lambda t, a: _picked(a, reversed(range(t.lanes))),
    "vector.extract": lambda t, a, at: _picked(a, range(at.data, at.data + t.lanes)),
    "vector.insert": _inserted,
    "experimental.cttz.elts": _zero_lanes,
    "experimental.vector.extract.last.active": _last_active,
    "get.active.lane.mask": _active_lanes,
    "ptrmask": plain(core.AND),
    "is.constant": lambda t, _: const(0, t),
    "objectsize": lambda t, _, least, *rest: const(0 if least.value else -1, t),
    **dict.fromkeys(
        "expect expect.with.probability launder.invariant.group strip.invariant.group annotation "
        "ptr.annotation".split(),
        lambda _, a, *hints: a,
    ),
    "invariant.start": lambda t, *_: const(0, t),
    **dict.fromkeys(("allow.runtime.check", "allow.ubsan.check"), lambda t, *_: const(1, t)),
}


def _on_quads(operation: Operation) -> Intrinsic:
    return lambda _, *args: quads.applied(operation, *args)


QUAD_INTRINSICS: dict[str, Intrinsic] = {
    **{name: _on_quads(op) for name, op in PLAIN.items() if op in quads.ON_QUADS},
    "is.fpclass": lambda _, a, mask: quads.applied(floats.IS_FPCLASS, a, mask.value),
    "is.constant": INTRINSICS["is.constant"],
}
"""The others on `fp128` stay calls."""
