"""Stopping early: a function as any stage of the pipeline leaves it."""

from dataclasses import dataclass
from typing import Any

from .emit.stages import egraph_text, plan_text
from .errors import UsageError
from .frontend.module import display_name
from .ir.function import Function
from .ir.printer import function_text
from .machine.code import MachineFunction
from .machine.convention import Placement
from .machine.target import Target
from .selection import Job, Selected, Selection, Selector


def stages(target: Target) -> list[str]:
    """The names that `select --stop-after` takes, in the order of the pipeline."""
    return ["read", *(each.name for each in target.pipeline), "plan", "rewrite", "legalize"]


@dataclass
class Stopped(Selected):
    """Its `code` has no instructions."""

    text: str = ""


class Stopper(Selector):
    """A selector that goes no further than one stage."""

    def __init__(self, target: str | Target, stage: str, **options: Any) -> None:
        super().__init__(target, **options)
        self.stage = stage
        if stage not in (known := stages(self.target)):
            raise UsageError(
                f"{self.target.name} has no stage {stage!r}; it has {', '.join(known)}"
            )

    def _start(self, selection: Selection, symbol: str, function: Function) -> list[Job]:
        code = MachineFunction(function, Placement())
        text = self._text(function)
        selection.outcomes[symbol] = Stopped(display_name(symbol), code, 0, False, 0, "", text=text)
        return []

    def _text(self, function: Function) -> str:
        if self.stage in ("plan", "rewrite"):
            lowering = self.lower(function)
            if self.stage == "plan":
                return plan_text(lowering)
            return egraph_text(lowering, self._rewrite(lowering.regions))
        for each in self.target.pipeline[: stages(self.target).index(self.stage)]:
            function = each.run(function)
        return function_text(function)


def stopped_text(selection: Selection) -> str:
    return "\n".join(f.text for f in selection.functions if isinstance(f, Stopped))
