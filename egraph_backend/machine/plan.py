"""A *plan* is one block before selection.

It lists, in order, the values that selection must compute (`Need`), the changes of memory
(`Barrier`) and the instructions that lowering has already fixed.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from ..ir.analysis import known
from ..ir.analysis.facts import of_leaf
from ..ir.function import Slot, State, Symbol
from ..ir.term import Term, leaf, postorder
from ..ir.types import Type
from .code import Copy, MachineBlock, MachineInstr, Physical, Register
from .instruction import BRANCH, EFFECT, Bank


@dataclass(eq=False)
class Held:
    """A leaf term: the content of a register, from step `since` of a block on."""

    register: Register
    since: int
    known: int
    uniform: bool
    name: str
    plan: Plan | None = None
    """The plan that `since` counts in. None means throughout the block that writes the register."""

    def __str__(self) -> str:
        return self.name or f"%{self.register.bank}"


@dataclass(eq=False)
class Epoch:
    """A leaf term: the state of memory between the steps `since` and `until`."""

    mem_flags: State
    since: int
    plan: Plan
    until: int = sys.maxsize

    @property
    def is_last(self) -> bool:
        """Whether memory is still in this state when the block ends."""
        return self.until == sys.maxsize

    def __str__(self) -> str:
        return f"memory{self.since}"


@dataclass(eq=False)
class Need:
    """A root of selection: a term that must be put in a register, stored or branched on."""

    term: Term
    register: Register
    position: int | None
    target: MachineBlock | None = None
    phi: Register | None = None
    """The result register of the phi that it feeds, if any."""


@dataclass(eq=False)
class Barrier:
    """Memory changes here, so every load of the present state must come earlier."""

    position: int | None = None


Step = list[Need] | Barrier | MachineInstr


class Plan:
    """The steps of one block. A target reaches the current one as `builder.plan`."""

    def __init__(
        self, block: MachineBlock, frequency: float, piece: Hashable, before: Plan | None
    ) -> None:
        """`before` is any other plan of the function. They all share their caches."""
        self.block = block
        self.frequency = frequency
        """How often it runs for one call of the function."""
        self.piece = self if piece is None else piece
        """Plans of the same piece are selected together. Without one, a plan is selected alone."""
        self.opening = 0
        """Nothing may be hoisted above this step.

        On a GPU, some lanes are still inactive before it.
        """
        self.closing: int | None = None
        """The step that computes what other blocks need."""
        self.has_call = False
        self.defined: list[Term] = []
        """The values that the input names here."""
        self.steps: list[Step] = []
        self.position: int | None = None
        """The position of the IR instruction that is being lowered."""
        self.positions: dict[Term, int] = {}
        self._facts: dict[Term, int] = before._facts if before else {}
        self._addresses: dict[tuple[Any, Type], Term] = before._addresses if before else {}
        self._invariants: dict[tuple[State, Type], Term] = {}
        self._epochs: dict[tuple[State, Type], Term] = {}
        self._epoch_start = 0

    def given(
        self, register: Register, t: Type, facts: int = 0, *, uniform: bool = False, name: str = ""
    ) -> Term:
        """The value that a register holds from here on."""
        since = len(self.steps)
        while since and isinstance(self.steps[since - 1], MachineInstr):
            since -= (
                # Nothing is selected between adjacent fixed instructions, so all their results are
                # there from the first of them.
                1
            )
        return leaf(Held(register, since, facts, uniform or register.bank.uniform, name, self), t)

    def address(self, place: Symbol | Slot, t: Type) -> Term:
        return self._addresses.setdefault((place, t), leaf(place, t))

    def state(self, t: Type, mem_flags: State) -> Term:
        """The current state of memory, for accesses with these flags."""
        mem_flags = replace(mem_flags, epoch=0)
        if mem_flags.invariant:
            return self._invariants.setdefault((mem_flags, t), leaf(Epoch(mem_flags, 0, self), t))
        return self._epochs.setdefault(
            (mem_flags, t), leaf(Epoch(mem_flags, self._epoch_start, self), t)
        )

    def barrier(self) -> None:
        """End the present state of memory. A call needs this just before it."""
        if len(self.steps) < self._epoch_start:
            self.steps.append([])
        for state in self._epochs.values():
            state.data.until = len(self.steps)
        self.steps.append(Barrier(self.position))
        self._epochs, self._epoch_start = {}, len(self.steps) + 1

    def need(self, term: Term, bank: Bank, target: MachineBlock | None = None) -> Register:
        """Ask selection to compute a term here. Returns the register that will hold it."""
        need = Need(term, Register(bank), self.position, target)
        self.steps.append([need])
        return need.register

    def store(self, term: Term) -> None:
        """Make `term`, a write to the present state, happen here."""
        self.barrier()
        self.defined.append(term)
        self.need(term, EFFECT)

    def branch(self, condition: Term, target: MachineBlock) -> None:
        self.need(condition, BRANCH, target)

    def add(self, instr: MachineInstr) -> None:
        self.steps.append(instr)

    def read(self, physical: Physical) -> Register:
        register = Register(physical.bank)
        self.add(Copy((register,), (physical,)))
        return register

    @property
    def needs(self) -> list[Need]:
        return [need for step in self.steps if isinstance(step, list) for need in step]

    @property
    def successors(self) -> list[MachineBlock]:
        found: list[MachineBlock] = []
        for step in self.steps:
            if isinstance(step, MachineInstr):
                found += step.targets
            elif isinstance(step, list):
                found += [need.target for need in step if need.target]
        return found

    def limit_facts(self, term: Term, other: Term) -> None:
        """Give `term` the known bits of `other`, a less certain term that may take its place."""
        self._facts[term] = self.facts(other)

    def facts(self, term: Term) -> int:
        """The known bits of a term, packed as in `ir.analysis.known`."""
        facts = self._facts
        if term in facts:
            return facts[term]
        for t in postorder([term], stop=facts):
            if t.args:
                facts[t] = known.transfer(t.op, tuple([facts[a] for a in t.args]))
            else:
                facts[t] = _of_leaf(t)
        return facts[term]


def _of_leaf(term: Term) -> int:
    match term.data:
        case Held(known=facts):
            return facts
        case Epoch(mem_flags=mem_flags):
            return known.of_state(mem_flags)
    return of_leaf(term)
