"""The cheapest generic DAG in an e-graph in which every type and operation is legal."""

from functools import cache

from ..errors import Unsupported
from ..extract import Choice, Extraction, Problem, Strategy, cheapest_trees
from ..extract.problem import InvalidExtraction
from ..ir import core, integers
from ..ir.memory import LOAD, STORE
from ..ir.operation import Operator
from ..ir.term import Term, const_bits, leaf
from ..ir.types import Type, i1
from ..lower.region import Region
from ..rewrite.egraph.catalog import Catalog
from ..rewrite.egraph.graph import Graph

_GLUE = (
    core.TRUNCATE,
    integers.ANY_EXTEND,
    core.BITCAST,
    core.BUILD_PAIR,
    integers.EXTRACT_ELEMENT,
)
"""These only name the bits of registers."""


def _is_bare(pattern: Term, op: Operator) -> bool:
    """Whether it matches every node with this operator."""
    variables = {a for a in pattern.args if not a.args and not getattr(a.data, "constant", True)}
    return pattern.op is op and len(variables) == len(pattern.args)


def _is_legal(op: Operator, catalog: Catalog) -> bool:
    legal, subject = catalog.legal, catalog.legal.subject(op)

    def fits(t: Type) -> bool:
        return t is i1 or t.is_memory or legal.is_legal(t)

    if legal.has(op) or op.operation in _GLUE:
        return True
    if op.operation in (LOAD, STORE, core.ZERO_EXTEND, core.SIGN_EXTEND):
        # As in an extending load, a truncating store, or an extension within a register.
        is_narrow = subject.is_int and subject.width in (8, 16, 32)
        return (is_narrow or fits(subject)) and (op.operation is LOAD or fits(op.type))
    rewrites = (e.instance.rewrite for e in catalog.about(op) if e.instance.rule.required)
    is_lowered = any(_is_bare(rewrite.lhs, op) and not rewrite.when for rewrite in rewrites)
    return all(map(fits, (*op.operands, op.type))) and (subject is i1 or not is_lowered)


def legal_dag(
    region: Region, graph: Graph, catalog: Catalog, strategy: Strategy
) -> tuple[dict[Term, Term], Extraction]:
    """A legal form of each need and what it uses. Each node costs 1, and glue next to nothing."""
    is_legal = cache(lambda op: _is_legal(op, catalog))
    choices = [
        [
            Choice(1 / 256 if op.operation in _GLUE else 1, args, op)
            for op, rows in nodes.items()
            if is_legal(op)
            for args in rows
        ]
        + [Choice(0, (other,)) for other in graph.offers.get(c, ())]
        + ([Choice(0, ())] if c in graph.constants or c in graph.leaves else [])
        for c, nodes in enumerate(graph.nodes)
    ]
    roots = [graph.class_of[term] for term in region.needs.values()]
    problem = Problem(choices, roots, graph.scopes)
    try:
        extraction = strategy(problem)
    except InvalidExtraction:
        reached = cheapest_trees(problem)
        term = next(t for t, c in graph.class_of.items() if c not in reached)
        raise Unsupported(f"no legal form of {term.op}", region.positions.get(term)) from None
    terms: dict[int, Term] = {}
    for c, (_, operands, op) in extraction.picks.items():
        args, t = tuple(terms[operand] for operand in operands), graph.types[c]
        if args:
            terms[c] = Term(op, args) if op else args[0]
        else:
            terms[c] = (
                leaf(graph.leaves[c], t) if c in graph.leaves else const_bits(graph.constants[c], t)
            )
    return {term: terms[c] for term, c in graph.class_of.items() if c in terms}, extraction
