"""`egsel export`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import click

from ..api import Selector, load
from ..errors import InputError, UsageError
from ..explain.explanation import recording
from ..explain.exports import egglog_program
from ..explain.history import History
from ..frontend.names import display_name
from ..isel.results import Selected
from ..study.exchange import to_json
from . import options

_LONGEST_NAME = 180


@click.command("export")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.target
@options.cost
@options.scope
@options.cflags
@click.option("-f", "--function", "name", help="Without --out-dir, needed if there are several.")
@click.option(
    "--format", "form", type=click.Choice(["json", "egg"]), default="json", show_default=True
)
@click.option("-o", "output", type=Path, metavar="FILE", help="Write here, not to standard output.")
@click.option("--out-dir", type=Path, metavar="DIR", help="Write DIR/STEM.FUNCTION.json for each.")
def command(
    *,
    files: tuple[str, ...],
    cpu: str,
    cost: str | None,
    scope: str,
    cflags: str,
    name: str | None,
    form: str,
    output: Path | None,
    out_dir: Path | None,
) -> None:
    """Write e-graphs as egraph-serialize JSON, or as egglog programs.

    With --out-dir it writes every function of each FILE or, without any, of the suite.
    """
    from ..study.sources import suite  # pandas is slow to import, and --help does not need it.

    selector = Selector(cpu, cost=cost, keep=True, scope=scope)
    if form == "egg":
        selector.setup = recording(selector)
    if out_dir and output:
        raise UsageError("give -o or --out-dir, not both")
    if out_dir:
        sys.exit(not _export_all(files or suite(), selector, cflags, name, form, out_dir))
    if len(files) != 1:
        raise UsageError("give one file, or --out-dir")
    options.protect(output)
    module = load(files[0], selector.target, cflags)
    symbols = [s for s in module.functions if name in (None, display_name(s))]
    if len(symbols) != 1:
        raise UsageError(f"-f must name one of: {', '.join(map(display_name, module.functions))}")
    name = display_name(symbols[0])
    text = _text(selector.select([module], [name])[0][name], selector, form)
    if output:
        options.write_whole(output, text)
    else:
        click.echo(text, nl=False)


def _text(function: Selected, selector: Selector, form: str) -> str:
    if form == "egg":
        catalog = selector.setup.catalogs[0]
        return egglog_program([History(cover, catalog) for cover in function.regions])
    return to_json([block.choices for block in function.regions])


def _export_all(
    files: Sequence[str | Path],
    selector: Selector,
    cflags: str,
    name: str | None,
    form: str,
    folder: Path,
) -> bool:
    """Tells whether every function was written."""
    folder.mkdir(parents=True, exist_ok=True)
    selector.run.contains_faults = True
    stems, failures = set[str](), list[object]()
    for file in files:
        try:
            (selection,) = selector.select(
                [load(file, selector.target, cflags)], [name] if name else []
            )
        except InputError as error:
            failures.append(error)
            continue
        failures += selection.refused
        for function in selection.functions:
            stem = quote(f"{Path(file).stem}.{function.name}", safe="")[:_LONGEST_NAME]
            stem += f".{len(stems)}" if stem.lower() in stems else ""
            stems.add(stem.lower())
            options.write_whole(folder / f"{stem}.{form}", _text(function, selector, form))
    if not (stems or failures):
        raise UsageError(f"no function is named {name!r}" if name else "the input has no function")
    for failure in failures:
        click.echo(failure, err=True)
    return not failures
