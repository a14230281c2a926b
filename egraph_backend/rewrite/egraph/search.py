"""Matching a pattern in a finished e-graph, and saying how near it comes where it fails."""

from collections.abc import Iterator
from typing import NamedTuple

from ...ir.evaluate import evaluate
from ...ir.term import Term, Variable, postorder
from .encoded import static_terms
from .graph import Graph

Binding = dict[Term, int]


class Miss(NamedTuple):
    """All of a pattern that `binding` holds has matched, and then `term` did not match `found`."""

    binding: Binding
    term: Term
    found: int
    score: int


class Search:
    """Constants that follow from other constants match any constant here."""

    def __init__(self, graph: Graph, pattern: Term) -> None:
        self.graph, self.pattern, self._static = graph, pattern, static_terms([pattern])
        self._literals = {
            term: evaluate(term)
            for term in self._static
            if not any(isinstance(t.data, Variable) for t in postorder([term]))
        }
        self.nearest: Miss | None = None
        """The failed attempt that got furthest."""

    def at(self, c: int, given: Binding | None = None) -> Iterator[Binding]:
        return self._match(((self.pattern, c),), given or {}, 0)

    def everywhere(self) -> Iterator[Binding]:
        for c, nodes in enumerate(self.graph.nodes):
            if self.pattern.op in nodes:
                yield from self.at(c)

    def _match(
        self, pending: tuple[tuple[Term, int], ...], binding: Binding, score: int
    ) -> Iterator[Binding]:
        if not pending:
            yield binding
            return
        (term, c), rest = pending[0], pending[1:]
        ways: list[tuple[int, ...]]
        if term in binding:
            ways = [()] if binding[term] == c else []
        elif term in self._static:
            bits = self.graph.constants.get(c)
            ways = [()] if bits is not None and self._literals.get(term, bits) == bits else []
        else:
            ways = self.graph.nodes[c].get(term.op, []) if term.args else [()]
        if not ways and (self.nearest is None or score > self.nearest.score):
            self.nearest = Miss(binding, term, c, score)
        gain = bool(term.args) or term in self._static or term in binding
        for args in ways:
            operands = tuple(zip(term.args, args, strict=False))
            yield from self._match(rest + operands, {**binding, term: c}, score + gain)
