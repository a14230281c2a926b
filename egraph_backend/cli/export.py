"""`egsel export`."""

from pathlib import Path

import click

from ..api import load
from ..errors import UsageError
from ..exchange import to_egglog, to_json
from ..frontend.module import display_name
from ..selection import Selector
from . import options


@click.command("export")
@click.argument("file")
@options.target
@options.cost
@click.option("-f", "--function", "name", help="Needed if the file defines several.")
@click.option(
    "--format", "form", type=click.Choice(["json", "egg"]), default="json", show_default=True
)
@click.option("-o", "output", type=Path, metavar="FILE", help="Write here, not to standard output.")
def command(
    file: str, cpu: str, cost: str | None, name: str | None, form: str, output: Path | None
) -> None:
    """Write a function's e-graph as egraph-serialize JSON, or as an egglog program."""
    module, selector = load(file, cpu), Selector(cpu, cost=cost, keep=True)
    symbols = [s for s in module.functions if name in (None, display_name(s))]
    if len(symbols) != 1:
        raise UsageError(f"-f must name one of: {', '.join(map(display_name, module.functions))}")
    name = display_name(symbols[0])
    (selection,) = selector.select([module], [name])
    text = to_json([block.choices for block in selection[name].blocks])
    if form == "egg":
        text = to_egglog(selection[name].code.source, selector)
    if output:
        options.write_whole(output, text)
    else:
        click.echo(text, nl=False)
