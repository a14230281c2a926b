"""The code around the e-graph for x86-64."""

from collections.abc import Iterable, Sequence

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i1
from egraph_backend.machine import Bank
from egraph_backend.machine.code import (
    Copy,
    MachineInstr,
    Physical,
    Pseudo,
    Return,
    TableJump,
    plain,
)
from egraph_backend.machine.hosted import StoreOrderedLowering

from ..instructions.operands import DEAD_FLAGS, GR64, MEMORY, bank_of
from . import vectors, x87
from .builtins import BUILTINS, compare, save_arguments
from .calls import CALLS, through_table
from .constraints import CONSTRAINTS
from .convention import STACK_ALIGN, Layout, layout, register_types

_RAX = Physical("$rax", GR64)
_SMALL_CODE_MODEL = 1


class X86Lowering(StoreOrderedLowering):
    calling, constraints, builtins = CALLS, CONSTRAINTS, BUILTINS | vectors.BUILTINS | x87.BUILTINS
    stack_register, stack_align = Physical("$rsp", GR64), STACK_ALIGN
    exception_registers = (_RAX, Physical("$rdx", GR64))
    # A locked update that changes nothing is quicker than `mfence`.
    full_fence = ("OR32mi8Locked", f"$rsp, 1, $noreg, -64, $noreg, 0, {DEAD_FLAGS}")

    def convention(self, signature: ir.Signature) -> Layout:
        return layout(signature)

    def stack_state(self) -> Type:
        return MEMORY.type

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        """A function whose result is in memory gives its address back."""
        builder = self.builder
        if (address := builder.on_entry.get("returned")) is not None:
            builder.plan.add(Copy((_RAX,), (builder.plan.need(builder.value(address), GR64),)))
            operands = (*operands, _RAX)
        return Return((), operands, opcode="RET", syntax="0")

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        return [(t, bank_of(t)) for t in ([i1] if term.type is i1 else register_types(term.type))]

    def scales_index(self) -> bool:
        return True

    def jump_through(self, address: Term) -> Pseudo:
        return plain("JMP64r", None, "{0}", self.builder.plan.need(address, GR64))

    def table_instrs(self, instr: TableJump) -> Iterable[MachineInstr]:
        return through_table(instr)

    def compare_strictly(self, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
        return compare(self.builder, a, b, condition, signals=signals)

    def next_argument(self, cursor: Term, t: Type) -> Term:
        raise Unsupported("the instruction `va_arg`, which clang never writes for x86-64")

    def enter(self) -> None:
        builder, function = self.builder, self.function
        if function.module.flags.get("Code Model", _SMALL_CODE_MODEL) != _SMALL_CODE_MODEL:
            raise Unsupported("another code model than the small one")
        if not function.module.triple.startswith("x86_64") or "x32" in function.module.triple:
            raise Unsupported(f"the triple {function.module.triple}")
        super().enter()
        if "va_start" in builder.intrinsics:
            save_arguments(builder)
        for terms, parameter in zip(function.arguments, function.signature.parameters, strict=True):
            if "sret" in parameter.attributes:
                builder.on_entry["returned"] = terms[0]
        if "results" in builder.on_entry:
            builder.on_entry["returned"] = builder.on_entry["results"]
