"""How one block's e-graph came to be: which firing made each node, and what a choice rests on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ..extract import Choice
from ..ir.operation import Operator
from ..ir.term import Term, const_bits, leaf, postorder
from ..isel.choices import Same, Use
from ..isel.cover import Cover
from ..rewrite import Refine
from ..rewrite.egraph.catalog import Catalog
from ..rewrite.egraph.encoded import Encoded
from ..rewrite.egraph.search import Binding, Search
from .formulas import formula

Node = tuple[Operator, tuple[int, ...]]
_MOST_MATCHES = 16


def node(op: Operator, args: tuple[int, ...]) -> Node:
    """A node's key. Commutative operands are sorted, so that both orders give the same key."""
    return op, (*sorted(args[:2]), *args[2:]) if op.commutes else args


@dataclass(eq=False)
class Firing:
    encoded: Encoded
    classes: Binding
    matched: list[Node]
    built: list[Node]
    """The nodes of the replacement. Its root is last."""

    @property
    def rule(self) -> str:
        return self.encoded.instance.rule.name

    @property
    def subject(self) -> int:
        return self.classes[self.encoded.instance.rewrite.lhs]

    @property
    def result(self) -> int:
        return self.classes[self.encoded.instance.rewrite.rhs]


class History:
    """The firings of one e-graph, in order.

    egglog records no order, so the shortest is reconstructed, breadth first from the input.
    """

    def __init__(self, cover: Cover, catalog: Catalog) -> None:
        self.cover, self.graph = cover, cover.choices.graph
        class_of = self.graph.class_of
        self.inputs = {
            node(term.op, tuple(class_of[a] for a in term.args)) for term in class_of if term.args
        }
        self.makers: dict[Node, Firing] = {}
        self.firings = self._in_order(
            [self._firing(catalog.encoded[i], classes) for i, classes in self.graph.firings]
        )
        self._rank = {firing: i for i, firing in enumerate(self.firings)}
        self._offers: dict[tuple[int, int], Firing] = {}
        self._collapses: dict[Node, Firing] = {}
        for firing in reversed(self.firings):
            if isinstance(firing.encoded.instance.rewrite, Refine):
                self._offers[firing.subject, firing.result] = firing
            elif not firing.built:
                self._collapses[firing.matched[-1]] = firing

    def _nodes(self, root: Term, classes: Binding, skipped: Iterable[Term] = ()) -> list[Node]:
        return [
            node(term.op, tuple(classes[a] for a in term.args))
            for term in postorder([root], stop=set(skipped))
            if term.args and term in classes and all(a in classes for a in term.args)
            if term is root or classes[term] not in self.graph.constants
        ]

    def _firing(self, encoded: Encoded, found: tuple[int, ...]) -> Firing:
        rewrite, classes = encoded.instance.rewrite, dict(zip(encoded.recorded, found, strict=True))
        is_constant = classes[rewrite.rhs] in self.graph.constants
        built = [] if is_constant else self._nodes(rewrite.rhs, classes, postorder([rewrite.lhs]))
        return Firing(encoded, classes, self._nodes(rewrite.lhs, classes), built)

    def _in_order(self, firings: list[Firing]) -> list[Firing]:
        firings.sort(key=lambda f: (len(f.built), str(f.encoded.instance), [*f.classes.values()]))
        missing = {n for firing in firings for n in firing.built} - self.inputs
        order: list[Firing] = []
        while firings:
            # The engine makes a few nodes without a firing, so none may be ready. Then take the
            # first.
            ready = [f for f in firings if missing.isdisjoint(f.matched)] or firings[:1]
            # Credit a node to a rule whose result it is, before one that builds it as an operand.
            for last in (-1, 0):
                for firing in ready:
                    for made in missing.intersection(firing.built[last:]):
                        self.makers[made] = firing
                        missing.remove(made)
            order += ready
            done = set(ready)
            firings = [firing for firing in firings if firing not in done]
        return order

    # The firings that a choice depends on.

    def covered(self, goal: int, choice: Choice) -> list[Node]:
        """The nodes that a choice implements."""
        goals, action = self.cover.choices.goals, choice.action
        c = goals[goal][0]
        if isinstance(action, Same):
            other = goals[choice.operands[0]][0]
            casts = ((op, (other,)) for op, rows in self.graph.nodes[c].items() if (other,) in rows)
            return [] if other in self.graph.offers.get(c, ()) else list(islice(casts, 1))
        if not isinstance(action, Use):
            return []
        instruction = action.instruction
        given = dict(zip(instruction.parameters, (x for _, x in action.sources), strict=True))
        found = [
            self._nodes(pattern, binding)
            for _, pattern in instruction.patterns
            if pattern.args
            for binding in islice(Search(self.graph, pattern).at(c, given), _MOST_MATCHES)
        ]
        return min(found, key=lambda nodes: sum(n in self.makers for n in nodes), default=[])

    def chain(self, picks: Mapping[int, Choice]) -> list[Firing]:
        """The firings that lead from the input to these choices, earliest first."""
        goals, found, pending = self.cover.choices.goals, set[Firing](), list[Node]()

        def add(firing: Firing | None) -> None:
            if firing and firing not in found:
                found.add(firing)
                pending.extend(firing.matched)

        for goal, choice in picks.items():
            pending += self.covered(goal, choice)
            if isinstance(choice.action, Same):
                add(self._offers.get((goals[goal][0], goals[choice.operands[0]][0])))
        seen: set[Node] = set()
        while pending:
            if (current := pending.pop()) not in seen:
                seen.add(current)
                add(self.makers.get(current))
                # A rule that only merges classes makes no node, but may have given this node its
                # operands.
                for c in current[1]:
                    for firing in self._simplifying.get(c, ()):
                        maker = self.makers.get(firing.matched[-1])
                        add(firing if maker is None or maker in found else None)
        return sorted(found, key=self._rank.__getitem__)

    @cached_property
    def _simplifying(self) -> dict[int, list[Firing]]:
        found = defaultdict(list)
        for firing in self._collapses.values():
            found[firing.subject].append(firing)
        return found

    @cached_property
    def chosen(self) -> list[Firing]:
        """The firings that the selected code depends on."""
        picks, goals = self.cover.extraction.picks, self.cover.choices.goals
        roots = (goals[root][0] for root in self.cover.choices.problem.roots)
        last = [
            f for c in roots for f in self._simplifying.get(c, ()) if f.matched[-1] in self.inputs
        ]
        return sorted({*self.chain(picks), *last}, key=self._rank.__getitem__)

    def parts(self, goal: int) -> dict[int, Choice]:
        """The picks behind one line of code: its own, its inline operands, and free copies of
        it."""
        picks, goals = self.cover.extraction.picks, self.cover.choices.goals
        found = {goal: picks[goal]}
        for other, choice in picks.items():
            if not isinstance(choice.action, Use) and not found.keys().isdisjoint(choice.operands):
                found[other] = choice
        pending = list(picks[goal].operands)
        for other in pending:
            if (bank := goals[other][1]) and bank.inline:
                found[other] = picks[other]
                pending += picks[other].operands
        return found

    # Readable terms for classes.

    def members(self, c: int) -> Iterator[Node]:
        rows = ((op, args) for op, own in self.graph.nodes[c].items() for args in own)
        return iter(dict.fromkeys(node(*row) for row in rows))

    @cached_property
    def terms(self) -> dict[int, Term]:
        """A term for each class: a leaf if it has one, else that of the input, else the first."""
        graph = self.graph
        found = {c: leaf(data, graph.types[c]) for c, data in graph.leaves.items()}
        found |= {c: const_bits(bits, graph.types[c]) for c, bits in graph.constants.items()}
        for term, c in graph.class_of.items():
            if c not in found:
                found[c] = Term(term.op, tuple(found[graph.class_of[a]] for a in term.args))
        for c in range(len(graph.nodes)):
            for op, args in self.members(c) if c not in found else ():
                if all(a in found for a in args):
                    found.setdefault(c, Term(op, tuple(found[a] for a in args)))
        return found

    def text(self, c: int, depth: int = 3) -> str:
        return formula(self.terms[c], depth=depth)

    def binding_text(self, classes: Binding) -> str:
        variables = (
            (term, c) for term, c in classes.items() if not term.args and term.value is None
        )
        return ", ".join(f"{term} = {self.text(c)}" for term, c in variables)
