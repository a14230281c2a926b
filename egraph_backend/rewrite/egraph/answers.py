"""The Python side of a run: it answers what egglog asks about matches and about facts."""

from collections import defaultdict

from ...errors import RuleError
from ...ir.analysis import known
from . import encoding
from .catalog import Catalog
from .database import Database
from .encoded import REPLACEMENTS, Answer, Replacement, forwarding
from .encoding import SPELLED, spelled
from .matchers import Matchers

Rows = dict[str, list[tuple[object, ...]]]
"""By table."""

CONFLICT = "the rules have made two different values equal; `egsel verify` names the wrong rule"


class Answerer:
    def __init__(self, catalog: Catalog, db: Database, matchers: Matchers) -> None:
        self.catalog, self.db, self.matchers = catalog, db, matchers
        self._analysed: set[str] = set()
        self._tables: dict[int, str] = {}
        """For each replacement that is declared, the table of its answers."""
        self.heard: set[str] | None = None
        """If it is a set, it gets the questions about matches."""

    def answer(self) -> bool:
        """Tells whether any question had an answer."""
        tables: Rows = defaultdict(list)
        for question in self.db.strings("ask"):
            if question[0] != "o":
                if self.heard is not None:
                    self.heard.add(question)
                for replacement, texts, builds in self._answers(question):
                    for op in builds:
                        self.matchers.expect(op)
                    table = self._tables.get(replacement) or self._declare(replacement)
                    tables[table].append((question, replacement, *texts))
            elif question not in self._analysed:
                self._analysed.add(question)
                _analyse(question, tables)
        for table, rows in tables.items():
            self.db.insert(table, rows)
        return bool(tables)

    def _answers(self, question: str) -> list[Answer]:
        """It is about a `p`attern's match, a `r`ule's watched facts, or an offer to `f`orward."""
        if question[0] == "f":
            op = SPELLED[int(question[1:])]
            return [forwarding(op)] if self.catalog.passes_offers(op) else []
        return self.catalog.answers(question)

    def _declare(self, number: int) -> str:
        replacement = REPLACEMENTS[number]
        for need in replacement.needs:
            self.db.once(*need)
        self.db.once(encoding.answers, replacement.texts)
        self.db.once(encoding.joiner, replacement.classes, replacement.texts)
        self.db.once(Replacement.applier, replacement)
        return self._tables.setdefault(number, f"answer{replacement.texts}_")


def _analyse(question: str, tables: Rows) -> None:
    number, *facts = map(int, question[1:].split())
    op = SPELLED[number]
    if any(map(known.is_contradictory, facts, op.operands)):
        raise RuleError(CONFLICT)
    if result := known.transfer(op, tuple(facts)):
        if known.constant(result, op.type) is None:
            tables["fact"].append((question, str(result)))
        else:
            tables["result"].append((question, spelled(op.type), str(result)))
