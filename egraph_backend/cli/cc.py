"""`egsel cc` and `egsel c++`: clang preprocesses, optimises and links, and egsel selects."""

import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ..driver.inputs import cpu_flags
from ..emit import FORMATS
from ..emit.llvm_tools import locate
from ..errors import UsageError
from ..isel.results import Selection
from ..machine.host import host_cpu
from ..machine.target import cpus, find
from . import options
from .clang import Listing, Step
from .inputs import each_selection

VARIABLE = "EGSEL_FLAGS"
_FOR_LLC = {
    "-ffunction-sections": "-function-sections",
    "-fdata-sections": "-data-sections",
    "-fno-use-init-array": "-use-ctors",
    "-fstack-size-section": "-stack-size-section",
    "-fno-zero-initialized-in-bss": "-nozero-initialized-in-bss",
}
"""Options of clang's front end that leave no mark in the IR, each with its name for llc."""
_REFUSED = re.compile(r"-femulated-tls|-exception-model=sjlj|-fbasic-block-sections=.*")


def _render(step: Step, selection: Selection) -> str | bytes | None:
    if selection.refused:
        return None
    flags = [_FOR_LLC[word] for word in step.words if word in _FOR_LLC]
    target = replace(selection.target, llc_flags=[*selection.target.llc_flags, *flags])
    return FORMATS[str(step.format)].render(replace(selection, target=target))


@click.command(VARIABLE, add_help_option=False)
@options.selecting
@options.strategy
@options.scope
@click.option("-j", "--jobs", type=click.IntRange(1), default=1)
@click.pass_context
def _select(context: click.Context, *, settings: options.Settings, jobs: int) -> None:
    """Takes a step of clang's, with the options that the environment variable may hold."""
    step, ir = context.obj
    (outcome,) = each_selection([str(ir)], settings, partial(_render, step), jobs=jobs)
    for message in outcome.errors + outcome.refusals:
        place = rf"{re.escape(str(ir))}(:\d+)?"
        click.echo(re.sub(place, lambda _: step.words[-1], message), err=True)
    if outcome.value is None:
        sys.exit(1)
    output = step.after("-o")
    options.write_whole(Path("/dev/stdout" if output == "-" else output), outcome.value)


def _vet(step: Step) -> None:
    if step.asks_for_lto:
        raise UsageError("with -flto or bitcode, the linker would have LLVM select; build without")
    if not step.format:
        return
    if (cpu := step.after("-target-cpu")) not in cpus():
        raise UsageError(
            f"egsel lacks the CPU {cpu}; pass -march or -mcpu with one of {', '.join(cpus())}"
        )
    if word := next(filter(_REFUSED.fullmatch, step.words), None):
        raise UsageError(f"{word} needs code that egsel does not write")


def _take(step: Step, folder: str) -> None:
    ir = Path(folder, "egsel.bc")
    if status := subprocess.run(step.giving_ir(ir) if step.format else step.words).returncode:
        sys.exit(max(status, 1))
    if step.format:
        given = ["-t", str(step.after("-target-cpu")), *shlex.split(os.environ.get(VARIABLE, ""))]
        _select.main(given, VARIABLE, obj=(step, ir), standalone_mode=False)


def _listing(clang: Sequence[str], arguments: Sequence[str], folder: str) -> Listing:
    """The host's CPU comes first on the command line, so that the user's own choice wins."""
    if cpu := host_cpu():
        default = [
            "--start-no-unused-arguments",
            *cpu_flags(find(cpu)),
            "--end-no-unused-arguments",
        ]
        found = Listing.of([*clang, *default, *arguments], folder)
        if found.architecture == platform.machine():
            return found
    return Listing.of([*clang, *arguments], folder)


class _Compiler(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """All of them are clang's, `--` too."""
        if args in (["-h"], ["--help"]):
            return super().parse_args(ctx, args)
        ctx.args = args
        return args


@click.command("cc", cls=_Compiler, options_metavar="CLANG_ARGUMENTS...")
@click.pass_context
def command(context: click.Context) -> None:
    """Compile and link as clang does, with egsel's selection: make CC="egsel cc".

    The CPU follows from --target, -march and -mcpu, and is the host's by default. The environment
    variable EGSEL_FLAGS passes --rules, --trust-rules, --cost, --strategy, --scope and --jobs.
    """
    clang = [locate("clang"), *(["--driver-mode=g++"] if context.info_name == "c++" else [])]
    with tempfile.TemporaryDirectory(prefix="egsel-") as folder:
        listing = _listing(clang, context.args, folder)
        steps = [] if "-###" in context.args else listing.steps
        for step in steps:
            _vet(step)
        if "-###" in context.args or not (listing.status or any(step.format for step in steps)):
            sys.exit(subprocess.run(listing.command).returncode)
        is_verbose = any(step.is_front_end and "-v" in step.words for step in steps)
        for line in [listing.text] if is_verbose else listing.diagnostics:
            click.echo(line, err=True)
        if listing.status:
            sys.exit(1)
        for step in steps:
            _take(step, folder)
