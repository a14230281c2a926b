"""The plug-in for pytest: `pytest --egsel-rules FILE` makes tests for each rule of a file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..errors import EgselError
from ..machine.custom import Custom
from ..machine.target import Target, find
from ..rewrite import Rule, RuleSet

_TESTS = ("is_proved", "holds_on_inputs", "fires", "functions_check")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("egsel").addoption
    add("--egsel-rules", action="append", default=[], metavar="FILE", help="Test these rules.")
    add("--egsel-target", action="append", metavar="CPU", help="On this CPU, and not on z15.")
    add("--egsel-examples", type=int, default=20, metavar="N", help="Draw N for each test.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    option = session.config.getoption
    try:
        targets = [find(cpu) for cpu in option("egsel_target") or ["z15"] if option("egsel_rules")]
        for file in option("egsel_rules"):
            parent = _Rules.from_parent(session, path=Path(file).resolve(), nodeid=file)
            rules = [rule for rule in RuleSet.read(file) if not isinstance(rule, Custom)]
            items += parent.tests(rules, targets)
    except EgselError as error:
        raise pytest.UsageError(f"egsel: {error}") from None


class _Rules(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []

    def tests(self, rules: list[Rule], targets: list[Target]) -> Iterator[pytest.Item]:
        for rule, target, test in ((r, t, x) for r in rules for t in targets for x in _TESTS):
            run = partial(_run, rule, target, test, self.config.getoption("egsel_examples"))
            item = _Test.from_parent(self, name=f"{rule.name}::{test}[{target.name}]", run=run)
            self.ihook.pytest_itemcollected(item=item)
            yield item


class _Test(pytest.Item):
    def __init__(self, *, run: Any, **options: Any) -> None:
        super().__init__(**options)
        self._run = run

    def runtest(self) -> None:
        self._run()

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name


def _run(rule: Rule, target: Target, test: str, examples: int) -> None:
    from .properties import Failure, Properties

    if not target.has(rule.needs):
        pytest.skip(f"{target.name} lacks {rule.needs}")
    try:
        return getattr(Properties(rule, target, examples), test)()  # type: ignore[no-any-return]
    except (Failure, EgselError) as error:
        message = str(error)
    pytest.fail(message, pytrace=False)
