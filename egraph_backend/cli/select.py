"""`egsel select`."""

import sys
from collections import Counter
from pathlib import Path

import click

from ..emit import FORMATS
from ..emit.llvm_tools import locate
from ..errors import UsageError
from ..isel.results import Selection
from . import options
from .inputs import each_selection


@click.command("select")
@options.files
@options.selecting
@options.strategy
@options.scope
@options.functions
@options.jobs
@options.relocation
@click.option("--emit", type=click.Choice(list(FORMATS)), default="listing", show_default=True)
@click.option(
    "--stop-after",
    metavar="STAGE",
    help="Print each function after a stage, such as `read`, `plan` or `rewrite`, or a pass.",
)
@click.option("-o", "output", metavar="FILE", help="Write here, not to standard output.")
@click.option(
    "--out-dir", type=Path, metavar="DIR", help="Write DIR/STEM.s and so on, for each FILE."
)
def command(
    *,
    files: tuple[str, ...],
    settings: options.Settings,
    functions: tuple[str, ...],
    jobs: int,
    emit: str,
    output: str | None,
    out_dir: Path | None,
) -> None:
    """Select instructions for each FILE: LLVM IR, a SelectionDAG dump, or - for stdin."""
    if settings.stop_after and emit != "listing":
        raise UsageError(f"--stop-after gives a listing, so it cannot go with --emit {emit}")
    paths = _destinations(files, emit, output, out_dir)
    options.protect(*paths, Path(output) if output and output != "-" else None)
    render = _printed if settings.stop_after else FORMATS[emit].render
    for tool in FORMATS[emit].tools:
        locate(tool)
    failed, found, pieces = False, set(), []
    outcomes = each_selection(files, settings, render, functions=functions, jobs=jobs)
    for outcome, path in zip(outcomes, paths, strict=True):
        for message in outcome.errors + outcome.refusals:
            click.echo(message, err=True)
            failed = True
        if not (outcome.functions or outcome.errors or functions):
            click.echo(f"{outcome.name}: no function is defined here", err=True)
        found.update(outcome.functions)
        if outcome.value is not None and path:
            options.write_whole(path, outcome.value, is_protected=True)
        elif outcome.value is not None:
            title = f"; {outcome.name}\n" if emit == "listing" and len(files) > 1 else ""
            pieces.append(outcome.value if emit == "obj" else (title + outcome.value).encode())
    if not failed and (missing := [name for name in functions if name not in found]):
        raise UsageError(f"no function is named {missing[0]!r}")
    if pieces and output not in (None, "-"):
        options.write_whole(Path(output or ""), b"".join(pieces))
    elif pieces:
        click.echo(b"".join(pieces), nl=False)
    sys.exit(failed)


def _printed(selection: Selection) -> str:
    return "\n".join(selection.printed.values())


def _destinations(
    files: tuple[str, ...], emit: str, output: str | None, folder: Path | None
) -> list[Path | None]:
    if folder is None:
        if len(files) > 1 and emit not in ("listing", "json"):
            raise UsageError(f"--emit {emit} gives one output a file: use --out-dir")
        if emit == "obj" and output is None:
            raise UsageError("--emit obj needs -o or --out-dir")
        return [None] * len(files)
    if output:
        raise UsageError("give -o or --out-dir, not both")
    stems = ["stdin" if file == "-" else Path(file).stem for file in files]
    stem, count = Counter(stems).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{count} inputs would all be written to {stem}{FORMATS[emit].suffix}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}") from None
    return [folder / f"{stem}{FORMATS[emit].suffix}" for stem in stems]
