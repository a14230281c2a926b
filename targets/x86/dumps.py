"""The nodes of x86 in SelectionDAG dumps. LLVM types the flags as an i32."""

from collections.abc import Callable

from egraph_backend.frontend.dumps.nodes import number
from egraph_backend.frontend.dumps.table import ADDRESS, DumpNode, DumpTable, alike, untyped
from egraph_backend.ir import core, integers
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FMA, FNEG, bits_of
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i8, i32, i64
from egraph_backend.ir.vectors import INSERT_LANE, SPLAT_VECTOR

from . import nodes
from .nodes import CONDITION, SUB_FLAGS, Code, holds
from .nodes import vectors as v
from .nodes.vectors import viewed


def _with_flags(value: Operation, flags: Operation | None = None) -> DumpNode:
    """A node with a value and flags.

    Logic operations set the flags as a test of their result does.
    """
    return alike(lambda a, b: (value(a, b), flags(a, b) if flags else SUB_FLAGS(value(a, b), 0)), 2)


def _with_carry(value: Operation, flags: Operation) -> DumpNode:
    return alike(lambda a, b, state: (value(a, b, holds(state, Code.B)), flags(a, b, state)), 2)


def _on_bits(make: Callable[..., Term], count: int = 2) -> DumpNode:
    """Floats are moved by the instructions for integers."""

    def node(t: Type, *operands: Term) -> Term:
        return make(*map(bits_of, operands[:count]), *operands[count:]).bitcast(t)

    return DumpNode(node, count)


def _compares(node: Operation) -> DumpNode:
    return DumpNode(lambda t, a, b: node(a, b), compares=True)


def _broadcast(t: Type, a: Term) -> Term:
    return SPLAT_VECTOR(a.lane(0) if a.type.lanes else a, t.lanes)


def _blend(a: Term, b: Term, control: Term) -> Term:
    """There is no such instruction for lanes of 64 bits, so each bit stands for two of 32."""
    if a.width < 64:
        return v.BLENDI(a, b, control)
    doubled = sum(3 << 2 * i for i in range(a.type.lanes) if number(control) >> i & 1)
    return v.BLENDI(viewed(a, i32), viewed(b, i32), const(doubled, i8))


def _shifts() -> dict[str, DumpNode]:
    found = {}
    for name, (_, total, by_count) in zip(("shl", "srl", "sra"), v.SHIFTS.values(), strict=True):
        found[f"v{name}i"] = alike(lambda a, n, node=by_count: node(a, n.zext(i64)), 1)
        found[f"v{name}"] = alike(lambda a, n, node=by_count: node(a, viewed(n, i64).lane(0)), 1)
        found[f"v{name}v"] = alike(total)
    return found


_VALUES = {
    "cmp": _compares(SUB_FLAGS),
    "fcmp": _compares(nodes.UCOMI_FLAGS),
    "bt": untyped(lambda a, n: nodes.BT_FLAGS(a, n.zext(a.type))),
    "ptest": untyped(lambda a, b: v.PTEST_FLAGS(viewed(a, i32), viewed(b, i32))),
    "add": _with_flags(core.ADD, nodes.ADD_FLAGS),
    "sub": _with_flags(core.SUB, SUB_FLAGS),
    "smul": _with_flags(core.MUL, nodes.IMUL_FLAGS),
    "umul": _with_flags(core.MUL, nodes.MUL_FLAGS),
    **{logic.name: _with_flags(logic) for logic in (core.AND, core.OR, core.XOR)},
    "adc": _with_carry(integers.ADDCARRY, nodes.ADC_FLAGS),
    "sbb": _with_carry(integers.SUBCARRY, nodes.SBB_FLAGS),
    "setcc": untyped(lambda code, state: CONDITION(state, code)),
    "setcc_carry": DumpNode(lambda t, code, state: CONDITION(state, code).sext(t)),
    "cmov": alike(lambda old, new, code, state: SELECT(CONDITION(state, code), new, old), 2),
    "mul_imm": alike(core.MUL),
    **{node.name: alike(node) for node in (nodes.BEXTR, nodes.BZHI, nodes.PDEP, nodes.PEXT)},
    **dict.fromkeys(("wrapper", "wrapperrip"), ADDRESS),
    **dict.fromkeys(("fmin", "fminc"), alike(v.X86_FMIN)),
    **dict.fromkeys(("fmax", "fmaxc"), alike(v.X86_FMAX)),
    **{f"f{logic.name}": _on_bits(logic) for logic in (core.AND, core.OR, core.XOR)},
    **dict.fromkeys(("fandn", "andnp"), _on_bits(lambda a, b: ~a & b)),
    "fmsub": alike(lambda a, b, c: FMA(a, b, FNEG(c))),
    "fnmadd": alike(lambda a, b, c: FMA(FNEG(a), b, c)),
    "fnmsub": alike(lambda a, b, c: FMA(FNEG(a), b, FNEG(c))),
    "pcmpeq": alike(Term.eq),
    "pcmpgt": alike(Term.sgt),
    **{node.name: alike(node) for node in (v.PMULUDQ, v.PMULDQ, v.PSHUFB, v.HADD, v.HSUB)},
    **{node.name: untyped(node) for node in (v.PSADBW, v.PACKSS, v.PACKUS)},
    "vpmaddwd": untyped(v.PMADDWD),
    "vpmaddubsw": untyped(v.PMADDUBSW),
    **_shifts(),
    "pshufd": _on_bits(v.PSHUFD, 1),
    "palignr": _on_bits(v.PALIGNR),
    "unpckl": _on_bits(lambda a, b: v.UNPCK(a, b, "L")),
    "unpckh": _on_bits(lambda a, b: v.UNPCK(a, b, "H")),
    "vpermi": _on_bits(v.VPERMQ, 1),
    "vperm2x128": _on_bits(
        lambda a, b, control: v.VPERM2X128(viewed(a, i64), viewed(b, i64), control)
    ),
    "blendi": _on_bits(_blend),
    "blendv": _on_bits(lambda mask, new, old: v.BLENDV(old, new, mask), 3),
    "vbroadcast": DumpNode(_broadcast),
    "movmsk": untyped(lambda a: v.MOVMSK(bits_of(a))),
    **dict.fromkeys(("pextrb", "pextrw"), untyped(lambda a, at: a.lane(number(at)).zext(i32))),
    **dict.fromkeys(
        ("pinsrb", "pinsrw"),
        alike(lambda a, x, at: INSERT_LANE(a, x.trunc(a.width), number(at)), 1),
    ),
}

DUMPS = DumpTable(
    namespace="x86isd",
    values=_VALUES,
    branches={"brcond": lambda block, code, state: CONDITION(state, code)},
    tail_calls=frozenset(["tc_return"]),
)
