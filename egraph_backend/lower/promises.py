"""Applies the rules that rely on a promise of the IR, such as `nsw`, while a function is planned.

They cannot run in the e-graph, where an addition with `nsw` and one without are the same node. A
required rule replaces the value that it matches. Any other rule adds an *alternative* form of it.
For a few steps, the users of that value get alternatives too, so that instructions can match across
it. An `EITHER` node then joins the forms, and extraction picks one.
"""

from ..ir import function as ir
from ..ir.promises import EITHER, FLAGS
from ..ir.term import Term, postorder, substitute
from ..machine.builder import PlanBuilder
from ..rewrite.egraph.catalog import Catalog
from ..rewrite.egraph.promised import promising, replacements
from ..rewrite.rule import Instance

_MOST_STEPS, _MOST_ALTERNATIVES = 4, 6


class Promises:
    def __init__(self, builder: PlanBuilder, catalog: Catalog) -> None:
        self._builder, self._catalog = builder, catalog
        self.used: list[tuple[int, Instance]] = []
        """Each rule that has matched, with the position of the IR instruction."""
        self.terms = promising(catalog, builder.function)
        """The source terms that a rule may replace. If the promise is broken they hold any bits."""
        self._flags: dict[Term, frozenset[str]] = {}
        self._alternatives: dict[Term, list[Term]] = {}
        self._steps: dict[Term, int] = {}
        """How many operations lie between a value and the match that gave it alternatives."""

    def value(self, statement: ir.Define) -> Term:
        builder, flags = self._builder, self._flags
        value, own = builder.value(statement.term), list[Term]()
        if self._alternatives:
            value = self._with_joined_operands(value)
        if value.op is statement.term.op and (promised := statement.flags & FLAGS):
            flags[value] = promised
        if statement.term in self.terms:
            for new, instance in replacements(self._catalog, value, flags, builder.plan.facts):
                self.used.append((statement.position, instance))
                if instance.rule.required:
                    value = new
                    break
                own.append(new)
        if value not in builder.values.defined and (own or self._alternatives):
            self._record(value, own)
        return value

    def _operands(self, value: Term) -> list[Term]:
        """The values with alternatives that this one is made of."""
        inner = postorder([value], stop=self._builder.values.defined)
        used = dict.fromkeys(operand for term in inner for operand in term.args)
        return [operand for operand in used if operand in self._alternatives]

    def _with_joined_operands(self, value: Term) -> Term:
        def has_gone_far(operand: Term) -> bool:
            fits = operand.type.bits in self._builder.target.legal.integers
            return self._steps[operand] >= _MOST_STEPS and operand.type.is_int and fits

        far = filter(has_gone_far, self._operands(value))
        return self._with(value, {x: _joined(x, self._alternatives[x]) for x in far})

    def _with(self, value: Term, new: dict[Term, Term]) -> Term:
        inner = postorder([value], stop=self._builder.values.defined)
        kept = {x: x for term in inner for x in term.args if x in self._builder.values.defined}
        return substitute(value, kept | new) if new else value

    def _inherited(self, value: Term) -> list[Term]:
        """Forms of a value that use its operands' alternatives.

        The first form replaces all operands at once, and each of the others replaces one.
        """
        offered = {x: self._alternatives[x] for x in self._operands(value)}
        ways = [{x: own[0] for x, own in offered.items()}] if len(offered) > 1 else []
        ways += [{x: other} for x, own in offered.items() for other in own]
        return [self._with(value, way) for way in ways[:_MOST_ALTERNATIVES]]

    def _record(self, value: Term, own: list[Term]) -> None:
        builder = self._builder
        if others := [*own, *self._inherited(value)][:_MOST_ALTERNATIVES]:
            steps = (self._steps[operand] + 1 for operand in self._operands(value))
            self._alternatives[value], self._steps[value] = others, max(steps, default=0)
            builder.plan.limit_facts(value, _joined(value, others))
            for other in others:
                builder.keep(other)

    def offer(self) -> None:
        """Once all is planned, let each root of selection choose among its forms."""
        plans = self._builder.plans if self._alternatives else ()
        for need in (need for plan in plans for need in plan.needs):
            others = self._alternatives.get(need.term) or self._inherited(need.term)
            need.term = _joined(need.term, others)


def _joined(value: Term, others: list[Term]) -> Term:
    for other in others:
        value = EITHER(value, other)
    return value
