"""`egsel targets`."""

import sys
from collections import defaultdict

import click

from ..author.gaps import gaps, probes
from ..machine.target import cpus, find


def _report(cpu: str) -> bool:
    """Whether anything is lacking."""
    found, by_thing = gaps(cpu), defaultdict(list)
    for gap in found:
        by_thing[gap.probe.group, gap.probe.what].append(gap)
    for (group, what), own in by_thing.items():
        click.echo(f"{group:10} {what}: {', '.join(gap.probe.type for gap in own)}")
        click.echo(f"{'':14}{own[0].reason}")
    total = len(probes())
    click.echo(f"{find(cpu).name}: {total - len(found)} of {total} probes are selected")
    return bool(found)


@click.command("targets")
@click.option(
    "--check", "cpu", metavar="CPU", help="List what this CPU, or FILE.py:NAME, cannot select."
)
def command(cpu: str | None) -> None:
    """List the CPUs that can be selected for."""
    if cpu:
        sys.exit(int(_report(cpu)))
    for target in map(find, cpus()):
        click.echo(f"{target.name:12} {target.dialect.triple:26} {target.description}")
