"""`egsel discover`."""

import sys
from pathlib import Path

import click

from ..discovery import discover
from ..errors import UsageError
from ..rewrite import RuleSet
from . import options

_INTERRUPTED = 130


@click.command("discover")
@options.files
@options.target
@options.cost
@options.rules
@options.trust
@click.option("--without", multiple=True, metavar="GLOB", help="Switch off these rules or groups.")
@click.option("--seconds", type=float, default=60, show_default=True, help="When to stop.")
@click.option("-o", "--output", type=Path, metavar="FILE.py", help="Write the rules here.")
def command(
    *,
    files: tuple[str, ...],
    cpu: str,
    cost: str | None,
    rule_files: tuple[str, ...],
    trust_rules: bool,
    without: tuple[str, ...],
    seconds: float,
    output: Path | None,
) -> None:
    """Search this code for missing rules, and write those that are proved and that pay."""
    if output and output.resolve() in [Path(name).resolve() for name in (*files, *rule_files)]:
        raise UsageError(f"-o would overwrite the input {output}")
    if output and (output.is_dir() or not output.resolve().parent.is_dir()):
        raise UsageError(f"cannot write {output}: expected a file in a folder that exists")
    options.vet(options.Settings(cpu, cost=cost, rule_files=rule_files, trusted=trust_rules))
    rules = sum(map(RuleSet.read, rule_files), RuleSet())
    found = discover(
        files,
        cpu,
        seconds=seconds,
        cost=cost,
        rules=rules,
        without=without,
        trust_rules=trust_rules,
    )
    if output:
        options.write_whole(output, found.text)
    else:
        click.echo(found.text, nl=False)
    for line in (*found.refused, found.summary):
        click.echo(line, err=True)
    sys.exit(_INTERRUPTED if found.stop == "interrupted" else bool(found.refused))
