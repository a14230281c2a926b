"""The values of the source, as terms of the plan of each block.

The blocks of a region share these terms. A value of another region comes in through registers: the
block that has it exports it, and this region imports it.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Protocol

from ..ir import function as ir
from ..ir.analysis import known
from ..ir.analysis.uses import is_offset
from ..ir.term import Term, const_bits, leaf
from ..ir.types import Type
from .code import Register
from .convention import Passing, join, split
from .instruction import Bank
from .plan import Held, Need, Plan


class ValueHooks(Protocol):
    """The methods of a `Lowering` that decide how values are held. They are described there."""

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]: ...
    def stack_state(self) -> Type: ...
    def is_uniform(self, term: Term) -> bool: ...
    def rebuilds(self, term: Term) -> bool: ...
    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term: ...
    def source_leaf(self, term: Term) -> Term: ...
    def build(self, term: Term, operands: tuple[Term, ...]) -> Term: ...
    def pack(self, term: Term, passing: Passing) -> list[Term]: ...


class Values:
    def __init__(self, hooks: ValueHooks) -> None:
        self._hooks = hooks
        self.exports: dict[Plan, list[Need]] = defaultdict(list)
        self.defined: set[Term] = set()
        """The values of all source terms so far."""
        self._owners: dict[Term, tuple[Plan, Term]] = {}
        self._exported: dict[Term, list[tuple[Register, Type, int]]] = {}
        self._imported: dict[tuple[Hashable, Term], Term] = {}
        self._known: dict[Plan, dict[Term, Term]] = defaultdict(dict)

    def __contains__(self, term: Term) -> bool:
        return term in self._owners

    def bind(self, plan: Plan, term: Term, value: Term) -> None:
        self._known[plan][term], self._owners[term] = value, (plan, value)
        plan.defined.append(value)
        self.defined.add(value)
        if plan.position is not None:
            plan.positions.setdefault(value, plan.position)

    def get(self, plan: Plan, term: Term) -> Term:
        hooks, stack, values = self._hooks, [term], self._known[plan]
        while stack:
            t = stack.pop()
            if t in values:
                continue
            if t in self._owners and not self._is_foreign(plan, t):
                values[t] = self._owners[t][1]
            elif t in self._owners and not hooks.rebuilds(t):
                if (key := (plan.piece, t)) not in self._imported:
                    self._imported[key] = self._import(t)
                values[t] = self._imported[key]
            elif not t.args:
                values[t] = hooks.source_leaf(t)
            elif missing := [a for a in self._operands(plan, t) if a not in values]:
                stack += [t, *missing]
            else:
                values[t] = hooks.build(t, self._translated_operands(plan, t))
        return values[term]

    def _is_foreign(self, plan: Plan, term: Term) -> bool:
        return term in self and self._owners[term][0].piece is not plan.piece

    def _is_offset_elsewhere(self, plan: Plan, term: Term) -> bool:
        """Whether a term accesses memory at a constant offset that another region computes.

        The offset is then added again here, so that it can fold into the access.
        """
        if len(term.args) < 2 or not term.args[0].type.is_memory:
            return False
        return is_offset(term.args[1]) and self._is_foreign(plan, term.args[1])

    def _operands(self, plan: Plan, term: Term) -> tuple[Term, ...]:
        if self._is_offset_elsewhere(plan, term):
            return (term.args[0], *term.args[1].args, *term.args[2:])
        return term.args

    def _translated_operands(self, plan: Plan, term: Term) -> tuple[Term, ...]:
        operands = [self._known[plan][a] for a in self._operands(plan, term)]
        if self._is_offset_elsewhere(plan, term):
            operands[1:3] = [operands[1] + operands[2]]
        elif term.args[0].type.is_memory and isinstance(term.args[1].data, ir.Undefined):
            operands[1] = term.args[1]
        return tuple(operands)

    def _import(self, term: Term) -> Term:
        owner, value = self._owners[term]
        if (bits := known.constant(owner.facts(value), value.type)) is not None:
            return const_bits(bits, value.type)
        if term not in self._exported:
            needs = self.export(owner, value, self._hooks.registers_for(term))
            self._exported[term] = [(n.register, n.term.type, owner.facts(n.term)) for n in needs]
        uniform = self._hooks.is_uniform(term)
        held = (
            leaf(Held(r, 0, k, uniform or r.bank.uniform, ""), t)
            for r, t, k in self._exported[term]
        )
        return join(list(held), term.type)

    def export(self, plan: Plan, value: Term, homes: Sequence[tuple[Type, Bank]]) -> list[Need]:
        if isinstance(value.data, ir.Undefined):
            parts = [leaf(value.data, t) for t, _ in homes]
        else:
            parts = split(value, [t for t, _ in homes])
        position = plan.positions.get(value)
        needs = [Need(p, Register(b), position) for p, (_, b) in zip(parts, homes, strict=True)]
        self.exports[plan] += needs
        return needs
