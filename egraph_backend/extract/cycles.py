"""Cycles among goals: a solution may have none, and a heuristic's picks may need mending."""

from collections.abc import Iterable, Mapping

from .problem import Choice, Problem, needed


def components(needs: Mapping[int, Iterable[int]]) -> list[set[int]]:
    """The strongly connected components, each after those that it needs."""
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(needs)
    graph.add_edges_from((goal, need) for goal, own in needs.items() for need in own)
    return list(nx.strongly_connected_components(graph))


def cycles(problem: Problem, picks: Mapping[int, Choice]) -> list[set[int]]:
    """The sets of goals that the roots reach and whose picks need each other."""
    needs: dict[int, tuple[int, ...]] = {}
    goals = list(problem.roots)
    for goal in goals:
        if goal not in needs:
            needs[goal] = picks[goal].operands
            goals += needs[goal]
    return [own for own in components(needs) if len(own) > 1 or min(own) in needs[min(own)]]


def mended(
    problem: Problem, picks: Mapping[int, Choice], trees: Mapping[int, Choice]
) -> dict[int, Choice]:
    """A solution in which a goal takes its pick from `trees` if it has none or lies on a cycle."""
    result = {**trees, **picks}
    while found := cycles(problem, result):
        result |= {goal: trees[goal] for cycle in found for goal in cycle}
    return needed(problem, result)
