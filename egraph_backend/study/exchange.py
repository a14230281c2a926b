"""Selection problems for and from other tools, in the JSON of egraph-serialize."""

import json
import math
from collections.abc import Sequence

from ..errors import InputError
from ..extract import Choice, Extraction, Problem
from ..extract.cycles import cycles
from ..extract.problem import feasible, needed
from ..isel.choices import label
from ..isel.places import Placed


def read_problem(data: bytes, name: str) -> tuple[Problem, list[str]]:
    """A problem with a goal for each class, and the classes' names. An action names a node."""
    try:
        document = json.loads(data)
    except ValueError as error:
        raise InputError(f"{name}: not JSON: {error}") from None
    try:
        nodes = document["nodes"]
        goals = {
            c: i for i, c in enumerate(dict.fromkeys(str(n["eclass"]) for n in nodes.values()))
        }
        of_node = {key: goals[str(node["eclass"])] for key, node in nodes.items()}
        children = goals | of_node  # Writers name a child by one of its nodes, or by its class.
        choices: list[list[Choice]] = [[] for _ in goals]
        for key, node in nodes.items():
            cost = float(node.get("cost", 1))
            if cost < 0 or math.isnan(cost):
                raise InputError(f"{name}: node {key} has the cost {cost}; it must be 0 or more")
            if not node.get("subsumed") and cost < math.inf:
                operands = tuple(children[str(child)] for child in node.get("children", ()))
                choices[of_node[key]].append(Choice(cost, operands, key))
        roots = [goals[str(root)] for root in document["root_eclasses"]]
    except KeyError as error:
        raise InputError(f"{name}: not an egraph-serialize e-graph: {error} is missing") from None
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{name}: not an egraph-serialize e-graph: {error}") from None
    if not roots:
        raise InputError(f"{name}: `root_eclasses` is empty, so there is nothing to extract")
    return Problem(choices, roots), list(goals)


def read_solution(data: bytes, name: str, problem: Problem, classes: Sequence[str]) -> Extraction:
    """An answer from elsewhere: a node for each class or a list of nodes, bare or as `choices`."""
    try:
        document = json.loads(data)
    except ValueError as error:
        raise InputError(f"{name}: not JSON: {error}") from None
    if isinstance(document, dict) and isinstance(document.get("choices"), dict | list):
        document = document["choices"]
    if not isinstance(document, dict | list):
        raise InputError(f"{name}: expected a node for each class, or a list of nodes")
    nodes = {c.action: (goal, c) for goal, own in enumerate(problem.choices) for c in own}
    picks: dict[int, Choice] = {}
    for stated, node in (
        document.items() if isinstance(document, dict) else ((None, x) for x in document)
    ):
        if str(node) not in nodes:
            raise InputError(f"{name}: the e-graph has no node {node} that may be chosen")
        goal, choice = nodes[str(node)]
        if stated not in (None, classes[goal]):
            raise InputError(f"{name}: node {node} is of class {classes[goal]}, not of {stated}")
        if picks.setdefault(goal, choice) is not choice:
            raise InputError(f"{name}: class {classes[goal]} has two nodes")
    wanted = [*problem.roots]
    reached: set[int] = set()
    for goal in wanted:
        if goal not in picks:
            raise InputError(f"{name}: class {classes[goal]} is needed, but has no node")
        wanted += () if goal in reached else picks[goal].operands
        reached.add(goal)
    if found := cycles(problem, picks):
        raise InputError(f"{name}: class {classes[min(found[0])]} is part of a cycle")
    return Extraction(needed(problem, picks))


def to_json(blocks: Sequence[Placed]) -> str:
    """The selection problem of a function: a class for each goal, and a node for each choice."""
    nodes, roots, classes = {}, [], {}
    for b, block in enumerate(blocks):
        problem = feasible(block.problem)
        roots += [f"{b}.{root}" for root in dict.fromkeys(problem.roots)]
        for goal, ((c, bank), own) in enumerate(zip(block.goals, problem.choices, strict=True)):
            for i, (cost, operands, action) in enumerate(own):
                children = [f"{b}.{operand}.0" for operand in operands]
                node = {"op": label(action), "children": children, "cost": cost}
                nodes[f"{b}.{goal}.{i}"] = node | {"eclass": f"{b}.{goal}"}
                classes[f"{b}.{goal}"] = {"type": f"{block.graph.types[c]} in {bank or 'results'}"}
    return (
        json.dumps({"nodes": nodes, "root_eclasses": roots, "class_data": classes}, indent=1) + "\n"
    )
