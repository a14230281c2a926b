"""Which form of the IR a proof starts from, and which of its names the machine code's stand for.

All of this is a hint: a wrong pair makes a proof fail, and never succeed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..frontend.builder.module import DagModule
from ..frontend.llvm import binding
from ..frontend.llvm.module import Module
from ..ir import function as ir
from ..ir.analysis.cfg import cfg_of
from ..ir.term import postorder
from ..isel.results import Refused, Selection
from .machine import Machine


@dataclass(frozen=True)
class Form:
    function: ir.Function
    is_given: bool
    """False if LLVM's passes on loops and memory have run."""
    names: Mapping[str, str] = field(default_factory=dict)
    """For a block, a phi or an `alloca` of the prepared IR, the name that it has here."""


def has_cycle(function: ir.Function) -> bool:
    order = {block: i for i, block in enumerate(cfg_of(function).order)}
    return any(order[s] <= i for block, i in order.items() for s in block.terminator.successors)


def _named(module: Module) -> Module:
    """LLVM numbers blocks and values anew after each change, but it keeps names."""
    parsed = binding.parse(module.text, module.name, module.dialect)
    for function in parsed.functions:
        for i, block in enumerate(function.blocks):
            block.name = block.name or f"block.{i}"
            for j, instruction in enumerate(block.instructions):
                if instruction.opcode in ("phi", "alloca") and not instruction.name:
                    instruction.name = f"{instruction.opcode}.{i}.{j}"
    return module.with_text(str(parsed))


def _names(function: ir.Function) -> list[str]:
    """Of its blocks, phis and stack objects."""
    terms = postorder(term for each in function.statements for term in ir.operands_of(each))
    slots = [term.data.name for term in terms if isinstance(term.data, ir.Slot)]
    blocks = function.blocks
    return [n for b in blocks for n in (b.name, *(str(p.result.data) for p in b.phis))] + slots


class Pairing:
    """For the functions of one module."""

    def __init__(self, selection: Selection, machine: type[Machine]) -> None:
        self.selection, self.target, self._machine = selection, selection.target, machine
        self._modules: tuple[Module, Module, Module] | None = None

    def forms(self, symbol: str) -> Iterator[Form]:
        """The IR as it was given comes first, unless a proof from there is hopeless."""
        selection, target = self.selection, self.target
        given = selection.source.function(symbol)
        if isinstance(selection.source, DagModule):  # No pass of LLVM has run on it.
            yield Form(given, True)
            return
        if not self._machine.is_structured:
            yield (
                Form(selection.module.function(symbol), False)
                if has_cycle(given)
                else Form(given, True)
            )
            return
        if self._modules is None:
            refused = [name for name, x in selection.outcomes.items() if isinstance(x, Refused)]
            named = _named(selection.source.without(refused))
            self._modules = (
                named,
                self._machine.reshaped(named, target),
                named.prepared(target.prepare),
            )
        first, reshaped, last = (module.function(symbol) for module in self._modules)
        names = dict(zip(_names(selection.module.function(symbol)), _names(last), strict=False))
        if set(_names(first)) <= set(_names(reshaped)):
            yield Form(first, True, names)
        yield Form(reshaped, False, names)
