"""The instances of a rule set for one target, made as operators and types turn up."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product

from ...ir import core, integers, vectors
from ...ir.operation import Operation, Operator
from ...ir.types import Type
from ..domains import Operators
from ..legality import Legality
from ..rule import Instance, Rule, RuleSet
from .encoded import Answer, Encoded, Pattern, static_terms

Gate = Callable[[Instance], bool]
"""Whether a rule's instance has a verdict that lets it change code."""

_PARTS = (
    *(core.TRUNCATE, integers.EXTRACT_ELEMENT, integers.ANY_EXTEND),
    *(
        core.EXTRACT_LANE,
        vectors.EXTRACT_SUBVECTOR,
        vectors.WIDEN_VECTOR,
        core.BITCAST,
        vectors.BITCAST_BE,
    ),
)


class Catalog:
    """Keep one for as long as the rules stay the same: it remembers instances and answers."""

    def __init__(
        self, rules: RuleSet, legal: Legality, gate: Gate, *, records: bool = False
    ) -> None:
        """If it `records`, each graph comes with its facts and with the firings of rules."""
        self.rules, self.legal, self.records, self._gate = rules, legal, records, gate
        self.encoded: list[Encoded] = []
        """By index."""
        self._enlisted: dict[str, dict[Encoded, None]] = defaultdict(dict)
        """By how the questions about their matches start."""
        self._answers: dict[str, dict[str, list[Answer]]] = defaultdict(dict)
        """By the start of the question, and its rest."""
        self._admitted: dict[Encoded, bool] = {}
        self._fixed: dict[Operator | Type, list[Encoded]] = defaultdict(list)
        self._made: dict[tuple[Operator | Type, ...], list[Encoded]] = {}
        self._families: dict[tuple[Operation | None, ...], list[Rule]] = defaultdict(list)
        for rule in rules:
            domains = rule.triggers.values()
            for key in product(
                *(d.operations if isinstance(d, Operators) else [None] for d in domains)
            ):
                self._families[key].append(rule)
        for encoded in self._members():
            self._fixed[encoded.instance.rewrite.lhs.op].append(encoded)

    def _members(self, *subjects: Operator | Type) -> list[Encoded]:
        rules = self._families.get(tuple([getattr(s, "operation", None) for s in subjects]))
        if rules and subjects not in self._made:
            start = len(self.encoded)
            for instance in [i for rule in rules for i in rule.instances(self.legal, *subjects)]:
                self.encoded.append(Encoded(instance, len(self.encoded), self.records))
            self._made[subjects] = self.encoded[start:]
        return self._made[subjects] if rules else []

    def about(self, subject: Operator | Type) -> list[Encoded]:
        """The instances that become relevant when this operator or type appears."""
        return self._fixed.get(subject, []) + self._members(subject)

    def between(self, op: Operator, inner: Operator) -> list[Encoded]:
        return self._members(op, inner)

    def enlist(self, encoded: Encoded) -> Pattern:
        """From now on, the instance is asked about the matches of its pattern."""
        pattern, start = encoded.pattern
        if encoded not in self._enlisted[start]:
            self._enlisted[start][encoded] = None
            self._answers.pop(start, None)
        return pattern

    def answers(self, question: str) -> list[Answer]:
        start, _, rest = question.partition(":")
        if (found := self._answers[start].get(rest)) is None:
            facts = rest.split()
            if start[0] == "p":
                asked = ((e, e.on_match(facts)) for e in self._enlisted.get(start, ()))
                found = [a for e, a in asked if a and (_only_watches(e) or self.admits(e))]
            else:
                encoded = self.encoded[int(start[1:])]
                answer = encoded.on_facts(list(map(int, facts)))
                found = [answer] if answer and self.admits(encoded) else []
            self._answers[start][rest] = found
        return found

    def answering(self, question: str) -> list[Rule]:
        """The rules that have an answer to a question."""
        start, _, rest = question.partition(":")
        if start[0] == "r":
            return [self.encoded[int(start[1:])].instance.rule] if self.answers(question) else []
        asked = self._enlisted.get(start, ())
        return [e.instance.rule for e in asked if e.on_match(rest.split()) and not _only_watches(e)]

    def admits(self, encoded: Encoded) -> bool:
        """An instance needs a verdict of its own before it first fires."""
        if encoded not in self._admitted:
            instance = encoded.instance
            self._admitted[encoded] = instance.rule.is_trusted or self._gate(instance)
        return self._admitted[encoded]

    def passes_offers(self, op: Operator) -> bool:
        """Whether `op` takes part of a value that is too large to be selected whole.

        Its parts may then follow different offers. That is sound because what the IR leaves open in
        such a value is open in each lane, or each bit, independently.
        """
        t = op.operands[0]
        is_large = t.lanes or t.is_int and t.width > self.legal.integers[0]
        return op.operation in _PARTS and bool(is_large) and not self.legal.is_legal(t)


def _only_watches(encoded: Encoded) -> bool:
    """Whether a match builds nothing yet, since the guards wait for facts."""
    return not static_terms(encoded.subjects).issuperset(encoded.subjects)
