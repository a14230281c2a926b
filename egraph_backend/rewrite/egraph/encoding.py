"""The tables of the e-graph in egglog, and the rules that serve every pattern.

`(node2_ op g a b)` is a node of graph `g`, so that the blocks of a batch never meet. `(K g type
facts)` is a constant, `(N i)` the i-th term of the input, and `known` holds the packed facts of a
class. Patterns match a copy of each node in the `Listing` of its operation. Once a class is
`folded` to a constant, its nodes leave their listings.

egglog never computes a bit-vector. A match writes its operators and constants into `ask`, and the
one Python evaluator answers with the replacements that apply. Rules that differ only in types and
constants therefore share their commands.

The layout follows from what egglog is slow at:

- A query on a constructor or a relation indexes the whole table anew, so queries read functions.
- So does a join on a column with few values, so queries join only on classes and questions.
- Each query that reads `known` pays for every new class, so only the few watchers do.

No table's name ends in a digit: egglog makes temporaries of a name and a count, which could clash.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from ...ir.analysis import known
from ...ir.operation import Operator
from ...ir.types import Type

MOST_ANALYSED = 16
"""Facts do not pass through new nodes with more operands."""

_Item = TypeVar("_Item", bound=Hashable)


class Numbering(Generic[_Item]):
    """Items are numbered as they turn up."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._numbers: dict[_Item, int] = {}

    def number(self, item: _Item) -> int:
        if item not in self._numbers:
            self._numbers[item] = len(self._items)
            self._items.append(item)
        return self._numbers[item]

    def __getitem__(self, number: int) -> _Item:
        return self._items[number]


SPELLED = Numbering[Any]()
"""In egglog an operator or a type is its number, as a string."""


@cache
def spelled(item: Operator | Type) -> str:
    return str(SPELLED.number(item))


def _columns(prefix: str, count: int) -> str:
    return "".join(f" {prefix}{i}" for i in range(count))


def _table(name: str, *sorts: str) -> str:
    return f"(function {name} ({' '.join(sorts)}) Unit :no-merge)"


def _transient(name: str, sorts: Sequence[str], *rulesets: str) -> list[str]:
    """A table that is emptied as these rulesets read it."""
    row = f"({name}{_columns('x', len(sorts))})"
    rules = (f"(rule ({row}) ((delete {row})) :ruleset {ruleset})" for ruleset in rulesets)
    return [_table(name, *sorts), *rules]


def put(row: str) -> str:
    return f"(set ({row}) ())"


def constant(name: str, t: str, facts: str) -> str:
    """The actions that make a constant."""
    return (
        f"(let {name} (K g {t} {facts})) (set (constant {name}) {facts})"
        f" (set (known {name}) (from-string {facts}))"
    )


def asking(parts: Sequence[str], row: str) -> str:
    """The actions that pose a question `q`, and leave a row to wait for its answer."""
    return f"(let q (+ {' '.join(parts)})) {put('ask q')} {put(row)}"


PHASES = ("simplify", "required", "explore", "once")

PRELUDE = [
    "(sort V)",
    "(constructor N (i64) V)",
    "(constructor K (i64 String String) V)",
    "(function known (V) BigInt :merge (| old new))",
    "(function constant (V) String :merge old)",
    *(f"(ruleset {prefix}{phase})" for phase in PHASES for prefix in ("", "watch_")),
    *(f"(unstable-combined-ruleset {p}first {p}once {p}explore)" for p in ("", "watch_")),
    *(
        f"(ruleset {name})"
        for name in ("load", "join", "apply", "analyse", "learn", "hide", "stop")
    ),
    "(function tally (i64 i64) i64 :merge (+ old new))",
    _table("folded", "V"),
    _table("offer", "V", "V"),
    _table("stopped", "i64"),
    _table("seed", "i64", "String"),
    _table("literal", "i64", "i64", "String", "String"),
    _table("fact", "String", "String"),
    _table("result", "String", "String", "String"),
    *_transient("ask", ["String"], "join", "learn"),
    *_transient("waiting", ["String", "i64", "V"], "learn"),
    "(rule ((seed i k)) ((set (known (N i)) (from-string k))) :ruleset load)",
    f"(rule ((literal g i t k)) ({constant('e', 't', 'k')} (union e (N i))) :ruleset load)",
    "(rule ((waiting q g e) (fact q k)) ((set (known e) (from-string k))) :ruleset learn)",
    "(rule ((waiting q g e) (result q t k))"
    f" ({constant('y', 't', 'k')} (union e y) {put('folded e')}) :ruleset learn)",
]


def nodes(arity: int) -> list[str]:
    """The constructor of all nodes with so many operands."""
    return [f"(constructor node{arity}_ (String i64{' V' * arity}) V)"]


def stopper(arity: int) -> list[str]:
    """The rule that takes a stopped graph out of sight of all patterns."""
    query = f"(= e (node{arity}_ op g{_columns('x', arity)})) (stopped g)"
    return [f"(rule ({query}) ({put('folded e')}) :ruleset stop)"]


def census(number: int, arities: Iterable[int]) -> list[str]:
    """The commands that count each graph's nodes. Only a new rule sees the old ones again."""
    name = f"census{number}_"
    rules = (
        f"(rule ((= e (node{arity}_ op g{_columns('x', arity)})))"
        f" ((set (tally {number} g) 1)) :ruleset {name})"
        for arity in arities
    )
    return [f"(ruleset {name})", *rules, f"(run {name} 1)"]


def analysis(kind: str, arity: int) -> list[str]:
    """The table of nodes to `analyse` or only to `fold`, and the rule that asks about each."""
    table, operands = f"{kind}{arity}_", range(arity)
    source, text = ("known", "(to-string k{})") if kind == "analyse" else ("constant", "k{}")
    facts = "".join(f" (= k{i} ({source} x{i}))" for i in operands)
    question = ['"o"', "op", *(f'" " {text.format(i)}' for i in operands)]
    return [
        _table(table, "String", "i64", *["V"] * (arity + 1)),
        f"(rule (({table} op g e{_columns('x', arity)}){facts})"
        f" ({asking(question, 'waiting q g e')}) :ruleset analyse)",
    ]


class Listing(NamedTuple):
    """The table of those nodes of one operation that are built alike."""

    operation: str
    arity: int
    commutes: bool
    analysis: str | None
    lanes: bool

    @property
    def name(self) -> str:
        return f"{self.operation}.{LISTINGS.number(self)}_"

    def commands(self) -> list[str]:
        row = f"({self.name} op g e{_columns('x', self.arity)})"
        idle = [f"(value-eq e x{i})" for i in range(min(self.arity, 1 + self.commutes))]
        return [
            _table(self.name, "String", "i64", *["V"] * (self.arity + 1)),
            *(
                f"(rule ({row} {why}) ((delete {row})) :ruleset hide)"
                for why in ["(folded e)", *idle]
            ),
        ]

    def build(self, name: str, op: str, args: Sequence[str], *, is_new: bool = True) -> str:
        """The actions that make a node, in a new class or in the one that has this name."""
        node, operands = f"node{self.arity}_ {op} g", " ".join(args)
        actions = [f"({'let' if is_new else 'union'} {name} ({node} {operands}))"]
        if is_new:
            actions.append(f"(set (known {name}) (bigint 0))")
        tables = [self.name, *([f"{self.analysis}{self.arity}_"] if self.analysis else [])]
        actions += [put(f"{table} {op} g {name} {operands}") for table in tables]
        if self.commutes:
            swapped = " ".join([args[1], args[0], *args[2:]])
            actions += [f"(union {name} ({node} {swapped}))"]
            actions += [put(f"{self.name} {op} g {name} {swapped}")]
        return " ".join(actions)


LISTINGS = Numbering[Listing]()


@cache
def listing(op: Operator) -> Listing:
    kind = None
    if len(op.operands) <= MOST_ANALYSED and op.operands[0].is_memory == op.type.is_memory:
        has_facts = op.type.is_memory or all(t.is_int for t in (op.type, *op.operands))
        has_facts = has_facts or known.has_lane_facts(op)
        kind = "analyse" if has_facts else "fold"
    name = "".join(letter for letter in op.operation.name if letter.isalnum() or letter == "_")
    return Listing(name, len(op.operands), op.commutes, kind, bool(op.type.lanes))


def loader(table: Listing) -> list[str]:
    """The table of input nodes, by the term and its operands, and the rule that builds them."""
    operands = [f"(N i{i})" for i in range(table.arity)]
    build = table.build("e", "op", operands, is_new=False)
    row = f"(in.{table.name} op g i{_columns('i', table.arity)})"
    return [
        _table(f"in.{table.name}", "String", *["i64"] * (table.arity + 2)),
        f"(rule ({row}) ((let e (N i)) {build}) :ruleset load)",
    ]


def injection(table: Listing) -> list[str]:
    """Equal bitcasts have equal operands. Without this, rules could go to and fro for ever."""
    alike = "(guard (bool-= (from-string op) (from-string other)))"
    query = f"({table.name} op g e a) ({table.name} other h e b) (!= a b) {alike}"
    return [f"(rule ({query}) ((union a b)) :ruleset simplify)"]


def forwarder(table: Listing) -> list[str]:
    """The rule that asks whether an offer for the operand becomes an offer for the node."""
    actions = asking(['"f"', "op"], "match2_ q g x0 x1")
    return [f"(rule (({table.name} op g x0 a) (offer a x1)) ({actions}) :ruleset required)"]


def matches(classes: int) -> list[str]:
    """The table of matches that wait for an answer."""
    return _transient(f"match{classes}_", ["String", "i64", *["V"] * classes], "join")


def answers(texts: int) -> list[str]:
    """The table of answers: a question, a replacement, and its operators and constants."""
    return _transient(f"answer{texts}_", ["String", "i64", *["String"] * texts], "join")


def joiner(classes: int, texts: int) -> list[str]:
    """The table of matches that have their answer, and the rule that fills it."""
    name = f"ready{classes}x{texts}_"
    xs, ps = _columns("x", classes), _columns("p", texts)
    return [
        *_transient(name, ["i64", "i64", *["V"] * classes, *["String"] * texts], "apply"),
        f"(rule ((match{classes}_ q g{xs}) (answer{texts}_ q n{ps}))"
        f" ({put(f'{name} n g{xs}{ps}')}) :ruleset join)",
    ]


def watcher(phase: str, subjects: int, others: int) -> list[str]:
    """The table of matches whose guards read facts, and the rule that asks as facts change."""
    name, classes = f"{phase}{subjects}x{others}_", 1 + subjects + others
    xs = _columns("x", classes)
    facts = "".join(f" (= k{i} (known x{i + 1}))" for i in range(subjects))
    question = ["start", *(f'" " (to-string k{i})' for i in range(subjects))]
    row = f"({name} start g{xs})"
    actions = asking(question, f"match{classes}_ q g{xs}")
    return [
        _table(name, "String", "i64", *["V"] * classes),
        f"(rule ({row}{facts}) ({actions}) :ruleset watch_{phase})",
        f"(rule ({row} (folded x0)) ((delete {row})) :ruleset hide)",
    ]


def firings(classes: int) -> list[str]:
    """The table of firings: the index of a rule's instance, and the classes that it records."""
    return [_table(f"fired{classes}_", "String", "i64", *["V"] * classes)]
