"""LLVM's back half: registers, scheduling and frames, after our selection. It never selects."""

import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from ..errors import ToolError, Unsupported, UsageError
from ..frontend.vocabulary import kept_features
from ..isel.results import Selected, Selection
from ..machine.target import Target, cpus, find
from .exceptions import with_exception_tables
from .mir import mir

_Output = TypeVar("_Output", str, bytes)

RELEASE = 22
"""The only LLVM release that is accepted. MIR changes between releases, at times silently."""


@cache
def locate(tool: str) -> str:
    for name in (f"{tool}-{RELEASE}", tool):
        if path := shutil.which(name):
            version = "" if name != tool else run([path, "--version"], "").decode()
            if name != tool or re.search(rf"version {RELEASE}\.", version):
                return path
    raise ToolError(
        f"{tool}-{RELEASE} is not on PATH. Install it with `apt install llvm-{RELEASE}` or "
        f"`conda install -c conda-forge llvm-tools={RELEASE}`; "
        "--emit listing, json and mir need no tool"
    )


def run(command: list[str], text: str) -> bytes:
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        raise ToolError(f"{command[0]} failed: " + "\n".join(lines[:8]))
    return done.stdout


def assembly(selection: Selection, *flags: str) -> str:
    """`flags` go to llc, as `-verify-machineinstrs` does in the tests."""
    target = selection.target
    is_pic = selection.linking.pic or "PIC Level" in selection.module.flags
    command = [
        locate("llc"),
        "-x=mir",
        "-O2",
        "-start-before=finalize-isel",
        f"-mcpu={target.name}",
    ]
    command += [*_shared_features(selection), *target.llc_flags, *flags]
    if is_pic:
        command.append("-relocation-model=pic")
    if "INLINEASM_BR" in (code := mir(selection)):
        # When it reads MIR, llc's assembly parser mistakes the label of an `asm goto` for a new
        # symbol.
        command += ["-no-integrated-as", "-binutils-version=none"]
    text = target.fix_assembly(run(command, code).decode())
    return with_exception_tables(text, [function.code for function in selection.functions])


def cpu_flags(target: Target) -> list[str]:
    """The flags that name the CPU to an LLVM tool, with any features that a variant of it adds."""
    usual = find(target.name).llc_flags if target.name in cpus() else ()
    features = [x for x in target.llc_flags if x.startswith("-mattr") and x not in usual]
    return [f"-mcpu={target.name}", *features]


def object_file(selection: Selection) -> bytes:
    target = selection.target
    if not target.has_assembler:
        raise UsageError(f"LLVM has no assembler for {target.name}; use --emit asm")
    command = [locate("llvm-mc"), f"-triple={selection.module.triple}", *cpu_flags(target)]
    command += _shared_features(selection)
    return run([*command, "-filetype=obj", "-o", "-"], assembly(selection))


def _shared_features(selection: Selection) -> list[str]:
    """The `-mattr` flag with the features that all functions ask for.

    Some, such as `relax`, only act on a whole file.
    """
    vocabulary = selection.target.dialect.vocabulary
    lists = [kept_features(function.code.source, vocabulary) for function in selection.functions]
    shared = [name for own in lists[:1] for name in own if all(name in each for each in lists)]
    return [f"-mattr={','.join(shared)}"] if shared else []


def refusing_rejected(render: Callable[[Selection], _Output], selection: Selection) -> _Output:
    """Call `render`. Each function that LLVM's tools reject is refused, and the others are kept."""

    def failure(symbols: Sequence[str]) -> ToolError | None:
        try:
            render(replace(selection, outcomes={s: selection.outcomes[s] for s in symbols}))
        except ToolError as error:
            return error
        return None

    def search(symbols: Sequence[str]) -> None:
        if not (error := failure(symbols)):
            return
        if half := len(symbols) // 2:
            search(symbols[:half])
            search(symbols[half:])
        else:
            selection.refuse(symbols[0], Unsupported(str(error)))

    try:
        return render(selection)
    except ToolError:
        if failure([]):  # No function is to blame.
            raise
    search([symbol for symbol, o in selection.outcomes.items() if isinstance(o, Selected)])
    return render(selection)
