"""The obligation of an instruction with `expand=`: its sequence does what its meaning says.

Of a call to a support routine, only the name is held to the meaning. A sequence with a line that
cannot be read back has no obligation.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from ..ir.function import State
from ..ir.term import Term, const
from ..ir.types import Type, integer
from ..machine.code import Apply, Literal, MachineBlock, MachineInstr, Pseudo, Register, Value
from ..machine.instruction import EFFECT, Bank, Immediate, Instruction, Operand
from ..machine.target import Target
from ..rewrite import Refine, Rule
from .routines import meaning_of
from .sequences import Reader, Unread, by_opcode

_MOST_CONSTANTS = 32


def _constants(kind: Immediate, t: Type) -> list[Literal]:
    """The small ones and those near a power of two. Of many, only the ends and those near 0."""
    near = (sign * (1 << k) + d for k in range(t.bits) for sign in (1, -1) for d in (-1, 0))
    found = sorted({n & t.mask for n in (*range(256), *near) if kind.fits(n & t.mask, t)})
    if len(found) > _MOST_CONSTANTS:
        signed = sorted(found, key=t.signed)
        found = list(dict.fromkeys([*found[:2], found[-1], signed[0], signed[-1]]))
    return [Literal(bits, kind) for bits in found]


def _values(operand: Operand) -> Sequence[Value]:
    """A register if it may be one. An address, which is an inline operand, counts as one."""
    banks = sorted((k for k in operand.kinds if isinstance(k, Bank)), key=lambda k: k.inline)
    if banks:
        return [State(0) if banks[0] is EFFECT else Register(banks[0])]
    kinds = (kind for kind in operand.kinds if isinstance(kind, Immediate))
    if constants := [each for kind in kinds for each in _constants(kind, operand.type)]:
        return constants
    raise Unread


def _uses(instruction: Instruction) -> Iterator[tuple[Apply, list[MachineInstr]]]:
    """Enough of them for each constant to turn up, each with its sequence."""
    assert instruction.expand
    choices = list(map(_values, instruction.operands))
    for i in range(max(map(len, choices), default=1)):
        operands = tuple(values[i % len(values)] for values in choices)
        results = tuple(map(Register, instruction.banks))
        use = Apply(results, operands, MachineBlock("next"), instruction=instruction)
        try:
            lines = list(instruction.expand(use))
        except (AssertionError, AttributeError):
            if not any(isinstance(each, Register) and each.bank.inline for each in operands):
                raise
            raise Unread from None  # It looks into an inline operand.
        yield use, lines


def _texts(lines: Sequence[MachineInstr]) -> list[str]:
    return [f"{instr.opcode} {instr.syntax}" for instr in lines if isinstance(instr, Pseudo)]


def _routine(lines: Sequence[MachineInstr]) -> Callable[..., Term] | None:
    """The meaning of the routine, if the sequence calls one."""
    names = [name for text in _texts(lines) for name in re.findall(r"&(\w+)", text)]
    return meaning_of(names[0]) if len(names) == 1 else None


def _passes_on(use: Apply, lines: Sequence[MachineInstr]) -> bool:
    """Whether each constant goes into some line as it is."""
    operands = {id(operand) for instr in lines for operand in instr.operands}
    return all(id(each) in operands for each in use.operands if isinstance(each, Literal))


def _claims(
    use: Apply, lines: Sequence[MachineInstr], reader: Reader, *, is_general: bool
) -> list[Refine]:
    """For the constants of this use, or if the lines only pass them on, for all."""
    instruction = use.instruction
    values = [
        const(operand.bits, p.type) if isinstance(operand, Literal) and not is_general else p
        for operand, p in zip(use.operands, instruction.parameters, strict=True)
    ]
    for operand, value in zip(use.operands, values, strict=True):
        reader.give(operand, value)
    for instr in lines:
        reader.run(instr)
    guards = [p.is_plain() for p in instruction.parameters if p.type.is_memory]
    made, claims = instruction.meaning(*values), []
    for result, meaning in zip(
        use.results, made if isinstance(made, tuple) else [made], strict=True
    ):
        sides = list(reader.compared(result, meaning))
        if not sides[0].args:  # A pattern must be an operation.
            sides = [~side.bitcast(integer(side.type.bits)) for side in sides]
        claims.append(Refine(sides[0], sides[1], when=guards))
    return claims


def _obligation(instruction: Instruction, name: str, reader: Callable[[], Reader]) -> Rule:
    uses = list(_uses(instruction))
    if routine := _routine(uses[0][1]):
        called = partial(routine, *instruction.parameters)
        return Rule(lambda: Refine(instruction.meanings[0], called()), {}, name=f"{name}.calls")
    is_general = all(_passes_on(*use) and _texts(use[1]) == _texts(uses[0][1]) for use in uses)
    claims = [
        claim
        for use, lines in uses[: 1 if is_general else None]
        for claim in _claims(use, lines, reader(), is_general=is_general)
    ]
    return Rule(lambda: claims, {}, name=f"{name}.expands")


def expansions(target: Target) -> Iterator[tuple[Instruction, Rule | None]]:
    """Each instruction that expands, with its obligation if its sequence can be read."""
    own = [each for each in target.instructions if target.has(each.needs)]
    forms = by_opcode([*(each for each in own if not each.expand), *target.steps()])
    reader = partial(Reader, forms, is_big_endian=target.dialect.layout.startswith("E"))
    for number, instruction in enumerate(each for each in own if each.expand):
        rule = None
        with suppress(Unread):
            rule = _obligation(instruction, f"{instruction.opcode}.{number}", reader)
        yield instruction, rule
