"""`egsel discover`."""

import sys
from pathlib import Path

import click

from ..discovery import Discovery, Proposals, discover, discover_instructions
from ..discovery.candidates import Limits
from . import options

_INTERRUPTED = 130


@click.command("discover")
@options.files
@options.selecting
@options.without
@click.option("--seconds", type=float, help="When to stop: 60, or 600 with --instructions.")
@click.option("--instructions", type=int, metavar="N", help="Propose N instructions, not rules.")
@click.option(
    "--operands", default=Limits.operands, show_default=True, help="Registers that one reads."
)
@click.option("--depth", default=Limits.depth, show_default=True, help="Its operations in a row.")
@click.option("-o", "--output", type=Path, metavar="FILE.py", help="Write the rules here.")
def command(
    *,
    files: tuple[str, ...],
    settings: options.Settings,
    without: tuple[str, ...],
    seconds: float | None,
    instructions: int | None,
    operands: int,
    depth: int,
    output: Path | None,
) -> None:
    """Search this code for missing rules, and write those that are proved and that pay.

    With --instructions, write the new instructions that would pay most.
    """
    options.protect(output)
    given = {"without": without, **settings.keywords}
    given |= {} if seconds is None else {"seconds": seconds}
    found: Discovery | Proposals
    if instructions is None:
        found = discover(settings.load(files), settings.cpu, **given)
    else:
        given |= {"operands": operands, "depth": depth}
        found = discover_instructions(settings.load(files), settings.cpu, instructions, **given)
    if output:
        options.write_whole(output, found.text)
    else:
        click.echo(found.text, nl=False)
    for line in (*found.refused, found.summary):
        click.echo(line, err=True)
    sys.exit(_INTERRUPTED if found.stop == "interrupted" else bool(found.refused))
