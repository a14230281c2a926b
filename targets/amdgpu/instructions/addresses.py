"""The ways in which each kind of memory is addressed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i64
from egraph_backend.machine import Bank, Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, MachineInstr
from egraph_backend.machine.costs import HELD
from egraph_backend.machine.tables import same

from ..features import Chip
from ..nodes.integers import BASE, LANE_ADDRESS
from ..types import CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE, REGION
from .encodings import EXEC, step
from .operands import S32, SLOT, V32, scalar_register, vector

STACK_BUFFER = "$sgpr0_sgpr1_sgpr2_sgpr3"
_FLAT_SCRATCH = f"{EXEC}, implicit $flat_scr"
_NEW_ZERO = HELD / 2
"""What a mode's register of zeros adds to its count.

All accesses share one, so it costs less than any other live register.
"""


@dataclass(frozen=True)
class Mode:
    """An addressing mode.

    In its syntax, `{0}` and `{1}` are the registers, and `{data}` includes a comma.
    """

    opcode: str
    """A format, with `{}` for the name of the access."""
    registers: tuple[Operand, ...]
    address: Callable[..., Term]
    syntax: str
    offset: Immediate
    implicit: str = EXEC
    load_syntax: str | None = None
    """For a load, if the registers come in another order."""
    needs_base: bool = False
    """Whether it takes an offset only from an address that is marked as `BASE`."""
    latency: int = 80


def _flat(chip: Chip) -> Iterator[Mode]:
    syntax, offset = "{0}, {data}{offset}, {policy}", Immediate.unsigned(12)
    yield Mode("FLAT_{}", (vector(i64),), same, syntax, offset, _FLAT_SCRATCH, needs_base=True)


def _global(chip: Chip) -> Iterator[Mode]:
    offset, base = Immediate.signed(13), scalar_register(i64)
    yield Mode("GLOBAL_{}", (vector(i64),), same, "{0}, {data}{offset}, {policy}", offset)
    indexed = Mode(
        "GLOBAL_{}_SADDR", (base, vector(i32)), lambda p, x: p + x.zext(64),
        "{1}, {data}{0}, {offset}, {policy}", offset, load_syntax="{0}, {1}, {offset}, {policy}",
    )  # fmt: skip
    yield indexed
    yield replace(indexed, registers=(base,), address=same)


def _shared(chip: Chip, *, is_global: bool) -> Iterator[Mode]:
    """The global data share takes its bounds from M0."""
    mode = Mode(
        "DS_{}", (vector(i32),), same, f"{{0}}, {{data}}{{offset}}, {int(is_global)}",
        Immediate.unsigned(16), f"implicit $m0, {EXEC}" if is_global else EXEC, latency=20,
    )  # fmt: skip
    yield mode
    yield replace(mode, registers=())


def _private(chip: Chip) -> Iterator[Mode]:
    if chip.has_flat_scratch:
        syntax, offset = "{data}{0}, {offset}, 0", Immediate.signed(13)
        scratch = partial(Mode, offset=offset, implicit=_FLAT_SCRATCH, needs_base=True)
        yield scratch("SCRATCH_{}", (vector(i32),), same, syntax)
        yield scratch("SCRATCH_{}_SADDR", (scalar_register(i32),), same, syntax)
        yield scratch("SCRATCH_{}_SADDR", (Operand(i32, SLOT),), same, syntax, needs_base=False)
        return
    offset = Immediate.unsigned(12)
    syntax = f"{{data}}{{0}}, {STACK_BUFFER}, 0, {{offset}}, 0, 0"
    yield Mode("BUFFER_{}_OFFEN", (Operand(i32, SLOT, V32),), same, syntax, offset)
    syntax = f"{{data}}{STACK_BUFFER}, {{0}}, {{offset}}, 0, 0"
    yield Mode("BUFFER_{}_OFFSET", (Operand(i32, S32),), LANE_ADDRESS, syntax, offset)
    syntax = f"{{data}}{STACK_BUFFER}, 0, {{offset}}, 0, 0"
    yield Mode("BUFFER_{}_OFFSET", (), same, syntax, offset)


MODES: dict[Type, Callable[[Chip], Iterator[Mode]]] = {
    FLAT: _flat,
    GLOBAL: _global,
    CONSTANT: _global,
    LOCAL: partial(_shared, is_global=False),
    REGION: partial(_shared, is_global=True),
    PRIVATE: _private,
}


def _addressed(mode: Mode, has_offset: bool, access: Callable[..., Term], *operands: Term) -> Term:
    count = len(mode.registers)
    if not count:
        address = operands[0]
    else:
        address = mode.address(*operands[:count])
        if has_offset:
            address = (BASE(address) if mode.needs_base else address) + operands[count]
    state, *data = operands[count + has_offset :]
    return access(state, address, *data)


def _with_zero(syntax: str, instr: Apply) -> Iterator[MachineInstr]:
    """Expand to a move of 0 and the access. The new register is the access's last operand."""
    yield (zero := step(V32, "V_MOV_B32_e32", f"0, {EXEC}"))
    operands = [*instr.instruction.operands, vector(i32)]
    instruction = replace(instr.instruction, operands=operands, syntax=syntax, expand=None)
    instruction.accesses = instr.instruction.accesses
    yield replace(instr, operands=(*instr.operands, *zero.results), instruction=instruction)


def addressed(
    chip: Chip,
    space: Type,
    name: str,
    access: Callable[..., Term],
    data: Sequence[Operand],
    result: Bank,
    *,
    ending: str = "",
    policy: int = 0,
    merges: bool = False,
    **options: Any,
) -> Iterator[Instruction]:
    """The forms of an access: in each addressing mode, with and without an offset.

    `access` takes a state, an address and the data. The instruction takes the parts of the address,
    the state and the data. A load that `merges` keeps part of its data register, which MIR names
    last.
    """
    for mode in MODES[space](chip):
        count = len(mode.registers)
        for has_offset in (False, True)[not count :]:
            offset = [Operand(i32 if space.width == 32 else i64, mode.offset)] if has_offset else []
            operands = [*mode.registers, *offset, Operand(space), *data]
            template = mode.syntax if data and not merges else mode.load_syntax or mode.syntax
            if merges:
                template = template.replace("{data}", "") + f", {{{{{len(operands) - 1}}}}}"
            lacks_register = f"{{{count}}}" in template
            spell = partial(
                template.format,
                data="".join(f"{{{i}}}, " for i in range(len(operands) - len(data), len(operands))),
                offset=f"{{{count}}}" if has_offset else 0,
                policy=policy,
            )
            registers = [f"{{{i}}}" for i in range(count)]
            with_zero = partial(_with_zero, spell(*registers, f"{{{len(operands)}}}"))
            total = 1 + _NEW_ZERO if lacks_register else 1
            yield Instruction(
                mode.opcode.format(name) + ending, partial(_addressed, mode, has_offset, access),
                operands, result, syntax=spell(*registers, "zero"), implicit=mode.implicit,
                count=total, size=8, latency=mode.latency,
                expand=with_zero if lacks_register else None, **options,
            )  # fmt: skip
