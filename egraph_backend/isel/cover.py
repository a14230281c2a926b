"""Covering a region: extraction, with the constraints that only show once choices are made."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import Unsupported
from ..extract import Choice, Extraction, Problem, Strategy
from ..extract.problem import InvalidExtraction, cheapest_trees, needed, validated
from ..ir.term import Term, postorder
from .places import ABOVE, Placed
from .schedule import CannotRepeat, Schedule

_STOPPED = {
    "ceiling": ": the e-graph reached its ceiling before it was legal; split the block",
    "steps": ": the required rules were still at work at their limit of steps",
}


class Cover(NamedTuple):
    """How one region was selected: the whole function, a piece of it, or a block."""

    choices: Placed
    """Less those that were struck out."""
    extraction: Extraction
    schedule: Schedule


def cover(placed: Placed, strategy: Strategy) -> Cover:
    """Where a solution turns out to be illegal, the choices at fault are struck out."""
    choices = placed.copy()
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
                return Cover(choices, extraction, Schedule(choices, extraction.picks))
        except CannotRepeat as conflict:
            _strike(problem, extraction, conflict.goals)
        struck = True


def _strike(problem: Problem, extraction: Extraction, goals: Sequence[int]) -> None:
    """Strike out the pick of the first goal that the roots can do without, or else of the last."""
    for goal in goals:
        before = problem.choices[goal]
        problem.choices[goal] = [c for c in before if c is not extraction.picks[goal]]
        if goal == goals[-1] or cheapest_trees(problem).keys() >= set(problem.roots):
            return
        problem.choices[goal] = before


def _resolve_once(choices: Placed, extraction: Extraction) -> bool:
    """All users of an open value must see the same bits: one goal computes it, the others copy.

    Tells whether choices were struck out, so that the problem must be solved again.
    """
    computing: dict[int, list[int]] = defaultdict(list)
    goals, blocks, every = choices.goals, choices.blocks, choices.problem.choices

    def is_copy(c: int, operands: tuple[int, ...]) -> bool:
        return len(operands) == 1 and goals[operands[0]][0] == c

    def preference(goal: int) -> tuple[int, bool, bool]:
        bank = goals[goal][1]
        start = choices.region.start[blocks[goal]]
        return start, bool(bank and bank.inline), not (bank and bank.uniform)

    for goal, choice in extraction.picks.items():
        c, bank = goals[goal]
        if bank and not is_copy(c, choice.operands):
            computing[c].append(goal)
    struck = shared = False
    for c, own in computing.items():
        firsts: list[int] = []
        for goal in sorted(own, key=preference) if len(own) > 1 and choices.is_open(c) else ():
            block, bank = blocks[goal], goals[goal][1]
            first = next(
                (g for g in firsts if blocks[g] is block or choices.may_share(c, blocks[g], block)),
                None,
            )
            if first is None:
                firsts.append(goal)
            elif bank and bank.is_register and bank is goals[first][1]:
                every[goal] = [Choice(0, (first,), ABOVE)]
                extraction.picks[goal], shared = every[goal][0], True
            elif copies := [choice for choice in every[goal] if is_copy(c, choice.operands)]:
                every[goal], struck = copies, True
            else:
                raise CannotRepeat(goal)
    if shared and not struck:
        extraction.picks = needed(choices.problem, extraction.picks)
    return struck


def _missing(choices: Placed, reached: set[int]) -> Unsupported:
    """Names the first term under a failed root whose operation no instruction was found for."""
    region, graph, every = choices.region, choices.graph, choices.problem.choices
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
    roots = zip(region.needs, choices.problem.roots, strict=True)
    need = next(need for need, root in roots if root not in reached)

    def is_innocent(term: Term) -> tuple[bool, ...]:
        c = graph.class_of[term]
        was_had = c not in failed and c in wanted
        return (
            was_had,
            term.op.operation not in lacking,
            term not in region.positions,
            c not in failed,
        )

    term = min(postorder([region.needs[need]]), key=is_innocent)
    position = region.positions.get(term, need.position)
    cause = _STOPPED.get(graph.stop, "")
    return Unsupported(f"no instruction for {_describe(term)}{cause}", position)


def _describe(term: Term) -> str:
    if not term.args:
        return f"{term} of type {term.type}"
    operands = ", ".join(str(t) for t in term.op.operands if not t.is_memory)
    result, state = "" if term.type.is_memory else f" -> {term.type}", term.op.operands[0]
    space = f" in address space {state.space}" if state.is_memory and state.space else ""
    return f"{term.op.label}({operands}){result}{space}"
