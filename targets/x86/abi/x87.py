"""Arithmetic on `long double`. No rule knows its format, so each operation is one fixed sequence.

The pass `x87` has made each a call of `@llvm.x87.NAME`. A value reaches the x87 unit from other
registers, and leaves it, only through memory.
"""

from functools import partial

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FLOAT_CONDITIONS
from egraph_backend.ir.function import Slot
from egraph_backend.ir.term import Term, const, const_bits
from egraph_backend.ir.types import Type, f32, f64, f80, i64, integer
from egraph_backend.machine.code import plain
from egraph_backend.machine.hosted import Builtin, HostedBuilder

from ..instructions.operands import X87
from ..instructions.x87 import STATUS
from .builtins import compared

_AT_SLOT = "{0}, 1, $noreg, 0, $noreg"
_LOADS = {f32: "LD_Fp32m80", f64: "LD_Fp64m80", i64: "ILD_Fp64m80"}
_STORES = {f32: "ST_Fp80m32", f64: "ST_Fp80m64", i64: "ISTT_Fp64m80"}


def _power_of_two(n: int) -> Term:
    return const_bits(0x3FFF + n << 64 | 1 << 63, f80)


def _compute(stem: str, builder: HostedBuilder, *operands: Term) -> Term:
    registers = [builder.plan.need(a, X87) for a in operands]
    status = "implicit-def dead $fpsw" if stem in ("CHS", "ABS") else STATUS
    syntax = "".join(f"{{{i}}}, " for i in range(len(operands))) + status
    return builder.result_of(X87, f"{stem}_Fp80", syntax, *registers)


def _compare(condition: str, builder: HostedBuilder, a: Term, b: Term) -> Term:
    registers = [builder.plan.need(each, X87) for each in (a, b)]
    syntax = f"{{0}}, {{1}}, implicit-def $eflags, {STATUS}"
    builder.plan.add(plain("UCOM_FpIr80", None, syntax, *registers))
    return compared(builder, condition)


def _enter(builder: HostedBuilder, a: Term) -> Term:
    slot = Slot(8, 8, name="temporary")
    builder.store(builder.slot(slot), a)
    builder.plan.barrier()
    return builder.result_of(X87, _LOADS[a.type], f"{_AT_SLOT}, {STATUS}", slot)


def _leave(t: Type, builder: HostedBuilder, a: Term) -> Term:
    slot, register = Slot(8, 8, name="temporary"), builder.plan.need(a, X87)
    builder.plan.barrier()
    builder.plan.add(plain(_STORES[t], None, f"{_AT_SLOT}, {{1}}, {STATUS}", slot, register))
    builder.plan.barrier()
    return builder.load(builder.slot(slot), t)


def _from_unsigned(builder: HostedBuilder, a: Term) -> Term:
    """Convert as signed, and add 2**64 if that is negative.

    The significand has 64 bits, so this is exact.
    """
    lacking = SELECT(a.slt(0), _power_of_two(64), const_bits(0, f80))
    return _compute("ADD", builder, _enter(builder, a), lacking)


def _to_unsigned(builder: HostedBuilder, a: Term) -> Term:
    is_large = _compare("oge", builder, a, _power_of_two(63))
    rest = _compute("SUB", builder, a, SELECT(is_large, _power_of_two(63), const_bits(0, f80)))
    return _leave(i64, builder, rest) ^ SELECT(is_large, const(i64.sign_bit, i64), 0)


def _reinterpret(t: Type, builder: HostedBuilder, a: Term) -> Term:
    address = builder.temporary(16, 16)
    builder.store(address, a, 16)
    return builder.load(address, t, 16)


_ARITHMETIC = {"fadd": "ADD", "fsub": "SUB", "fmul": "MUL", "fdiv": "DIV"}
_ARITHMETIC |= {"fneg": "CHS", "fabs": "ABS", "fsqrt": "SQRT"}
_OPERATIONS: dict[str, Builtin] = {
    **{name: partial(_compute, stem) for name, stem in _ARITHMETIC.items()},
    **{condition: partial(_compare, condition) for condition in FLOAT_CONDITIONS},
    **{f"to_{t}": partial(_leave, t) for t in _STORES},
    "to_unsigned": _to_unsigned,
    "to_bits": partial(_reinterpret, integer(80)),
    "from": _enter,
    "from_unsigned": _from_unsigned,
    "from_bits": partial(_reinterpret, f80),
}
BUILTINS = {f"x87.{name}": builtin for name, builtin in _OPERATIONS.items()}
