"""`egsel check`."""

import json
import sys
from collections import Counter
from dataclasses import asdict

import click
from tqdm import tqdm

from ..checker.validate import VERDICTS, check_selection
from ..errors import UsageError
from . import options
from .inputs import each_selection

_BATCH_BYTES = 40_000
"""Checking is slow, and verdicts appear only as a batch ends."""


@click.command("check")
@options.files
@options.selecting
@options.strategy
@options.functions
@options.jobs
@options.relocation
@options.as_json
def command(
    *,
    files: tuple[str, ...],
    settings: options.Settings,
    functions: tuple[str, ...],
    jobs: int,
    as_json: bool,
) -> None:
    """Select each FILE, and check the machine code against the IR."""
    counts, found, failed = Counter[str](), set(), False
    outcomes = each_selection(
        files, settings, check_selection, functions=functions, jobs=jobs, batch_bytes=_BATCH_BYTES
    )
    for outcome in tqdm(outcomes, total=len(files), disable=None, leave=False):
        for message in outcome.errors + outcome.refusals:
            tqdm.write(message, sys.stderr)
            failed = True
        if not (outcome.functions or outcome.errors or functions):
            tqdm.write(f"{outcome.name}: no function is defined here", sys.stderr)
        found.update(outcome.functions)
        for checked in outcome.value or ():
            counts[checked.verdict] += 1
            tqdm.write(json.dumps(asdict(checked)) if as_json else str(checked))
        sys.stdout.flush()
    if not failed and (missing := [name for name in functions if name not in found]):
        raise UsageError(f"no function is named {missing[0]!r}")
    click.echo(", ".join(f"{counts[name]} {name}" for name in VERDICTS if counts[name]), err=True)
    sys.exit(failed or counts["wrong"] > 0)
