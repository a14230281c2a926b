"""The graphs of a batch, read back from egglog."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any

from ...errors import RuleError
from ...ir.analysis import known
from ...ir.term import Term
from ...ir.types import Type
from .answers import CONFLICT
from .database import Database
from .encoding import SPELLED
from .graph import Graph, Row, canonical


def graphs(
    db: Database, dags: Sequence[Mapping[Term, int]], records: bool
) -> tuple[list[Graph], list[int]]:
    """With the number of nodes that egglog holds for each."""
    tables, egraph = db.tables(), db.egraph
    integer, string = cache(egraph.value_to_i64), cache(egraph.value_to_string)
    item = cache(lambda value: SPELLED[int(string(value))])
    key: Callable[[Any], int] = defaultdict(count().__next__).__getitem__
    rows: list[list[Row]] = [[] for _ in dags]
    home: dict[int, int] = {}
    for table in (table for name, table in tables.items() if name.startswith("node")):
        for row in table.rows:
            (op, g, *args), own = row.inputs, key(row.output)
            g = home[own] = integer(g)
            rows[g].append((item(op), tuple(map(key, args)), own))
    value_of = cache(lambda t, k: (item(t), known.unpack(int(string(k)), item(t))[1]))
    constants: list[dict[int, tuple[Type, int]]] = [{} for _ in dags]
    for row in tables["K"].rows:
        g, t, facts = row.inputs
        value = value_of(t, facts)
        if constants[integer(g)].setdefault(key(row.output), value) != value:
            raise RuleError(CONFLICT)
    offers: list[list[tuple[int, int]]] = [[] for _ in dags]
    for own, other in (map(key, row.inputs) for row in tables["offer"].rows):
        offers[home[own]].append((own, other))
    by_id = {egraph.value_to_i64(row.inputs[0]): key(row.output) for row in tables["N"].rows}
    classes = (by_id[i] for i in range(len(by_id)))
    inputs = [{term: next(classes) for term in dag} for dag in dags]
    numbers: list[dict[int, int]] = [{} for _ in dags]
    found = list(map(canonical, inputs, constants, rows, offers, numbers))
    if records:
        _add_records(egraph, tables, key, found, numbers)
    return found, list(map(len, rows))


def _add_records(
    egraph: Any,
    tables: dict[str, Any],
    key: Callable[[Any], int],
    graphs: list[Graph],
    numbers: list[dict[int, int]],
) -> None:
    facts = {key(row.inputs[0]): egraph.value_to_bigint(row.output) for row in tables["known"].rows}
    for graph, own in zip(graphs, numbers, strict=True):
        graph.facts = {c: facts.get(k, 0) for k, c in own.items()}
    for table in (table for name, table in tables.items() if name.startswith("fired")):
        for rule, first, *values in (row.inputs for row in table.rows):
            g, index = egraph.value_to_i64(first), int(egraph.value_to_string(rule)[1:])
            keys = list(map(key, values))
            if all(k in numbers[g] for k in keys):
                graphs[g].firings.append((index, tuple(numbers[g][k] for k in keys)))
