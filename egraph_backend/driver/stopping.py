"""Stopping early: a part of the table of stages, and then a stage that prints."""

from collections.abc import Sequence
from dataclasses import replace

from ..emit.passes import machine_passes
from ..errors import UsageError
from ..extract.phased import Phased
from ..frontend.dumps.writer import Writer
from ..frontend.names import display_name
from ..isel.legal_dag import legal_dag
from ..lower.region import Region
from ..machine.target import Target
from .setup import Setup
from .stages import STAGES, Saturated, Stage, Unit, between


def stops(target: Target) -> dict[str, str]:
    """The names that `select --stop-after` takes, in order, each with the stage that it is in."""
    parts = {
        "passes": [each.name for each in target.pipeline],
        "machine-passes": [each.name for each in machine_passes(target)],
    }
    found: dict[str, str] = {}
    for stage in STAGES:
        found |= dict.fromkeys([*parts.get(stage.name, ()), stage.name], stage.name)
    return found | {"legalize": "rewrite"}


def stopping_after(name: str, setup: Setup) -> tuple[Setup, list[Stage]]:
    """What `select_modules` needs in order to print each function after a stage or a pass."""
    if name not in (known := stops(setup.target)):
        raise UsageError(f"{setup.target.name} has no stage {name!r}; it has {', '.join(known)}")
    stages, setup = list(between("prepare", known[name])), replace(setup, last_pass=name, keep=True)
    if name == "legalize":
        # No pattern of the target runs. A dump has a DAG for each block.
        generic = Phased([lambda rule, is_pattern: not is_pattern], setup.strategy)
        setup = replace(setup, strategy=generic, scope="block")
        stages.append(Stage(name, Unit.REGION, _legalize, _legal_text))
    show = stages[-1].show
    return setup, [*stages, Stage("print", Unit.FUNCTION, lambda value, _: show(value), str)]


def _legalize(saturated: Saturated, setup: Setup) -> Region:
    """Take the cheapest generic DAG that is legal."""
    forms, _ = legal_dag(*saturated, setup.catalogs[-1], setup.strategy)
    return saturated.region.rewritten(forms)


def _legal_text(regions: Sequence[Region]) -> str:
    """In the notation of LLVM's dumps."""
    name, texts = display_name(regions[0].function.code.source.symbol.name), []
    for number, region in enumerate(regions):
        writer, roots = Writer(), list(region.needs.values())
        writer.effects(roots)
        for i, root in enumerate(root for root in roots if not root.type.is_memory):
            writer.write(root, f"$result{i}")
        texts.append(writer.text("Legalized", number, name, region.plans[0].block.name))
    return "\n".join(texts)
