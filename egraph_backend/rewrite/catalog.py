"""The instances of a rule set for one target, made as operators and types turn up."""

from collections import defaultdict

from ..ir.operation import Operation, Operator
from ..ir.types import Type
from .encoding import Encoded
from .legality import Legality
from .rule import Operators, Rule, Types
from .ruleset import RuleSet


class Catalog:
    """Keep one for as long as the rules stay the same: it remembers instances and answers."""

    def __init__(self, rules: RuleSet, legal: Legality) -> None:
        self.rules, self.legal = rules, legal
        self.encoded: list[Encoded] = []
        """By index."""
        self.answers: dict[str, list[int] | None] = {}
        self._waiting: dict[Operator, list[Encoded]] = defaultdict(list)
        self._made: dict[Operator | Type, list[Encoded]] = {}
        self._by_operation: dict[Operation, list[Rule]] = defaultdict(list)
        self._by_type = [rule for rule in rules if isinstance(rule.trigger, Types)]
        for rule in rules:
            if isinstance(rule.trigger, Operators):
                for operation in rule.trigger.operations:
                    self._by_operation[operation].append(rule)
            elif rule.trigger is None:
                for encoded in self._encode([rule], None):
                    self._waiting[encoded.instance.rewrite.lhs.op].append(encoded)

    def _encode(self, rules: list[Rule], subject: Operator | Type | None) -> list[Encoded]:
        start = len(self.encoded)
        for rule in rules:
            for instance in rule.instances(self.legal, subject):
                self.encoded.append(Encoded(instance, len(self.encoded)))
        return self.encoded[start:]

    def about(self, subject: Operator | Type) -> list[Encoded]:
        """The instances that become relevant when this operator or type appears."""
        if subject not in self._made:
            if isinstance(subject, Type):
                self._made[subject] = self._encode(self._by_type, subject)
            else:
                families = self._encode(self._by_operation[subject.operation], subject)
                self._made[subject] = self._waiting[subject] + families
        return self._made[subject]
