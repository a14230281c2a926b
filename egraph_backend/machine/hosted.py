"""What the targets share that run C and C++ under Linux.

`HostedLowering` does exceptions, inline assembly, computed jumps, strict floats, the stack
protector's slot, dynamic `alloca` and the models of thread-local storage. A target names its
registers and gives a few lines.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import ClassVar

from ..errors import Unsupported
from ..frontend.intrinsics import base_name
from ..ir import function as ir
from ..ir.core import ZERO_EXTEND
from ..ir.term import Term
from ..ir.types import Type, i1
from . import assembly, exceptions, stack, strict
from .assembly import AssemblyTable
from .code import Copy, Line, MachineBlock, Physical, Pseudo, TableJump, flattened
from .lowering import Lowering
from .plan import Epoch

THREAD_MODELS = ("generaldynamic", "localdynamic", "initialexec", "localexec")
"""From the one that always works to the one that assumes most."""

Builtin = Callable[..., Term | None]
"""Takes the `Lowering` and the values of the arguments, and gives that of the result."""


class HostedLowering(Lowering):
    stack_register: ClassVar[Physical]
    stack_align: ClassVar[int]
    link_register: ClassVar[Physical]
    """It holds the return address on entry."""
    exception_registers: ClassVar[tuple[Physical, Physical]]
    """Where the unwinder leaves the exception and the number of its type."""
    constraints: ClassVar[AssemblyTable]
    builtins: ClassVar[Mapping[str, Builtin]]
    """The target's intrinsics with effects, by name less `llvm.` and the suffixes of types."""

    # What a target must say.

    @abstractmethod
    def jump_through(self, address: Term) -> Pseudo:
        """The line that goes to an address."""

    @abstractmethod
    def table_lines(self, line: TableJump) -> Iterable[Line]:
        """Those that MIR has for a jump through a table."""

    @abstractmethod
    def fence(self, manner: ir.State) -> None: ...

    @abstractmethod
    def compare_strictly(self, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
        """A comparison of floats that raises its exceptions here."""

    # What a target may change.

    def set_stack_pointer(self, address: Term) -> None:
        self.plan.barrier()
        register = self.stack_register
        self.plan.line(Copy((register,), (self.plan.need(address, register.bank),)))
        self.note_dynamic_stack()

    def grow_stack(self, size: Term) -> Term:
        """Take a multiple of `stack_align` bytes, and give their address."""
        if "probe-stack" in self.function.attributes:
            raise Unsupported("a dynamic `alloca` with the attribute `probe-stack`")
        top = self.stack_pointer() - size
        self.set_stack_pointer(top)
        return top

    def scales_index(self) -> bool:
        """Whether `table_lines` takes the index itself, and not its offset in bytes."""
        return False

    def next_argument(self, cursor: Term, t: Type) -> Term:
        """The instruction `va_arg`, for a `va_list` that is one pointer into a row of words."""
        word, align = cursor.type, max(cursor.type.bytes, t.bytes)
        if align > 2 * word.bytes or self.stack_state().big_endian:
            raise Unsupported(f"`va_arg` of {t}")
        address = self.load(cursor, word) + (align - 1) & -align
        self.store(cursor, address + align)
        return self.load(address, t)

    def builtin(self, call: ir.Call) -> Builtin | None:
        """How a call is done without a callee, if it is."""
        name, manner = base_name(call.name), call.state
        if name == "fence" and manner:
            return lambda code: code.fence(manner)
        if name == "alloca" and manner:
            return lambda code, size: code.allocate(size, manner.align or 1)
        if name == "va_arg":
            return lambda code, cursor: code.next_argument(cursor, call.results[0].type)
        return self.builtins.get(name) or _BUILTINS.get(name) if call.is_intrinsic else None

    # What a target may use. These take terms of the current plan.

    @property
    def is_pic(self) -> bool:
        return self.linking.pic or "PIC Level" in self.function.module.flags

    def uses(self, intrinsic: str) -> bool:
        """Whether the function calls this one, such as `va_start`."""
        return intrinsic in self._intrinsics

    def realigned(self, access: Term) -> Term:
        """A plain load or store, with the alignment that is known of its address."""
        state, address = access.args[:2]
        epoch, t = state.data, access.args[-1].type if access.type.is_memory else access.type
        if not isinstance(epoch, Epoch) or not (epoch.manner.align and epoch.manner.is_plain):
            return access
        facts = self.plan.facts(address)
        align = min(~facts & facts + 1, self.stack_align)
        if align <= epoch.manner.align or epoch.plan is not self.plan or not epoch.is_last:
            return access
        manner = replace(epoch.manner, align=align if align < t.bytes else None)
        return Term(access.op, (self.plan.state(state.type, manner), *access.args[1:]))

    def load(self, address: Term, t: Type, align: int = 8) -> Term:
        return stack.load(self, address, t, align)

    def store(self, address: Term, value: Term, align: int = 8) -> None:
        stack.store(self, address, value, align)

    def incoming(self, offset: int) -> Term:
        """The address of the stack argument at this offset."""
        word = self.stack_register.bank.type
        return self.address(ir.Slot(word.bytes, word.bytes, offset), word)

    def stack_pointer(self) -> Term:
        register = self.plan.read(self.stack_register)
        return self.plan.given(register, register.bank.type, self.stack_align - 1)

    def note_dynamic_stack(self) -> None:
        """From a slot of no fixed size, LLVM learns that the frame needs a pointer."""
        if not any(slot.size < 0 for slot in self.code.slots):
            self.code.slots.append(ir.Slot(-1, 1))

    def aligned(self, address: Term, align: int) -> Term:
        """The next multiple of `align`, from one of the stack's own alignment."""
        extra = align - self.stack_align
        return address + extra & -align if extra > 0 else address

    def allocate(self, size: Term, align: int) -> Term:
        low = self.stack_align - 1
        if self.plan.facts(size) & low != low:
            size = size + low & ~low
        return self.aligned(self.grow_stack(size + max(align - self.stack_align, 0)), align)

    def return_address(self, depth: Term) -> Term:
        if depth.value:
            raise Unsupported("the return address of another function than this one")
        return self.value(self._link)

    # The steps of `Lowering`.

    def enter(self) -> None:
        if self.uses("returnaddress"):
            link = self.plan.read(self.link_register)
            self._link = self.keep(self.plan.given(link, link.bank.type))
            self.code.frame["isReturnAddressTaken"] = True
        if self.uses("eh.unwind.init"):
            self.code.header.append("callsUnwindInit: true")
        super().enter()

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        if isinstance(place, ir.Symbol) and place.thread_local:
            is_library = self.is_pic and "PIE Level" not in self.function.module.flags
            least = THREAD_MODELS[place.local if is_library else 2 + place.local]
            model = max(least, place.thread_local, key=THREAD_MODELS.index)
            return super().address(replace(place, thread_local=model), t)
        if isinstance(place, ir.Slot) and place in self.function.guarded:
            whole, offset = self.function.guarded[place]
            return self.address(whole, t) + offset if offset else self.address(whole, t)
        return super().address(place, t)

    def call(self, call: ir.Call) -> None:
        if isinstance(call, ir.Assembly):
            assembly.assemble(self, self.constraints, call, self._exits.get(call.position, ()))
        elif isinstance(call, ir.Landing):
            exceptions.land(self, call, self.exception_registers)
        elif isinstance(call, ir.Strict) and call.operator.type is i1:
            a, b = (self.value(term) for (term,) in call.arguments)
            condition = call.operator.attrs[0]
            self.bind(call.results[0], self.compare_strictly(a, b, condition, signals=call.signals))
        elif isinstance(call, ir.Strict):
            strict.compute(self, call)
        elif builtin := self.builtin(call):
            result = builtin(
                self, *(self.value(a) for argument in call.arguments for a in argument)
            )
            if call.results and result is not None:
                self.bind(call.results[0], result)
        elif call.is_intrinsic:
            raise Unsupported(f"the intrinsic {call.name}")
        else:
            self.call_function(call)

    def call_function(self, call: ir.Call) -> None:
        super().call(call)

    def terminate(self, terminator: ir.Terminator) -> None:
        ways = tuple(self.blocks[block] for block in terminator.successors)
        if terminator.opcode == "invoke":
            self._exits[terminator.position] = exceptions.invoke(self, terminator)
        elif terminator.opcode == "indirectbr":
            self.plan.line(
                replace(self.jump_through(self.value(*terminator.operands)), others=ways)
            )
        elif terminator.opcode == "table":
            self.plan.line(self._table_jump(self.value(*terminator.operands), ways))
        else:
            super().terminate(terminator)

    def finish(self) -> None:
        exceptions.settle(self.code)
        self.code.slots += stack.in_frame_order(self.code)
        addressed = dict(self.function.module.addressed_blocks(self.function.symbol.name))
        for block in self.code.blocks:
            block.is_addressed = addressed.pop(block.name, None) is not None
        lines = (line for block in self.code.blocks for line in block.lines) if addressed else ()
        if any(v in addressed.values() for line in lines for v in flattened(line.operands)):
            raise Unsupported("the address of a block that is never reached")

    def _table_jump(self, index: Term, ways: tuple[MachineBlock, ...]) -> TableJump:
        """Selection scales the index, and may do so in the instruction that extends it."""
        is_word = index.op.operation is ZERO_EXTEND and index.args[0].width == 32
        if is_word and not self.target.legal.has_flags:  # It is in range, and has come so.
            index = index.args[0].sext(index.type)
        shift = 0 if self.scales_index() else 2 if self.is_pic else 3
        return TableJump(
            operands=(self.plan.need(index << shift, self.stack_register.bank),),
            shift=shift,
            others=ways,
            opcode="BR",
            syntax="{0}",
            number=next(self._tables),
            kind="label-difference32" if self.is_pic else "block-address",
            expand=self.table_lines,
        )

    @cached_property
    def _tables(self) -> Iterator[int]:
        return count()

    @cached_property
    def _exits(self) -> dict[int, Sequence[MachineBlock]]:
        """By the position of a call, the blocks that it may leave for."""
        return {}

    @cached_property
    def _intrinsics(self) -> set[str]:
        calls = (s for s in self.function.statements if isinstance(s, ir.Call) and s.is_intrinsic)
        return {base_name(call.name) for call in calls}


_BUILTINS: dict[str, Builtin] = {
    "stacksave": lambda code: code.stack_pointer(),
    "stackrestore": lambda code, address: code.set_stack_pointer(address),
    "returnaddress": lambda code, depth: code.return_address(depth),
    "threadlocal.address": lambda code, address: address,
    "eh.unwind.init": lambda code: None,  # `enter` has asked for all registers to be saved.
    "va_end": lambda code, cursor: None,
}
