"""SystemZ's nodes in SelectionDAG dumps. LLVM keeps a condition code in an i32, or in glue."""

from collections.abc import Callable

from egraph_backend.frontend.dumps.nodes import number
from egraph_backend.frontend.dumps.table import ADDRESS, DumpNode, DumpTable, alike, untyped
from egraph_backend.ir import core, integers
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i8, i128
from egraph_backend.ir.vectors import SPLAT_VECTOR

from . import nodes
from .ccmask import BORROW, CARRY, CCMask
from .nodes import BR_CCMASK, vectors
from .nodes.vectors import viewed

_UNSIGNED_ONLY = 1


def _ccmask(valid: Term, accepted: Term) -> Term:
    return CCMask(number(valid), number(accepted)).term


def _with_code(value: Callable[..., Term], state: Operation, count: int = 2) -> DumpNode:
    return alike(lambda *operands: (value(*operands), state(*operands)), count)


def _carrying(value: Operation, mask: CCMask) -> Callable[..., Term]:
    return lambda a, b, state: value(a, b, BR_CCMASK(state, mask.term))


def _on_registers(make: Callable[..., Term], t: Type = i128, count: int = 2) -> DumpNode:
    """For a node that takes its leading operands as whole registers, whatever their lanes."""

    def node(result: Type, *operands: Term) -> Term:
        made = make(*(viewed(a, t) for a in operands[:count]), *operands[count:])
        return made if made.type is nodes.cc else viewed(made, result)

    return DumpNode(node, count)


def _byte_mask(t: Type, mask: Term) -> Term:
    bits = (number(mask) >> 15 - i & 1 for i in range(16))
    return viewed(core.BUILD_VECTOR(*(const(-bit, i8) for bit in bits)), t)


def _rotate_mask(t: Type, start: Term, end: Term) -> Term:
    """Ones from one bit to another, which are counted from the left. The run may wrap around."""
    after, before = t.element.mask >> number(start), ~(t.element.mask >> number(end) + 1)
    bits = after & before if number(start) <= number(end) else after | before
    return const(bits & t.element.mask, t)


def _with_carry(make: Operation, *, inverts: bool) -> DumpNode:
    return alike(lambda a, b, c: make(a, ~b if inverts else b, c.trunc(1)).zext(a.type))


_PAIRS = {
    "uaddo": _with_code(core.ADD, nodes.UADDO_CC),
    "saddo": _with_code(core.ADD, nodes.SADDO_CC),
    "usubo": _with_code(core.SUB, nodes.USUBO_CC),
    "ssubo": _with_code(core.SUB, nodes.SSUBO_CC),
    "smulo": _with_code(core.MUL, nodes.SMULO_CC),
    "addcarry": _with_code(_carrying(integers.ADDCARRY, CARRY), nodes.ADDCARRY_CC),
    "subcarry": _with_code(_carrying(integers.SUBCARRY, BORROW), nodes.SUBCARRY_CC),
    "vftci": _with_code(vectors.VFTCI, vectors.VFTCI_CC, 0),
    **{
        state.name: _with_code(value, state, 0)
        for value, state in (*vectors.SATURATING_PACKS.values(), *vectors.COMPARISONS.values())
    },
}
"""The nodes that give a value and a condition code."""

_ALIKE = (
    *(nodes.POPCNT, vectors.MERGE_HIGH, vectors.MERGE_LOW, vectors.PERMUTE),
    *(vectors.VMAH, vectors.VMALH),
)
_UNTYPED = (
    *(nodes.IPM, nodes.TDC, vectors.PACK, vectors.JOIN_DWORDS, vectors.VEXTEND, vectors.VROUND),
    *vectors.UNPACKS.values(),
    *vectors.WIDENING_PRODUCTS.values(),
    *(mask for mask, _ in vectors.COMPARISONS.values()),
)
_VALUES = {
    **_PAIRS,
    **{node.name: alike(node) for node in _ALIKE},
    **{node.name: untyped(node) for node in _UNTYPED},
    **{node.name: alike(node, 1) for _, node in vectors.VECTOR_SHIFTS.values()},
    **dict.fromkeys(("pcrel_wrapper", "pcrel_offset"), ADDRESS),
    "icmp": DumpNode(
        lambda t, a, b, kind: nodes.ICMP(a, b, "u" if number(kind) == _UNSIGNED_ONLY else "s"),
        compares=True,
    ),
    "fcmp": DumpNode(lambda t, a, b: nodes.FCMP(a, b), compares=True),
    "tm": DumpNode(lambda t, a, mask, _: nodes.TM(a, mask), compares=True),
    "select_ccmask": alike(
        lambda a, b, valid, mask, state: nodes.SELECT_CCMASK(state, _ccmask(valid, mask), a, b), 2
    ),
    "splat": alike(vectors.SPLAT, 1),
    "replicate": DumpNode(
        lambda t, a: SPLAT_VECTOR(a.sext(t.element) if a.type.is_int else a, t.lanes)
    ),
    "byte_mask": DumpNode(_byte_mask),
    "rotate_mask": DumpNode(_rotate_mask),
    "permute_dwords": _on_registers(vectors.PERMUTE_DWORDS, vectors.v2i64),
    "shl_double": _on_registers(vectors.SHL_DOUBLE),
    "shl_double_bit": _on_registers(lambda a, b, n: integers.FSHL(a, b, n.zext(i128))),
    "shr_double_bit": _on_registers(lambda a, b, n: integers.FSHR(a, b, n.zext(i128))),
    "vtm": _on_registers(vectors.VTM)._replace(alike=0),
    "vsum": DumpNode(lambda t, a, b: vectors.VSUM(a, b, t)),
    "vacc": alike(lambda a, b: (a + b).ult(a).zext(a.type)),
    "vscbi": alike(lambda a, b: a.uge(b).zext(a.type)),
    "vac": _with_carry(integers.ADDCARRY, inverts=False),
    "vaccc": _with_carry(integers.UADDO_CARRY, inverts=False),
    "vsbi": _with_carry(integers.ADDCARRY, inverts=True),
    "vsbcbi": _with_carry(integers.UADDO_CARRY, inverts=True),
}

DUMPS = DumpTable(
    namespace="systemzisd",
    values=_VALUES,
    branches={
        "br_ccmask": lambda valid, mask, block, state: BR_CCMASK(state, _ccmask(valid, mask))
    },
    accesses={
        **dict.fromkeys(("lrv", "strv"), integers.BSWAP),
        **dict.fromkeys(("vler", "vster"), vectors.REVERSE),
    },
    tail_calls=frozenset(["sibcall"]),
)
