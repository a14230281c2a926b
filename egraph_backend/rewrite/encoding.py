"""How terms and rules are spelled in egglog.

Each operator is a constructor whose first column numbers the graph, so that the blocks of a batch
never meet. `(Ki32_ g facts)` is a constant, `(N i)` the i-th term of the input, and `known`
holds the packed facts of a class. Once a class is `folded` to a constant, its nodes are hidden.
egglog indexes a filtered table anew for each query, so no rule filters a large shared table. It
copies the list of all tables for each rule that is declared, so rules share the small ones. No
table's name ends in a digit: egglog makes temporaries of a name and a count, and these could clash.

egglog never computes a bit-vector. A rule with a guard or a computed constant writes its question
into `ask`; the one Python evaluator answers, and a second rule applies the replacement.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from ..errors import RuleError
from ..ir import known
from ..ir.core import FACTS
from ..ir.evaluate import compile_terms, evaluate
from ..ir.operation import Operator
from ..ir.term import Term, Variable, const_var, postorder
from ..ir.types import Type
from .rule import Instance, Refine

MOST_ANALYSED = 16
"""Facts do not pass through new nodes with more operands."""

PRELUDE = """
(sort V)
(constructor N (i64) V)
(function known (V) BigInt :merge (| old new))
(relation folded (V))
(relation offer (V V))
(relation lowering (i64))
(relation exploring (i64))
(relation ask (String))
(relation waiting (String i64 V))
(relation fact (String String))
(relation seed (i64 String))
(ruleset load)
(ruleset simplify)
(ruleset required)
(ruleset explore)
(ruleset once)
(unstable-combined-ruleset first once explore)
(ruleset apply)
(ruleset analyse)
(ruleset learn)
(ruleset join)
(ruleset hide)
(rule ((ask q)) ((delete (ask q))) :ruleset join)
(rule ((ask q)) ((delete (ask q))) :ruleset learn)
(rule ((waiting q g e)) ((delete (waiting q g e))) :ruleset learn)
(rule ((seed i k)) ((set (known (N i)) (from-string k))) :ruleset load)
(rule ((waiting q g e) (fact q k)) ((set (known e) (from-string k))) :ruleset learn)
""".strip().split("\n")

OPERATORS: list[Operator] = []
"""By number. Constructor `o7_` is the operator at index 7."""
_numbers: dict[Operator, int] = {}


def number(op: Operator) -> int:
    if op not in _numbers:
        _numbers[op] = len(OPERATORS)
        OPERATORS.append(op)
    return _numbers[op]


def constructor(op: Operator) -> str:
    return f"(constructor o{number(op)}_ (i64{' V' * len(op.operands)}) V)"


def constants(t: Type) -> list[str]:
    """The constants of one type, and the rules by which the input and the analysis make them."""
    return [
        f"(constructor K{t}_ (i64 String) V)",
        f"(relation literal{t}_ (i64 i64 String))",
        f"(relation value{t}_ (String String))",
        f"(rule ((literal{t}_ g i k)) ((union (N i) (K{t}_ g k))) :ruleset load)",
        f"(rule ((waiting q g e) (value{t}_ q k))"
        f" ((union e (K{t}_ g k)) (folded e)) :ruleset learn)",
    ]


def hider(op: Operator) -> str:
    node = f"(o{number(op)}_ g{''.join(f' x{i}' for i in range(len(op.operands)))})"
    return f"(rule ((= e {node}) (folded e)) ((subsume {node})) :ruleset hide)"


def injection(op: Operator) -> str:
    """Equal bitcasts have equal operands. Without this, rules could go to and fro for ever."""
    n = number(op)
    return f"(rule ((= e (o{n}_ g a)) (= e (o{n}_ h b)) (!= a b)) ((union a b)) :ruleset simplify)"


def is_analysed(op: Operator) -> bool:
    return len(op.operands) <= MOST_ANALYSED and op.operands[0].is_memory == op.type.is_memory


def analysis(arity: int) -> list[str]:
    """The table of analysed nodes of one arity, and the rule that asks what is known of each."""
    operands = "".join(f" x{i}" for i in range(arity))
    facts = "".join(f" (= k{i} (known x{i}))" for i in range(arity))
    question = "".join(f' " " (to-string k{i})' for i in range(arity))
    return [
        f"(relation shape{arity}_ (String i64 V{' V' * arity}))",
        f"(rule ((shape{arity}_ op g e{operands}){facts})"
        f" ((let q (+ op{question})) (ask q) (waiting q g e)) :ruleset analyse)",
    ]


def inputs(arity: int) -> list[str]:
    """The table of input nodes: the operator, the graph, the term and its operands."""
    return [f"(relation in{arity}_ (i64 i64 i64{' i64' * arity}))"]


def loader(op: Operator) -> str:
    """The rule that builds the input nodes with this operator."""
    names = [f"i{i}" for i in range(len(op.operands))]
    actions = _build("e", op, [f"(N {name})" for name in names])
    row = f"(in{len(names)}_ {number(op)} g i {' '.join(names)})"
    return f"(rule ({row}) ({actions} (union e (N i))) :ruleset load)"


def matches(classes: int) -> list[str]:
    """The table of matches that wait for an answer."""
    return _transient(f"match{classes}_", ["String", "i64", *["V"] * classes], "join")


def answers(constants: int) -> list[str]:
    """The table of questions whose guards hold, with the rule and the constants it needs."""
    return _transient(f"answer{constants}_", ["String", "i64", *["String"] * constants], "join")


def joiner(classes: int, constants: int) -> list[str]:
    """The table of matches that have their answer, and the rule that fills it."""
    name = f"ready{classes}x{constants}_"
    xs, cs = _columns("x", classes), _columns("c", constants)
    return [
        *_transient(name, ["i64", "i64", *["V"] * classes, *["String"] * constants], "apply"),
        f"(rule ((match{classes}_ q g{xs}) (answer{constants}_ q n{cs}))"
        f" (({name} n g{xs}{cs})) :ruleset join)",
    ]


def _transient(name: str, sorts: Sequence[str], ruleset: str) -> list[str]:
    """A table that is emptied as `ruleset` reads it."""
    row = f"({name}{_columns('x', len(sorts))})"
    return [
        f"(relation {name} ({' '.join(sorts)}))",
        f"(rule ({row}) ((delete {row})) :ruleset {ruleset})",
    ]


def _columns(prefix: str, count: int) -> str:
    return "".join(f" {prefix}{i}" for i in range(count))


def forwarder(op: Operator) -> str:
    """The rule by which an offer for the operand becomes an offer for the node."""
    fresh = f"{_build('y', op, ['x'])} (set (known y) (bigint 0))"
    query = f"(= e (o{number(op)}_ g a)) (offer a x) (lowering g)"
    return f"(rule ({query}) ({fresh} (offer e y)) :ruleset required)"


def _build(name: str, op: Operator, args: list[str]) -> str:
    n, operands = number(op), " ".join(args)
    text = f"(let {name} (o{n}_ g {operands}))"
    if op.commutes:
        text += f" (union {name} (o{n}_ g {' '.join([args[1], args[0], *args[2:]])}))"
    if is_analysed(op):
        text += f' (shape{len(args)}_ "o{n}" g {name} {operands})'
    return text


def static_terms(roots: Sequence[Term]) -> set[Term]:
    """The subterms that are constant once a pattern has matched."""
    static: set[Term] = set()
    for t in postorder(roots):
        if t.args:
            if t.op.operation in FACTS or all(a in static for a in t.args):
                static.add(t)
        elif t.value is not None or getattr(t.data, "constant", False):
            static.add(t)
    return static


def _literal(term: Term) -> str | None:
    """The packed facts of a term without variables."""
    if any(isinstance(t.data, Variable) for t in postorder([term])):
        return None
    return str(known.of_constant(evaluate(term), term.type))


class Encoded:
    """One rule instance as egglog commands, with the Python side of its questions."""

    def __init__(self, instance: Instance, index: int, records: bool = False) -> None:
        """If it `records`, each firing leaves a row in `fired7_` with the classes of `recorded`."""
        self.instance, self.index, self._records = instance, index, records
        rewrite = instance.rewrite
        self._static = static_terms([rewrite.lhs, rewrite.rhs, *rewrite.when])
        self._pattern = postorder([rewrite.lhs], stop=self._static)
        self.matches = {t.op for t in self._pattern if t.args}
        """The operators that must all be present for it to fire."""
        self.builds = [t.op for t in postorder([rewrite.rhs], stop=self._static) if t.args]
        if rewrite.lhs in self._static:
            raise self._error("its pattern is constant, and constants are folded without rules")

    def _error(self, what: str) -> RuleError:
        return RuleError(f"{self.instance.rule.location}: in rule {self.instance}: {what}")

    @cached_property
    def _names(self) -> dict[Term, str]:
        """The egglog variable for each class that the pattern binds."""
        constants = [a for t in self._pattern for a in t.args if a in self._static]
        return {t: f"x{i}" for i, t in enumerate(dict.fromkeys(self._pattern + constants))}

    @cached_property
    def _outputs(self) -> list[Term]:
        """The constants of the replacement that Python computes."""
        rhs = self.instance.rewrite.rhs
        used = [rhs, *(a for t in postorder([rhs], stop=self._static) for a in t.args)]
        fresh = (t for t in used if t in self._static and t not in self._names)
        return [t for t in dict.fromkeys(fresh) if _literal(t) is None]

    @cached_property
    def _derived(self) -> list[Term]:
        """Constants of the pattern that are functions of its other constants."""
        return [t for t in self._names if t in self._static and t.args and _literal(t) is None]

    @cached_property
    def _inputs(self) -> list[Term]:
        """The constant variables and the facts that a question must carry."""
        found: dict[Term, None] = {}
        pending = [*self.instance.rewrite.when, *self._outputs, *self._derived]
        while pending:
            t = pending.pop()
            if t not in self._static:
                raise self._error(f"a guard reads `{t}`, which is not constant; use its facts")
            if t.op.operation in FACTS or isinstance(t.data, Variable):
                if (t.args or [t])[0] not in self._names:
                    raise self._error(f"`{(t.args or [t])[0]}` is not part of the pattern")
                found[t] = None
            else:
                pending += t.args
        return list(found)

    @cached_property
    def subjects(self) -> list[Term]:
        """The terms of the pattern whose facts make up a question, in order."""
        return list(dict.fromkeys([*((t.args or [t])[0] for t in self._inputs), *self._derived]))

    @cached_property
    def _query(self) -> str:
        atoms, root = [], self.instance.rewrite.lhs
        for term, name in self._names.items():
            graph = "g" if term is root else f"g{name}"
            if term in self._static:
                facts = f'"{text}"' if (text := _literal(term)) else f"k{name}"
                atoms.append(f"(= {name} (K{term.type}_ {graph} {facts}))")
            elif term.args:
                operands = " ".join(self._names[a] for a in term.args)
                atoms.append(f"(= {name} (o{number(term.op)}_ {graph} {operands}))")
        atoms += [f"(= k{self._names[t]} (known {self._names[t]}))" for t in self._known]
        phase = "exploring" if self._ruleset in ("explore", "once") else "lowering"
        return f"{' '.join(atoms)} ({phase} g)"

    @property
    def _known(self) -> list[Term]:
        return [t for t in self.subjects if t not in self._static]

    @cached_property
    def _actions(self) -> tuple[str, list[str]]:
        """The replacement, and the pattern's variables that it uses."""
        rewrite, names, actions = self.instance.rewrite, dict(self._names), []
        used = [names[rewrite.lhs]]

        def name_of(term: Term) -> str:
            if term in self._names:
                used.append(names[term])
            elif term not in names:
                if term not in self._static:
                    raise self._error(f"`{term}` is not part of the pattern")
                name = names[term] = f"y{len(names)}"
                k = f'"{text}"' if (text := _literal(term)) else f"c{self._outputs.index(term)}"
                actions.append(f"(let {name} (K{term.type}_ g {k}))")
                actions.append(f"(set (known {name}) (from-string {k}))")
            return names[term]

        for term in postorder([rewrite.rhs], stop=self._static | set(self._names)):
            if term.args:
                args = [name_of(a) for a in term.args]
                name = names[term] = f"y{len(names)}"
                actions.append(_build(name, term.op, args))
                actions.append(f"(set (known {name}) (bigint 0))")
        verb = "offer" if isinstance(rewrite, Refine) else "union"
        result = name_of(rewrite.rhs)
        if rewrite.rhs in self._static and verb == "union":
            actions.append(f"(folded {result})")
        if self._records:
            actions.append(f"(fired{self.index}_ g {' '.join(map(name_of, self.recorded))})")
        return f"{' '.join(actions)} ({verb} {used[0]} {result})", list(dict.fromkeys(used))

    @cached_property
    def recorded(self) -> list[Term]:
        """The terms of both sides that stand for a class."""
        rhs = self.instance.rewrite.rhs
        built = postorder([rhs], stop=self._static)
        return list(dict.fromkeys([*self._names, *(a for t in built for a in t.args), rhs]))

    @property
    def asks(self) -> bool:
        return bool(self.subjects or self.instance.rewrite.when)

    @property
    def _ruleset(self) -> str:
        """A rule that only unites what is there runs first, so that others build nothing twice."""
        if not self.builds and not self.asks:
            return "simplify"
        rule = self.instance.rule
        return "required" if rule.required else "once" if rule.once else "explore"

    @cached_property
    def matcher(self) -> list[str]:
        phase = self._ruleset
        actions, used = self._actions
        if self.asks:
            parts = (f"k{self._names[t]}" for t in self.subjects)
            texts = zip(parts, self.subjects, strict=True)
            key = "".join(
                f' " " {k if t in self._static else f"(to-string {k})"}' for k, t in texts
            )
            actions = f'(let q (+ "r" "{self.index}"{key})) (ask q)'
            actions += f" (match{len(used)}_ q g {' '.join(used)})"
        return [
            *[f"(relation fired{self.index}_ (i64{' V' * len(self.recorded)}))"] * self._records,
            f'(rule ({self._query}) ({actions}) :ruleset {phase} :name "m{self.index}")',
        ]

    @cached_property
    def widths(self) -> tuple[int, int]:
        """How many classes and constants the replacement needs."""
        return len(self._actions[1]), len(self._outputs)

    @cached_property
    def applier(self) -> str:
        (actions, used), (classes, constants) = self._actions, self.widths
        columns = f"{self.index} g {' '.join(used)}{_columns('c', constants)}"
        row = f"(ready{classes}x{constants}_ {columns})"
        return f'(rule ({row}) ({actions}) :ruleset apply :name "a{self.index}")'

    @cached_property
    def _evaluators(self) -> tuple[Callable[[Sequence[int]], list[int]], ...]:
        """For each guard, and last for the outputs. A guard may rely on those before it."""
        found = [const_var("found", t.type) for t in self._derived]
        checks = [
            a.bitcast(_bits(a)).eq(b.bitcast(_bits(b)))
            for a, b in zip(found, self._derived, strict=True)
        ]
        groups = [*([g] for g in [*checks, *self.instance.rewrite.when]), self._outputs]
        return tuple(compile_terms([*self._inputs, *found], group) for group in groups)

    def _values(self, facts: Sequence[int]) -> list[int]:
        given = dict(zip(self.subjects, facts, strict=True))
        values = [_read(t, given) for t in self._inputs]
        return values + [known.unpack(given[t], t.type)[1] for t in self._derived]

    def obstacle(self, facts: Sequence[int]) -> Term | None:
        """The first guard that fails on these facts, or a constant of the pattern that differs."""
        values, terms = self._values(facts), [*self._derived, *self.instance.rewrite.when]
        pairs = zip(terms, self._evaluators, strict=False)
        return next((term for term, holds in pairs if not holds(values)[0]), None)

    def answer(self, facts: Sequence[int]) -> list[int] | None:
        """The packed constants of the replacement, or None if the guard fails on these facts."""
        values = self._values(facts)
        *guards, outputs = self._evaluators
        if not all(guard(values)[0] for guard in guards):
            return None
        pairs = zip(outputs(values), self._outputs, strict=True)
        return [known.of_constant(value, t.type) for value, t in pairs]


def _bits(term: Term) -> Type:
    return term.type.as_int.element.with_width(term.type.bits)


def _read(term: Term, facts: dict[Term, int]) -> int:
    if not term.args:
        return known.unpack(facts[term], term.type)[1]
    subject = term.args[0]
    if subject.type.is_memory:
        return known.state_fact(term.op, facts[subject])
    return known.unpack(facts[subject], subject.type)[FACTS.index(term.op.operation)]
