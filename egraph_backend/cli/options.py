"""Options and output handling that several commands share."""

import os
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import click

from ..api import refuse_wrong
from ..errors import UsageError
from ..legalization import Legalizer
from ..machine.target import find
from ..rewrite import RuleSet
from ..selection import Selector
from ..sharing import SharingSelector
from ..stages import Stopper

files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
target = click.option(
    "-t", "--target", "cpu", required=True, metavar="CPU", help="See `egsel targets`."
)
strategy = click.option(
    "-s", "--strategy", default="greedy", show_default=True, help="How to extract."
)
cost = click.option("--cost", metavar="MODEL", help="`size` (the default) or `latency`.")
rules = click.option(
    "--rules", "rule_files", multiple=True, metavar="FILE.py", help="Add these rules."
)
trust = click.option(
    "--trust-rules", is_flag=True, help="Use rules without a verdict, even wrong ones."
)
functions = click.option("-f", "--function", "functions", multiple=True, help="Only this function.")
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), default=os.cpu_count() or 1, help="Worker processes."
)
as_json = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
relocation = click.option(
    "--relocation-model", type=click.Choice(["static", "pic"]), default="static", show_default=True
)


@dataclass(frozen=True)
class Settings:
    """What the options say of selection, in a form that can be sent to a worker."""

    cpu: str
    strategy: str = "greedy"
    cost: str | None = None
    rule_files: tuple[str, ...] = ()
    pic: bool = False
    stop_after: str | None = None
    trusted: bool = False

    @cache  # noqa: B019
    def selector(self) -> Selector:
        every = sum(map(RuleSet.read, self.rule_files), find(self.cpu).rules)
        every = every.trusted() if self.trusted else every
        options: dict[str, Any] = {"strategy": self.strategy, "cost": self.cost, "pic": self.pic}
        if self.stop_after in (None, "legalize"):
            return (Legalizer if self.stop_after else SharingSelector)(
                self.cpu, rules=every, **options
            )
        return Stopper(self.cpu, str(self.stop_after), rules=every, **options)


def vet(settings: Settings) -> None:
    """Report bad settings, and wrong rules unless they are trusted, before any work starts."""
    target = settings.selector().target
    for path in () if settings.trusted else settings.rule_files:
        refuse_wrong(RuleSet.read(path), target, "pass --trust-rules")


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file at once, so that it is never seen half-written."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A device or a pipe cannot be replaced.
            return
        path = path.resolve()
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, path.name).write_bytes(data)
            Path(folder, path.name).replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
