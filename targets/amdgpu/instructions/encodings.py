"""The forms that an instruction of the scalar or the vector unit comes in."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from egraph_backend.ir.types import Kind as TypeKind
from egraph_backend.ir.types import Type, i1
from egraph_backend.machine import Bank, Immediate, Instruction, Operand
from egraph_backend.machine.code import Pseudo, Register, Value
from egraph_backend.machine.instruction import Kind, Meaning

from ..features import Chip
from .operands import (
    LITERAL,
    MASKS,
    SCC,
    mask,
    modified,
    plain,
    scalar,
    scalar_bank,
    vector,
    vector_bank,
)

EXEC = "implicit $exec"
MODE = f"implicit $mode, {EXEC}"
VECTOR_LATENCY = 4
"""The latency of a full-rate vector instruction, in cycles of the scalar unit."""


@cache
def within_bus(limit: int) -> Callable[[Sequence[Kind]], bool]:
    """The limit of the *constant bus*: a vector instruction reads at most `limit` scalar registers
    and literals, and at most one literal."""

    def legal(kinds: Sequence[Kind]) -> bool:
        literals = registers = 0
        for kind in kinds:
            if isinstance(kind, Bank):
                registers += kind.uniform or kind.type is i1
            else:
                literals += bool(kind.size)
        return literals <= 1 and literals + registers <= limit

    return legal


def _one_literal(kinds: Sequence[Kind]) -> bool:
    return sum(isinstance(kind, Immediate) and bool(kind.size) for kind in kinds) <= 1


def salu(
    opcode: str,
    meaning: Meaning,
    sources: Sequence[Type | Operand],
    result: Type | Bank | Sequence[Bank],
    *,
    keeps_scc: bool = False,
    **options: Any,
) -> Instruction:
    """An instruction of the scalar unit. Most set SCC, whether or not that is a result."""
    operands = [s if isinstance(s, Operand) else scalar(s) for s in sources]
    results = scalar_bank(result) if isinstance(result, Type) else result
    is_set = SCC in ([results] if isinstance(results, Bank) else results)
    clobbers = [] if keeps_scc or is_set else [SCC]
    legal = _one_literal if len(operands) > 1 else None
    return Instruction(
        opcode, meaning, operands, results, clobbers=clobbers, legal=legal, **options
    )


def valu(
    chip: Chip,
    name: str,
    meaning: Meaning,
    sources: Sequence[Type | Operand],
    result: Type | Sequence[Type],
    *,
    fields: int = 0,
    clamp: bool = False,
    padded: bool = False,
    short: bool = False,
    vop3p: bool = False,
    rate: int = 1,
    **options: Any,
) -> Instruction:
    """An instruction of the vector unit, in the long encoding that takes any source.

    MIR has `fields` immediates after the sources, and the first is `clamp`. If `padded`, it has a
    modifier before integer sources too. A `short` one also has a 4-byte encoding, which llc picks
    where it can. `vop3p` is the encoding for packed and mixed operands. It takes `rate` times as
    long as a simple instruction.
    """
    types = [s.type if isinstance(s, Operand) else s for s in sources]
    given = [result] if isinstance(result, Type) else result
    is_float = any(t.kind is TypeKind.FLOAT for t in (*types, *given))
    operands = [s if isinstance(s, Operand) else _source(chip, s) for s in sources]
    texts = [
        f"0, {{{i}}}" if padded and t.is_int and t is not i1 else f"{{{i}}}"
        for i, t in enumerate(types)
    ]
    syntax = ", ".join([*texts, *(str(int(clamp and not i)) for i in range(fields))])
    if not vop3p:
        on_halves = any(t.bits == 16 for t in (*types, *given))
        name += "_fake16_e64" if on_halves and chip.generation >= 11 else "_e64"
    defaults: dict[str, Any] = {
        "syntax": syntax,
        "implicit": MODE if is_float else EXEC,
        "prefix": "nofpexcept " if is_float else "",
        "legal": within_bus(chip.bus) if len(operands) > 1 else None,
        "size": 4 if short and not clamp else 8,
        "latency": VECTOR_LATENCY * rate,
    }
    banks = [MASKS[chip.wave] if t is i1 else vector_bank(t) for t in given]
    return Instruction(name, meaning, operands, banks, **(defaults | options))


def _source(chip: Chip, t: Type) -> Operand:
    if t is i1:
        return mask(chip)
    return plain(t, chip) if t.is_int else modified(t, chip)


def vop2(
    chip: Chip, name: str, meaning: Meaning, sources: Sequence[Type], result: Type, **options: Any
) -> Iterator[Instruction]:
    """Before RDNA only the short encoding takes a literal, and only as its first source."""
    long = valu(chip, name, meaning, sources, result, short=True, **options)
    yield long
    if not chip.is_rdna:
        yield Instruction(
            f"{name}_e32", meaning, [Operand(sources[0], LITERAL), vector(sources[1])], long.banks,
            covers=long.covers, implicit=long.implicit, prefix=long.prefix, latency=long.latency,
            traits=long.traits,
        )  # fmt: skip


def step(bank: Bank, opcode: str, syntax: str, *operands: Value) -> Pseudo:
    """One step of an expansion, with a new register as its result."""
    return Pseudo((Register(bank),), operands, opcode=opcode, syntax=syntax)
