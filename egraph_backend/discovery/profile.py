"""How often each block of a program runs, counted in a build that has a marker in each."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..driver.setup import Setup
from ..driver.stages import between, through
from ..emit.llvm_tools import assembly
from ..errors import ToolError
from ..isel.joining import Scheduled
from ..isel.results import Selected, Selection
from ..machine.code import MachineInstr, Phi, plain
from ..machine.plan import Plan
from ..machine.target import Target
from ..study.execution import can_run, execute

_MARKER = "egsel.block."
_SECONDS = 60


class Profile(NamedTuple):
    runs: Counter[Plan]
    elsewhere: int
    """The instructions that ran in libraries."""


def _marker(target: Target, number: int) -> MachineInstr:
    """One idle instruction with a symbol. If llc copies its block, each copy gets another `uid`."""
    assert target.stand_in
    name = f"{_MARKER}{number}.${{{{:uid}}}}"
    lines = f"{name}:", target.stand_in.jump.format(label="1f"), "1:", f".size {name}, .-{name}"
    return plain("INLINEASM", None, '&"' + "\\0A".join(lines) + '", 1')


def _marked(function: Selected, plans: list[Plan], setup: Setup) -> Selected:
    """A marker's number is the place of its block in `plans`, to which this adds."""
    regions = [Scheduled(cover, keep=False, traces=False) for cover in function.regions]
    for region in regions:
        for plan in region.region.plans:
            instrs = region.instrs[plan.block]
            phis = sum(isinstance(instr, Phi) for instr in instrs)
            marker = _marker(setup.target, len(plans))
            region.instrs[plan.block] = [*instrs[:phis], marker, *instrs[phis:]]
            plans.append(plan)
    marked: Selected = through(between("join", "machine-passes"), regions, setup)
    return marked


def profile(selection: Selection, setup: Setup) -> Profile | None:
    """Of a selection that has kept its e-graphs. None if it is no program that runs here."""
    names = {function.name for function in selection.functions}
    if not can_run(selection.target) or "main" not in names or selection.refused:
        return None
    plans: list[Plan] = []
    functions = zip(selection.outcomes, selection.functions, strict=True)
    marked = replace(selection, outcomes={s: _marked(f, plans, setup) for s, f in functions})
    with suppress(ToolError):  # It needs other files, or the tools to run it are missing.
        run = execute(assembly(marked), selection.target, _SECONDS)
        if run.counts:
            runs = Counter[Plan]()
            for name, count in run.counts.items():
                if name.startswith(_MARKER):
                    runs[plans[int(name.split(".")[2])]] += count
            return Profile(runs, run.total - sum(run.counts.get(name, 0) for name in names))
    return None
