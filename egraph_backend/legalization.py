"""Legalization alone: the cheapest generic DAG in which every type and operation is legal."""

from dataclasses import dataclass, field
from functools import cache, cached_property

from .errors import Unsupported
from .extract import Choice, Problem
from .extract.problem import InvalidExtraction, cheapest_trees
from .frontend.module import display_name
from .ir import core, integers
from .ir.memory import LOAD, STORE
from .ir.operation import Operator
from .ir.term import Term, const_bits, leaf
from .ir.types import Type, i1
from .machine.lowering import Lowering
from .rewrite import RuleSet
from .rewrite.catalog import Catalog
from .rewrite.graph import Graph
from .selection import Selected, Selector, stop_reason

_GLUE = (
    core.TRUNCATE,
    integers.ANY_EXTEND,
    core.BITCAST,
    core.BUILD_PAIR,
    integers.EXTRACT_ELEMENT,
)
"""These only name the bits of registers."""


@dataclass
class Legalized(Selected):
    """Its `code` has no instructions."""

    roots: dict[str, list[Term]] = field(default_factory=dict)
    """For each block, what it must compute."""


class Legalizer(Selector):
    """A selector that runs no target pattern and stops before instructions."""

    @cached_property
    def _catalog(self) -> Catalog:
        own = set(self.target.patterns)
        return Catalog(RuleSet(rule for rule in self.rules if rule not in own), self.target.legal)

    def _is_legal(self, op: Operator) -> bool:
        legal = self.target.legal

        def fits(t: Type) -> bool:
            return t is i1 or t.is_memory or legal.is_legal(t)

        subject = legal.subject(op)
        if legal.has(op) or op.operation in _GLUE:
            return True
        if op.operation in (LOAD, STORE, core.ZERO_EXTEND, core.SIGN_EXTEND):
            # As in an extending load, a truncating store, or an extension within a register.
            is_narrow = subject.is_int and subject.width in (8, 16, 32)
            return (is_narrow or fits(subject)) and (op.operation is LOAD or fits(op.type))
        rewrites = (e.instance for e in self._catalog.about(op) if e.instance.rule.required)
        is_lowered = any(_is_bare(i.rewrite.lhs, op) and not i.rewrite.when for i in rewrites)
        return all(map(fits, (*op.operands, op.type))) and (subject is i1 or not is_lowered)

    def _cover(self, lowering: Lowering, graphs: list[Graph]) -> Selected:
        roots, cost, optimal = {}, 0.0, True
        is_legal = cache(self._is_legal)
        for plan, graph in zip(lowering.plans, graphs, strict=True):
            choices = [
                [
                    Choice(1 / 256 if op.operation in _GLUE else 1, args, op)
                    for op, rows in nodes.items()
                    if is_legal(op)
                    for args in rows
                ]
                + [Choice(0, (other,)) for other in graph.offers.get(c, ())]
                + [Choice(0, ())] * (c in graph.constants or c in graph.leaves)
                for c, nodes in enumerate(graph.nodes)
            ]
            problem = Problem(choices, [graph.class_of[need.term] for need in plan.needs])
            try:
                extraction = self.strategy(problem)
            except InvalidExtraction:
                reached = cheapest_trees(problem)
                term = next(t for t, c in graph.class_of.items() if c not in reached)
                raise Unsupported(f"no legal form of {term.op}", plan.positions.get(term)) from None
            terms: dict[int, Term] = {}
            for c, (_, operands, op) in extraction.picks.items():
                args = tuple(terms[operand] for operand in operands)
                terms[c] = Term(op, args) if op else args[0] if args else _leaf(graph, c)
            roots[plan.block.name] = [terms[root] for root in problem.roots]
            cost, optimal = cost + extraction.cost, optimal and extraction.optimal
        name, nodes = display_name(lowering.function.symbol.name), sum(g.size for g in graphs)
        return Legalized(
            name, lowering.code, cost, optimal, nodes, stop_reason(graphs), roots=roots
        )


def _is_bare(pattern: Term, op: Operator) -> bool:
    """Whether it matches every node with this operator."""
    variables = {a for a in pattern.args if not a.args and not getattr(a.data, "constant", True)}
    return pattern.op is op and len(variables) == len(pattern.args)


def _leaf(graph: Graph, c: int) -> Term:
    t = graph.types[c]
    return const_bits(graph.constants[c], t) if c in graph.constants else leaf(graph.leaves[c], t)
