"""The operators that a run has met, and the patterns that it therefore looks for."""

from collections import defaultdict

from ...ir.core import BITCAST
from ...ir.operation import Operator
from ...ir.types import Type
from ...ir.vectors import BITCAST_BE
from . import encoding
from .catalog import Catalog
from .database import Database
from .encoded import Encoded, Pattern
from .encoding import Listing, listing


class Matchers:
    def __init__(self, catalog: Catalog, db: Database) -> None:
        self.catalog, self.db = catalog, db
        self.arities: set[int] = set()
        self._expected: dict[Operator, None] = {}
        self._present: set[Operator | Type] = set()
        self._patterns: set[Pattern] = set()
        self._count = 0
        self._blocked: dict[Operator, list[Encoded]] = defaultdict(list)
        self._giving: dict[Type, list[Operator]] = defaultdict(list)
        self._taking: dict[Type, list[Operator]] = defaultdict(list)

    def expect(self, op: Operator) -> None:
        """Declare the tables for an operator whose node is about to be built."""
        if op not in self._present and op not in self._expected:
            self._expected[op] = None
            table = listing(op)
            self.arities.add(table.arity)
            self.db.once(encoding.nodes, table.arity)
            self.db.once(Listing.commands, table)
            if table.analysis:
                self.db.once(encoding.analysis, table.analysis, table.arity)

    def admit(self) -> None:
        """Look for the pattern of each instance whose operators are now all present."""
        new, self._expected = self._expected, {}
        found: list[Operator | Type] = [*new, *(t for op in new for t in (op.type, *op.operands))]
        subjects = dict.fromkeys(found)
        candidates = [e for s in subjects if s not in self._present for e in self.catalog.about(s)]
        self._present.update(subjects)
        for op in new:
            candidates += self._pairs(op)
            if op.operation in (BITCAST, BITCAST_BE):
                self.db.once(encoding.injection, listing(op))
            if self.catalog.passes_offers(op):
                self.db.once(encoding.matches, 2)
                self.db.once(encoding.forwarder, listing(op))
        wanted = {}
        for encoded in candidates + [e for op in new for e in self._blocked.pop(op, ())]:
            if missing := encoded.matches - self._present:
                self._blocked[missing.pop()].append(encoded)
                continue
            pattern = self.catalog.enlist(encoded)
            # A matcher reports each match once, so an instance that comes late needs a new one.
            if pattern not in self._patterns or encoded.matches.isdisjoint(new):
                wanted[pattern] = encoded
        for pattern, encoded in wanted.items():
            self._patterns.add(pattern)
            self._count += 1
            self.db.once(encoding.matches, len(pattern.classes))
            self.db.declare(pattern.matcher(f"{encoded.instance.rule.name} {self._count}"))

    def _pairs(self, op: Operator) -> list[Encoded]:
        """The instances about a new operator together with one that it feeds or is fed by."""
        self._giving[op.type].append(op)
        pairs = [(user, op) for user in self._taking[op.type]]
        for t in set(op.operands):
            self._taking[t].append(op)
            pairs += [(op, inner) for inner in self._giving[t]]
        return [encoded for pair in pairs for encoded in self.catalog.between(*pair)]
