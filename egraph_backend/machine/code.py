"""Machine code in SSA form: what selection produces, and what the printers and the checker read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from ..ir.function import Function, Landing, Slot, State, Symbol
from ..ir.term import Term
from .convention import Placement
from .instruction import Bank, Immediate, Instruction

_Record = TypeVar("_Record", "MachineBlock", "MachineFunction")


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
class MachineInstr:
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
class Apply(MachineInstr):
    """A use of an `Instruction`.

    An inline one, such as an address, is an operand of another and has no results.
    """

    instruction: Instruction
    scheduled: Apply | None = field(default=None, repr=False)
    """The entry of `Schedule.origins` that it is a copy of, if the e-graphs are kept."""


class Copy(MachineInstr):
    pass


class Undefine(MachineInstr):
    """Gives its result an arbitrary value."""


class Jump(MachineInstr):
    pass


@dataclass(eq=False)
class Phi(MachineInstr):
    sources: tuple[MachineBlock, ...] = ()
    """The predecessor for each operand."""
    origin: Term | None = None
    """The phi of the IR that it holds, or holds a part of. The checker takes this as a hint."""
    known: int = 0
    """The known bits that selection assumed of that phi, packed as in `ir.analysis.known`."""


@dataclass(eq=False, kw_only=True)
class Pseudo(MachineInstr):
    """A step of a calling convention or of control flow, which has no meaning as a term."""

    opcode: str
    syntax: str = ""
    """The MIR operands, as in `Instruction.syntax`.

    Physical registers are added as implicit ones.
    """
    detail: Any = None
    """What a simulator needs to know, such as the `Call` statement and its `Placement`."""
    expand: Callable[[Any], Iterable[MachineInstr]] | None = None
    """Gives the instructions that MIR has in place of this one."""
    is_unique: bool = False
    """Whether llc must not merge it with an equal one, as for a call that is marked `nomerge`."""


@dataclass(eq=False, kw_only=True)
class TableJump(Pseudo):
    """A jump through a table. Its operand is an index into `others`."""

    number: int
    """The table's index within its function."""
    kind: str
    """MIR's name for the encoding of the entries, such as `block-address`."""
    shift: int = 0
    """The operand is the index shifted left by this much."""


class Return(Pseudo):
    pass


Value = Register | Physical | Literal | Symbol | Slot | State | Apply


@dataclass(eq=False, repr=False)
class MachineBlock:
    name: str
    instrs: list[MachineInstr] = field(default_factory=list)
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
        return list(dict.fromkeys(block for instr in self.instrs for block in instr.targets))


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
    """Stack objects that no instruction names. A negative size means a dynamic `alloca`."""
    attributes: dict[str, str] = field(default_factory=dict)
    """String attributes that LLVM's later passes must find on the IR function."""
    data: list[str] = field(default_factory=list)
    """Lines of IR that the code refers to, such as constants. Equal ones are written once."""
    returns_twice: bool = False
    """Whether it calls a function such as `setjmp`."""
    frame: dict[str, int] = field(default_factory=dict)
    """Entries of MIR's `frameInfo`."""
    tries: list[Try] = field(default_factory=list)
    has_calls: bool = False
    """Whether the input has a call that is no tail call. See also `Instruction.calls`."""
    has_tail_calls: bool = False
    align: int | None = None
    """The alignment of the function's first instruction, in bytes."""

    @property
    def instrs(self) -> list[MachineInstr]:
        """Those of all blocks, with copies, phis and pseudos."""
        return [instr for block in self.blocks for instr in block.instrs]

    @property
    def instructions(self) -> list[Apply]:
        """Those that selection chose."""
        return [instr for instr in self.instrs if isinstance(instr, Apply)]

    def copy(
        self,
        instrs: Mapping[MachineBlock, list[MachineInstr]] | None = None,
        same: Mapping[Register, Register] | None = None,
    ) -> MachineFunction:
        """A copy that shares nothing mutable.

        `instrs` replaces the contents of some blocks. `same` maps registers to those that replace
        them.
        """
        blocks = {block: _copied(block) for block in self.blocks}
        registers: dict[Register, Register] = {}

        def value(each: Any) -> Any:
            if type(each) is not Register:
                return instr(each) if type(each) is Apply else each
            while same and each in same:
                each = same[each]
            return registers.get(each) or registers.setdefault(each, Register(each.bank))

        def instr(old: MachineInstr) -> MachineInstr:
            new = object.__new__(type(old))
            new.__dict__.update(old.__dict__)
            new.results = tuple(map(value, old.results))
            new.operands = tuple(map(value, old.operands))
            if old.target or old.others:
                new.target = old.target and blocks[old.target]
                new.others = tuple(blocks[other] for other in old.others)
            if isinstance(new, Phi):
                new.sources = tuple(blocks[source] for source in new.sources)
            return new

        for old, block in blocks.items():
            block.instrs = list(map(instr, (instrs or {}).get(old, old.instrs)))
            block.weights = {blocks[b]: w for b, w in block.weights.items() if b in blocks}
        function = _copied(self)
        function.blocks = list(blocks.values())
        return function


def _copied(record: _Record) -> _Record:
    """A shallow copy, but with copies of its lists and dictionaries."""
    own: dict[str, Any] = {
        name: copy(x) for name, x in vars(record).items() if isinstance(x, list | dict)
    }
    return replace(record, **own)


@dataclass(frozen=True)
class MachinePass:
    """A change to selected code. The driver gives the passes a copy of the function to edit."""

    name: str
    """As `select --stop-after` takes it."""
    edit: Callable[[MachineFunction], None]


def flattened(operands: tuple[Value, ...]) -> list[Value]:
    """The operands, with those of inline instructions in their place."""
    return [v for o in operands for v in (flattened(o.operands) if isinstance(o, Apply) else [o])]


def use_counts(instrs: Iterable[MachineInstr]) -> Counter[Value]:
    """How often these instructions read each register, stack slot and symbol."""
    return Counter(value for instr in instrs for value in flattened(instr.operands))


def expanded(instr: MachineInstr) -> list[MachineInstr]:
    """The instructions that MIR has for this one."""
    if isinstance(instr, Apply):
        expand = instr.instruction.expand
    else:
        expand = instr.expand if isinstance(instr, Pseudo) else None
    return list(expand(instr)) if expand else [instr]


def plain(opcode: str, result: Value | None, syntax: str = "", *operands: Value) -> Pseudo:
    """A `Pseudo` with at most one result, as the steps of an expansion are."""
    results = () if result is None else (result,)
    return Pseudo(results, operands, opcode=opcode, syntax=syntax)  # type: ignore[arg-type]


class Exits(Pseudo):
    """A placeholder for the edges by which a call may leave its block. See `lower/exceptions.py`.

    Its `detail` is the position of the call.
    """
