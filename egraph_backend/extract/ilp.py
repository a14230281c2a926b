"""Optimal extraction: prune the problem, split it, and solve each part as an integer program."""

import math
import time

from ..errors import UsageError
from .cycles import cycles, mended
from .greedy import greedy
from .landmarks import landmarks
from .problem import Extraction, Problem, cheapest_trees
from .program import Program
from .reduction import reduced
from .solvers import SOLVERS, Limits, Solver

_TOLERANCE = 1e-9
_SCALED = 1e6
"""The cost of a part's first solution as its solver sees it, whose tolerances are absolute."""
_CUTTING = 6
"""How often cycles are cut off one by one, before ranks rule them all out."""


def ilp(
    problem: Problem,
    nodes: int = 2000,
    seconds: float = 30,
    gap: float = 0.002,
    small: int = 500,
    solver: str = "highs",
) -> Extraction:
    """The least cost, or the best found within the limits, with a lower bound.

    A part of up to `small` choices is searched to the end, or to so many `nodes`. A larger one gets
    fewer nodes in proportion, and is left once no more than the share `gap` of the whole cost lies
    above the bound. These limits keep the result repeatable; the clock is only the last guard.
    """
    if solver not in SOLVERS:
        raise UsageError(f"unknown solver {solver!r}; the known ones are {', '.join(SOLVERS)}")
    deadline = time.monotonic() + seconds
    smaller = reduced(problem, deadline)
    found: list[Extraction] = []
    slack, rest = gap * smaller.cost, sum(map(_size, smaller.parts))
    for part in sorted(smaller.parts, key=_size):
        # One hard part must not leave the later ones without a bound.
        limits = Limits(nodes, (deadline - time.monotonic()) * (1 + _size(part) / rest) / 2, 0)
        rest -= _size(part)
        start = greedy(part)
        if _size(part) > small:
            share = gap + max(slack, 0) / (start.cost or 1)
            limits = Limits(
                math.ceil(nodes * max(small, 1) / _size(part)), limits.seconds, min(share, 1)
            )
        found.append(solved := _solved(part, start, SOLVERS[solver], limits))
        slack += (solved.bound or 0) - (1 - gap) * solved.cost
    best = Extraction(smaller.restored(part.picks for part in found))
    if all(part.optimal for part in found):
        return Extraction(best.picks, optimal=True, bound=best.cost)
    best = min(best, greedy(problem), key=lambda extraction: extraction.cost)
    bound = min(smaller.cost + sum(part.bound or 0 for part in found), best.cost)
    struck = {part.limit for part in found}
    limit = next(name for name in ("seconds", "nodes", "gap") if name in struck)
    return Extraction(best.picks, False, bound, limit)


def _size(part: Problem) -> int:
    return sum(map(len, part.choices))


def _solved(part: Problem, best: Extraction, solve: Solver, limits: Limits) -> Extraction:
    """The relaxation comes first, since it is quick and often has a solution in whole numbers."""
    deadline, trees = time.monotonic() + limits.seconds, cheapest_trees(part)
    if best.cost == math.inf:
        raise UsageError("ilp needs a solution of finite cost")
    zones, bound = [], 0.0
    for zone, price in landmarks(part):
        zones.append(zone)
        bound += price
        if time.monotonic() > deadline:
            break
    program, limit = None, None
    for attempt in range(_CUTTING + 2):
        if bound >= best.cost * (1 - max(limits.gap, _TOLERANCE)) or limit:
            break
        if (left := deadline - time.monotonic()) <= 0:
            limit = "seconds"
            break
        program = program or Program(part, zones)
        if attempt == _CUTTING + 1:
            program.rank()
        scale = _SCALED / (best.cost or 1)
        # A choice that costs more than a whole solution is never picked, whatever it costs.
        costs = [min(choice.cost * scale, 2 * _SCALED) for _, choice in program.columns]
        start = [int(best.picks.get(goal) is choice) for goal, choice in program.columns]
        nodes = limits.nodes if attempt else 0
        answer = solve(program, costs, start, Limits(nodes, left, limits.gap))
        bound, limit = max(bound, answer.bound / scale), answer.limit if attempt else None
        if answer.values is None:
            continue
        picks = dict(program.columns[i] for i in program.taken(answer.values))
        best = min(best, Extraction(mended(part, picks, trees)), key=lambda found: found.cost)
        for cycle in (found := cycles(part, trees | picks)):
            program.cut(cycle)
        if attempt and not found and not limit and limits.nodes:
            bound = bound if limits.gap else best.cost
            break
    if bound >= best.cost * (1 - _TOLERANCE):
        return Extraction(best.picks, optimal=True, bound=best.cost)
    return Extraction(best.picks, False, bound, limit or ("gap" if limits.gap else "nodes"))
