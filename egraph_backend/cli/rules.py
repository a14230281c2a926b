"""`egsel rules`."""

from itertools import groupby

import click

from ..machine.target import cpus, find
from ..rewrite import RuleSet


@click.command("rules")
@click.option("-t", "--target", "cpu", metavar="CPU", help="Only the rules of this CPU.")
@click.option("--rule", "globs", multiple=True, metavar="GLOB", help="Only these names or groups.")
def command(cpu: str | None, globs: tuple[str, ...]) -> None:
    """List the rules by group."""
    targets = map(find, [cpu] if cpu else cpus())
    rules = RuleSet(rule for target in targets for rule in target.rules if target.has(rule.needs))
    for group, members in groupby(rules.matching(*globs or "*"), lambda rule: rule.group):
        click.echo(group)
        for rule in members:
            click.echo(f"  {rule.name:36} {rule.doc.partition(chr(10))[0]}".rstrip())
