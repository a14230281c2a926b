"""Sets of rules, which compose with `+`."""

from __future__ import annotations

import copy
import importlib
import logging
import pkgutil
import runpy
import traceback
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from types import ModuleType

from ..errors import RuleError
from ..services import rendered
from .rule import Rule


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
        """The rules of a Python file, which is run."""
        try:
            names = runpy.run_path(str(path), run_name=Path(path).stem)
        except OSError as error:
            raise RuleError(f"{path}: {error.strerror}") from None
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
            raise RuleError(f"{path}{''.join(lines[-1:])}: {error}") from error
        rules = cls(value for value in names.values() if isinstance(value, Rule))
        if not rules:
            raise RuleError(f"{path}: no rule is defined here; mark each one with @rule")
        return rules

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
        return rendered("rules_html", list(self))


@cache
def _warn(message: str) -> None:
    """Sets are put together again and again, and once is enough."""
    logging.getLogger("egsel").warning(message)


def _with_submodules(modules: Iterable[ModuleType]) -> Iterator[ModuleType]:
    for module in modules:
        yield module
        inside = pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}.")
        yield from _with_submodules(importlib.import_module(entry.name) for entry in inside)
