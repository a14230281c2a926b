"""One block before selection: the values that it needs, in order, between lines that are fixed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..ir import known
from ..ir.function import Slot, State, Symbol
from ..ir.term import Term, leaf, postorder
from ..ir.types import Type
from .code import Copy, Line, MachineBlock, Physical, Register
from .instruction import BRANCH, EFFECT, Bank


@dataclass(eq=False)
class Held:
    """A leaf: what a register holds, from some step of the block on."""

    register: Register
    since: int
    known: int
    uniform: bool
    name: str

    def __str__(self) -> str:
        return self.name or f"%{self.register.bank}"


@dataclass(eq=False)
class Epoch:
    """A leaf: memory as it is between two steps."""

    manner: State
    since: int
    until: int = sys.maxsize

    def __str__(self) -> str:
        return f"memory{self.since}"


@dataclass(eq=False)
class Need:
    """A root of selection."""

    term: Term
    register: Register
    position: int | None
    target: MachineBlock | None = None


class Barrier:
    """Memory changes here, so all that reads its present state must come before."""


Step = list[Need] | Barrier | Line


class Plan:
    """A target's `Lowering` builds each block with these methods."""

    def __init__(self, block: MachineBlock) -> None:
        self.block = block
        self.steps: list[Step] = []
        self.position: int | None = None
        """The IR instruction that is being lowered."""
        self.positions: dict[Term, int] = {}
        self._facts: dict[Term, int] = {}
        self._leaves: dict[tuple[Any, Type], Term] = {}
        self._epochs: dict[tuple[State, Type], Term] = {}
        self._epoch_start = 0

    def given(
        self, register: Register, t: Type, facts: int = 0, *, uniform: bool = False, name: str = ""
    ) -> Term:
        """The value that a register holds from here on."""
        since = len(self.steps)
        while since and isinstance(self.steps[since - 1], Line):
            since -= 1  # Nothing is selected between fixed lines, so their results come together.
        return leaf(Held(register, since, facts, uniform or register.bank.uniform, name), t)

    def address(self, place: Symbol | Slot, t: Type) -> Term:
        return self._leaves.setdefault((place, t), leaf(place, t))

    def state(self, t: Type, manner: State) -> Term:
        """Memory as it is now, for accesses in this manner."""
        manner = State(
            0, manner.align, manner.volatile, manner.ordering, manner.scope, manner.invariant
        )
        if manner.invariant:
            return self._leaves.setdefault((manner, t), leaf(Epoch(manner, 0), t))
        return self._epochs.setdefault((manner, t), leaf(Epoch(manner, self._epoch_start), t))

    def barrier(self) -> None:
        """End the present state of memory. A call needs this just before it."""
        if len(self.steps) < self._epoch_start:
            self.steps.append([])
        for state in self._epochs.values():
            state.data.until = len(self.steps)
        self.steps.append(Barrier())
        self._epochs, self._epoch_start = {}, len(self.steps) + 1

    def need(self, term: Term, bank: Bank, target: MachineBlock | None = None) -> Register:
        """A register that holds this value from here on."""
        need = Need(term, Register(bank), self.position, target)
        self.steps.append([need])
        return need.register

    def store(self, term: Term) -> None:
        """Make `term`, a write to the present state, happen here."""
        self.barrier()
        self.need(term, EFFECT)

    def branch(self, condition: Term, target: MachineBlock) -> None:
        self.need(condition, BRANCH, target)

    def line(self, line: Line) -> None:
        self.steps.append(line)

    def read(self, physical: Physical) -> Register:
        register = Register(physical.bank)
        self.line(Copy((register,), (physical,)))
        return register

    @property
    def needs(self) -> list[Need]:
        return [need for step in self.steps if isinstance(step, list) for need in step]

    def facts(self, term: Term) -> int:
        """What is known of a term, packed."""
        facts = self._facts
        for t in postorder([term], stop=facts):
            if t.args:
                facts[t] = known.transfer(t.op, tuple([facts[a] for a in t.args]))
            else:
                facts[t] = _of_leaf(t)
        return facts[term]

    def replace_needs(self, terms: Sequence[Term]) -> None:
        """Commit to one form of each value."""
        for need, term in zip(self.needs, terms, strict=True):
            need.term = term
        del self.dag

    @cached_property
    def dag(self) -> dict[Term, int]:
        """What is selected, with the facts of each term. Read it once the function is lowered."""
        roots = [need.term for need in self.needs]
        for root in roots:
            self.facts(root)
        return {term: self._facts[term] for term in postorder(roots)}


def _of_leaf(term: Term) -> int:
    match term.data:
        case int(value):
            return known.of_constant(value, term.type)
        case Held(known=facts):
            return facts
        case Epoch(manner=manner):
            return known.of_state(manner)
        case Symbol(align=align, is_function=False) | Slot(align=align):
            return known.pack(align - 1 & term.type.mask, 0, 0, term.type)
    return 0
