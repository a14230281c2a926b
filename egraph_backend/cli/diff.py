"""`egsel diff`."""

import json
import sys

import click

from ..errors import UsageError
from ..explain import diff
from . import options


@click.command("diff")
@options.files
@options.selecting
@options.strategy
@options.functions
@options.without
@options.jobs
@click.option(
    "--show", type=click.IntRange(0), default=10, help="Functions to list each way, with code."
)
@options.as_json
def command(
    *,
    files: tuple[str, ...],
    settings: options.Settings,
    functions: tuple[str, ...],
    without: tuple[str, ...],
    jobs: int,
    show: int,
    as_json: bool,
) -> None:
    """Tell what adding rules, or going without some, does to the code."""
    if not (settings.rule_files or without):
        raise UsageError("nothing to compare: give --rules or --without")
    given = {"without": without, "strategy": settings.strategy, **settings.keywords}
    found = diff(settings.load(files), settings.cpu, functions=functions, jobs=jobs, **given)
    for line in [json.dumps(c.record) for c in found.changes] if as_json else [found.text(show)]:
        click.echo(line)
    for refusal in found.refused:
        click.echo(refusal, err=True)
    sys.exit(bool(found.refused))
