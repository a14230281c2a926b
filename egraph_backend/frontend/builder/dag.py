"""Functions built in Python, so that trying a rule needs no IR file."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple, get_args

from ...conveniences import Top
from ...errors import UsageError
from ...ir import function as ir
from ...ir.memory import LOAD, STORE
from ...ir.term import Term, const, leaf
from ...ir.types import MAX_BITS, Type, i1
from ..dialect import Dialect
from ..llvm.layout import Layout
from .placing import placed


@dataclass
class Argument:
    term: Term
    bits: int | None = None
    """How many low bits it is extended from."""
    signed: bool = False
    uniform: bool = False


class Unread(NamedTuple):
    """A DAG of a dump that holds something which cannot be selected."""

    reason: str
    line: int
    text: str


class Edge(NamedTuple):
    label: Label
    values: Sequence[Term | int]


@dataclass(eq=False)
class Label:
    """A block. Call it with a value for each parameter to branch to it."""

    block: ir.Block
    parameters: list[Term] = field(default_factory=list)

    def __call__(self, *values: Term | int) -> Edge:
        return Edge(self, values)


class Dag:
    """A function. Values are terms, so Python's operators and any target node apply to them."""

    def __init__(self, name: str = "dag", target: Any = None) -> None:
        """Only loads and stores need the `target`, for its byte order and address spaces."""
        self.name = name
        self.layout: Layout | None = None
        if target:
            dialect = target if isinstance(target, Dialect) else Top.conveniences.dialect(target)
            self.layout = Layout(dialect, {})
        self.arguments: list[Argument] = []
        self.results: tuple[Type, ...] | None = None
        self.notes: dict[Term, tuple[int, str]] = {}
        """For a term from a dump, its line and text."""
        self._blocks = [ir.Block("%entry")]
        self._open: ir.Block | None = self._blocks[0]
        self._waiting: set[ir.Block] = set()
        self._states: dict[tuple[ir.State, Type], Term] = {}

    @classmethod
    def of(cls, define: Callable[..., Term | tuple[Term, ...]]) -> Dag:
        """A decorator for a function without memory or branches, annotated as a rule is."""
        dag, notes = cls(define.__name__), inspect.get_annotations(define, eval_str=True)
        for name in inspect.signature(define).parameters:
            marks = (notes.get(name), *get_args(notes.get(name)))
            if not (t := next((mark for mark in marks if isinstance(mark, Type)), None)):
                raise TypeError(f"expected `{name}` to have a type such as I32")
            dag.argument(name, t)
        made = define(*(argument.term for argument in dag.arguments))
        return dag.ret(*(made if isinstance(made, tuple) else [made]))

    @staticmethod
    def parse(text: str, target: Any) -> Dag:
        """The first DAG of a SelectionDAG dump."""
        dag = next(iter(Top.conveniences.read_dags(text, target).values()))
        if not isinstance(dag, Dag):
            raise UsageError(f"<string>:{dag.line}: {dag.reason}\n    {dag.text}")
        return dag

    def argument(
        self,
        name: str,
        t: Type,
        *,
        bits: int | None = None,
        signed: bool = False,
        uniform: bool = False,
    ) -> Term:
        """With `bits`, it is known to be extended from so many. All lanes share a `uniform` one."""
        if not isinstance(t, Type) or t.bits > MAX_BITS:
            raise TypeError(f"expected a type of at most {MAX_BITS} bits, such as i32, not {t}")
        if bits is not None and not (t.is_int and 0 < bits <= t.width):
            raise TypeError(f"a value of type {t} cannot be extended from {bits} bits")
        self.arguments.append(Argument(leaf(ir.Named(f"%{name}"), t), bits, signed, uniform))
        return self.arguments[-1].term

    def freeze(self, value: Term) -> Term:
        """One result of an open value, which all users then see."""
        frozen = leaf(ir.Named(f"%frozen{len(self._block.body)}"), value.type)
        self._block.body.append(ir.Freeze(0, frozen, value))
        return frozen

    def call(self, callee: Term, arguments: Sequence[Term], types: Sequence[Type]) -> list[Term]:
        """Call the function at an address, by the C convention. It gives results of these types."""
        body = self._block.body
        results = [leaf(ir.Named(f"%call{len(body)}.{i}"), t) for i, t in enumerate(types)]
        parameters = tuple(ir.Parameter((argument.type,)) for argument in arguments)
        offsets = tuple(accumulate((t.bytes for t in types), initial=0))
        result = ir.Parameter(tuple(types), size=offsets[-1], offsets=offsets[:-1])
        passed: list[tuple[Term, ...]] = [(argument,) for argument in arguments]
        body.append(ir.Call(0, callee, ir.Signature(parameters, result), passed, tuple(results)))
        return results

    # Memory. Accesses happen in the order of these calls.

    def load(self, address: Term, t: Type, space: int = 0, **flags: Any) -> Term:
        """`flags` may give `align`, `volatile` and `invariant`."""
        state = self._state(t, space, flags)
        value = LOAD(state, address, t)
        self._block.body.append(
            ir.Define(0, value) if state.data.is_plain else ir.Effect(0, value, state.data)
        )
        return value

    def store(self, address: Term, value: Term, space: int = 0, **flags: Any) -> Term:
        state = self._state(value.type, space, flags)
        if state.data.invariant:
            raise TypeError("cannot store to constant memory")
        stored = STORE(state, address, value)
        self._block.body.append(ir.Effect(0, stored, state.data))
        return stored

    def _state(self, t: Type, space: int, flags: dict[str, Any]) -> Term:
        if self.layout is None:
            raise UsageError('memory depends on the target: write Dag(name, "CPU")')
        state = ir.State(sum(isinstance(s, ir.Effect | ir.Call) for s in self._block.body), **flags)
        if state.align and state.align >= t.bytes:
            state = replace(state, align=None)
        if state.invariant or space in self.layout.dialect.constant_spaces:
            state = replace(state, epoch=0 if state.is_plain else state.epoch)
            state = replace(state, invariant=state.is_plain)
        kind = self.layout.state_type(space)
        return self._states.setdefault((state, kind), leaf(state, kind))

    # Control flow.

    def block(self, name: str, *types: Type) -> Label:
        """A new block, whose parameters stand for phis."""
        block = ir.Block(f"%{name}")
        parameters = [leaf(ir.Named(f"%{name}.{i}"), t) for i, t in enumerate(types)]
        block.phis = [ir.Phi(0, parameter, {}) for parameter in parameters]
        self._blocks.append(block)
        self._waiting.add(block)
        return Label(block, parameters)

    def enter(self, label: Label) -> list[Term]:
        """Go on in this block, and get its parameters."""
        if self._open or label.block not in self._waiting:
            raise UsageError("end one block before entering the next, and enter each only once")
        self._waiting.remove(label.block)
        self._open, self._states = label.block, {}
        return label.parameters

    def jump(self, edge: Edge | Label) -> None:
        self._end(ir.Terminator(0, "br", (), (self._follow(edge),)))

    def branch(self, condition: Term, taken: Edge | Label, otherwise: Edge | Label) -> None:
        if condition.type is not i1:
            raise TypeError(f"expected a condition of type i1, not {condition.type}")
        successors = (self._follow(taken), self._follow(otherwise))
        self._end(ir.Terminator(0, "br", (condition,), successors))

    def ret(self, *values: Term) -> Dag:
        if not all(isinstance(value, Term) and not value.type.is_memory for value in values):
            raise TypeError("expected each result to be a value; write a constant as const(1, i32)")
        types = tuple(value.type for value in values)
        if self.results not in (None, types):
            raise TypeError(f"expected results of types {self.results}, not {types}")
        self.results = types
        self._end(ir.Terminator(0, "ret", values))
        return self

    def _follow(self, edge: Edge | Label) -> ir.Block:
        label, values = edge() if isinstance(edge, Label) else edge
        types = [parameter.type for parameter in label.parameters]
        pairs = zip(values, types, strict=False)
        terms = [value if isinstance(value, Term) else const(value, t) for value, t in pairs]
        if len(values) != len(types) or [term.type for term in terms] != types:
            raise TypeError(f"{label.block.name} expects values of types {types}")
        for phi, term in zip(label.block.phis, terms, strict=True):
            if phi.incoming.setdefault(self._block, term) is not term:
                raise UsageError(f"both ways lead to {label.block.name}: use a select")
        return label.block

    @property
    def _block(self) -> ir.Block:
        if self._open is None:
            raise UsageError("the block has ended: enter another")
        return self._open

    def _end(self, terminator: ir.Terminator) -> None:
        self._block.terminator = terminator
        self._open = None

    # The finished function.

    @property
    def blocks(self) -> list[ir.Block]:
        """As the front end would give them, with a position of its own for each statement."""
        for block in self._blocks:
            if block is self._open or block in self._waiting:
                raise UsageError(f"{block.name} of {self.name} needs a ret, jump or branch")
        return placed(self._blocks, [argument.term for argument in self.arguments])

    def select(self, target: Any, **options: Any) -> Any:
        """The `Selection` for a CPU. It takes the options of `egraph_backend.select`."""
        return Top.conveniences.select(self, target, **options)

    def __repr__(self) -> str:
        is_finished = not (self._open or self._waiting)
        return Top.conveniences.text(self) if is_finished else f"<unfinished DAG {self.name}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        is_finished = not (self._open or self._waiting)
        return Top.conveniences.picture(self) if is_finished else {}
