"""The status flags, and the scalar nodes of x86, each with its meaning."""

from enum import IntEnum
from typing import Annotated

from egraph_backend.ir import floats, ieee, integers
from egraph_backend.ir.core import CTPOP, SELECT, SHIFT_LEFT, SHIFT_RIGHT, UNSPECIFIED
from egraph_backend.ir.integers import ADDCARRY, SUBCARRY, concatenate
from egraph_backend.ir.operation import gives, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, flags, i1, i8, i32
from egraph_backend.rewrite import I8, I32

eflags = flags(5)
"""From the lowest bit: carry, parity, zero, sign and overflow."""
Flags = Annotated[Term, eflags]

Code = IntEnum("Code", "O NO B AE E NE BE A S NS P NP L GE LE G", start=0)
"""The conditions, numbered as in the encoding. The lowest bit inverts one."""


@operation(result=gives(i1))
def CONDITION(state: Flags, code: I8) -> Term:
    """Whether the flags meet a `Code`."""
    bits = state.bitcast(eflags.as_int)
    carry, parity, zero, sign, over = ((bits & 1 << i).ne(0) for i in range(5))
    tests = [over, carry, zero, carry | zero, sign, parity, sign ^ over, zero | sign ^ over]
    for bit in (1, 2, 3):
        pairs = zip(tests[::2], tests[1::2], strict=True)
        tests = [SELECT((code & 1 << bit).ne(0), odd, even) for even, odd in pairs]
    return tests[0] ^ code.trunc(1)


def holds(state: Term, code: int) -> Term:
    return CONDITION(state, const(int(code), i8))


def status(carry: Term, parity: Term, zero: Term, sign: Term, overflow: Term) -> Term:
    return concatenate(carry, parity, zero, sign, overflow).bitcast(eflags)


def _of_result(result: Term, carry: Term, overflow: Term) -> Term:
    return status(carry, ~CTPOP(result.trunc(8)).trunc(1), result.eq(0), result.slt(0), overflow)


def _undefined(count: int) -> list[Term]:
    return [UNSPECIFIED(1, const(0, 4)).field(i, 1) for i in range(count)]


@operation(result=gives(eflags))
def SUB_FLAGS(a: Term, b: Term) -> Term:
    """Those of `cmp` and `sub`. Against 0 they are also those of `test`."""
    return _of_result(a - b, a.ult(b), (a - b).slt(0) ^ a.slt(b))


@operation(result=gives(eflags), commutative=True)
def ADD_FLAGS(a: Term, b: Term) -> Term:
    return _of_result(a + b, integers.UADDO(a, b), integers.SADDO(a, b))


@operation(result=gives(eflags))
def ADC_FLAGS(a: Term, b: Term, state: Flags) -> Term:
    carry = holds(state, Code.B)
    total = ADDCARRY(a, b, carry)
    return _of_result(total, integers.UADDO_CARRY(a, b, carry), ((total ^ a) & (total ^ b)).slt(0))


@operation(result=gives(eflags))
def SBB_FLAGS(a: Term, b: Term, state: Flags) -> Term:
    borrow = holds(state, Code.B)
    rest = SUBCARRY(a, b, borrow)
    return _of_result(rest, integers.USUBO_CARRY(a, b, borrow), ((a ^ b) & (rest ^ a)).slt(0))


def _of_product(overflow: Term) -> Term:
    parity, zero, sign = _undefined(3)
    return status(overflow, parity, zero, sign, overflow)


@operation(result=gives(eflags))
def IMUL_FLAGS(a: Term, b: Term) -> Term:
    return _of_product(integers.SMULO(a, b))


@operation(result=gives(eflags))
def MUL_FLAGS(a: Term, b: Term) -> Term:
    return _of_product(integers.UMULO(a, b))


@operation(result=gives(eflags))
def BT_FLAGS(a: Term, n: Term) -> Term:
    """The carry is the bit at `n`, modulo the width."""
    return status(SHIFT_RIGHT(a, n & a.width - 1).trunc(1), *_undefined(4))


@operation(result=gives(eflags))
def UCOMI_FLAGS(a: Term, b: Term) -> Term:
    """A NaN sets the carry, the parity and the zero flag."""
    nan, clear = floats.is_nan(a) | floats.is_nan(b), const(0, i1)
    return status(ieee.IEEE_LESS(a, b) | nan, nan, ieee.IEEE_EQUAL(a, b) | nan, clear, clear)


@operation(
    lanewise=True,
    result=lambda _, to: to,
    signatures=lambda t: [((f.with_lanes(t.lanes),), (t,)) for f in (f32, f64)],
)
def CVTTP2SI(a: Term, to: Type) -> Term:
    """Toward zero. A NaN, or a value out of range, gives the least integer."""
    is_large = floats.FSETCC(a, floats.fconst(float(to.sign_bit), a.type), "uge")
    return SELECT(is_large, to.sign_bit, floats.FP_TO_SINT_SAT(a, to))


@operation()
def BZHI(a: Term, n: Term) -> Term:
    """The bits below the position that the low byte of `n` names."""
    return a & integers.low_mask(n & 0xFF)


@operation()
def BEXTR(a: Term, control: Term) -> Term:
    """A field, whose start is the low byte of `control` and whose length is the next."""
    return BZHI(SHIFT_RIGHT(a, control & 0xFF), control >> 8)


@operation(result=lambda a, _: a)
def PEXT(a: Term, mask: Term) -> Term:
    """The bits under the mask, packed at the low end."""
    result = const(0, a.type)
    for i in reversed(range(a.width)):
        result = SELECT(mask.field(i, 1), result << 1 | a >> i & 1, result)
    return result


@operation(result=lambda a, _: a)
def PDEP(a: Term, mask: Term) -> Term:
    """The low bits, spread to the places of the mask."""
    result = const(0, a.type)
    for i in range(a.width):
        result |= SHIFT_LEFT(a & mask >> i & 1, i)
        a = SELECT(mask.field(i, 1), a >> 1, a)
    return result


@operation(result=gives(i32))
def CRC32(crc: I32, data: Term) -> Term:
    """One step of the checksum with Castagnoli's polynomial."""
    for i in range(data.width):
        crc = crc >> 1 ^ (crc.trunc(1) ^ data.field(i, 1)).sext(32) & 0x82F63B78
    return crc
