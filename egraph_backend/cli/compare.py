"""`egsel compare`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from . import options

_several = partial(click.option, multiple=True)


def _each(given: tuple[str, ...]) -> list[str]:
    return [name.strip() for text in given for name in text.split(",") if name.strip()]


@click.command("compare")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@_several("-t", "--target", "cpus", required=True, metavar="CPU,...", help="See `egsel targets`.")
@_several(
    "-s",
    "--strategies",
    default=["munch,greedy,ilp"],
    show_default=True,
    metavar="A,B,...",
    help="Strategies, baselines such as llc, or FILE.py:NAME.",
)
@_several("--cost", "costs", metavar="MODEL,...", help="speed, size, latency or FILE.py:NAME.")
@_several("--budget", metavar="NAME=N,...", help="Limits of rewriting, as nodes=300.")
@_several("--scope", "scopes", default=["function"], metavar="SCOPE,...", help="function or block.")
@_several("--rule-set", "rule_sets", metavar="SET", help="default, with=FILE.py or without=GLOB.")
@options.rules
@options.trust
@options.without
@options.functions
@options.cflags
@options.jobs
@click.option("--run", is_flag=True, help="Run each program: count under qemu, time on the host.")
@click.option(
    "--cycles", is_flag=True, help="Also model cycles with llvm-mca: with --run, as it ran."
)
@click.option("--reference", metavar="CELL", help="Take ratios to this cell, and not to llc.")
@click.option("--check", is_flag=True, help="Also run `egsel check` on each selection.")
@click.option(
    "--limit",
    type=click.IntRange(1, 1_000_000),
    default=120,
    show_default=True,
    help="Seconds a function.",
)
@click.option("--journal", type=Path, help="Record results here, and resume from those it has.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--csv", type=Path, help="Write a row for each function and setting.")
@click.option("--html", type=Path, help="Write a report.")
def command(
    *,
    files: tuple[str, ...],
    cpus: tuple[str, ...],
    strategies: tuple[str, ...],
    costs: tuple[str, ...],
    scopes: tuple[str, ...],
    rule_files: tuple[str, ...],
    csv: Path | None,
    html: Path | None,
    **settings: Any,
) -> None:
    """Compare selection strategies on each FILE: IR, a dump, C or C++. Without any, on a suite.

    Give -t, -s, --cost, --budget, --scope or --rule-set several times to try every combination.
    """
    from ..study import compare  # pandas is slow to import, and --help does not need it.

    options.protect(csv, html, settings["journal"])
    settings |= {"cost": _each(costs), "scope": _each(scopes), "rules": rule_files}
    study = compare(files, _each(cpus), _each(strategies), **settings)
    if csv:
        options.write_whole(csv, study.to_csv())
    if html:
        options.write_whole(html, study.to_html())
    click.echo(study)
    if "interrupted" in study.about:
        click.echo("egsel: interrupted; a run with --journal resumes where it stopped", err=True)
        sys.exit(130)
    for line in study.failures:
        click.echo(line, err=True)
    sys.exit(bool(study.failures))
