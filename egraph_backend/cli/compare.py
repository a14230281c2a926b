"""`egsel compare`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..errors import UsageError
from . import options


@click.command("compare")
@options.files
@options.target
@click.option(
    "-s",
    "--strategies",
    default="munch,greedy,ilp",
    show_default=True,
    metavar="A,B,...",
    help="Strategies, baselines such as llc, or FILE.py:NAME.",
)
@options.cost
@options.rules
@options.trust
@click.option("--without", multiple=True, metavar="GLOB", help="Switch off these rules or groups.")
@options.functions
@options.jobs
@click.option("--cycles", is_flag=True, help="Also measure cycles with llvm-mca.")
@click.option("--check", is_flag=True, help="Also run `egsel check` on each selection.")
@click.option(
    "--limit", type=click.IntRange(1), default=120, show_default=True, help="Seconds a function."
)
@click.option("--journal", type=Path, help="Record results here, and resume from those it has.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--csv", type=Path, help="Write a row for each function and strategy.")
@click.option("--html", type=Path, help="Write a report.")
def command(
    files: tuple[str, ...],
    cpu: str,
    strategies: str,
    rule_files: tuple[str, ...],
    csv: Path | None,
    html: Path | None,
    **settings: Any,
) -> None:
    """Compare selection strategies on the functions of each FILE."""
    from ..study import compare  # pandas is slow to import, and --help does not need it.

    for path in (csv, html, settings["journal"]):
        if path and not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: {path.parent} is no folder")
    names = [name.strip() for name in strategies.split(",") if name.strip()]
    study = compare(files, cpu, names, rules=rule_files, **settings)
    click.echo(study)
    if csv:
        options.write_whole(csv, study.to_csv())
    if html:
        options.write_whole(html, study.to_html())
    if "interrupted" in study.about:
        click.echo("egsel: interrupted; a run with --journal resumes where it stopped", err=True)
        sys.exit(130)
    failed = [row for row in study.rows if row["status"] != "ok" or row.get("check") == "wrong"]
    for row in failed:
        cause = row["status"] if row["status"] != "ok" else "the code is wrong"
        click.echo(f"{row['file']}: {row['function']}: {row['strategy']}: {cause}", err=True)
    sys.exit(bool(failed))
