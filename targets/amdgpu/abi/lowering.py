"""GCN's hooks: they say which module lowers each kind of statement."""

from collections.abc import Callable, Sequence
from functools import cached_property

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i1, i32
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.code import Physical, Return
from egraph_backend.machine.convention import Passing, Placement

from ..accesses import access, address
from ..builder import GcnBuilder
from ..divergence import control
from ..divergence.uniformity import CONTROL, intrinsic
from ..instructions.operands import S32
from ..intrinsics import effects, graphics, images
from ..intrinsics.rows import rows
from ..types import FLAT, GLOBAL, PRIVATE, REGION
from . import calls, entry
from .constraints import CONSTRAINTS
from .header import describe
from .inputs import INPUTS, KERNARG

_INTRINSICS: dict[str, Callable[[GcnBuilder, ir.Call], None]] = {
    **dict.fromkeys(CONTROL, control.mask_lanes),
    "alloca": calls.allocate,
    "stacksave": calls.save_stack,
    "stackrestore": calls.restore_stack,
    "get.rounding": effects.rounding_mode,
    "fence": effects.fence,
    "readfirstlane": effects.read_first_lane,
    "ballot": effects.ballot,
    **dict.fromkeys(("icmp", "fcmp"), effects.compare_lanes),
    **dict.fromkeys(("trap", "debugtrap"), effects.trap),
    "read_register": effects.read_register,
    "readcyclecounter": effects.cycles,
    "wavefrontsize": lambda builder, call: builder.bind(
        call.results[0], const(builder.chip.wave, i32)
    ),
    "groupstaticsize": entry.static_lds_size,
    "prefetch": lambda builder, call: None,  # Neither CPU has an instruction for it.
    "s.buffer.load": graphics.constant_buffer,
    "unreachable": lambda builder, call: None,  # The structurizer's mark of a dead end.
}


class GcnLowering(Lowering):
    calling, constraints = calls.CALLS, CONSTRAINTS

    @cached_property
    def builder(self) -> GcnBuilder:
        return GcnBuilder(self)

    def convention(self, signature: ir.Signature) -> Placement:
        return entry.layout_of(self.builder, signature)

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        return [(i1, self.builder.mask)] if term.type is i1 else self.builder.homes.of(term)

    def stack_state(self) -> Type:
        return PRIVATE

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        if self.builder.layout.kind == "function":
            return Return((), operands, opcode="SI_RETURN")
        if operands:
            return Return((), operands, opcode="SI_RETURN_TO_EPILOG")
        return Return(opcode="S_ENDPGM", syntax="0")

    def is_uniform(self, term: Term) -> bool:
        return term not in self.builder.uniformity.divergent

    def joins_stores(self, state: Type) -> bool:
        return self.builder.surroundings.is_hsa and state in (FLAT, GLOBAL)

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        return address(self.builder, place, t)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        if operands[0].type.is_memory:
            return access(self.builder, term, *operands)
        return super().build(term, operands)

    def pack(self, term: Term, passing: Passing) -> list[Term]:
        """An `inreg` argument should be uniform. If it is not, the first lane's value is passed."""
        given = zip(super().pack(term, passing), passing.places, strict=True)
        is_uniform = self.is_uniform(term)
        return [
            self.builder.first_lane(x) if p.bank is S32 and not is_uniform else x for x, p in given
        ]

    def enter(self) -> None:
        self.builder.layout.merged = {
            term for term in self.builder.uniformity.joins if term.type is i1
        }
        self.builder.inputs = entry.read_inputs(self.builder)
        if self.builder.layout.kind == "kernel":
            entry.load_arguments(self.builder)
        else:
            super().enter()

    def intrinsic(self, call: ir.Call) -> bool:
        name, is_own = intrinsic(call), call.name.startswith("@llvm.amdgcn.")
        if not name:
            return False
        if lower := _INTRINSICS.get(name):
            lower(self.builder, call)
        elif name in INPUTS or name == KERNARG:
            self.builder.bind(call.results[0], entry.input_value(self.builder, name))
        elif name == "exp" and is_own:
            graphics.export(self.builder, call)
        elif name in rows(self.builder.chip):
            effects.one_instruction(self.builder, name, call)
        elif found := images.IMAGE.fullmatch(name):
            images.image(self.builder, found, call)
        elif found := graphics.BUFFER.fullmatch(name):
            graphics.buffer(self.builder, found, call)
        else:
            raise Unsupported(f"the operation `{call.name.removeprefix('@')}`")
        return True

    def effect(self, effect: ir.Effect) -> None:
        if effect.term.args[0].type is REGION:
            self.builder.set_m0(const(int(self.function.attributes.get("amdgpu-gds-size", 0)), i32))
        super().effect(effect)

    def terminate(self, terminator: ir.Terminator) -> None:
        control.mark_merges(self.builder)
        if not control.branch(self.builder, terminator):
            super().terminate(terminator)

    def finish(self) -> None:
        describe(self.builder, self.code)
