"""What the targets share that run C and C++ under Linux.

With a `HostedLowering`, the engine does exceptions, inline assembly, computed jumps, strict floats,
the stack protector's slot, dynamic `alloca` and the models of thread-local storage. The target
names its registers and gives a few instructions.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import ClassVar

from ..errors import Unsupported
from ..frontend.llvm.intrinsics import base_name
from ..ir import function as ir
from ..ir.core import ZERO_EXTEND
from ..ir.memory import STORE
from ..ir.term import Term
from ..ir.types import Type
from .builder import PlanBuilder
from .code import (
    Copy,
    MachineBlock,
    MachineInstr,
    Physical,
    Pseudo,
    Register,
    TableJump,
    Value,
    plain,
)
from .cpu import Cpu, Linking
from .instruction import Bank
from .lowering import Lowering
from .plan import Epoch

THREAD_MODELS = ("generaldynamic", "localdynamic", "initialexec", "localexec")
"""The models of thread-local storage, from the most general to the most restricted."""

Builtin = Callable[..., Term | None]
"""Lowers an intrinsic. It takes the builder and the arguments' values, and gives the result's."""


class HostedBuilder(PlanBuilder):
    """A builder that also knows the stack pointer. Its methods take and give values."""

    def __init__(self, lowering: Lowering, stack_register: Physical, stack_align: int) -> None:
        super().__init__(lowering, lowering.function, lowering.target, lowering.linking)
        self.stack_register, self.stack_align = stack_register, stack_align
        self.is_pic = self.linking.pic or "PIC Level" in self.function.module.flags
        calls = (s for s in self.function.statements if isinstance(s, ir.Call) and s.is_intrinsic)
        self.intrinsics = {base_name(call.name) for call in calls}
        """The names of the intrinsics that the function calls, such as `va_start`."""

    def realigned(self, access: Term) -> Term:
        """A plain load or store, with its alignment raised to what the known bits of its address
        show."""
        state, address = access.args[:2]
        epoch, t = state.data, access.args[-1].type if access.type.is_memory else access.type
        if not isinstance(epoch, Epoch) or not (epoch.mem_flags.align and epoch.mem_flags.is_plain):
            return access
        facts = self.plan.facts(address)
        align = min(~facts & facts + 1, self.stack_align)
        if align <= epoch.mem_flags.align or epoch.plan is not self.plan or not epoch.is_last:
            return access
        mem_flags = replace(epoch.mem_flags, align=align if align < t.bytes else None)
        return Term(access.op, (self.plan.state(state.type, mem_flags), *access.args[1:]))

    def ordered(self, opcode: str, syntax: str = "", detail: object = None) -> None:
        """Add an instruction that no access to memory may pass, such as a fence."""
        self.plan.barrier()
        self.plan.add(Pseudo(opcode=opcode, syntax=syntax, detail=detail))

    def result_of(self, bank: Bank, opcode: str, syntax: str, *operands: Value) -> Term:
        """Add an instruction that has no meaning as a term, and give its result."""
        self.plan.add(plain(opcode, result := Register(bank), syntax, *operands))
        return self.plan.given(result, bank.type)

    def incoming(self, offset: int) -> Term:
        """The address of the stack argument at this offset."""
        size = self.stack_register.bank.type.bytes
        return self.slot(ir.Slot(size, size, offset))

    def stack_pointer(self) -> Term:
        register = self.plan.read(self.stack_register)
        return self.plan.given(register, register.bank.type, self.stack_align - 1)

    def set_stack_pointer(self, address: Term) -> None:
        self.plan.barrier()
        register = self.stack_register
        self.plan.add(Copy((register,), (self.plan.need(address, register.bank),)))
        self.note_dynamic_stack()

    def note_dynamic_stack(self) -> None:
        """Add a stack slot of variable size, so that LLVM gives the frame a frame pointer."""
        if not any(slot.size < 0 for slot in self.code.slots):
            self.code.slots.append(ir.Slot(-1, 1))

    def aligned(self, address: Term, align: int) -> Term:
        """Round an address that has the stack's alignment up to a multiple of `align`."""
        extra = align - self.stack_align
        return address + extra & -align if extra > 0 else address


class HostedLowering(Lowering):
    """The hooks of a target that runs C and C++. Its methods take and give values."""

    stack_register: ClassVar[Physical]
    stack_align: ClassVar[int]
    link_register: ClassVar[Physical | None] = None
    """It holds the return address on entry. Without one, `builtins` must have `returnaddress`."""
    exception_registers: ClassVar[tuple[Physical, Physical]]
    """Where the unwinder leaves the exception and the number of its type."""
    builtins: ClassVar[Mapping[str, Builtin]]
    """The target's intrinsics with side effects. A key lacks `llvm.` and the type suffixes."""

    def __init__(self, function: ir.Function, target: Cpu, linking: Linking) -> None:
        super().__init__(function, target, linking)
        self._tables = count()

    @cached_property
    def builder(self) -> HostedBuilder:
        return HostedBuilder(self, self.stack_register, self.stack_align)

    # What a target must say.

    @abstractmethod
    def jump_through(self, address: Term) -> Pseudo:
        """The instruction that jumps to an address."""

    @abstractmethod
    def table_instrs(self, instr: TableJump) -> Iterable[MachineInstr]:
        """The instructions of a jump through a table."""

    @abstractmethod
    def fence(self, mem_flags: ir.State) -> None:
        """Write a `fence` of this ordering and scope."""

    @abstractmethod
    def compare_strictly(self, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
        """A comparison of floats that raises its exceptions here."""

    # What a target may change.

    def grow_stack(self, size: Term) -> Term:
        """Allocate `size` bytes, a multiple of `stack_align`, and give their address."""
        if "probe-stack" in self.function.attributes:
            raise Unsupported("a dynamic `alloca` with the attribute `probe-stack`")
        top = self.builder.stack_pointer() - size
        self.builder.set_stack_pointer(top)
        return top

    def scales_index(self) -> bool:
        """Whether `table_instrs` takes the index itself, and not its offset in bytes."""
        return False

    def next_argument(self, cursor: Term, t: Type) -> Term:
        """Lower `va_arg`.

        This default is for a `va_list` that is one pointer to consecutive words.
        """
        word, align = cursor.type, max(cursor.type.bytes, t.bytes)
        if align > 2 * word.bytes or self.stack_state().big_endian:
            raise Unsupported(f"`va_arg` of {t}")
        address = self.builder.load(cursor, word) + (align - 1) & -align
        self.builder.store(cursor, address + align)
        return self.builder.load(address, t)

    def builtin(self, call: ir.Call) -> Builtin | None:
        """The function that lowers this call inline, or None for a real call."""
        name, mem_flags = base_name(call.name), call.state
        if isinstance(call, ir.Strict):
            condition, signals = call.operator.attrs[0], call.signals
            return lambda _, a, b: self.compare_strictly(a, b, condition, signals=signals)
        if name == "fence" and mem_flags:
            return lambda _: self.fence(mem_flags)
        if name == "alloca" and mem_flags:
            return lambda _, size: self._allocate(size, mem_flags.align or 1)
        if name == "va_arg":
            return lambda _, cursor: self.next_argument(cursor, call.results[0].type)
        return self.builtins.get(name) or _BUILTINS.get(name) if call.is_intrinsic else None

    # The hooks of `Lowering`.

    def enter(self) -> None:
        builder = self.builder
        if self.link_register and "returnaddress" in builder.intrinsics:
            link = builder.plan.read(self.link_register)
            builder.on_entry["link"] = builder.keep(builder.plan.given(link, link.bank.type))
            builder.code.frame["isReturnAddressTaken"] = True
        if "eh.unwind.init" in builder.intrinsics:
            builder.code.header.append("callsUnwindInit: true")
        super().enter()

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        if isinstance(place, ir.Symbol) and place.thread_local:
            is_library = self.builder.is_pic and "PIE Level" not in self.function.module.flags
            least = THREAD_MODELS[place.local if is_library else 2 + place.local]
            model = max(least, place.thread_local, key=THREAD_MODELS.index)
            return super().address(replace(place, thread_local=model), t)
        if isinstance(place, ir.Slot) and place in self.function.guarded:
            whole, offset = self.function.guarded[place]
            return self.address(whole, t) + offset if offset else self.address(whole, t)
        return super().address(place, t)

    def intrinsic(self, call: ir.Call) -> bool:
        builder, builtin = self.builder, self.builtin(call)
        if builtin:
            result = builtin(builder, *(builder.value(a) for own in call.arguments for a in own))
            if call.results and result is not None:
                builder.bind(call.results[0], result)
        elif call.is_intrinsic:
            raise Unsupported(f"the intrinsic {call.name}")
        return builtin is not None

    def terminate(self, terminator: ir.Terminator) -> None:
        builder = self.builder
        ways = tuple(builder.blocks[block] for block in terminator.successors)
        if terminator.opcode == "indirectbr":
            jump = self.jump_through(builder.value(*terminator.operands))
            builder.plan.add(replace(jump, others=ways))
        elif terminator.opcode == "table":
            builder.plan.add(self._table_jump(builder.value(*terminator.operands), ways))
        else:
            super().terminate(terminator)

    def finish(self) -> None:
        code = self.code
        if code.has_calls or any(instr.instruction.calls for instr in code.instructions):
            code.frame |= {"hasCalls": True, "adjustsStack": True}
        if code.has_tail_calls:
            code.frame["hasTailCall"] = True
        code.header.append("noPhis: false")  # llc expands some pseudos into branches and phis.

    def _allocate(self, size: Term, align: int) -> Term:
        low = self.stack_align - 1
        if self.builder.plan.facts(size) & low != low:
            size = size + low & ~low
        return self.builder.aligned(self.grow_stack(size + max(align - self.stack_align, 0)), align)

    def _table_jump(self, index: Term, ways: tuple[MachineBlock, ...]) -> TableJump:
        """The index is scaled by selected code, so the shift can fold into its extension."""
        is_word = index.op.operation is ZERO_EXTEND and index.args[0].width == 32
        if is_word and not self.target.legal.has_flags:
            # The range check has ruled out negative values, and has left the word sign-extended.
            index = index.args[0].sext(index.type)
        is_pic = self.builder.is_pic
        shift = 0 if self.scales_index() else 2 if is_pic else 3
        return TableJump(
            operands=(self.builder.plan.need(index << shift, self.stack_register.bank),),
            shift=shift,
            others=ways,
            opcode="BR",
            syntax="{0}",
            number=next(self._tables),
            kind="label-difference32" if is_pic else "block-address",
            expand=self.table_instrs,
        )


class StoreOrderedLowering(HostedLowering):
    """For hardware that reorders only a store with a later load, as SystemZ and x86 do.

    Only `seq_cst` forbids that, so no other ordering needs an instruction.
    """

    full_fence: ClassVar[tuple[str, str]]
    """The opcode and the operands of the instruction that keeps that order too."""

    def fence(self, mem_flags: ir.State) -> None:
        is_full = mem_flags.ordering == "seq_cst" and not mem_flags.scope
        self.builder.ordered(*self.full_fence if is_full else ("MEMBARRIER", ""))

    def effect(self, effect: ir.Effect) -> None:
        term, mem_flags = effect.term, effect.state
        accessed = term.args[-1] if term.op.operation is STORE else term
        if mem_flags.ordering and (mem_flags.align or accessed.type.bits > 128):
            raise Unsupported("an atomic access that is misaligned or wider than 128 bits")
        self.access(effect)
        if term.op.operation is STORE and mem_flags.ordering == "seq_cst":
            self.fence(mem_flags)

    def access(self, effect: ir.Effect) -> None:
        """Lower the access itself, without its fence."""
        super().effect(effect)

    def joins_stores(self, state: Type) -> bool:
        return True


def require_own_frame(depth: Term, what: str) -> None:
    """For the argument of `llvm.frameaddress` and `llvm.returnaddress`."""
    if depth.value:
        raise Unsupported(f"the {what} of another function than this one")


def _return_address(builder: HostedBuilder, depth: Term) -> Term:
    require_own_frame(depth, "return address")
    return builder.value(builder.on_entry["link"])


_BUILTINS: dict[str, Builtin] = {
    "stacksave": HostedBuilder.stack_pointer,
    "stackrestore": HostedBuilder.set_stack_pointer,
    "returnaddress": _return_address,
    "threadlocal.address": lambda builder, address: address,
    "eh.unwind.init": lambda builder: None,  # `enter` has asked for all registers to be saved.
    "va_end": lambda builder, cursor: None,
}
