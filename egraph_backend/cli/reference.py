"""`egsel reference`."""

from pathlib import Path

import click

from ..author.reference import pages
from . import options


@click.command("reference", hidden=True)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write the reference of operations, instructions and rules into FOLDER, as Markdown."""
    for name, text in pages().items():
        options.write_whole(folder / name, text)
