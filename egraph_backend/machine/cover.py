"""Covering one block: extraction, with the constraints that only show once choices are made."""

from collections import defaultdict

from ..errors import Unsupported
from ..extract import Extraction, Strategy
from ..extract.problem import InvalidExtraction, cheapest_trees, validated
from ..ir.term import Term, postorder
from .choices import Choices
from .schedule import CannotRepeat, Schedule

_STOPPED = {
    "ceiling": ": the block's e-graph reached its ceiling before it was legal; split the block",
    "steps": ": the required rules were still at work at their limit of steps",
}


def cover(choices: Choices, strategy: Strategy) -> tuple[Extraction, Schedule]:
    """Where a solution turns out to be illegal, the choices at fault are struck out."""
    problem, struck = choices.problem, False
    while True:
        try:
            extraction = validated(problem, strategy(problem))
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
    """Names the first term under a failed root whose operation no instruction was found for."""
    plan, graph, every = choices.plan, choices.graph, choices.problem.choices
    classes = [c for c, _ in choices.goals]
    wanted = set(classes)
    failed = wanted - {classes[goal] for goal in reached}
    matched = {
        c
        for c, own in zip(classes, every, strict=True)
        for choice in own
        if any(classes[operand] != c for operand in choice.operands)
    }
    lacking = {op.operation for c in failed - matched for op in graph.nodes[c]}
    roots = zip(plan.needs, choices.problem.roots, strict=True)
    need = next(need for need, root in roots if root not in reached)

    def is_innocent(term: Term) -> tuple[bool, ...]:
        c = graph.class_of[term]
        was_had = c not in failed and c in wanted
        return (
            was_had,
            term.op.operation not in lacking,
            term not in plan.positions,
            c not in failed,
        )

    term = min(postorder([need.term]), key=is_innocent)
    position = plan.positions.get(term, need.position)
    cause = _STOPPED.get(graph.stop, "")
    return Unsupported(f"no instruction for {_describe(term)}{cause}", position)


def _describe(term: Term) -> str:
    if not term.args:
        return f"{term} of type {term.type}"
    operands = ", ".join(str(t) for t in term.op.operands if not t.is_memory)
    result, state = "" if term.type.is_memory else f" -> {term.type}", term.op.operands[0]
    space = f" in address space {state.space}" if state.is_memory and state.space else ""
    return f"{term.op.label}({operands}){result}{space}"
