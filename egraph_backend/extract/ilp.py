"""Optimal extraction, as an integer linear program on HiGHS."""

from collections import defaultdict
from typing import Any

from .greedy import greedy
from .problem import Choice, Extraction, Problem, feasible, needed

_Row = tuple[float, dict[int, float]]
"""A lower limit on a weighted sum of columns."""


def ilp(problem: Problem, nodes: int = 2000, seconds: float = 60) -> Extraction:
    """The least cost, or the best found within the limits, with a lower bound.

    The limit on search nodes keeps the result repeatable; the clock is only the last guard.
    """
    import highspy

    start = greedy(problem)
    columns = _columns(feasible(problem))
    if len(columns) == len(start.picks):
        return Extraction(start.picks, optimal=True, bound=start.cost)
    rows, orders = _constraints(problem.roots, columns)
    solver: Any = highspy.Highs()
    options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "mip_max_nodes": nodes}
    for name, value in {**options, "time_limit": float(seconds)}.items():
        solver.setOptionValue(name, value)
    count = len(columns)
    solver.addVars(count + len(orders), [0] * (count + len(orders)), [1] * count + orders)
    solver.changeColsCost(count, list(range(count)), [choice.cost for _, choice in columns])
    solver.changeColsIntegrality(count, list(range(count)), [1] * count)
    for lower, weights in rows:
        solver.addRow(lower, highspy.kHighsInf, len(weights), list(weights), list(weights.values()))
    chosen = [float(start.picks.get(goal) is choice) for goal, choice in columns]
    solver.setSolution(count, list(range(count)), chosen)
    solver.run()
    best, solution = start, solver.getSolution()
    if solution.value_valid:
        taken = zip(columns, solution.col_value, strict=False)
        found = Extraction(needed(problem, dict(column for column, x in taken if x > 0.5)))
        best = found if found.cost < start.cost - 1e-9 else start
    optimal = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    bound = best.cost if optimal else min(max(solver.getInfo().mip_dual_bound, 0), best.cost)
    return Extraction(best.picks, optimal, bound)


def _columns(problem: Problem) -> list[tuple[int, Choice]]:
    """The choices that the roots reach."""
    goals, columns = list(dict.fromkeys(problem.roots)), []
    seen = set(goals)
    for goal in goals:
        for choice in problem.choices[goal]:
            if goal not in choice.operands:
                columns.append((goal, choice))
                fresh = [o for o in dict.fromkeys(choice.operands) if o not in seen]
                seen.update(fresh)
                goals += fresh
    return columns


def _constraints(
    roots: list[int], columns: list[tuple[int, Choice]]
) -> tuple[list[_Row], list[int]]:
    """The rows, and the upper limit of each order variable that they add after the choices."""
    import networkx as nx

    of_goal: dict[int, list[int]] = defaultdict(list)
    edges: dict[tuple[int, int], list[int]] = defaultdict(list)
    for i, (goal, choice) in enumerate(columns):
        of_goal[goal].append(i)
        for operand in dict.fromkeys(choice.operands):
            edges[goal, operand].append(i)
    rows: list[_Row] = [(1, dict.fromkeys(of_goal[root], 1.0)) for root in roots]
    rows += [(-1, dict.fromkeys(own, -1.0)) for own in of_goal.values()]
    for (_, operand), using in edges.items():
        rows.append((0, dict.fromkeys(of_goal[operand], 1.0) | dict.fromkeys(using, -1.0)))

    # A cycle stays within one strongly connected component, where each goal gets a rank.
    orders: list[int] = []
    rank: dict[int, tuple[int, int]] = {}
    for part, component in enumerate(nx.strongly_connected_components(nx.DiGraph(list(edges)))):
        for goal in sorted(component) if len(component) > 1 else ():
            rank[goal] = (part, len(columns) + len(orders))
            orders.append(len(component) - 1)
    for (goal, operand), using in edges.items():
        if goal in rank and operand in rank and rank[goal][0] == rank[operand][0]:
            above, below = rank[goal][1], rank[operand][1]
            size = orders[above - len(columns)] + 1.0
            rows.append((1 - size, {above: 1.0, below: -1.0} | dict.fromkeys(using, -size)))
    return rows, orders
