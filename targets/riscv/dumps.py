"""RISC-V's nodes in SelectionDAG dumps. One that ends in W works on words, and extends the sign."""

from collections.abc import Callable
from functools import reduce

from egraph_backend.frontend.dumps.nodes import compare, number
from egraph_backend.frontend.dumps.table import ADDRESS, DumpNode, DumpTable, alike, untyped
from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i64

from .nodes import FCVT_X, FCVT_XU, FMAX, FMIN, MODES

_DYNAMIC = 7
"""The rounding mode of the moment. Outside strict code it is to the nearest, ties to even."""
_CLASSES = (2, 3, 4, 5, 6, 7, 8, 9, 0, 1)
"""For each bit that `fclass` sets, that of the same class in LLVM's `is.fpclass`."""


def _on_words(make: Callable[..., Term]) -> DumpNode:
    return alike(lambda *operands: make(*(a.trunc(i32) for a in operands)).sext(i64))


def _shift(shift: Operation) -> DumpNode:
    return _on_words(lambda a, n: shift(a, n & 31))


def _mode(operand: Term) -> str:
    return list(MODES)[0 if number(operand) == _DYNAMIC else number(operand)]


def _conversion(node: Operation, to: Type) -> DumpNode:
    return untyped(lambda a, mode: node(a, to, _mode(mode)).sext(i64))


def _in_each_byte(make: Callable[[Term], Term]) -> DumpNode:
    return alike(lambda a: integers.concatenate(*(make(a.field(n, 8)) for n in range(0, 64, 8))))


def _class(a: Term) -> Term:
    bits = (floats.IS_FPCLASS(a, 1 << own).zext(i64) << i for i, own in enumerate(_CLASSES))
    return reduce(core.OR, bits)


def _times_sign(a: Term, b: Term) -> Term:
    return (floats.bits_of(a) ^ floats.bits_of(b) & a.type.sign_bit).bitcast(a.type)


_VALUES = {
    "sllw": _shift(integers.SHL),
    "srlw": _shift(integers.SRL),
    "sraw": _shift(integers.SRA),
    "rolw": _on_words(integers.ROTL),
    "rorw": _on_words(integers.ROTR),
    "divw": _on_words(integers.SDIV),
    "divuw": _on_words(integers.UDIV),
    "remuw": _on_words(integers.UREM),
    "absw": _on_words(integers.ABS),
    "clzw": _on_words(core.CTLZ),
    "ctzw": _on_words(integers.CTTZ),
    "clsw": _on_words(lambda a: core.CTLZ(a ^ a.ashr(31)) - 1),
    "negw_max": alike(lambda a: integers.SMAX(a, (-a.trunc(i32)).sext(i64))),
    "mulhsu": alike(lambda a, b: integers.MULHU(a, b) - (a.ashr(63) & b)),
    "shl_add": alike(lambda a, n, b: (a << number(n)) + b),
    "orc_b": _in_each_byte(lambda byte: byte.ne(0).sext(8)),
    "brev8": _in_each_byte(core.BITREVERSE),
    "czero_eqz": alike(lambda a, b: SELECT(b.eq(0), 0, a)),
    "czero_nez": alike(lambda a, b: SELECT(b.ne(0), 0, a)),
    "select_cc": DumpNode(
        lambda t, a, b, code, x, y: SELECT(compare(a, b, code), x, y), compares=True
    ),
    "fmin": alike(FMIN),
    "fmax": alike(FMAX),
    "fsgnjx": alike(_times_sign),
    "fclass": untyped(_class),
    "fround": alike(lambda a, largest, mode: MODES[_mode(mode)](a), 2),
    "fcvt_x": _conversion(FCVT_X, i64),
    "fcvt_xu": _conversion(FCVT_XU, i64),
    "fcvt_w_rv64": _conversion(FCVT_X, i32),
    "fcvt_wu_rv64": _conversion(FCVT_XU, i32),
    **dict.fromkeys(("fmv_w_x_rv64", "fmv_h_x"), DumpNode(lambda t, a: a.trunc(t.bits).bitcast(t))),
    **dict.fromkeys(
        ("fmv_x_anyextw_rv64", "fmv_x_anyexth"), DumpNode(lambda t, a: floats.bits_of(a).anyext(t))
    ),
    "fmv_x_signexth": DumpNode(lambda t, a: floats.bits_of(a).sext(t)),
    **dict.fromkeys(("lla", "pseudolga"), ADDRESS),
    "hi": alike(lambda symbol: symbol + 0x800 & -0x1000),
    "add_lo": alike(lambda high, symbol: symbol),
}

DUMPS = DumpTable(
    namespace="riscvisd",
    values=_VALUES,
    branches={"br_cc": lambda a, b, code, block: compare(a, b, code)},
    tail_calls=frozenset(["tail"]),
    zero_registers=frozenset(("$x0", "%x0")),
)
