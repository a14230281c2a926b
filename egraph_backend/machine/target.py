"""A target is one CPU. Packages offer theirs through the `egsel.cpus` entry points."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import EntryPoints, distributions

from ..errors import UsageError
from ..frontend.dialect import Dialect
from ..frontend.llvm.module import Module
from ..ir.operation import Operator
from ..ir.types import Type
from ..passes import Pass
from ..passes.division import wide_division
from ..passes.limits import widest_products
from ..passes.masked import MASKED_ACCESSES
from ..passes.switches import switches
from ..rewrite import RuleSet
from ..user_files import run_file
from .code import MachinePass
from .costs import MODELS, CostModel
from .cpu import Cpu
from .custom import StandIn
from .instruction import Instruction
from .lowering import Lowering


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Target(Cpu):
    description: str
    dialect: Dialect
    patterns: RuleSet
    """Its own rules, which are added to the generic ones."""
    lowering: type[Lowering]
    jump: str
    """The opcode of an unconditional branch."""
    costs: Mapping[str, CostModel] = field(default_factory=lambda: MODELS)
    """The cost models by name. The first is the default."""
    keeps_order: bool = False
    """Whether to keep the input's order of instructions, even if another needs fewer registers."""
    needs_alignment: frozenset[Type] = frozenset()
    """The types of memory in which instructions rely on alignment.

    No rule may make an access to them less aligned.
    """
    is_divergent: Callable[[Operator], bool] = lambda op: False
    """Whether lanes may disagree on a node although they agree on its operands."""
    prepare: Callable[[Module], Module] = lambda module: module
    """Runs those of LLVM's passes that only reshape control flow, loops or memory."""
    passes: Sequence[Pass] = (switches(),)
    """Its own part of the `pipeline`."""
    machine_passes: Sequence[MachinePass] = ()
    """What it does to the selected code, such as packing it into groups."""
    llc_flags: Sequence[str] = ()
    fix_assembly: Callable[[str], str] = str
    """Edits llc's assembly, for what MIR cannot express."""
    has_assembler: bool = True
    comment: str = "#"
    """What starts a comment in its assembly."""
    count_assembly: Callable[[str], int] = lambda body: len(re.findall(r"(?m)^\s+[A-Za-z]", body))
    """Counts the instructions in one function's assembly, from which comments have been removed."""
    baselines: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"llc": ()})
    """LLVM's own selectors, each with the flags that choose it."""
    stand_in: StandIn | None = None
    """How it runs custom instructions. If None, it takes none."""
    steps: Callable[[], Iterable[Instruction]] = tuple
    """The forms that only the sequences of `expand=` use. They are never selected."""
    simulator: str | None = None
    """The module that tells the checker what this target's `Pseudo` instructions do."""

    def __repr__(self) -> str:
        return f"<target {self.name}>"

    @cached_property
    def rules(self) -> RuleSet:
        return generic_rules() + self.patterns

    @cached_property
    def pipeline(self) -> list[Pass]:
        """What a function goes through between reading and planning."""
        limits = widest_products(self.legal.integers[-1])
        return [limits, wide_division(self.legal.divides), MASKED_ACCESSES, *self.passes]


@cache
def _entry_points() -> EntryPoints:
    """Finding them reads a file of each installed package, so it is done once."""
    return EntryPoints(point for package in distributions() for point in package.entry_points)


def _registered() -> EntryPoints:
    return _entry_points().select(group="egsel.cpus")


@cache
def generic_rules() -> RuleSet:
    """The rules for all targets, which packages offer through the `egsel.rules` entry points."""
    points = _entry_points().select(group="egsel.rules")
    return sum((points[name].load() for name in sorted(points.names)), RuleSet())


def cpus() -> list[str]:
    return sorted(_registered().names)


def _defined_in(file: str, name: str) -> Target:
    try:
        names = run_file(file)
    except Exception as error:
        raise UsageError(f"{file}: {error}") from error
    targets = {key: value for key, value in names.items() if isinstance(value, Target)}
    if name not in targets:
        known = f"the known ones are {', '.join(targets)}" if targets else "it defines none"
        raise UsageError(f"{file} has no target {name!r}; {known}")
    return targets[name]


@cache
def find(cpu: str | Target) -> Target:
    """The target of a CPU's name, or a user's as `FILE.py:NAME`.

    An entry point is a function from the CPU's name to the `Target`.
    """
    if isinstance(cpu, Target):
        return cpu
    file, colon, name = cpu.rpartition(":")
    if colon:
        return _defined_in(file, name)
    if cpu not in _registered().names:
        raise UsageError(f"unknown CPU {cpu!r}; the known ones are {', '.join(cpus())}")
    target: Target = _registered()[cpu].load()(cpu)
    return target
