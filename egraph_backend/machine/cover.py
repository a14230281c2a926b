"""Covering one block: extraction, with the constraints that only show once choices are made."""

from collections import defaultdict

from ..errors import Unsupported
from ..extract import Extraction, Strategy
from ..extract.problem import InvalidExtraction, cheapest_trees, needed
from ..ir.term import Term, postorder
from .choices import Choices
from .schedule import CannotRepeat, Schedule


def cover(choices: Choices, strategy: Strategy) -> tuple[Extraction, Schedule]:
    """Where a solution turns out to be illegal, the choices at fault are struck out."""
    problem, struck = choices.problem, False
    while True:
        try:
            extraction = strategy(problem)
            extraction.picks = needed(problem, extraction.picks)
        except InvalidExtraction:
            reached = cheapest_trees(problem)
            if all(root in reached for root in problem.roots):
                raise
            raise _missing(choices, set(reached)) from None
        try:
            if not _resolve_once(choices, extraction):
                extraction.optimal &= not struck
                return extraction, Schedule(choices, extraction.picks)
        except CannotRepeat as conflict:
            bad = extraction.picks[conflict.goal]
            problem.choices[conflict.goal] = [
                c for c in problem.choices[conflict.goal] if c is not bad
            ]
        struck = True


def _resolve_once(choices: Choices, extraction: Extraction) -> bool:
    """All users of an open value must see the same bits: one bank computes it, the others copy."""
    computing: dict[int, list[int]] = defaultdict(list)

    def is_copy(c: int, operands: tuple[int, ...]) -> bool:
        return len(operands) == 1 and choices.goals[operands[0]][0] == c

    def preference(goal: int) -> tuple[bool, bool]:
        bank = choices.goals[goal][1]
        return bool(bank and bank.inline), not (bank and bank.uniform)

    for goal, choice in extraction.picks.items():
        c, bank = choices.goals[goal]
        if bank and not is_copy(c, choice.operands):
            computing[c].append(goal)
    twice = [(c, goals) for c, goals in computing.items() if len(goals) > 1 and choices.is_open(c)]
    every = choices.problem.choices
    for c, goals in twice:
        for goal in sorted(goals, key=preference)[1:]:
            every[goal] = [choice for choice in every[goal] if is_copy(c, choice.operands)]
    return bool(twice)


def _missing(choices: Choices, reached: set[int]) -> Unsupported:
    """Names the first term under a failed root that was wanted but could be had in no bank."""
    plan, class_of = choices.plan, choices.graph.class_of
    wanted = {c for c, bank in choices.goals if bank}
    had = {c for goal, (c, _) in enumerate(choices.goals) if goal in reached}
    roots = zip(plan.needs, choices.problem.roots, strict=True)
    need = next(need for need, root in roots if root not in reached)
    terms = [t for t in postorder([need.term]) if class_of[t] in wanted and class_of[t] not in had]
    term = next((t for t in terms if t in plan.positions), next(iter(terms), need.term))
    return Unsupported(
        f"no instruction for {_describe(term)}", plan.positions.get(term, need.position)
    )


def _describe(term: Term) -> str:
    if not term.args:
        return f"{term} of type {term.type}"
    operands = ", ".join(str(t) for t in term.op.operands if not t.is_memory)
    return f"{term.op.label}({operands})" + ("" if term.type.is_memory else f" -> {term.type}")
