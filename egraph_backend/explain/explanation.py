"""One function, selected with a record of every firing, and the questions that it can answer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..api import Selector, as_module, rules_for
from ..driver.batches import Run, select_modules
from ..driver.setup import Setup
from ..emit.listing import function_listing
from ..errors import UsageError
from ..extract import Strategy
from ..extract.phased import Phased
from ..frontend.names import display_name
from ..ir import function as ir
from ..ir.term import Term
from ..machine.code import Apply, MachineInstr
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import Rule, RuleSet
from ..rewrite.egraph.database import bindings
from ..rewrite.egraph.engine import Budget, saturate
from .exports import egglog_program, networkx_graph
from .formulas import rewrite_text
from .history import History
from .obstacles import Obstacle, after_firing, before_firing
from .reasons import Reasons, reason

if TYPE_CHECKING:
    from ..api import Source
    from .pictures import Picture


def recording(selector: Selector) -> Setup:
    """A setup that selects the same code, and keeps each e-graph with its firings."""
    if isinstance(selector.setup.strategy, Phased):
        raise UsageError("a phased strategy drops its e-graphs, so it cannot be explained")
    return replace(selector.setup, keep=True, records=True)


class Explanation:
    def __init__(
        self,
        source: Source,
        target: str | Target,
        function: str | None = None,
        *,
        strategy: str | Strategy = "greedy",
        cost: str | CostModel | None = None,
        rules: Iterable[Rule] | Rule | None = None,
        without: Sequence[str] = (),
        trust_rules: bool = False,
        budget: Budget | None = None,
    ) -> None:
        """The options are those of `select`. `function` is needed if the source has several."""
        self.target = find(target)
        every = rules_for(self.target, rules, without, trusted=trust_rules)
        self._setup = recording(
            Selector(self.target, strategy=strategy, cost=cost, rules=every, budget=budget)
        )
        module = as_module(source, self.target)
        symbols = [s for s in module.functions if function in (None, display_name(s))]
        if len(symbols) != 1:
            names = ", ".join(map(display_name, module.functions))
            raise UsageError(f"name one function of {module.name}: {names or 'it has none'}")
        self._symbol, name = symbols[0], display_name(symbols[0])
        (self.selection,) = select_modules([module], [name], self._setup, Run())
        self.function = self.selection[name]

    @cached_property
    def _histories(self) -> list[History]:
        return [History(cover, self._setup.catalogs[0]) for cover in self.function.regions]

    def why(self, value: Term | str | None = None) -> Reasons:
        """Explain the instructions for a term, a name such as `%sum`, or an opcode.

        By default, all.
        """
        places = self._places(value)
        lines = [instr for block in self.function.code.blocks for instr in block.instrs]
        listed = [text for text in function_listing(self.function).splitlines() if text[0] == " "]
        pairs = zip(lines, listed, strict=True)
        texts = {instr.scheduled: text for instr, text in pairs if isinstance(instr, Apply)}
        return Reasons(
            reason(history, goal, " ".join(texts[instr].split()), self.function.cost)
            for history in self._histories
            for instr, goal in history.cover.schedule.origins.items()
            if instr in texts and (value is None or (history, goal) in places)
        )

    def why_not(self, rule: Rule | str) -> Obstacle:
        """How far a rule got. The `outcome` is one of `obstacles.OUTCOMES`."""
        name, setup = rule if isinstance(rule, str) else rule.name, self._setup
        rules = {own.name: own for own in setup.rules}
        if name not in rules:
            near = "".join(f"; is it {other}?" for other in get_close_matches(name, rules, 1))
            hint = near if isinstance(rule, str) else "; add it with rules=..."
            raise UsageError(f"no rule of this selection is named {name!r}{hint}")
        if isinstance(rule, Rule) and rule is not rules[name]:
            raise UsageError(f"{name} has been defined again; make the Explanation again too")
        rule, catalog = rules[name], setup.catalogs[0]
        if not self.target.has(rule.needs):
            return Obstacle(name, "feature off", [f"{self.target.name} lacks {rule.needs}"])
        if any(each.promises for each in catalog.encoded if each.instance.rule is rule):
            used = [rewrite_text(i.rewrite) for _, i in self.function.promised if i.rule is rule]
            if used:
                outcome = "chosen" if rule.required or self._is_missed(rule) else "lost on cost"
                return Obstacle(name, outcome, [used[0], "the input's promise allowed it"])
            return Obstacle(
                name, "no match", ["no instruction has its pattern with the promise that it needs"]
            )
        found = after_firing(rule, self._histories, self.function.cost)
        if found and found.outcome == "chosen" and not self._is_missed(rule):
            same = "but other rules give code that is as cheap without it"
            return Obstacle(name, "redundant", [*found.detail, same])
        found = found or before_firing(rule, self._histories, catalog)
        if found.outcome in ("no match", "guard false") and self.function.stop != "saturated":
            budget = setup.budget
            more = replace(budget, rounds=budget.rounds + 2, nodes=max(2 * budget.nodes, 4000))
            graphs = saturate([h.cover.choices.region.dag for h in self._histories], catalog, more)
            if any(catalog.encoded[i].instance.rule is rule for g in graphs for i, _ in g.firings):
                stop = f"rewriting stopped at its limit of {self.function.stop}"
                fires = f"it fires with Budget(rounds={more.rounds}, nodes={more.nodes})"
                return Obstacle(name, "budget spent", [stop, fires])
        return found

    def _is_missed(self, rule: Rule) -> bool:
        rest = RuleSet(other for other in self._setup.rules if other is not rule)
        setup = replace(self._setup, rules=rest, keep=False, records=False)
        (selection,) = select_modules([self.selection.source], [self.function.name], setup, Run())
        return all(other.cost > self.function.cost + 1e-9 for other in selection.functions)

    def graph(
        self, value: Term | str | None = None, *, depth: int = 3, nodes: int = 4, block: int = 0
    ) -> Picture:
        """The chosen part of the e-graph, or that within `depth` of a value.

        Each class shows up to `nodes` of its nodes.
        """
        from .pictures import egraph_picture

        if value is None:
            return egraph_picture(
                self._histories[min(block, len(self._histories) - 1)], None, depth, nodes
            )
        opcodes = [(h, h.cover.choices.goals[goal][0]) for h, goal in self._by_opcode(value)]
        history, c = (opcodes or self._classes(value))[0]
        return egraph_picture(history, c, depth, nodes)

    def egglog_program(self) -> str:
        """The input and the rules that fired, as egglog's users write them."""
        return egglog_program(self._histories)

    def to_egglog(self) -> Any:
        """An `egglog.bindings.EGraph` that has run `egglog_program`."""
        egraph = bindings().EGraph()
        egraph.run_program(*egraph.parse_program(self.egglog_program()))
        return egraph

    def to_networkx(self, block: int = 0) -> Any:
        """The saturated e-graph. Class `c` leads to each of its nodes `(c, i)`, and to its offers.

        A node leads to its operands. Everything has a `label`, and each vertex a `kind`.
        """
        return networkx_graph(self._histories[block])

    def _by_opcode(self, value: Term | str | None) -> list[tuple[History, int]]:
        def fits(instr: MachineInstr) -> bool:
            opcode = getattr(getattr(instr, "instruction", None), "opcode", "").upper()
            globs = [value.upper(), f"{value.upper()}_*"] if isinstance(value, str) else []
            return any(fnmatchcase(opcode, glob) for glob in globs)

        origins = ((h, h.cover.schedule.origins) for h in self._histories)
        return [(h, goal) for h, own in origins for instr, goal in own.items() if fits(instr)]

    def _classes(self, value: Term | str) -> list[tuple[History, int]]:
        module = self.selection.source if hasattr(self.selection.source, "dags") else None
        statements = [s for block in self.function.code.source.blocks for s in block.body]

        def is_meant(statement: ir.Statement) -> bool:
            if isinstance(value, Term):
                return value in ir.results_of(statement)
            _, text = (module or self.selection.module).locate(self._symbol, statement.position)
            return bool(re.match(rf"%?{re.escape(value)} ?[:=]", text or ""))

        positions = [statement.position for statement in statements if is_meant(statement)][-1:]
        found = [
            (history, history.graph.class_of[term])
            for history in self._histories
            for term, position in history.cover.choices.region.positions.items()
            if position in positions and term in history.graph.class_of
        ]
        if not found:
            raise UsageError(f"{value} is no opcode or computed value of {self.function.name}")
        return found

    def _places(self, value: Term | str | None) -> list[tuple[History, int]]:
        """The lines that compute a value.

        If it was folded away, the lines that it was folded into.
        """
        if value is None or self._by_opcode(value):
            return self._by_opcode(value)
        exact, inside = [], []
        for history, c in self._classes(value):
            goals = history.cover.choices.goals
            for goal in history.cover.schedule.origins.values():
                parts = history.parts(goal)
                nodes = [n for g, choice in parts.items() for n in history.covered(g, choice)]
                nodes += [n for firing in history.chain(parts) for n in firing.matched]
                if any(goals[part][0] == c for part in parts):
                    exact.append((history, goal))
                if not set(history.members(c)).isdisjoint(nodes):
                    inside.append((history, goal))
        return exact or inside

    def __repr__(self) -> str:
        return function_listing(self.function)

    def _repr_html_(self) -> str:
        return self.function._repr_html_()
