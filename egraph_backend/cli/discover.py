"""`egsel discover`."""

import sys
from pathlib import Path

import click

from ..discovery import discover
from . import options

_INTERRUPTED = 130


@click.command("discover")
@options.files
@options.selecting
@options.without
@click.option("--seconds", type=float, default=60, show_default=True, help="When to stop.")
@click.option("-o", "--output", type=Path, metavar="FILE.py", help="Write the rules here.")
def command(
    *,
    files: tuple[str, ...],
    settings: options.Settings,
    without: tuple[str, ...],
    seconds: float,
    output: Path | None,
) -> None:
    """Search this code for missing rules, and write those that are proved and that pay."""
    options.protect(output)
    found = discover(files, settings.cpu, seconds=seconds, without=without, **settings.keywords)
    if output:
        options.write_whole(output, found.text)
    else:
        click.echo(found.text, nl=False)
    for line in (*found.refused, found.summary):
        click.echo(line, err=True)
    sys.exit(_INTERRUPTED if found.stop == "interrupted" else bool(found.refused))
