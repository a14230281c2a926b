"""Terms as circuits: each meaning is unfolded down to the primitives.

What an operation leaves open becomes a variable, its choice. Equal operations on equal operands
share their choices, as they share a class in the e-graph.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Protocol

from ..ir import core, ieee, integers
from ..ir.evaluate import evaluator
from ..ir.operation import Operator
from ..ir.term import Term, postorder
from ..ir.types import Type, integer
from .circuit import Circuit
from .gates import Gate

_GATES = {
    **{op: op.name for op in (core.ADD, core.SUB, core.MUL, core.AND, core.OR, core.XOR)},
    core.SHIFT_LEFT: "shl",
    core.SHIFT_RIGHT: "lshr",
    core.SHIFT_SIGNED: "ashr",
    core.QUOTIENT: "udiv",
    core.REMAINDER: "urem",
    core.CTLZ: "ctlz",
    core.CTPOP: "ctpop",
}
_EXTREMES = (integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX)


@dataclass(frozen=True)
class Ieee:
    """A floating-point primitive, as the data of a gate."""

    op: Operator

    def __call__(self, *values: int) -> int:
        return int(evaluator(self.op)(*values))


@dataclass(eq=False)
class Contents:
    """A memory of any contents. Each byte read is a variable, unless it may be an earlier one."""

    name: str
    reads: dict[Gate, Gate] = field(default_factory=dict)
    """The byte at each address."""
    bytes: dict[Gate, Gate] = field(default_factory=dict)
    """For each address, its variable, which counts unless an earlier address is the same."""


@dataclass(frozen=True)
class Written:
    before: State
    address: Gate
    byte: Gate


@dataclass(frozen=True)
class Either:
    condition: Gate
    first: State
    second: State


class Readable(Protocol):
    def read(self, address: Gate) -> Gate: ...


State = Contents | Written | Either | Readable
Policy = Literal["any", "default", "zeros", "ones"]
"""How what is open gets resolved."""
Value = Any
"""A gate, or a `State` for a term of memory type."""


@cache
def _steps(op: Operator, written: bool) -> list[Term]:
    meaning = op.written if written else op.meaning
    assert meaning is not None
    return postorder([meaning], stop=op.parameters) or [meaning]


class Expander:
    def __init__(self, circuit: Circuit | None = None) -> None:
        self.circuit = circuit or Circuit()
        self.choices: dict[Gate, Gate] = {}
        """Each choice, with its default."""
        self.addresses: list[Gate] = []
        """Where memory of any contents was read."""
        self.commute = True
        """Whether to rely on the claims of commutativity."""
        self._applied: dict[tuple[Any, ...], Value] = {}
        self._among: dict[tuple[Operator, Gate], frozenset[Gate]] = {}
        """What each least or greatest value is taken from, since the grouping does not matter."""

    def forget(self) -> None:
        """From now on, operations make choices of their own."""
        self._applied.clear()

    def open_applications(self) -> list[tuple[Operator, Sequence[Gate], Gate]]:
        """Each use of an open operation on values, with its operands and its result."""
        return [
            (key[0], args, value)
            for key, (value, args) in self._applied.items()
            if key[0].is_open and key[1] == "any"
            if all(isinstance(each, Gate) for each in (value, *args))
        ]

    def fresh(self, name: str, t: Type) -> Value:
        """Any value. Each lane has a variable of its own."""
        if t.is_memory:
            return Contents(name)
        names = [f"{name}.{i}" for i in range(t.lanes)] or [name]
        return self.circuit.concat([self.circuit.var(each, t.width) for each in names])

    def term(self, root: Term, values: dict[Term, Value], *, policy: Policy = "any") -> Value:
        """The value of a term whose leaves have `values`, to which its subterms are added."""
        for term in postorder([root], stop=values):
            values[term] = self._step(term, values, policy)
        return values[root]

    def _step(self, term: Term, values: Mapping[Term, Value], policy: Policy) -> Value:
        if not term.args:
            return self.circuit.const(term.data, term.type.bits)
        return self.apply(term.op, [values[a] for a in term.args], policy=policy)

    def apply(
        self, op: Operator, args: Sequence[Value], *, policy: Policy = "any", written: bool = False
    ) -> Value:
        """With `written`, the state after an atomic update."""
        c = self.circuit
        if op.lanes:
            pairs = list(zip(args, op.operands, strict=True))
            lanes = ([c.slice(a, i * t.width, t.width) for a, t in pairs] for i in range(op.lanes))
            return c.concat([self.apply(op.scalar, lane, policy=policy) for lane in lanes])
        if op.operation.meaning is None:
            if op.operation is core.UNSPECIFIED:
                return self._open(op.type, args[0], args[1], policy)
            return self._primitive(op, args)
        if self.commute and op.commutes and args[0].index > args[1].index:
            args = [args[1], args[0], *args[2:]]
        key: tuple[Any, ...] = (op, policy, written, *map(id, args))
        if self.commute and op.operation in _EXTREMES:
            key = (op, frozenset().union(*(self._among.get((op, a), {a}) for a in args)))
        if key not in self._applied:
            values = dict(zip(op.parameters, args, strict=True))
            steps = _steps(op, written)
            for term in steps:
                if term not in values:
                    values[term] = self._step(term, values, policy)
            self._applied[key] = (values[steps[-1]], args)  # The operands keep their ids alive.
            if len(key) == 2:
                self._among.setdefault((op, values[steps[-1]]), key[1])
        return self._applied[key][0]

    def _open(self, t: Type, condition: Gate, default: Value, policy: Policy) -> Value:
        if condition.value == 0 or policy == "default":
            return default
        if policy != "any":
            return self._select(condition, self.circuit.const(-(policy == "ones"), t.bits), default)
        choice = self.fresh("open", t)
        for i, lane in enumerate(() if t.is_memory else choice.parts):
            self.choices[lane] = self.circuit.slice(default, i * t.width, t.width)
        return self._select(condition, choice, default)

    def _select(self, condition: Gate, a: Value, b: Value) -> Value:
        if isinstance(a, Gate):
            return self.circuit.gate("ite", condition, a, b)
        if condition.value is not None:
            return a if condition.value else b
        return Either(condition, a, b)

    def _primitive(self, op: Operator, args: Sequence[Value]) -> Value:
        c, operation, a = self.circuit, op.operation, args[0]
        if operation in _GATES:
            return c.gate(_GATES[operation], *args)
        if operation in (core.TRUNCATE, core.ZERO_EXTEND, core.SIGN_EXTEND, core.BITCAST):
            return c.resize(a, op.type.bits, signed=operation is core.SIGN_EXTEND)
        if operation is core.SETCC:
            return self.compare(op.attrs[0], *args)
        if operation is core.SELECT:
            return self._select(*args)
        if operation in (core.BUILD_PAIR, core.BUILD_VECTOR):
            return c.concat(args)
        if operation is core.EXTRACT_LANE:
            return c.slice(a, op.attrs[0] * op.type.width, op.type.width)
        if operation is core.BITREVERSE:
            return c.concat([c.slice(a, i, 1) for i in reversed(range(a.width))])
        if operation is core.READ:
            return self.read(*args)
        if operation is core.WRITE:
            return Written(*args)
        if operation in (ieee.IEEE_LESS, ieee.IEEE_EQUAL):
            return self._order(op, *args)
        if operation.name.startswith("ieee_"):
            if operation in (ieee.IEEE_ADD, ieee.IEEE_MUL, ieee.IEEE_FMA):
                args = [*sorted(args[:2], key=lambda gate: gate.index), *args[2:]]
            if operation is ieee.IEEE_CONVERT and op.operands[0].is_int:
                args = [c.slice(a, 0, min(c.signed_bits(a), a.width))]
                op = operation.at((integer(args[0].width),), op.attrs)
            return c.apply("ieee", Ieee(op), op.type.bits, args)
        return c.apply("call", evaluator(op), op.type.bits, args)

    def compare(self, condition: str, a: Gate, b: Gate) -> Gate:
        c = self.circuit
        if condition in ("eq", "ne"):
            return c.gate("eq", a, b) if condition == "eq" else c.invert(c.gate("eq", a, b))
        if condition[1:] == "le":
            return c.invert(self.compare(f"{condition[0]}lt", b, a))
        if condition == "slt":
            if b.value == 0:
                return c.sign(a)
            width = min(max(c.signed_bits(a), c.signed_bits(b)), a.width)
            flip = c.const(1 << width - 1, width)
            a, b = (c.gate("xor", c.slice(x, 0, width), flip) for x in (a, b))
        return c.gate("ult", a, b)

    def _order(self, op: Operator, a: Gate, b: Gate) -> Gate:
        """Floats compare as their signs and magnitudes do."""
        c, t = self.circuit, op.operands[0]
        x, y = (c.slice(v, 0, t.width - 1) for v in (a, b))
        infinity = c.const(ieee.infinity(t), t.width - 1)
        ordered = c.invert(c.any(c.gate("ult", infinity, size) for size in (x, y)))
        zeros = c.all([c.equals(x, 0), c.equals(y, 0)])
        if op.operation is ieee.IEEE_EQUAL:
            return c.all([ordered, c.any([zeros, c.gate("eq", a, b)])])
        alike = c.gate("ite", c.sign(a), c.gate("ult", y, x), c.gate("ult", x, y))
        less = c.gate("ite", c.gate("eq", c.sign(a), c.sign(b)), alike, c.sign(a))
        return c.all([ordered, c.invert(zeros), less])

    def read(self, state: State, address: Gate) -> Gate:
        c, later = self.circuit, []
        while isinstance(state, Written):
            same = c.gate("eq", state.address, address)
            if same.value:
                break
            later.append((same, state.byte))
            state = state.before
        if isinstance(state, Written):
            byte = state.byte
        elif isinstance(state, Either):
            arms = (self.read(arm, address) for arm in (state.first, state.second))
            byte = c.gate("ite", state.condition, *arms)
        elif isinstance(state, Contents):
            byte = self._initial(state, address)
        else:
            byte = state.read(address)
        for same, other in reversed(later):
            byte = c.gate("ite", same, other, byte)
        return byte

    def _initial(self, contents: Contents, address: Gate) -> Gate:
        c = self.circuit
        if address not in contents.reads:
            # The first read of a place decides, so two reads of it choose alike at every step.
            byte = own = c.var(f"{contents.name}[{len(contents.reads)}]", 8)
            for earlier, other in reversed(contents.bytes.items()):
                byte = c.gate("ite", c.gate("eq", earlier, address), other, byte)
            contents.reads[address], contents.bytes[address] = byte, own
            self.addresses.append(address)
        return contents.reads[address]

    def touched(self, *states: State) -> list[Gate]:
        """The addresses written on the way to these states."""
        found: dict[Gate, None] = {}
        pending = list(states)
        while pending:
            state = pending.pop()
            if isinstance(state, Written):
                found[state.address] = None
                pending.append(state.before)
            elif isinstance(state, Either):
                pending += [state.first, state.second]
        return list(found)


def origins(*states: State) -> set[Contents]:
    """The memories that these states were made from."""
    found, pending = set(), list(states)
    while pending:
        state = pending.pop()
        if isinstance(state, Contents):
            found.add(state)
        elif isinstance(state, Written):
            pending.append(state.before)
        elif isinstance(state, Either):
            pending += [state.first, state.second]
    return found
