"""`egsel targets`."""

import click

from ..machine.target import cpus, find


@click.command("targets")
def command() -> None:
    """List the CPUs that can be selected for."""
    for target in map(find, cpus()):
        click.echo(f"{target.name:10} {target.dialect.triple:26} {target.description}")
