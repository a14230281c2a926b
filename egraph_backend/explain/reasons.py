"""Why an instruction is there: the rules and facts behind it, and the cost of doing without."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isclose

from ..extract import STRATEGIES, Choice, Extraction, Problem, cheapest_trees, validated
from ..ir.analysis import known
from ..ir.types import Type
from ..isel.choices import Use
from ..machine.plan import Plan
from .formulas import bit_ranges, formula, rewrite_text
from .history import Firing, History

_MOST_EXACT = 1500
"""With more goals than this, the greedy search stands in for the integer program."""


@dataclass(frozen=True)
class Step:
    rule: str
    rewrite: str
    binding: str
    guards: tuple[str, ...]
    facts: tuple[str, ...]

    def lines(self) -> list[str]:
        guards = [f"  when {' and '.join(self.guards)}"] if self.guards else []
        facts = (f"  since {fact}" for fact in self.facts)
        return [f"{self.rule}: {self.rewrite}", f"  with {self.binding}", *guards, *facts]


@dataclass(frozen=True)
class Reason:
    instruction: str
    """As the listing has it."""
    value: str
    steps: tuple[Step, ...]
    cost: float
    """The cost of the whole function, as it was selected."""
    without: float | None
    """The cost of the best selection that does not use this opcode for this value, if any."""
    instead: tuple[str, ...] = ()
    """The opcodes that this other selection adds."""
    place: str = ""
    """Why it is in its block, if the input has it in another."""

    def __repr__(self) -> str:
        steps = [f"  {line}" for step in self.steps for line in step.lines()]
        other = "nothing else can compute it"
        if self.without is not None:
            price = f"{self.without:.3f}, not {self.cost:.3f}"
            price = "the same" if isclose(self.without, self.cost) else price
            using = f", with {' and '.join(self.instead)}" if self.instead else ""
            other = f"the best selection without it costs {price}{using}"
        steps = steps or ["  its own pattern matches the input, with no rule"]
        place = [f"  {self.place}"] if self.place else []
        return "\n".join(
            [self.instruction, f"  computes {self.value}", *steps, *place, f"  {other}"]
        )


class Reasons(list[Reason]):
    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or "no instruction is needed"


def facts_text(facts: int, t: Type) -> str:
    if t.is_memory:
        return "is plain" if facts & 1 else "is volatile or atomic"
    zeros, ones, signs = known.unpack(facts, t)
    copies = signs & ~(zeros | ones) if signs & ~t.sign_bit else 0
    masks = ((zeros, "0"), (ones, "1"), (copies, "the sign"))
    said = [f"{bit_ranges(mask)} equal to {what}" for mask, what in masks if mask]
    return f"has {' and '.join(said)}" if said else "has no known bit"


def step(history: History, firing: Firing) -> Step:
    rewrite, graph = firing.encoded.instance.rewrite, history.graph
    subjects = ((term, firing.classes[term]) for term in firing.encoded.subjects)
    facts = (
        f"{formula(term)} {facts_text(graph.facts[c], term.type)}"
        for term, c in subjects
        if c not in graph.constants
    )
    guards, binding = tuple(map(formula, rewrite.when)), history.binding_text(firing.classes)
    return Step(firing.rule, rewrite_text(rewrite), binding, guards, tuple(facts))


def best(
    history: History, keep: Callable[[int, Choice], bool], roots: Sequence[int] = ()
) -> Extraction | None:
    """Select the block again, with only some of its choices allowed and with further roots."""
    whole = history.cover.choices.problem
    kept = [[c for c in own if keep(goal, c)] for goal, own in enumerate(whole.choices)]
    problem = Problem(kept, [*whole.roots, *roots], whole.find_scopes, whole.sharing)
    if not cheapest_trees(problem).keys() >= set(problem.roots):
        return None
    strategy = STRATEGIES["ilp" if len(kept) <= _MOST_EXACT else "greedy"]
    return validated(problem, strategy(problem))


def reason(history: History, goal: int, line: str, total: float) -> Reason:
    goals, extraction = history.cover.choices.goals, history.cover.extraction
    c, opcode = goals[goal][0], extraction.picks[goal].action.instruction.opcode

    def differs(other: int, choice: Choice) -> bool:
        is_alike = isinstance(choice.action, Use) and choice.action.instruction.opcode == opcode
        return not (is_alike and goals[other][0] == c)

    other, place = best(history, differs), _place(history, goal, total)
    steps = tuple(step(history, firing) for firing in history.chain(history.parts(goal)))
    if other is None:
        return Reason(line, history.text(c, 4), steps, total, None, place=place)
    without, instead = total - extraction.cost + other.cost, _opcodes(other) - _opcodes(extraction)
    return Reason(line, history.text(c, 4), steps, total, without, tuple(instead), place)


def _place(history: History, goal: int, total: float) -> str:
    placed, picks = history.cover.choices, history.cover.extraction.picks
    (c, bank), here = placed.goals[goal], placed.blocks[goal]
    homes = placed.homes.get(c, [])
    names = {goal}
    for other, choice in picks.items():
        if not isinstance(choice.action, Use) and not names.isdisjoint(choice.operands):
            names.add(other)
    users = [
        plan for plan in dict.fromkeys(placed.blocks[g] for g in sorted(names)) if plan is not here
    ]
    if here in homes or not (users or homes) or bank and not bank.is_register:
        return ""

    def described(plans: Sequence[Plan]) -> str:
        return " and ".join(f"{plan.block.name} (frequency {plan.frequency:.3g})" for plan in plans)

    def is_elsewhere(other: int, choice: Choice) -> bool:
        is_same = placed.goals[other][0] == c and placed.blocks[other] is here
        return not (is_same and isinstance(choice.action, Use))

    if users:
        move = f"it is computed early, in {described([here])}, for {described(users)}"
    else:
        move = (
            f"it is computed late, in {described([here])}; the input has it in {described(homes)}"
        )
    if (other_way := best(history, is_elsewhere)) is None:
        return f"{move}, and no other block can compute it"
    cost = total - history.cover.extraction.cost + other_way.cost
    return f"{move}; anywhere else the function costs {cost:.3f}, against {total:.3f}"


def _opcodes(extraction: Extraction) -> Counter[str]:
    uses = (choice.action for choice in extraction.picks.values() if isinstance(choice.action, Use))
    return Counter(use.instruction.opcode for use in uses if not use.instruction.is_inline)
