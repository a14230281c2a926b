"""A rule's instance in egglog's terms: a pattern, a replacement, and the answers between them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ...errors import RuleError
from ...ir.analysis import known
from ...ir.core import FACTS
from ...ir.evaluate import compile_terms, evaluate
from ...ir.operation import Operator
from ...ir.promises import is_promise
from ...ir.term import Term, Variable, const_var, postorder
from ...ir.types import Type
from ..equation import Refine
from ..rule import Instance
from . import encoding
from .encoding import Listing, Numbering, listing, put, spelled

Need = tuple[Any, ...]
"""A function that gives egglog commands, and its arguments."""
_READABLE = "declare it Const[...], or use its facts, as in a.is_zero_in(mask)"


class Pattern(NamedTuple):
    """What a matcher looks for. It leaves types, attributes and the values of constants open."""

    phase: str
    classes: tuple[bool | tuple[Listing, tuple[int, ...]], ...]
    """For each, its node or else whether it is a constant. The root is the last."""

    def matcher(self, name: str) -> str:
        """A repeated operand gets a new name and a test for equality.

        Within one node, egglog 13 would else find deleted rows. And a join on a constant is slow,
        since it pairs up all the users of that constant.
        """
        atoms, operators, constants, used = [], [], [], set[int]()
        for i, what in enumerate(self.classes):
            if isinstance(what, tuple):
                table, operands = what
                names = [f"x{a}" for a in operands]
                for place, a in enumerate(operands):
                    if a in operands[:place] or a in used and self.classes[a] is True:
                        names[place] = f"same{i}x{place}"
                        atoms.append(f"(value-eq x{a} {names[place]})")
                used.update(operands)
                atoms.append(f"({table.name} op{i} g{i} x{i} {' '.join(names)})")
                operators.append(f'" " op{i}')
            elif what:
                atoms.append(f"(= k{i} (constant x{i}))")
                constants.append(f'" " k{i}')
        count = len(self.classes)
        question = [f'"p{PATTERNS.number(self)}"', *operators, '":"', *constants]
        row = f"match{count}_ q g{count - 1}{''.join(f' x{i}' for i in range(count))}"
        actions = encoding.asking(question, row)
        query = " ".join(reversed(atoms))  # From the leaves, egglog may pair up all siblings.
        return f'(rule ({query}) ({actions}) :ruleset {self.phase} :name "{name}")'


class Replacement(NamedTuple):
    """Actions on the classes `x0`, `x1`... of a match, and the texts `p0`, `p1`... of an answer."""

    classes: int
    texts: int
    actions: str
    needs: tuple[Need, ...] = ()

    def applier(self) -> list[str]:
        xs = [f"x{i}" for i in range(self.classes)] + [f"p{i}" for i in range(self.texts)]
        row = f"(ready{self.classes}x{self.texts}_ {REPLACEMENTS.number(self)} g {' '.join(xs)})"
        return [f"(rule ({row}) ({self.actions}) :ruleset apply)"]


PATTERNS, REPLACEMENTS = Numbering[Pattern](), Numbering[Replacement]()


class Answer(NamedTuple):
    replacement: int
    texts: Sequence[str]
    builds: Sequence[Operator] = ()


def forwarding(op: Operator) -> Answer:
    """An offer for the operand becomes an offer for the node."""
    build = listing(op).build("y", "p0", ["x1"])
    actions = f"{build} {put('offer x0 y')}"
    return Answer(REPLACEMENTS.number(Replacement(2, 1, actions)), [spelled(op)])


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
    if not term.args:
        return None if term.value is None else str(known.of_constant(term.value, term.type))
    if any(isinstance(t.data, Variable) for t in postorder([term])):
        return None
    return str(known.of_constant(evaluate(term), term.type))


class Encoded:
    """One instance of a rule. Most never match, so all but the pattern is worked out late."""

    def __init__(self, instance: Instance, index: int, records: bool = False) -> None:
        """If it `records`, each firing leaves a row with the classes of `recorded`."""
        self.instance, self.index, self._records = instance, index, records
        self.matches: set[Operator] = set()
        """The operators that must all be present for it to fire."""
        self._classes: dict[Term, int] = {}
        """The terms of the pattern, operands first."""
        self._constants: list[Term] = []
        lhs = instance.rewrite.lhs
        static = static_terms([lhs])
        if lhs in static:
            raise self._error("its pattern is constant, and constants are folded without rules")
        self._walk(lhs, static)
        self.promises = list(filter(is_promise, instance.rewrite.when))
        """With any, it is applied to the input and never fires in the e-graph."""
        for promise in self.promises:
            self.matches.add(promise.op)
            if promise.args[1] not in self._classes:
                raise self._error(f"`{promise.args[1]}` is not part of the pattern")
            if any(op.operands[0].is_memory for op in self.matches):
                raise self._error("a broken promise need not spoil an access to memory")

    def _walk(self, term: Term, static: set[Term]) -> None:
        if term in static:
            self._constants.append(term)
        elif term.args:
            self.matches.add(term.op)
            for operand in term.args:
                if operand not in self._classes:
                    self._walk(operand, static)
        self._classes[term] = len(self._classes)

    def _error(self, what: str) -> RuleError:
        return RuleError(f"{self.instance.rule.location}: in rule {self.instance}: {what}")

    @cached_property
    def pattern(self) -> tuple[Pattern, str]:
        """With how the question of each of its matches starts."""
        classes: list[bool | tuple[Listing, tuple[int, ...]]] = []
        operators = []
        for term in self._classes:
            if term.args and term not in self._constants:
                classes.append((listing(term.op), tuple([self._classes[a] for a in term.args])))
                operators.append(spelled(term.op))
            else:
                classes.append(term in self._constants)
        pattern = Pattern(self._phase, tuple(classes))
        return pattern, f"p{PATTERNS.number(pattern)} {' '.join(operators)}"

    @property
    def _phase(self) -> str:
        """A rule that only unites what is there runs first, so that others build nothing twice."""
        rule, rewrite = self.instance.rule, self.instance.rewrite
        is_there = rewrite.rhs in self._classes or rewrite.rhs in static_terms([rewrite.rhs])
        if is_there and not rewrite.when and not self.builds and not self.subjects:
            return "simplify"
        return "required" if rule.required else "once" if rule.once else "explore"

    @cached_property
    def _static(self) -> set[Term]:
        rewrite = self.instance.rewrite
        return static_terms([rewrite.lhs, rewrite.rhs, *rewrite.when])

    @cached_property
    def _built(self) -> list[Term]:
        return [t for t in postorder([self.instance.rewrite.rhs], stop=self._static) if t.args]

    @cached_property
    def builds(self) -> list[Operator]:
        return [t.op for t in self._built]

    @cached_property
    def _fresh(self) -> list[Term]:
        """The constants of the replacement that the pattern does not have."""
        used = [self.instance.rewrite.rhs, *(a for t in self._built for a in t.args)]
        return [t for t in dict.fromkeys(used) if t in self._static and t not in self._classes]

    @cached_property
    def _literals(self) -> list[tuple[int, str]]:
        """The constants of the pattern that are given outright, by their place."""
        return [(i, text) for i, t in enumerate(self._constants) if (text := _literal(t))]

    @cached_property
    def _derived(self) -> list[Term]:
        """Constants of the pattern that are functions of its other constants."""
        return [t for t in self._constants if t.args and _literal(t) is None]

    @cached_property
    def _inputs(self) -> list[Term]:
        """The constant variables and the facts that a question must carry."""
        found: dict[Term, None] = {}
        pending = [*self.instance.rewrite.when, *self._fresh, *self._derived]
        while pending:
            t = pending.pop()
            if t not in self._static:
                raise self._error(f"a guard reads `{t}`, which is not constant; {_READABLE}")
            if t.op.operation in FACTS or isinstance(t.data, Variable):
                if (t.args or [t])[0] not in self._classes:
                    raise self._error(f"`{(t.args or [t])[0]}` is not part of the pattern")
                found[t] = None
            else:
                pending += t.args
        return list(found)

    @cached_property
    def subjects(self) -> list[Term]:
        """The terms of the pattern whose facts make up a question: constants, then the others."""
        found = dict.fromkeys([*((t.args or [t])[0] for t in self._inputs), *self._derived])
        return sorted(found, key=lambda t: t not in self._static)

    @cached_property
    def _watched(self) -> list[Term]:
        return [t for t in self.subjects if t not in self._static]

    @cached_property
    def _given(self) -> list[int]:
        """The places of those constants of the pattern that are subjects."""
        return [self._constants.index(t) for t in self.subjects if t in self._static]

    @cached_property
    def recorded(self) -> list[Term]:
        """The terms of both sides that stand for a class."""
        built = (a for t in self._built for a in t.args)
        return list(dict.fromkeys([*self._classes, *built, self.instance.rewrite.rhs]))

    @cached_property
    def _columns(self) -> list[Term]:
        """The classes of a match, as they reach the replacement."""
        if not self._watched:
            return list(self._classes)
        rewrite = self.instance.rewrite
        first = [rewrite.lhs, *self._watched]
        new = postorder([rewrite.rhs], stop=self._static | set(self._classes))
        used = self.recorded if self._records else [rewrite.rhs, *(a for t in new for a in t.args)]
        return first + [t for t in dict.fromkeys(used) if t in self._classes and t not in first]

    @cached_property
    def _watching(self) -> int:
        """The replacement that hands a match to a watcher."""
        subjects, phase = len(self._watched), self.pattern[0].phase
        others = len(self._columns) - subjects - 1
        classes = " ".join(f"x{self._classes[t]}" for t in self._columns)
        action = put(f"{phase}{subjects}x{others}_ p0 g {classes}")
        needs = (encoding.matches, len(self._columns)), (encoding.watcher, phase, subjects, others)
        return REPLACEMENTS.number(Replacement(len(self._classes), 1, action, needs))

    @cached_property
    def _replacement(self) -> tuple[int, list[str]]:
        """With the texts that follow the new constants in each answer."""
        rewrite, actions = self.instance.rewrite, []
        names = {t: f"x{i}" for i, t in enumerate(self._columns)}
        texts: dict[str, int] = {}

        def text(value: str) -> str:
            return f"p{len(self._fresh) + texts.setdefault(value, len(texts))}"

        def name_of(term: Term) -> str:
            if term not in names:
                raise self._error(f"`{term}` is not part of the pattern")
            return names[term]

        for i, term in enumerate(self._fresh):
            names[term] = f"c{i}"
            actions.append(encoding.constant(f"c{i}", text(spelled(term.type)), f"p{i}"))
        root, is_offer = names[rewrite.lhs], isinstance(rewrite, Refine)
        for term in postorder([rewrite.rhs], stop=names):
            if term.args:
                is_new = is_offer or term is not rewrite.rhs
                args, op = list(map(name_of, term.args)), text(spelled(term.op))
                names[term] = f"y{len(actions)}" if is_new else root
                actions.append(listing(term.op).build(names[term], op, args, is_new=is_new))
        result = name_of(rewrite.rhs)
        if is_offer:
            actions.append(put(f"offer {root} {result}"))
        elif result != root:
            if rewrite.rhs in self._static:
                actions.append(put(f"folded {result}"))
            actions.append(f"(union {root} {result})")
        needs: list[Need] = []
        if self._records:
            classes = " ".join(map(name_of, self.recorded))
            actions.append(put(f"fired{len(self.recorded)}_ {text(f'r{self.index}')} g {classes}"))
            needs.append((encoding.firings, len(self.recorded)))
        sizes = len(self._columns), len(self._fresh) + len(texts)
        return REPLACEMENTS.number(Replacement(*sizes, " ".join(actions), tuple(needs))), [*texts]

    @cached_property
    def _evaluators(self) -> tuple[Callable[[Sequence[int]], list[int]], ...]:
        """For each guard, and last for the new constants. A guard may rely on those before it."""
        found = [const_var("found", t.type) for t in self._derived]
        checks = [
            a.bitcast(_bits(a)).eq(b.bitcast(_bits(b)))
            for a, b in zip(found, self._derived, strict=True)
        ]
        groups = [*([g] for g in [*checks, *self.instance.rewrite.when]), self._fresh]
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

    def on_match(self, constants: Sequence[str]) -> Answer | None:
        """What follows from a match with these constants."""
        for place, text in self._literals:
            if constants[place] != text:
                return None
        given = [constants[place] for place in self._given]
        if self._watched:
            return Answer(self._watching, [" ".join([f"r{self.index}:", *given])])
        return self.on_facts(list(map(int, given)))

    def takes(self, bits: Callable[[Term], int]) -> bool:
        """Whether a match may fire, given the value of each of its constants and no other fact."""
        texts = [str(known.of_constant(bits(term), term.type)) for term in self._constants]
        return self.on_match(texts) is not None

    def on_facts(self, facts: Sequence[int]) -> Answer | None:
        """The replacement, or None if a guard fails on these facts about the `subjects`."""
        values = self._values(facts)
        *guards, fresh = self._evaluators
        for guard in guards:
            if not guard(values)[0]:
                return None
        pairs = zip(fresh(values), self._fresh, strict=True)
        constants = [str(known.of_constant(value, t.type)) for value, t in pairs]
        replacement, texts = self._replacement
        return Answer(replacement, constants + texts, self.builds)


def check_loadable(instance: Instance) -> None:
    """Raise the `RuleError` that selection would, at the latest when the instance first matched."""
    encoded = Encoded(instance, 0)
    if not encoded.promises:
        _ = encoded.pattern, encoded.subjects, encoded._replacement


def _bits(term: Term) -> Type:
    return term.type.as_int.element.with_width(term.type.bits)


def _read(term: Term, facts: dict[Term, int]) -> int:
    if not term.args:
        return known.unpack(facts[term], term.type)[1]
    subject = term.args[0]
    if subject.type.is_memory:
        return known.state_fact(term.op, facts[subject])
    return known.unpack(facts[subject], subject.type)[FACTS.index(term.op.operation)]
