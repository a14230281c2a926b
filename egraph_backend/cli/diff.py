"""`egsel diff`."""

import json
import sys

import click

from ..errors import UsageError
from ..explain import diff
from ..rewrite import RuleSet
from . import options


@click.command("diff")
@options.files
@options.target
@options.strategy
@options.cost
@options.rules
@options.trust
@options.functions
@click.option("--without", multiple=True, metavar="GLOB", help="Switch off these rules or groups.")
@click.option(
    "--show", type=click.IntRange(0), default=10, help="Functions to list each way, with code."
)
@options.as_json
def command(
    *,
    files: tuple[str, ...],
    cpu: str,
    strategy: str,
    cost: str | None,
    rule_files: tuple[str, ...],
    trust_rules: bool,
    functions: tuple[str, ...],
    without: tuple[str, ...],
    show: int,
    as_json: bool,
) -> None:
    """Tell what adding rules, or going without some, does to the code."""
    if not (rule_files or without):
        raise UsageError("nothing to compare: give --rules or --without")
    options.vet(options.Settings(cpu, strategy, cost, rule_files, trusted=trust_rules))
    found = diff(
        files,
        cpu,
        rules=sum(map(RuleSet.read, rule_files), RuleSet()),
        without=without,
        strategy=strategy,
        cost=cost,
        trust_rules=trust_rules,
        functions=functions,
    )
    for line in [json.dumps(c.record) for c in found.changes] if as_json else [found.text(show)]:
        click.echo(line)
    for refusal in found.refused:
        click.echo(refusal, err=True)
    sys.exit(bool(found.refused))
