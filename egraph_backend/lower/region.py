"""A *region* is the plans that are selected together: a function, a piece of one, or a block.

Its steps are numbered in one sequence, and each number is a *point*. A step has a higher point than
the steps that dominate it. Constants and addresses are available from point 0, before all steps.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ..ir.analysis.cfg import Cfg
from ..ir.term import Term, postorder
from ..machine.code import MachineFunction, MachineInstr, Pseudo, Register
from ..machine.plan import Barrier, Epoch, Held, Plan
from ..rewrite.rule import Instance

_FURTHEST_LOAD = 4
"""How many blocks a load may pass on its way down to a user."""


@dataclass(eq=False)
class Planned:
    """What the regions of a function have in common."""

    code: MachineFunction
    """The machine function, whose blocks are still empty."""
    plans: Sequence[Plan]
    promised: list[tuple[int, Instance]]
    """The rules that used a promise of the IR, each with the position of that instruction."""
    finish: Callable[[MachineFunction], None]
    """The hook `Lowering.finish`."""


class Region:
    def __init__(self, function: Planned, plans: Sequence[Plan]) -> None:
        """The first plan is the entry. Plans that it does not reach are dropped."""
        self.function = function
        by_block = {plan.block: plan for plan in plans}
        self.cfg: Cfg[Plan] = Cfg(
            plans[0], lambda plan: [by_block[b] for b in plan.successors if b in by_block]
        )
        self.plans = self.cfg.order
        self._starts = list(accumulate((len(plan.steps) + 2 for plan in self.plans), initial=1))
        self.start = dict(zip(self.plans, self._starts, strict=False))
        """The point of each plan's first step."""
        self.needs = {need: need.term for plan in self.plans for need in plan.needs}
        """The roots of selection, each with the term to compute."""
        self._defined = {plan: plan.defined for plan in self.plans}

    @cached_property
    def dag(self) -> dict[Term, int]:
        """The terms to select, with the known bits of each."""
        facts = self.plans[0].facts
        return {term: facts(term) for term in postorder(self.needs.values())}

    @cached_property
    def positions(self) -> dict[Term, int]:
        """The IR instruction that each term stands for, where there is one."""
        return {t: i for plan in reversed(self.plans) for t, i in plan.positions.items()}

    @cached_property
    def own(self) -> dict[Plan, list[Term]]:
        """The operations that the input computes in each block, in its order."""
        definers: dict[Term, Plan] = {}
        for plan in self.plans:
            for term in self._defined[plan]:
                definers.setdefault(term, plan)
        return {plan: self._own(plan, definers) for plan in self.plans}

    def _own(self, plan: Plan, definers: Mapping[Term, Plan]) -> list[Term]:
        def is_own(term: Term) -> bool:
            above = definers.get(term, plan)
            is_inherited = above is not plan and self.cfg.dominates(above, plan)
            return bool(term.args) and term in self.dag and not is_inherited

        found: dict[Term, None] = {}
        for root in (*self._defined[plan], *self.roots(plan)):
            stack = [root]
            while stack:
                if (term := stack[-1]) in found or not is_own(term):
                    stack.pop()
                elif waiting := [a for a in term.args if a not in found and is_own(a)]:
                    stack += waiting
                else:
                    found[term] = None
        return list(found)

    def roots(self, plan: Plan) -> list[Term]:
        return [self.needs[need] for need in plan.needs]

    def rewritten(self, forms: Mapping[Term, Term]) -> "Region":
        """A copy of the region in which each term is replaced by another form of it."""
        region = Region(self.function, self.plans)
        region.needs = {need: forms[term] for need, term in self.needs.items()}
        region._defined = {
            plan: [forms[term] for term in terms if term in forms]
            for plan, terms in self._defined.items()
        }
        return region

    def plan_at(self, point: int) -> Plan:
        return self.plans[bisect_right(self._starts, point, 1) - 1]

    def since(self, data: object) -> int:
        """The point from which a leaf has its value."""
        if not isinstance(data, Held | Epoch):
            return 0
        if data.plan:
            return self.start[data.plan] + data.since if data.plan in self.start else 0
        return self._definitions.get(data.register, 0) if isinstance(data, Held) else 0

    @cached_property
    def _definitions(self) -> dict[Register, int]:
        """The point from which each register has its value.

        That is the start of the block that writes it, or the block's end if a branch writes it.
        """
        found: dict[Register, int] = {}
        for plan, start in self.start.items():
            for i, step in enumerate(plan.steps):
                point = start + i if plan.closing is not None and i > plan.closing else start
                if isinstance(step, MachineInstr):
                    found |= {r: point for r in step.results if isinstance(r, Register)}
                elif isinstance(step, list):
                    found |= {need.register: point for need in step}
        return found

    def until(self, epoch: Epoch, plan: Plan) -> int | None:
        """The last point of a block at which memory is in this state. None if there is none."""
        if plan is epoch.plan:
            return self.start[plan] + min(epoch.until, len(plan.steps))
        is_kept = epoch.mem_flags.is_plain and not epoch.mem_flags.invariant and epoch.is_last
        if is_kept and epoch.plan in self._untouched_since[plan]:
            return self.start[plan] + self._first_change[plan]
        return None

    @cached_property
    def _first_change(self) -> dict[Plan, int]:
        return {
            plan: next(
                (i for i, s in enumerate(plan.steps) if isinstance(s, Barrier)), len(plan.steps)
            )
            for plan in self.plans
        }

    @cached_property
    def _untouched_since(self) -> dict[Plan, tuple[Plan, ...]]:
        """For each block, the blocks just above it on its only path, as far back as no memory
        changes. A load may sink from the end of any of them."""
        found: dict[Plan, tuple[Plan, ...]] = defaultdict(tuple)
        for plan in self.plans[1:]:
            before, *others = self.cfg.predecessors[plan]
            if not others and not _is_unusual(before, plan):
                is_quiet = self._first_change[before] == len(before.steps)
                found[plan] = (before, *found[before][:_FURTHEST_LOAD]) if is_quiet else (before,)
        return found


def _is_unusual(before: Plan, plan: Plan) -> bool:
    """Whether an edge may be something other than a branch, such as an exception's."""
    instrs = (s for s in before.steps if isinstance(s, MachineInstr) and plan.block in s.targets)
    return any(isinstance(instr, Pseudo) or instr.others for instr in instrs)
