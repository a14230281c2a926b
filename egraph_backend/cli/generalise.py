"""`egsel generalise`."""

import sys
from pathlib import Path

import click

from ..discovery import generalise
from ..errors import UsageError
from ..rewrite import RuleSet
from . import options


@click.command("generalise")
@click.argument("file", metavar="PAIRS.ll")
@click.option("--rule", "globs", multiple=True, metavar="GLOB", help="Only these pairs.")
@click.option("-o", "--output", type=Path, metavar="FILE.py", help="Write the rules here.")
def command(file: str, globs: tuple[str, ...], output: Path | None) -> None:
    """Write Alive2's pairs as Python rules, at all the constants and widths that are proved."""
    options.protect(output)
    if not (pairs := RuleSet.read(file).matching(*globs or "*")):
        raise UsageError(f"no pair of {file} matches {' or '.join(globs)}")
    found = generalise(pairs)
    if output:
        options.write_whole(output, found.text)
    else:
        click.echo(found.text, nl=False)
    for line in found.refused:
        click.echo(line, err=True)
    sys.exit(bool(found.refused))
