"""Rules, each a named family of rewrites, and sets of them, which compose with `+`."""

from __future__ import annotations

import copy
import importlib
import inspect
import logging
import pkgutil
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, get_args, overload

from ..conveniences import Top
from ..errors import RuleError
from ..ir.lint import LintWarning
from ..ir.term import Variable
from ..ir.types import Type, i32
from ..user_files import run_file
from .domains import Operators, Types
from .equation import Rewrite
from .legality import Legality

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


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

    acts_beyond_matches = False
    """Whether it may change code in which its patterns have no match."""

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
        """Build a member now, so that a notebook shows a mistake under the cell that has it."""
        first = [
            [i32] if isinstance(d, Types) else [op for o in d.operations for op in o.samples(i32)]
            for d in self.triggers.values()
        ]
        try:
            for subjects in [] if self.reads_legality else islice(product(*first), 1):
                for instance in self.instances(Legality(integers=(32,)), *subjects):
                    Top.conveniences.check_loadable(instance)
        except RuleError as error:
            if not isinstance(error.__cause__, NameError):  # A later cell may define the name.
                warnings.warn(str(error), LintWarning, stacklevel=2)

    def __repr__(self) -> str:
        return f"<rule {self.name}>"

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)

    def __add__(self, other: Iterable[Rule] | Rule) -> RuleSet:
        return RuleSet([self]) + other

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

    def verify(self, target: Any = None, *, quick: bool = False) -> Any:
        """The `Verdict` on every member, for one CPU or for all."""
        return Top.conveniences.verify(self, target, quick=quick)

    def strategy(self, target: str | None = None) -> SearchStrategy[Any]:
        """A Hypothesis strategy for members with inputs that meet their guards."""
        cases: SearchStrategy[Any] = Top.conveniences.cases(self, target)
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


class RuleSet:
    """Rules in order. A user's rule replaces earlier ones of its name; an installed one never."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._named: dict[str, dict[str, Rule]] = {}
        """By name, and then by group."""
        for rule in rules:
            namesakes = self._named.setdefault(rule.name, {})
            for group in [] if rule.is_installed else sorted(namesakes.keys() - {rule.group}):
                del namesakes[group]
                _warn(f"{rule.location}: the rule {rule.name} replaces its namesake in {group}")
            namesakes[rule.group] = rule

    @classmethod
    def of(cls, *modules: ModuleType) -> RuleSet:
        """The rules that these modules define. A package stands for all of its modules."""
        found: dict[str, Rule] = {}
        for module in _with_submodules(modules):
            for rule in vars(module).values():
                if isinstance(rule, Rule) and found.setdefault(rule.name, rule) is not rule:
                    raise RuleError(f"{rule.location}: {found[rule.name].location} has this name")
        return cls(found.values())

    @classmethod
    def read(cls, path: str | Path) -> RuleSet:
        """The rules of a Python file, which is run, or the pairs of a file of IR."""
        try:
            if Path(path).suffix.lower() in (".ll", ".bc"):
                return cls(Top.conveniences.read_pairs(Path(path).read_bytes(), str(path)))
            names = run_file(path)
        except OSError as error:
            raise RuleError(f"{path}: {error.strerror}") from None
        except Exception as error:
            if isinstance(error, RuleError) and str(error).startswith(f"{path}:"):
                raise
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
            raise RuleError(f"{path}{''.join(lines[-1:])}: {error}") from error
        rules = cls(value for value in names.values() if isinstance(value, Rule))
        if not rules:
            raise RuleError(f"{path}: no rule is defined here; mark each one with @rule")
        return rules

    @classmethod
    def parse(cls, pairs: str, name: str = "pair") -> RuleSet:
        """The pairs in a text of IR: `@src` and `@tgt`, or `@src_NAME` and `@tgt_NAME`."""
        return cls(Top.conveniences.read_pairs(pairs.encode(), name))

    def matching(self, *globs: str) -> RuleSet:
        """The rules whose name or group fits one of these shell patterns."""
        return RuleSet(
            rule
            for rule in self
            if any(fnmatchcase(text, glob) for glob in globs for text in (rule.name, rule.group))
        )

    def without(self, *globs: str) -> RuleSet:
        dropped = set(self.matching(*globs))
        return RuleSet(rule for rule in self if rule not in dropped)

    def trusted(self) -> RuleSet:
        """The same rules, which selection then uses without a verdict."""
        copies = [copy.copy(rule) for rule in self]
        for rule in copies:
            rule.is_trusted = True
        return RuleSet(copies)

    def __add__(self, other: Iterable[Rule] | Rule) -> RuleSet:
        return RuleSet([*self, *([other] if isinstance(other, Rule) else other)])

    def __getitem__(self, name: str) -> Rule:
        return [*self._named[name].values()][-1]

    def __iter__(self) -> Iterator[Rule]:
        return (rule for namesakes in self._named.values() for rule in namesakes.values())

    def __len__(self) -> int:
        return sum(map(len, self._named.values()))

    def __repr__(self) -> str:
        return f"<{len(self)} rules>"

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)


@cache
def _warn(message: str) -> None:
    """Sets are put together again and again, and once is enough."""
    logging.getLogger("egsel").warning(message)


def _with_submodules(modules: Iterable[ModuleType]) -> Iterator[ModuleType]:
    for module in modules:
        yield module
        inside = pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}.")
        yield from _with_submodules(importlib.import_module(entry.name) for entry in inside)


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
