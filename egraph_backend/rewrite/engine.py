"""Equality saturation on a batch of DAGs.

Required rules run until nothing changes, before and after each round of the others. All graphs
move in step and have their own budgets, so each comes out the same alone or in any batch.
"""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import RuleError
from ..ir import known
from ..ir.core import BITCAST
from ..ir.operation import Operator
from ..ir.term import Term
from ..ir.types import Type
from ..ir.vectors import BITCAST_BE
from . import encoding
from .catalog import Catalog
from .database import Database
from .encoding import OPERATORS, Encoded, number
from .graph import Graph, Row, canonical

Dag = Mapping[Term, int]
"""Terms, operands first, each with its packed facts."""
Rows = dict[str, list[tuple[object, ...]]]
"""By table."""


@dataclass(frozen=True)
class Budget:
    rounds: int = 3
    """How often the optional rules run."""
    nodes: int = 700
    growth: float = 4
    """No new round starts past `nodes`, plus `growth` for each node before the first round."""
    steps: int = 60
    """How often the required rules may run in a row."""
    ceiling: int = 400_000
    """The size at which even required rules stop."""

    def limit(self, lowered: int) -> float:
        return self.nodes + self.growth * lowered


_ANALYSIS_DEPTH = 6
"""How many levels facts and simplifications rise in each step."""


def saturate(
    dags: Sequence[Dag], catalog: Catalog, budget: Budget, program: list[str] | None = None
) -> list[Graph]:
    """One graph for each DAG. `program` gets an egglog program that builds the same e-graph."""
    with tempfile.TemporaryDirectory(prefix="egsel-") as folder:
        return _Run(dags, catalog, budget, Database(Path(folder), program)).graphs()


class _Run:
    def __init__(self, dags: Sequence[Dag], catalog: Catalog, budget: Budget, db: Database) -> None:
        self.dags, self.catalog, self.budget, self.db = dags, catalog, budget, db
        self._declared: set[object] = set()
        self._present: set[Operator | Type] = set()
        self._blocked: dict[Operator, list[Encoded]] = defaultdict(list)
        self._giving: dict[Type, list[Operator]] = defaultdict(list)
        self._taking: dict[Type, list[Operator]] = defaultdict(list)
        self._answered: set[str] = set()
        self._types: list[Type] = []
        self._stops: dict[int, str] = {}
        self._total = self._unchecked = 0
        self._counts: Counter[int] = Counter()

    def graphs(self) -> list[Graph]:
        self.db.run(*encoding.PRELUDE)
        self._load()
        self._lower()
        before = lowered = Counter[int]()
        for done in range(self.budget.rounds):
            before = self._count()
            lowered = lowered or before
            for g in range(len(self.dags)):
                if g not in self._stops and before[g] > self.budget.limit(lowered[g]):
                    self._stop(g, "exploring", "nodes")
            if not self._step("explore" if done else "first"):
                break
            self._lower()
        graphs = self._read()
        for g, graph in enumerate(graphs):
            graph.stop = self._stops.get(
                g, "saturated" if self._counts[g] == before[g] else "rounds"
            )
        return graphs

    def _stop(self, g: int, phase: str, reason: str) -> None:
        self._stops[g] = reason
        self.db.run(f"(delete ({phase} {g}))")

    def _load(self) -> None:
        tables: Rows = defaultdict(list)
        ids: dict[Term, int] = {}
        operators: dict[Operator, None] = {}
        count = 0
        for g, dag in enumerate(self.dags):
            for term, facts in dag.items():
                ids[term], count = count, count + 1
                t = term.type
                self._declare_type(t)
                tables["seed"].append((ids[term], str(facts)))
                if known.constant(facts, t) is not None:
                    tables[f"literal{t}_"].append((g, ids[term], str(facts)))
                elif term.args:
                    operators[term.op] = None
                    row = (number(term.op), g, ids[term], *map(ids.get, term.args))
                    tables[f"in{len(term.args)}_"].append(row)
        for op in operators:
            self._declare(op)
            self._once(encoding.inputs, len(op.operands))
            self.db.run(encoding.loader(op))
        tables["lowering"] = tables["exploring"] = [(g,) for g in range(len(self.dags))]
        for table, rows in tables.items():
            self.db.insert(table, rows)
        self.db.step("load")

    def _once(self, commands: Callable[..., list[str]], *arguments: object) -> None:
        if (commands, arguments) not in self._declared:
            self._declared.add((commands, arguments))
            self.db.run(*commands(*arguments))

    def _declare_type(self, t: Type) -> None:
        if t not in self._types and not t.is_memory:
            self._types.append(t)
            self.db.run(*encoding.constants(t))

    def _declare(self, op: Operator) -> None:
        if op not in self._declared:
            self._declared.add(op)
            for t in (op.type, *op.operands):
                self._declare_type(t)
            self.db.run(encoding.constructor(op))
            if encoding.is_analysed(op):
                self._once(encoding.analysis, len(op.operands))

    def _lower(self) -> None:
        for _ in range(self.budget.steps):
            if not self._step("required"):
                return
        before = self._count()
        self._step("required")
        for g, count in self._count().items():
            if count != before[g]:
                self._stop(g, "lowering", "steps")
                self._stop(g, "exploring", "steps")

    def _step(self, ruleset: str) -> bool:
        self._admit_rules()
        self.db.step("hide")
        changed = False
        for _ in range(_ANALYSIS_DEPTH):
            if not self.db.step("simplify"):
                break
            changed = True
        if self.db.step(ruleset):
            changed = True
            self._answer()
            self.db.step("join")
            self.db.step("apply")
        for _ in range(_ANALYSIS_DEPTH):
            if not self.db.step("analyse"):
                break
            self._answer()
            changed |= self.db.step("learn")
        return changed

    def _admit_rules(self) -> None:
        """Declare the rules whose operators are now all present: each costs half a millisecond."""
        sizes = {
            OPERATORS[int(name[1:-1])]: n for name, n in self.db.sizes() if _is_node(name) and n
        }
        self._watch_size(sum(sizes.values()))
        new = [op for op in sizes if op not in self._present]
        found: list[Operator | Type] = [*new, *(t for op in new for t in (op.type, *op.operands))]
        subjects = dict.fromkeys(found)
        candidates = [e for s in subjects if s not in self._present for e in self.catalog.about(s)]
        self._present.update(subjects)
        for op in new:
            candidates += self._pairs(op)
            self.db.run(*[encoding.hider(op)] * (not op.type.is_memory))
            if op.operation in (BITCAST, BITCAST_BE):
                self.db.run(encoding.injection(op))
            if self.catalog.passes_offers(op):
                self.db.run(encoding.forwarder(op))
        for encoded in candidates + [e for op in new for e in self._blocked.pop(op, ())]:
            if missing := encoded.matches - self._present:
                self._blocked[missing.pop()].append(encoded)
            else:
                for op in () if encoded.asks else encoded.builds:
                    self._declare(op)
                if encoded.asks:
                    self._once(encoding.matches, encoded.widths[0])
                self.db.run(*encoded.matcher)

    def _pairs(self, op: Operator) -> list[Encoded]:
        """The instances about a new operator together with one that it feeds or is fed by."""
        self._giving[op.type].append(op)
        pairs = [(user, op) for user in self._taking[op.type]]
        for t in set(op.operands):
            self._taking[t].append(op)
            pairs += [(op, inner) for inner in self._giving[t]]
        return [encoded for pair in pairs for encoded in self.catalog.between(*pair)]

    def _watch_size(self, total: int) -> None:
        """Counting each graph is slow, so wait until one of them could have reached the ceiling."""
        self._unchecked += max(total - self._total, 0)
        self._total = total
        running = (n for g, n in self._counts.items() if self._stops.get(g) != "ceiling")
        if self._unchecked + max(running, default=0) > self.budget.ceiling:
            for g, count in self._count().items():
                if count > self.budget.ceiling:
                    self._stop(g, "lowering", "ceiling")
                    self._stop(g, "exploring", "ceiling")

    def _count(self) -> Counter[int]:
        tables = self.db.tables().items()
        counts = Counter(
            r.inputs[0] for name, table in tables if _is_node(name) for r in table.rows
        )
        self._counts = Counter({self.db.egraph.value_to_i64(g): n for g, n in counts.items()})
        self._unchecked = 0
        return self._counts

    def _answer(self) -> None:
        tables: Rows = defaultdict(list)
        for question in self.db.strings("ask"):
            if question[0] == "r":
                self._answer_rule(question, tables)
            elif question not in self._answered:
                self._answered.add(question)
                self._answer_node(question, tables)
        for table, rows in tables.items():
            self.db.insert(table, rows)

    def _answer_node(self, key: str, tables: Rows) -> None:
        n, facts = _parsed(key)
        op = OPERATORS[n]
        if any(map(known.is_contradictory, facts, op.operands)):
            raise RuleError(_CONFLICT)
        if result := known.transfer(op, facts):
            tables["fact"].append((key, str(result)))
            if known.constant(result, op.type) is not None:
                tables[f"value{op.type}_"].append((key, str(result)))

    def _answer_rule(self, key: str, tables: Rows) -> None:
        answers = self.catalog.answers
        if key not in answers:
            n, facts = _parsed(key)
            constants = self.catalog.encoded[n].answer(facts)
            answers[key] = None if constants is None else (key, n, *map(str, constants))
        if row := answers[key]:
            encoded = self.catalog.encoded[row[1]]
            if encoded not in self._declared:
                self._declared.add(encoded)
                for op in encoded.builds:
                    self._declare(op)
                self._once(encoding.answers, encoded.widths[1])
                self._once(encoding.joiner, *encoded.widths)
                self.db.run(encoded.applier)
            tables[f"answer{encoded.widths[1]}_"].append(row)

    def _read(self) -> list[Graph]:
        tables, egraph = self.db.tables(), self.db.egraph
        integer, string = cache(egraph.value_to_i64), cache(egraph.value_to_string)
        rows: list[list[Row]] = [[] for _ in self.dags]
        home: dict[Hashable, int] = {}
        for name, table in tables.items():
            if _is_node(name):
                op = OPERATORS[int(name[1:-1])]
                for row in table.rows:
                    (g, *args), own = row.inputs, row.output
                    g = home[own] = integer(g)
                    rows[g].append((op, tuple(args), own))
        self._counts = Counter(dict(enumerate(map(len, rows))))
        constants: list[dict[Hashable, tuple[Type, int]]] = [{} for _ in self.dags]
        for t in self._types:
            for row in tables[f"K{t}_"].rows:
                g, facts = row.inputs
                value = (t, known.unpack(int(string(facts)), t)[1])
                if constants[integer(g)].setdefault(row.output, value) != value:
                    raise RuleError(_CONFLICT)
        offers: list[list[tuple[Hashable, Hashable]]] = [[] for _ in self.dags]
        for own, other in (row.inputs for row in tables["offer"].rows):
            offers[home[own]].append((own, other))
        by_id = {egraph.value_to_i64(row.inputs[0]): row.output for row in tables["N"].rows}
        classes = (by_id[i] for i in range(len(by_id)))
        inputs = [{term: next(classes) for term in dag} for dag in self.dags]
        numbers: list[dict[Hashable, int]] = [{} for _ in self.dags]
        graphs = list(map(canonical, inputs, constants, rows, offers, numbers))
        if self.catalog.records:
            self._read_records(tables, graphs, numbers)
        return graphs

    def _read_records(
        self, tables: dict[str, Any], graphs: list[Graph], numbers: list[dict[Hashable, int]]
    ) -> None:
        egraph = self.db.egraph
        facts = {row.inputs[0]: egraph.value_to_bigint(row.output) for row in tables["known"].rows}
        for graph, own in zip(graphs, numbers, strict=True):
            graph.facts = {c: facts.get(key, 0) for key, c in own.items()}
        for name, table in tables.items():
            for first, *keys in (row.inputs for row in table.rows if name.startswith("fired")):
                g = egraph.value_to_i64(first)
                if all(key in numbers[g] for key in keys):
                    graphs[g].firings.append((int(name[5:-1]), tuple(numbers[g][k] for k in keys)))


_CONFLICT = "the rules have made two different values equal; `egsel verify` names the wrong rule"


def _is_node(table: str) -> bool:
    return table[0] == "o" and table[1].isdigit()


def _parsed(question: str) -> tuple[int, tuple[int, ...]]:
    """The number of its operator or rule, and the facts that it carries."""
    number, *facts = map(int, question[1:].split())
    return number, tuple(facts)
