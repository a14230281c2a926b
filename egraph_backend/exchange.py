"""E-graphs for and from other tools: egraph-serialize JSON, and egglog programs."""

import json
import math
from collections.abc import Sequence
from typing import Any

from .errors import InputError
from .extract import Choice, Problem
from .extract.problem import feasible
from .ir.function import Function
from .machine.choices import Given, Use
from .machine.places import Placed
from .rewrite.encoding import spelled
from .rewrite.engine import saturate
from .selection import Selector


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


def _label(action: Any) -> str:
    if isinstance(action, Use):
        return action.instruction.opcode
    return str(action.data) if isinstance(action, Given) else type(action).__name__.lower()


def to_json(blocks: Sequence[Placed]) -> str:
    """The selection problem of a function: a class for each goal, and a node for each choice."""
    nodes, roots, classes = {}, [], {}
    for b, block in enumerate(blocks):
        problem = feasible(block.problem)
        roots += [f"{b}.{root}" for root in dict.fromkeys(problem.roots)]
        for goal, ((c, bank), own) in enumerate(zip(block.goals, problem.choices, strict=True)):
            for i, (cost, operands, action) in enumerate(own):
                children = [f"{b}.{operand}.0" for operand in operands]
                node = {"op": _label(action), "children": children, "cost": cost}
                nodes[f"{b}.{goal}.{i}"] = node | {"eclass": f"{b}.{goal}"}
                classes[f"{b}.{goal}"] = {"type": f"{block.graph.types[c]} in {bank or 'results'}"}
    return (
        json.dumps({"nodes": nodes, "root_eclasses": roots, "class_data": classes}, indent=1) + "\n"
    )


def to_egglog(function: Function, selector: Selector) -> str:
    """A program that builds the function's e-graph, with the answers to its guards as facts."""
    program: list[str] = []
    dags = [region.dag for region in selector.lower(function).regions]
    graphs = saturate(dags, selector.catalogs[-1], selector.budget, program)
    used = {op for graph in graphs for nodes in graph.nodes for op in nodes}
    named = {int(spelled(item)): item for item in used.union(*(graph.types for graph in graphs))}
    legend = [f'; "{number}" is {named[number]}' for number in sorted(named)]
    return "\n".join([*legend, *program, "(print-size)\n"])
