"""The parts of a frame that are no plain `alloca`: a stack protector's secret, unnamed arguments,
and the memory of a dynamic `alloca`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

from ..ir import function as ir
from ..ir.term import postorder
from ..ir.types import integer
from ..machine import code
from ..machine.calls import CallSite
from ..machine.hosted import HostedLowering
from ..machine.target import Target
from ..smt.gates import Gate
from . import library
from .machine import Machine
from .poison import Datum, exact
from .source import Source
from .world import Skip, World, Wrong

_GUARD = "&__stack_chk_guard"
_MOVES_STACK = ("alloca", "@llvm.stacksave", "@llvm.stackrestore")
_SETS_STACK, _BRACKET = "setting the stack pointer", "ADJCALLSTACK"


class Variadic(NamedTuple):
    """What `va_start` means under a convention."""

    cursor: Sequence[Gate]
    """The words of the `va_list`."""
    saved: Mapping[int, code.Physical | None]
    """By offset from the stack arguments, the register that is saved there. None if llc does it."""


class _Frame(NamedTuple):
    """What a function needs of all this."""

    protected: ir.Slot | None
    """The slot that ends with the secret."""
    is_variadic: bool
    is_dynamic: bool


def _frame(source: ir.Function, selected: ir.Function) -> _Frame:
    names = [each.name for each in source.statements if isinstance(each, ir.Call)]
    is_protected = any(name.startswith("ssp") for name in source.attributes)
    terms = (t for each in selected.statements if is_protected for t in ir.operands_of(each))
    slots = (term.data for term in postorder(terms) if isinstance(term.data, ir.Slot))
    wholes = (whole for whole, _ in selected.guarded.values())
    return _Frame(
        next(wholes, None) or next((slot for slot in slots if slot.name == "guarded"), None),
        any(name.startswith("@llvm.va_start") for name in names),
        any(name.startswith(_MOVES_STACK) for name in names),
    )


class FrameMachine(Machine):
    stack_align: ClassVar[int] = 16
    list_bytes: ClassVar[int] = 8
    """The size of a `va_list`."""

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        super().__init__(world, function, source, target)
        assert issubclass(target.lowering, HostedLowering)
        self._stack_register = target.lowering.stack_register
        self._unsaved: dict[int, Gate] = {}
        """The fixed bytes that the code must store before anything can see them."""
        self._unnamed: list[tuple[code.Physical, Gate]] = []
        self._is_entered = False
        if _frame not in world.analyses:
            world.analyses[_frame] = _frame(source, function.source)
        self._frame: _Frame = world.analyses[_frame]
        if self._frame.protected:
            self._protect(self._frame.protected)
        if self._frame.is_variadic:
            self._save_unnamed()

    def enter(self) -> None:
        self.point_to_stack()
        self._is_entered = True
        for register, value in self._unnamed:
            self.put(register, {0: value})
        super().enter()

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        if call.name.startswith(_MOVES_STACK):
            return self._move_stack(name, call, arguments, source)
        if name not in ("va_start", "va_copy", "va_end") or not call.is_intrinsic:
            return None
        for i, word in enumerate(self._variadic.cursor if name == "va_start" else ()):
            source.store(arguments[0], i * word.width // 8, word)
        if name == "va_copy":
            target, origin = (source.reach(each, self.list_bytes) for each in arguments)
            source.copies(target, origin, self.list_bytes)
            for spaces in (source.memory, source.loose):
                library.move(spaces[0], target, spaces[0], origin, self.list_bytes)
        return ()

    # Bytes of the frame that the convention fixes.

    def _fix(self, address: Gate, value: Gate, *, is_stored: bool) -> None:
        order = range(0, value.width, 8)[:: -1 if self.stack.big_endian else 1]
        own = {address.data + i: self.circuit.slice(value, at, 8) for i, at in enumerate(order)}
        self.world.fixed |= own
        self._unsaved |= own if is_stored else {}

    @property
    def guard(self) -> Gate:
        """The secret of the stack protector."""
        return self.world.input("the stack guard", integer(self.stack.width))

    def _protect(self, whole: ir.Slot) -> None:
        """The secret follows the buffers in one slot. No defined run overwrites it."""
        places = sorted(self.function.source.guarded.items(), key=lambda pair: pair[1][1])
        end, size = 0, self.stack.width // 8
        for slot, (_, offset) in places:
            if offset < end or offset % slot.align or whole.align < slot.align:
                raise Skip("the buffers under a stack protector overlap or are misaligned")
            end = offset + slot.size
        start = self.world.slot("%guarded", whole, self.stack.width)
        self._fix(self.offset(start, max(end, whole.size - size)), self.guard, is_stored=True)
        self._fix(self.area(_GUARD), self.guard, is_stored=False)

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        if (whole := self._frame.protected) is None:
            return super().address(place, width)
        if place.name == _GUARD:
            return self.area(_GUARD)
        offsets = {slot.name: at for slot, (_, at) in self.function.source.guarded.items()}
        if isinstance(place, ir.Slot) and (place is whole or place.name in offsets):
            return self.offset(
                self.world.slot("%guarded", whole, width), offsets.get(place.name, 0)
            )
        return super().address(place, width)

    def variadic(self, integers: int, floats: int, stack_bytes: int) -> Variadic:
        """For a function whose named parameters take so many registers and bytes."""
        raise Skip("`llvm.va_start` has no meaning in the checker")

    @cached_property
    def _variadic(self) -> Variadic:
        if not self.convention or not (taken := self.convention.taken(self.source.signature)):
            raise Skip("`llvm.va_start` has no meaning in the checker after such parameters")
        return self.variadic(*taken)

    def _save_unnamed(self) -> None:
        start = self.area("incoming")
        self.readable.append(range(start.data - 256, start.data + 4096))
        for i, (offset, register) in enumerate(self._variadic.saved.items()):
            bits = register.bank.type.bits if register else self.stack.width
            value = self.world.input(f"unnamed register {i}", integer(bits))
            self._fix(self.offset(start, offset), value, is_stored=register is not None)
            self._unnamed += [(register, value)] if register else []

    def observe(self, kind: str, received: Sequence[tuple[Gate, Gate]], lane: int) -> None:
        saved = self.world.saved
        wanted = self._unsaved if self._is_entered else {}
        if any(self.world.fixed[at] is not saved.get(at) for at in {*wanted, *saved}):
            raise Wrong("a stack guard or an unnamed argument is not saved where it belongs")
        super().observe(kind, received, lane)

    # A dynamic `alloca`.

    def point_to_stack(self) -> None:
        """The arguments of calls have a fixed place."""
        self.put(self._stack_register, {0: self.area("outgoing")})

    def _top(self, events: int) -> Gate:
        """Where the stack pointer may move, it is an unknown that both sides read alike."""
        name = f"the stack pointer after {events} calls{self.world.scope}"
        return self.world.aligned(name, self.stack.width, self.stack_align)

    def dynamic_memory(self, top: Gate) -> Gate:
        """Where the memory starts that lowering the stack pointer to `top` has gained."""
        return top

    def _move_stack(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum]:
        """Of the places that the memory may have, the source takes that just below the stack."""
        world, c, top = self.world, self.circuit, self._top(len(source.events))
        attributes = {*self.source.attributes, *self.source.features}
        if attributes & {"probe-stack", "backchain", "+backchain"}:
            raise Skip(
                "a dynamic `alloca` with probes or a back chain has no meaning in the checker"
            )
        if name == "stacksave":
            return [exact(world, top)]
        world.assume(c.equals(arguments[0].loose, 0))
        if name == "stackrestore":
            return source.effect(_SETS_STACK, arguments)

        def rounded(value: Gate, align: int, spare: int) -> Gate:
            return c.gate("and", self.offset(value, spare), c.const(-align, value.width))

        align = max(call.state and call.state.align or 1, self.stack_align)
        spare = align - self.stack_align
        size = rounded(arguments[0].bits, self.stack_align, self.stack_align - 1)
        top = c.gate("sub", top, self.offset(size, spare))
        source.effect(_SETS_STACK, [exact(world, top)])
        return [exact(world, rounded(self.dynamic_memory(top), align, spare))]

    @cached_property
    def _reads_of_top(self) -> set[code.MachineInstr]:
        """The copies of the stack pointer, but for those through which arguments are stored.

        Those come after a call's `ADJCALLSTACKDOWN`, or else last before it.
        """
        found, last, is_calling = set(), list[code.MachineInstr](), False
        for instr in (instr for block in self.function.blocks for instr in block.instrs):
            if isinstance(instr, code.Copy) and instr.operands == (self._stack_register,):
                last = [] if is_calling else [instr]
                found.update(last)
            elif instr.targets or self._stack_register in instr.results:
                last = []
            elif isinstance(instr, code.Pseudo) and instr.opcode.startswith(_BRACKET):
                is_calling = "DOWN" in instr.opcode
            elif isinstance(instr, code.Pseudo) and isinstance(instr.detail, CallSite):
                found.difference_update(last if instr.detail.layout.stack_bytes else ())
                last = []
        return found

    def step(self, instr: code.MachineInstr) -> bool:
        if isinstance(instr, code.Copy) and instr.results[0] == self._stack_register:
            self.effect(_SETS_STACK, [self.get(instr.operands[0])])
        elif isinstance(instr, code.Copy) and instr.operands[0] == self._stack_register:
            is_top = self._frame.is_dynamic and instr in self._reads_of_top
            value = self._top(len(self.events[0])) if is_top else self.area("outgoing")
            self.put(instr.results[0], {0: value})
        elif not (isinstance(instr, code.Pseudo) and instr.opcode.startswith(_BRACKET)):
            return super().step(instr)
        return False
