"""What the stages are given besides their input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..emit.customs import with_custom
from ..extract import Strategy
from ..extract.phased import Phased, RuleFilter
from ..ir.function import Function
from ..isel.matching import matcher_of
from ..isel.operands import OperandTable
from ..machine.costs import CostModel
from ..machine.cpu import Linking
from ..machine.custom import Custom
from ..machine.target import Target
from ..rewrite import RuleSet
from ..rewrite.egraph.catalog import Catalog, Gate
from ..rewrite.egraph.engine import Budget, Dag, saturate
from ..rewrite.egraph.graph import Graph

SCOPES = ("function", "block")


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    """Vary a run with `dataclasses.replace`."""

    target: Target
    rules: RuleSet
    gate: Gate
    strategy: Strategy
    cost: CostModel
    small_cost: CostModel
    """For the functions that are marked `minsize`."""
    budget: Budget
    linking: Linking
    scope: str
    keep: bool = False
    """Whether each result holds its e-graphs."""
    records: bool = False
    """Whether each e-graph lists the firings of rules."""
    footprints: bool = False
    """Whether each result tells which rules could affect it. See `rewrite/egraph/reach.py`."""
    saturate: Callable[[Sequence[Dag], Catalog, Budget], list[Graph]] = saturate
    last_pass: str | None = None
    """The pass or machine pass after which the others of its stage are left out."""

    @cached_property
    def catalogs(self) -> list[Catalog]:
        """The rules of each phase. Only a `Phased` strategy has more than one."""
        if isinstance(self.strategy, Phased):
            return list(map(self._catalog, self.strategy.phases))
        return [self._catalog(lambda rule, is_pattern: True)]

    def _catalog(self, keep: RuleFilter) -> Catalog:
        patterns, has = {rule.name for rule in self.target.patterns}, self.target.has
        rules = (rule for rule in self.rules if not isinstance(rule, Custom))
        kept = (rule for rule in rules if has(rule.needs) and keep(rule, rule.name in patterns))
        return Catalog(RuleSet(kept), self.target.legal, self.gate, records=self.records)

    @cached_property
    def customs(self) -> list[Custom]:
        return [rule for rule in self.rules if isinstance(rule, Custom)]

    @cached_property
    def machine(self) -> Target:
        """The target, with the custom instructions among the rules."""
        return with_custom(self.target, self.customs)

    def cost_for(self, function: Function) -> CostModel:
        return self.small_cost if "minsize" in function.attributes else self.cost

    @cached_property
    def operand_table(self) -> Callable[[CostModel], OperandTable]:
        matcher = matcher_of(self.machine)
        return lru_cache(2)(lambda cost: OperandTable(matcher, cost))
