"""Options and output handling that several commands share."""

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache, wraps
from pathlib import Path
from typing import Any

import click

from ..api import Selector, load, refuse_wrong
from ..driver.batches import Run, select_modules
from ..driver.plugins import file_of
from ..driver.setup import SCOPES
from ..driver.stopping import stopping_after
from ..errors import UsageError
from ..frontend.llvm.module import Module
from ..isel.results import Selection
from ..machine.target import find
from ..rewrite import RuleSet

files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
target = click.option(
    "-t", "--target", "cpu", required=True, metavar="CPU", help="See `egsel targets`."
)
strategy = click.option(
    "-s", "--strategy", default="greedy", show_default=True, help="How to extract."
)
cost = click.option(
    "--cost",
    metavar="MODEL",
    help="`speed` (the default; `size` for minsize functions), `size`, `latency` or FILE.py:NAME.",
)
scope = click.option(
    "--scope",
    type=click.Choice(SCOPES),
    default=SCOPES[0],
    show_default=True,
    help="What is selected as one.",
)
cflags = click.option(
    "--cflags", default="", metavar="FLAGS", help="More for clang, for C, C++ and OpenCL."
)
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
without = click.option(
    "--without", multiple=True, metavar="GLOB", help="Switch off these rules or groups."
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
    relocation_model: str = "static"
    stop_after: str | None = None
    trust_rules: bool = False
    scope: str = SCOPES[0]
    cflags: str = ""

    @cache  # noqa: B019
    def added_rules(self) -> RuleSet:
        return sum(map(RuleSet.read, self.rule_files), RuleSet())

    @cache  # noqa: B019
    def selector(self) -> Selector:
        added = self.added_rules().trusted() if self.trust_rules else self.added_rules()
        return Selector(
            self.cpu,
            strategy=self.strategy,
            cost=self.cost,
            rules=find(self.cpu).rules + added,
            pic=self.relocation_model == "pic",
            scope=self.scope,
        )

    def load(self, files: Sequence[str]) -> list[Module]:
        return [load(file, self.cpu, self.cflags) for file in files]

    @property
    def keywords(self) -> dict[str, Any]:
        """For the functions of the API."""
        return {"cost": self.cost, "rules": self.added_rules(), "trust_rules": self.trust_rules}

    def select(self, modules: Sequence[Module], only: Sequence[str], run: Run) -> list[Selection]:
        if not self.stop_after:
            return select_modules(modules, only, self.selector().setup, run)
        setup, stages = stopping_after(self.stop_after, self.selector().setup)
        return select_modules(modules, only, setup, replace(run, jobs=1), stages)


def selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of every command that selects. Those in `Settings` arrive as `settings`."""

    @wraps(command)
    def with_settings(**given: Any) -> None:
        own = [field.name for field in fields(Settings) if field.name in given]
        settings = Settings(**{name: given.pop(name) for name in own})
        # Bad settings and wrong rules are reported before any work starts.
        settings.select([], (), Run())
        if settings.rule_files and not settings.trust_rules:
            refuse_wrong(settings.added_rules(), find(settings.cpu), "pass --trust-rules")
        command(settings=settings, **given)

    return target(cost(rules(trust(cflags(with_settings)))))


_INPUTS = ("file", "files", "rule_files", "solution")
_PLUG_INS = ("cpu", "cpus", "strategy", "strategies", "cost", "costs", "rule_sets")
"""The parameters of commands that name files, and those that may have one in a list of names."""


def _inputs() -> list[str | Path]:
    context = click.get_current_context(silent=True)

    def given(names: tuple[str, ...]) -> list[str]:
        values = (context.params.get(name) for name in names if context)
        return [str(x) for v in values if v for x in (v if isinstance(v, tuple) else [v])]

    names = [name.strip() for text in given(_PLUG_INS) for name in text.split(",")]
    added = [name.removeprefix("with=") for name in names if name.startswith("with=")]
    files = ["/dev/stdin" if name == "-" else name for name in given(_INPUTS)]
    return [*files, *added, *filter(None, map(file_of, names))]


def _identity(path: str | Path) -> object:
    """The same for all names of one file, links included."""
    with suppress(OSError):
        found = os.stat(path)
        return found.st_dev, found.st_ino
    return os.path.realpath(path)


def protect(*outputs: Path | None) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    taken = {_identity(path): f"the input {path}" for path in _inputs()}
    for path in filter(None, outputs):
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"{path.parent} is no folder"
            raise UsageError(f"cannot write {path}: {cause}")
        if path.is_file() or not path.exists():
            if (identity := _identity(path)) in taken:
                raise UsageError(f"writing {path} would overwrite {taken[identity]}")
            taken[identity] = "another output"


def _is_stream(path: Path) -> bool:
    """A device, a pipe, or a file that is open already, such as a log behind /dev/stdout."""
    if re.match(r"/dev/(std|fd/)|/proc/\w+/fd/", os.path.abspath(path)):
        return True
    streams = map(_identity, ("/dev/stdout", "/dev/stderr"))
    return path.exists() and (not path.is_file() or _identity(path) in streams)


def write_whole(path: Path, content: str | bytes, *, is_protected: bool = False) -> None:
    """Replace a file at once, so that it is never seen half-written. A stream is appended to."""
    data = content.encode() if isinstance(content, str) else content
    if not is_protected:
        protect(path)
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        path = path.resolve()
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, path.name).write_bytes(data)
            Path(folder, path.name).replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
