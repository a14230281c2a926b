"""Machine code in SSA form: what selection produces, and what the printers and the checker read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..ir.function import Function, Landing, Slot, State, Symbol
from ..ir.term import Term
from .convention import Placement
from .instruction import Bank, Immediate, Instruction


@dataclass(eq=False)
class Register:
    """A virtual register, or one value of a flag."""

    bank: Bank


@dataclass(frozen=True)
class Physical:
    name: str
    """As MIR writes it, with the $."""
    bank: Bank


@dataclass(frozen=True)
class Literal:
    bits: int
    kind: Immediate


@dataclass(eq=False)
class Line:
    results: tuple[Register | Physical, ...] = ()
    operands: tuple[Value, ...] = ()
    target: MachineBlock | None = None
    """The block that control may go to from here."""
    slot: tuple[int, str] | None = field(default=None, kw_only=True)
    """On a machine that issues several instructions at once: the group, and the slots in it."""
    others: tuple[MachineBlock, ...] = field(default=(), kw_only=True)
    """Further blocks that control may go to, such as those of a jump table."""

    @property
    def targets(self) -> tuple[MachineBlock, ...]:
        return (self.target, *self.others) if self.target else self.others


@dataclass(eq=False, kw_only=True)
class Apply(Line):
    """An instruction. As an operand it is an inline one, such as an address, and has no results."""

    instruction: Instruction


class Copy(Line):
    pass


class Undefine(Line):
    """Gives its result an arbitrary value."""


class Jump(Line):
    pass


@dataclass(eq=False)
class Phi(Line):
    sources: tuple[MachineBlock, ...] = ()
    """The predecessor for each operand."""
    origin: Term | None = None
    """The phi of the IR that it holds, or holds a part of. The checker takes this as a hint."""
    known: int = 0
    """The packed facts that selection assumed of that phi."""


@dataclass(eq=False, kw_only=True)
class Pseudo(Line):
    """A step of a calling convention or of control flow, which has no meaning as a term."""

    opcode: str
    syntax: str = ""
    """As for an instruction. Physical results and operands are added as implicit ones."""
    detail: Any = None
    """What a simulator needs to know, such as the `Call` statement and its `Placement`."""
    expand: Callable[[Any], Iterable[Line]] | None = None
    """From this line to those that MIR has in its place."""


@dataclass(eq=False, kw_only=True)
class TableJump(Pseudo):
    """Goes to the one of `others` that its operand counts to."""

    number: int
    """Among the tables of its function."""
    kind: str
    """How MIR says that the entries are encoded."""
    shift: int = 0
    """The operand is the index shifted left by this much."""


class Return(Pseudo):
    pass


Value = Register | Physical | Literal | Symbol | Slot | State | Apply


@dataclass(eq=False, repr=False)
class MachineBlock:
    name: str
    lines: list[Line] = field(default_factory=list)
    weights: dict[MachineBlock, float] = field(default_factory=dict)
    """How often each successor is taken, relative to the others. Empty if that is not known."""
    marks: list[str] = field(default_factory=list)
    """What MIR says of a block that is reached in a special way, such as `landing-pad`."""
    live_in: list[Physical] = field(default_factory=list)
    """For a landing pad, the registers that the unwinder has set."""
    is_addressed: bool = False
    """Whether a `blockaddress` names it."""

    @property
    def successors(self) -> list[MachineBlock]:
        return list(dict.fromkeys(block for line in self.lines for block in line.targets))


class Try(NamedTuple):
    """The labels around a call that may throw, and that of the pad where the exception lands."""

    start: str
    end: str
    pad: str
    landing: Landing


@dataclass(eq=False, repr=False)
class MachineFunction:
    source: Function
    placement: Placement
    blocks: list[MachineBlock] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    """Further lines of YAML for the function's MIR document."""
    slots: list[Slot] = field(default_factory=list)
    """Stack objects that no line names. One of negative size stands for a dynamic `alloca`."""
    attributes: dict[str, str] = field(default_factory=dict)
    """String attributes that LLVM's later passes must find on the IR function."""
    data: list[str] = field(default_factory=list)
    """Lines of IR that the code refers to, such as constants. Equal lines are written once."""
    returns_twice: bool = False
    """Whether it calls a function such as `setjmp`."""
    frame: dict[str, bool] = field(default_factory=dict)
    """Entries of MIR's `frameInfo`."""
    tries: list[Try] = field(default_factory=list)

    @property
    def instructions(self) -> list[Apply]:
        return [line for block in self.blocks for line in block.lines if isinstance(line, Apply)]


def flattened(operands: tuple[Value, ...]) -> list[Value]:
    """The operands, with those of inline instructions in their place."""
    return [v for o in operands for v in (flattened(o.operands) if isinstance(o, Apply) else [o])]


def expanded(line: Line) -> list[Line]:
    """The lines that MIR has for this one."""
    if isinstance(line, Apply):
        expand = line.instruction.expand
    else:
        expand = line.expand if isinstance(line, Pseudo) else None
    return list(expand(line)) if expand else [line]


def plain(opcode: str, result: Value | None, syntax: str = "", *operands: Value) -> Pseudo:
    """One line of an expansion."""
    results = () if result is None else (result,)
    return Pseudo(results, operands, opcode=opcode, syntax=syntax)  # type: ignore[arg-type]
