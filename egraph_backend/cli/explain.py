"""`egsel explain`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..errors import UsageError
from ..explain import Explanation, rule_statistics
from . import options


@click.command("explain")
@options.files
@options.selecting
@options.strategy
@click.option("-f", "--function", "name", help="Needed if the file defines several.")
@click.option("--why", "values", multiple=True, metavar="VALUE", help="%name, t14 or an opcode.")
@click.option("--why-not", "unused", multiple=True, metavar="RULE", help="How far this rule got.")
@click.option("--graph", type=Path, metavar="FILE.svg", help="Draw the e-graph, around --why.")
@click.option("--stats", is_flag=True, help="Count what each rule does over all the files.")
@options.as_json
def command(
    *,
    files: tuple[str, ...],
    settings: options.Settings,
    name: str | None,
    values: tuple[str, ...],
    unused: tuple[str, ...],
    graph: Path | None,
    stats: bool,
    as_json: bool,
) -> None:
    """Tell which rules gave each instruction of a function, or why a rule gave none."""
    if stats and (values or unused or graph):
        raise UsageError("--stats cannot go with --why, --why-not or --graph")
    if len(files) > 1 and not stats:
        raise UsageError("give one file, or --stats")
    options.protect(graph)
    given = {"strategy": settings.strategy, **settings.keywords}
    if stats:
        only = [name] if name else []
        frame = rule_statistics(settings.load(files), settings.cpu, functions=only, **given)
        if name and not (frame.attrs["selected"] or frame.attrs["refused"]):
            raise UsageError(f"no function is named {name!r}")
        _print_statistics(frame, as_json=as_json)
        sys.exit(bool(frame.attrs["refused"]))
    explanation = Explanation(settings.load(files)[0], settings.cpu, name, **given)
    answers: list[Any] = [*map(explanation.why_not, unused)]
    for value in values or ([] if unused else [None]):
        reasons = explanation.why(value)
        answers += reasons if as_json else [reasons]
    if not (values or unused or as_json):
        click.echo(explanation)
    for answer in answers:
        click.echo(json.dumps(asdict(answer)) if as_json else answer)
    if graph:
        options.write_whole(graph, explanation.graph(*values[:1]).svg())


def _print_statistics(frame: Any, *, as_json: bool) -> None:
    for refusal in frame.attrs["refused"]:
        click.echo(refusal, err=True)
    if as_json:
        click.echo(frame.reset_index().to_json(orient="records", lines=True), nl=False)
        return
    idle = frame.index[frame.fired == 0]
    click.echo(frame.drop(idle).to_string(index_names=False))
    click.echo(f"\n{frame.attrs['selected']} functions; {len(idle)} rules never fired:")
    click.echo(click.wrap_text(", ".join(idle), 100, "  ", "  "))
