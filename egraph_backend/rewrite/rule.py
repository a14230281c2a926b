"""Rules: a pattern, a guard and a replacement, written once for matching, testing and proving."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import TYPE_CHECKING, Any, get_args, overload

from ..errors import RuleError
from ..ir.core import COMPUTED
from ..ir.operation import Operation, Operator
from ..ir.slips import SlipWarning, slip
from ..ir.term import Term, Variable, const, shared
from ..ir.theorems import Citation
from ..ir.types import Type, i1, i32
from ..services import rendered, service
from .legality import Legality

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from ..machine.target import Target
    from ..verify.family import Verdict
    from ..verify.testing import Case
    from .ruleset import RuleSet


class Rewrite:
    """Where every guard holds, both sides are equal, however open operations are resolved.

    The replacement must also be as safe as the pattern: it traps no sooner, touches no other byte,
    and keeps a volatile or atomic access. `by_words` declares that the hardware reaches this memory
    only by aligned words, so that an access may be cut, or widened to the words that it lies in.
    `because` cites theorems about whole numbers that the proof needs.
    """

    def __init__(
        self,
        lhs: Term,
        rhs: Term | float,
        when: Sequence[Term] = (),
        *,
        by_words: bool = False,
        because: Sequence[Citation] = (),
    ) -> None:
        self.by_words = by_words
        if not isinstance(lhs, Term) or not isinstance(rhs, Term | int | float):
            raise TypeError(f"expected a term on each side, not {lhs!r} and {rhs!r}")
        if isinstance(rhs, bool) and lhs.type is not i1:
            slip(f"the replacement is Python's {rhs}: write a.eq(b), and not `==`")
        rhs = rhs if isinstance(rhs, Term) else const(rhs, lhs.type)
        when = [when] if isinstance(when, Term | bool) else list(when)
        if any(isinstance(guard, bool) for guard in when):
            raise TypeError("expected each guard to be a term of type i1: write a.eq(b), not `==`")
        if rhs.type is not lhs.type:
            raise TypeError(f"the pattern has type {lhs.type}, but the replacement {rhs.type}")
        if any(not isinstance(guard, Term) or guard.type is not i1 for guard in when):
            raise TypeError("expected each guard to be a term of type i1")
        if not lhs.args:
            raise TypeError("expected an operation as the pattern, not a lone variable or constant")
        terms = iter(shared([lhs, rhs, *when, *(t for each in because for t in each.terms)]))
        self.lhs, self.rhs, *self.when = islice(terms, 2 + len(when))
        self.because = [each.theorem(*islice(terms, len(each.terms))) for each in because]

    def __repr__(self) -> str:
        guard = f" when {' and '.join(map(str, self.when))}" if self.when else ""
        return f"{self.lhs} {'~>' if isinstance(self, Refine) else '=>'} {self.rhs}{guard}"


class Refine(Rewrite):
    """Where every guard holds, the replacement gives a result that the pattern allows.

    The two are never united: the replacement is only offered to extraction.
    """


def computed(function: Callable[..., int], t: Type, *constants: Term) -> Term:
    """A constant from any Python code. Nothing is assumed of it, so a guard must check it."""
    return COMPUTED[len(constants)](*constants, function, t)


@dataclass(frozen=True)
class Operators:
    operations: tuple[Operation, ...]
    where: Callable[[Operator], object]


@dataclass(frozen=True)
class Types:
    where: Callable[[Type], object]


def each(
    *operations: Operation, where: Callable[[Operator], object] = lambda op: not op.lanes
) -> Operators:
    """A family's domain: these operations, at whatever types the input uses. By default, scalar.

    A second `each` in one rule ranges over the operators that can be an operand of the first.
    """
    return Operators(operations, where)


def any_lanes(*operations: Operation) -> Operators:
    """As `each`, but on vectors as well as scalars."""
    return Operators(operations, lambda op: True)


def types(where: Callable[[Type], object] = lambda t: t.is_int) -> Types:
    """A family's domain: whatever types the input uses. By default, the scalar integers."""
    return Types(where)


@dataclass(frozen=True, eq=False)
class Instance:
    """One member of a family, with every type fixed."""

    rule: Rule
    parameters: Mapping[str, Any]
    rewrite: Rewrite

    def __repr__(self) -> str:
        shown = ", ".join(f"{k}={v}" for k, v in self.parameters.items() if k != "legal")
        return f"{self.rule.name}[{shown}]" if shown else self.rule.name


Definition = Callable[..., Rewrite | Iterable[Rewrite] | None]


class Rule:
    """A named family of rewrites. See `rule`."""

    def __init__(
        self,
        define: Definition,
        domains: Mapping[str, Any],
        *,
        name: str | None = None,
        required: bool = False,
        once: bool = False,
        needs: str | None = None,
        unproved: str | None = None,
        only_if: Callable[..., object] | None = None,
    ) -> None:
        self.define, self.domains, self.only_if = define, domains, only_if
        self.name: str = name or define.__name__
        self.required, self.once, self.needs, self.unproved = required, once, needs, unproved
        self.doc = inspect.getdoc(define) or ""
        self.group = define.__module__.removeprefix("egraph_backend.")
        self.is_installed = define.__module__.startswith("egraph_backend.")
        self.is_trusted = False
        """Whether selection may use its members without a verdict."""
        self.location = _place(define.__code__.co_filename, define.__code__.co_firstlineno)
        self.triggers = {k: d for k, d in domains.items() if isinstance(d, Operators | Types)}
        """The domains that follow the input."""
        kinds = [type(domain) for domain in self.triggers.values()]
        if kinds not in ([], [Types], [Operators], [Operators, Operators]):
            raise RuleError(f"{self.location}: {self.name} may have one types(), or two each()")
        if not self.is_installed and _shell():
            self._try_out()

    def _try_out(self) -> None:
        """Build a member now, so that a notebook shows a slip under the cell that has it."""
        first = [
            [i32] if isinstance(d, Types) else [op for o in d.operations for op in o.samples(i32)]
            for d in self.triggers.values()
        ]
        try:
            for subjects in [] if self.reads_legality else islice(product(*first), 1):
                for instance in self.instances(Legality(integers=(32,)), *subjects):
                    service("check_loadable")(instance)
        except RuleError as error:
            if not isinstance(error.__cause__, NameError):  # A later cell may define the name.
                warnings.warn(str(error), SlipWarning, stacklevel=2)

    def __repr__(self) -> str:
        return f"<rule {self.name}>"

    def _repr_html_(self) -> str:
        return rendered("rules_html", [self])

    def __add__(self, other: Iterable[Rule] | Rule) -> RuleSet:
        rules: RuleSet = service("RuleSet")([self])
        return rules + other

    @cached_property
    def _notes(self) -> dict[str, Any]:
        notes = inspect.get_annotations(self.define, eval_str=True)
        return {name: notes.get(name) for name in _parameter_names(self.define)}

    @property
    def reads_legality(self) -> bool:
        functions = filter(inspect.isfunction, [self.define, self.only_if, *self.domains.values()])
        return any("legal" in _parameter_names(function) for function in functions)

    def instances(self, legal: Legality, *subjects: Any) -> list[Instance]:
        """The members for one operator or type of each trigger."""
        if not all(d.where(s) for d, s in zip(self.triggers.values(), subjects, strict=True)):
            return []
        found = []
        try:
            for parameters in self._combinations(legal, subjects):
                made = self.define(*(self._argument(name, parameters) for name in self._notes))
                found += [Instance(self, parameters, rewrite) for rewrite in _rewrites(made)]
        except Exception as error:
            raise RuleError(self._describe(error, subjects)) from error
        return found

    def verify(self, target: str | Target | None = None, *, quick: bool = False) -> Verdict:
        """Prove every member, for one CPU or for all."""
        verdicts: list[Verdict] = service("verify")(self, target, quick=quick)
        return verdicts[0]

    def strategy(self, target: str | None = None) -> SearchStrategy[Case]:
        """A Hypothesis strategy for members with inputs that meet their guards."""
        cases: SearchStrategy[Case] = service("cases")(self, target)
        return cases

    def _combinations(self, legal: Legality, subjects: Sequence[Any]) -> list[dict[str, Any]]:
        partial = [{"legal": legal, **dict(zip(self.triggers, subjects, strict=True))}]
        if self.only_if and not _called(self.only_if, partial[0]):
            return []
        for name, domain in self.domains.items():
            if name not in self.triggers:
                partial = [{**p, name: value} for p in partial for value in _values(domain, p)]
        return partial

    def _argument(self, name: str, parameters: dict[str, Any]) -> Any:
        if name in parameters:
            return parameters[name]
        marks = get_args(self._notes[name])
        t = next((mark for mark in marks if isinstance(mark, Type)), None)
        op = parameters.get("op")
        if "t" in marks:
            t = parameters.get("t", getattr(op, "type", None))
        elif "u" in marks:
            t = parameters.get("u", getattr(op, "operands", [None])[0])
        if t is None:
            raise TypeError(f"expected `{name}` to have a domain, or a type such as I32")
        return Variable(name, constant="const" in marks).of(t)

    def _describe(self, error: Exception, subjects: Sequence[Any]) -> str:
        """The error, at the last line of the rule's own file that it passed through."""
        location, frame = self.location, error.__traceback__
        while frame:
            if frame.tb_frame.f_code.co_filename == self.define.__code__.co_filename:
                location = _place(frame.tb_frame.f_code.co_filename, frame.tb_lineno)
            frame = frame.tb_next
        at = "".join(f" at {subject}" for subject in subjects)
        return f"{location}: in rule {self.name}{at}: {error}"


def _rewrites(made: Any) -> Iterator[Rewrite]:
    for each in made if isinstance(made, Iterable) else [] if made is None else [made]:
        if isinstance(each, Rewrite):
            yield each
        elif each is not False:
            raise TypeError(f"expected Rewrite(pattern, replacement) as the result, not {each!r}")


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _place(file: str, line: int) -> str:
    """A notebook's cell goes by its number, since its file is a temporary one."""
    cell = _shell() and _shell().compile.format_code_name(file)
    return f"{cell[1] if cell else file}:{line}"


def _parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def _called(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Any:
    return function(*(parameters[name] for name in _parameter_names(function)))


def _values(domain: Any, earlier: Mapping[str, Any]) -> Iterable[Any]:
    values: Iterable[Any] = _called(domain, earlier) if inspect.isfunction(domain) else domain
    return values


@overload
def rule(define: Definition, /) -> Rule: ...
@overload
def rule(
    *,
    name: str | None = None,
    required: bool = False,
    once: bool = False,
    needs: str | None = None,
    unproved: str | None = None,
    only_if: Callable[..., object] | None = None,
    **domains: Any,
) -> Callable[[Definition], Rule]: ...
def rule(define: Definition | None = None, /, **options: Any) -> Any:
    """Make a rule of a function that returns a `Rewrite`, a `Refine`, several, or None.

    Each keyword gives the domain of the parameter of its name: a collection, `each(...)`,
    `types(...)`, or a function from earlier parameters to a collection. A parameter named `legal`
    gets the target's `Legality`. The others are the pattern's variables, typed by annotation.

    A `required` rule runs until nothing changes, so it must only lower or simplify; the others run
    for a few rounds, or `once`, in the first. `needs` names a CPU feature. `unproved` says why
    solvers can only test it. `only_if` takes `legal` and the parameters of `each` or `types` by
    name, and says whether the family has members there.
    """
    names = ("name", "required", "once", "needs", "unproved", "only_if")
    flags = {name: options.pop(name) for name in names if name in options}
    return Rule(define, {}) if define else lambda function: Rule(function, options, **flags)
