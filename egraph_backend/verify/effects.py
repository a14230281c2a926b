"""What evaluating a term does besides giving a value: the memory that it touches, and its traps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ..ir import core, integers
from ..ir.memory import LOAD, STORE
from ..ir.operation import Operator
from ..ir.term import Term, postorder
from ..smt.expand import Expander, Value
from ..smt.gates import Gate

_VERBS = {LOAD: "load", core.READ: "load", STORE: "store", core.WRITE: "store"}
_QUOTIENTS = (core.QUOTIENT, core.REMAINDER)
_DIVISIONS = (integers.UDIV, integers.UREM, integers.SDIV, integers.SREM)


class Access(NamedTuple):
    verb: str
    """`load`, `store`, or `update` for an atomic read and write."""
    state: Value
    address: Gate
    size: int
    condition: Gate


def _is_division(term: Term) -> bool:
    """A target's own division traps where its meaning leaves the result open."""
    inner = postorder(term.args[1:]) if term.op.operation is core.UNSPECIFIED else []
    return any(t.op.operation in _QUOTIENTS and t.args[1].value is None for t in inner)


@cache
def has_effects(op: Operator) -> bool:
    if op.lanes:
        return has_effects(op.scalar)
    if op.operation in _VERBS or op.operation in _DIVISIONS:
        return True
    return op.meaning is not None and any(
        has_effects(t.op) or _is_division(t) for t in postorder([op.meaning])
    )


@cache
def may_trap(op: Operator) -> bool:
    if op.lanes or op.operation in _DIVISIONS:
        return not op.lanes or may_trap(op.scalar)
    return op.meaning is not None and any(
        may_trap(t.op) or _is_division(t) for t in postorder([op.meaning])
    )


@dataclass
class Effects:
    """All of a term runs, whichever arm a select takes. Within a meaning only that arm does."""

    expander: Expander
    accesses: list[Access] = field(default_factory=list)
    traps: list[Gate] = field(default_factory=list)
    """Each condition under which a division traps."""

    def add(self, op: Operator, args: Sequence[Value], condition: Gate) -> None:
        c = self.expander.circuit
        if not has_effects(op) or condition.value == 0:
            return
        if op.lanes:
            pairs = list(zip(args, op.operands, strict=True))
            for i in range(op.lanes):
                self.add(op.scalar, [c.slice(a, i * t.width, t.width) for a, t in pairs], condition)
        elif op.operation in _VERBS:
            size = (op.operands[-1] if op.type.is_memory else op.type).bytes
            self.accesses.append(Access(_VERBS[op.operation], args[0], args[1], size, condition))
        elif op.operation in _DIVISIONS:
            ways = [c.equals(args[1], 0)]
            if op.operation in (integers.SDIV, integers.SREM):
                ways.append(c.all([c.equals(args[0], op.type.sign_bit), c.equals(args[1], -1)]))
            self.traps.append(c.all([condition, c.any(ways)]))
        else:
            assert op.meaning is not None
            start = len(self.accesses)
            self._inside(op.meaning, dict(zip(op.parameters, args, strict=True)), condition)
            if op.written is not None:
                self.accesses[start:] = [a._replace(verb="update") for a in self.accesses[start:]]

    def _inside(self, root: Term, given: Mapping[Term, Value], condition: Gate) -> None:
        c, values = self.expander.circuit, dict(given)
        order, reached = postorder([root], stop=given), {root: condition}
        for term in reversed(order):
            ways = [reached[term]] * len(term.args)
            if term.op.operation is core.SELECT:
                bit = self.expander.term(term.args[0], values)
                ways[1:] = c.all([ways[0], bit]), c.all([ways[0], c.invert(bit)])
            for operand, way in zip(term.args, ways, strict=True):
                reached[operand] = c.any([reached.get(operand, c.false), way])
        for term in order:
            if _is_division(term):
                self.traps.append(c.all([reached[term], self.expander.term(term.args[0], values)]))
            if term.args and has_effects(term.op):
                args = [self.expander.term(operand, values) for operand in term.args]
                self.add(term.op, args, reached[term])
