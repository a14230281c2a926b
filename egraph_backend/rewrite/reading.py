"""The graphs of a batch, read back from egglog."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

from ..errors import RuleError
from ..ir import known
from ..ir.term import Term
from ..ir.types import Type
from .answers import CONFLICT
from .database import Database
from .encoding import SPELLED
from .graph import Graph, Row, canonical


def _nodes(tables: dict[str, Any]) -> list[Any]:
    return [table.rows for name, table in tables.items() if name.startswith("node")]


def sizes(db: Database) -> Counter[int]:
    """The number of nodes in each graph."""
    counts = Counter(row.inputs[1] for rows in _nodes(db.tables()) for row in rows)
    return Counter({db.egraph.value_to_i64(g): n for g, n in counts.items()})


def graphs(
    db: Database, dags: Sequence[Mapping[Term, int]], records: bool
) -> tuple[list[Graph], list[int]]:
    """With their `sizes`."""
    tables, egraph = db.tables(), db.egraph
    integer, string = cache(egraph.value_to_i64), cache(egraph.value_to_string)
    item = cache(lambda value: SPELLED[int(string(value))])
    rows: list[list[Row]] = [[] for _ in dags]
    home: dict[Hashable, int] = {}
    for table in _nodes(tables):
        for row in table:
            (op, g, *args), own = row.inputs, row.output
            g = home[own] = integer(g)
            rows[g].append((item(op), tuple(args), own))
    constants: list[dict[Hashable, tuple[Type, int]]] = [{} for _ in dags]
    for row in tables["K"].rows:
        g, name, facts = row.inputs
        t = item(name)
        value = (t, known.unpack(int(string(facts)), t)[1])
        if constants[integer(g)].setdefault(row.output, value) != value:
            raise RuleError(CONFLICT)
    offers: list[list[tuple[Hashable, Hashable]]] = [[] for _ in dags]
    for own, other in (row.inputs for row in tables["offer"].rows):
        offers[home[own]].append((own, other))
    by_id = {egraph.value_to_i64(row.inputs[0]): row.output for row in tables["N"].rows}
    classes = (by_id[i] for i in range(len(by_id)))
    inputs = [{term: next(classes) for term in dag} for dag in dags]
    numbers: list[dict[Hashable, int]] = [{} for _ in dags]
    found = list(map(canonical, inputs, constants, rows, offers, numbers))
    if records:
        _add_records(egraph, tables, found, numbers)
    return found, list(map(len, rows))


def _add_records(
    egraph: Any, tables: dict[str, Any], graphs: list[Graph], numbers: list[dict[Hashable, int]]
) -> None:
    facts = {row.inputs[0]: egraph.value_to_bigint(row.output) for row in tables["known"].rows}
    for graph, own in zip(graphs, numbers, strict=True):
        graph.facts = {c: facts.get(key, 0) for key, c in own.items()}
    for table in (table for name, table in tables.items() if name.startswith("fired")):
        for rule, first, *keys in (row.inputs for row in table.rows):
            g, index = egraph.value_to_i64(first), int(egraph.value_to_string(rule)[1:])
            if all(key in numbers[g] for key in keys):
                graphs[g].firings.append((index, tuple(numbers[g][k] for k in keys)))
