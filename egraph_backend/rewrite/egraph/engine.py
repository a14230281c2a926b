"""Equality saturation on a batch of DAGs.

Required rules run until nothing changes, before and after each round of the others. All graphs
move in step and have their own budgets, so each comes out the same alone or in any batch.
"""

import itertools
import logging
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from ...ir.analysis import known
from ...ir.term import Term
from . import encoding, reading
from .answers import Answerer, Rows
from .catalog import Catalog
from .database import Database
from .encoding import Numbering, listing, spelled
from .graph import Graph
from .matchers import Matchers

Dag = Mapping[Term, int]
"""Terms, operands first, each with its packed facts."""


@dataclass(frozen=True)
class Budget:
    rounds: int = 3
    """How often the optional rules run, at most."""
    nodes: int = 300
    growth: float = 1.5
    """No new round starts past `nodes`, plus `growth` for each node before the first round."""
    steps: int = 60
    """How often the required rules may run in a row."""
    ceiling: int = 400_000
    """The size at which even required rules stop."""
    small: int = 120
    """The last of three or more rounds seldom pays, so it is only for graphs up to this size."""

    def limit(self, lowered: int) -> float:
        return self.nodes + self.growth * lowered


_ANALYSIS_DEPTH = 6
"""How many levels facts and simplifications rise in each step."""
_OVERRUN = 10_000
"""How far past twice its limit a graph may grow while required rules follow up a round."""
_LONGEST_CYCLE = 6
"""Rules that never settle are looked for in so many of the last steps."""
_SMALL = 2500
_UNFREED: list[Database] = []
"""The last database, if it has few terms. Freeing it would take 3% of a short process's time."""


def saturate(dags: Sequence[Dag], catalog: Catalog, budget: Budget) -> list[Graph]:
    """One graph for each DAG."""
    start, shapes = time.perf_counter(), Numbering[Hashable]()
    numbers = [shapes.number(shape(dag)) for dag in dags]
    distinct = list(dict(zip(numbers, dags, strict=True)).values())
    with tempfile.NamedTemporaryFile(prefix="egsel-", buffering=0) as rows:
        db = Database(rows.file)
        graphs = _Run(distinct, catalog, budget, db).graphs()
    _UNFREED[:] = [db] if sum(map(len, distinct)) < _SMALL else []
    del db
    graphs = [graphs[number].copy_for(dag) for number, dag in zip(numbers, dags, strict=True)]
    sizes = [graph.size for graph in graphs]
    per_node = (time.perf_counter() - start) / max(sum(sizes), 1)
    for graph, size in zip(graphs, sizes, strict=True):
        graph.seconds = per_node * size
    return graphs


def shape(dag: Dag) -> Hashable:
    """All that rules can see. DAGs that differ only in what their leaves name are run once."""
    place = {term: i for i, term in enumerate(dag)}.get
    return tuple([(term.op, facts, *map(place, term.args)) for term, facts in dag.items()])


class _Run:
    def __init__(self, dags: Sequence[Dag], catalog: Catalog, budget: Budget, db: Database) -> None:
        self.dags, self.catalog, self.budget, self.db = dags, catalog, budget, db
        self._matchers = Matchers(catalog, db)
        self._answerer = Answerer(catalog, db, self._matchers)
        self._stops: dict[int, str] = {}
        self._total = self._unchecked = 0
        self._counts: Counter[int] = Counter()
        self._limits: dict[int, float] = {}
        """For each graph, once it is legal."""
        self._censuses = itertools.count()

    def graphs(self) -> list[Graph]:
        self.db.declare(*encoding.PRELUDE)
        self._load()
        self._lower()
        before = Counter[int]()
        for done in range(self.budget.rounds):
            sizes = self._count()
            self._limits = self._limits or {g: self.budget.limit(n) for g, n in sizes.items()}
            self._stop([g for g, n in sizes.items() if n > self._limits[g]], "nodes")
            if done + 1 == self.budget.rounds >= 3:
                still = [g for g, n in sizes.items() if n == before[g]]
                large = [g for g, n in sizes.items() if n > self.budget.small]
                if sizes.keys() <= {*still, *large, *self._stops}:
                    break
                self._stop(still, "saturated")
                self._stop(large, "rounds")
            before = sizes
            if not self._step("explore" if done else "first"):
                break
            self._lower()
        graphs, counts = reading.graphs(self.db, self.dags, self.catalog.records)
        for g, graph in enumerate(graphs):
            graph.stop = self._stops.get(g, "saturated" if counts[g] == before[g] else "rounds")
        return graphs

    def _stop(self, graphs: Sequence[int], reason: str) -> None:
        if new := [g for g in graphs if g not in self._stops]:
            self._stops |= dict.fromkeys(new, reason)
            self.db.insert("stopped", [(g,) for g in new])
            for arity in self._matchers.arities:
                self.db.once(encoding.stopper, arity)
            self.db.step("stop")

    def _load(self) -> None:
        tables: Rows = defaultdict(list)
        ids: dict[Term, int] = {}
        count = 0
        for g, dag in enumerate(self.dags):
            for term, facts in dag.items():
                ids[term], count = count, count + 1
                tables["seed"].append((ids[term], str(facts)))
                if known.constant(facts, term.type) is not None:
                    tables["literal"].append((g, ids[term], spelled(term.type), str(facts)))
                elif term.args:
                    self._matchers.expect(term.op)
                    self.db.once(encoding.loader, listing(term.op))
                    row = (spelled(term.op), g, ids[term], *map(ids.get, term.args))
                    tables[f"in.{listing(term.op).name}"].append(row)
        for table, rows in tables.items():
            self.db.insert(table, rows)
        self.db.step("load")

    def _lower(self) -> None:
        heard: set[str] = set()
        for left in reversed(range(self.budget.steps)):
            self._answerer.heard = heard if left < _LONGEST_CYCLE else None
            if not self._step("required"):
                return
        before = self._count()
        self._step("required")
        restless = [g for g, count in self._count().items() if count != before[g]]
        self._stop(restless, "steps")
        busy = {rule for question in heard if restless for rule in self.catalog.answering(question)}
        own = [rule for rule in busy if rule.required and not rule.is_installed]
        for rule in sorted(own, key=lambda rule: rule.name):
            logging.getLogger("egsel").warning(
                f"{rule.location}: the required rule {rule.name} still fires after"
                f" {self.budget.steps} steps; if it matches its own result, drop required=True"
            )

    def _step(self, ruleset: str) -> bool:
        self._watch_size()
        self._matchers.admit()
        self.db.step("hide")
        changed = False
        for _ in range(_ANALYSIS_DEPTH):
            if not self._rewrite("simplify"):
                break
            changed = True
            self.db.step("hide")
        changed |= self._rewrite(ruleset)
        changed |= self._rewrite(f"watch_{ruleset}")
        for _ in range(_ANALYSIS_DEPTH):
            if not self.db.step("analyse"):
                break
            self._answerer.answer()
            changed |= self.db.step("learn")
        return changed

    def _rewrite(self, ruleset: str) -> bool:
        """Whether anything matched."""
        if not self.db.step(ruleset):
            return False
        is_answered = self._answerer.answer()
        self.db.step("join")
        if is_answered:
            self.db.step("apply")
        return True

    def _watch_size(self) -> None:
        """Counting each graph is slow, so wait until one of them could have reached the ceiling."""
        total = sum(self.db.size(f"node{arity}_") for arity in self._matchers.arities)
        self._unchecked += max(total - self._total, 0)
        self._total = total
        room = (self._ceiling(g) - n for g, n in self._counts.items() if g not in self._stops)
        if self._unchecked > min(room, default=self.budget.ceiling):
            counts = self._count().items()
            self._stop([g for g, n in counts if n > self.budget.ceiling], "ceiling")
            self._stop([g for g, n in counts if n > self._ceiling(g)], "nodes")

    def _ceiling(self, g: int) -> float:
        return min(self.budget.ceiling, 2 * self._limits.get(g, inf) + _OVERRUN)

    def _count(self) -> Counter[int]:
        number = next(self._censuses)
        self.db.declare(*encoding.census(number, sorted(self._matchers.arities)))
        self._counts = Counter({g: n for i, g, n in self.db.integers("tally") if i == number})
        self._unchecked = 0
        return self._counts
