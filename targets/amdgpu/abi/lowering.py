"""GCN's lowering: the state of one function, and where each kind of statement goes."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term, const, leaf
from egraph_backend.ir.types import Type, i1, i32
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.assembly import assemble
from egraph_backend.machine.code import Copy, Physical, Pseudo, Register, Return, Value
from egraph_backend.machine.convention import Passing, Placement
from egraph_backend.machine.plan import Held

from ..features import CHIPS, Chip
from ..inputs import INPUTS, KERNARG
from ..instructions.indexing import M0
from ..instructions.operands import MASKS, S32, V32
from ..types import FLAT, GLOBAL, PRIVATE, REGION
from . import calls, control, effects, entry, graphics, images
from .constraints import CONSTRAINTS
from .convention import Layout
from .finish import finish
from .rows import rows
from .surroundings import Surroundings, surroundings_of
from .uniformity import CONTROL, Uniformity, intrinsic
from .values import Homes, access, address

_INTRINSICS: dict[str, Callable[["GcnLowering", ir.Call], None]] = {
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
    "wavefrontsize": lambda code, call: code.bind(call.results[0], const(code.chip.wave, i32)),
    "groupstaticsize": entry.static_lds_size,
    "prefetch": lambda code, call: None,  # Neither CPU has an instruction for it.
    "s.buffer.load": graphics.constant_buffer,
    "unreachable": lambda code, call: None,  # The structurizer's mark of a dead end.
}


class GcnLowering(Lowering):
    calling = calls.CALLS
    denied: Collection[str] = ()
    """The attributes of the call that is being lowered, by which its callee denies inputs."""

    @cached_property
    def chip(self) -> Chip:
        return CHIPS[self.target.name]

    @cached_property
    def mask(self) -> Bank:
        return MASKS[self.chip.wave]

    @property
    def layout(self) -> Layout:
        assert isinstance(self.code.placement, Layout)
        return self.code.placement

    @cached_property
    def surroundings(self) -> Surroundings:
        return surroundings_of(self.function)

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.function)

    @cached_property
    def homes(self) -> Homes:
        return Homes(self.function, self.uniformity)

    # What the engine asks.

    def convention(self, signature: ir.Signature) -> Placement:
        return entry.layout_of(self, signature)

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        return [(i1, self.mask)] if term.type is i1 else self.homes.of(term)

    def stack_state(self) -> Type:
        return PRIVATE

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        if self.layout.kind == "function":
            return Return((), operands, opcode="SI_RETURN")
        if operands:
            return Return((), operands, opcode="SI_RETURN_TO_EPILOG")
        return Return(opcode="S_ENDPGM", syntax="0")

    def is_uniform(self, term: Term) -> bool:
        return term not in self.uniformity.divergent

    def joins_stores(self, state: Type) -> bool:
        return self.surroundings.is_hsa and state in (FLAT, GLOBAL)

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        return address(self, place, t)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        if operands[0].type.is_memory:
            return access(self, term, *operands)
        return super().build(term, operands)

    def pack(self, term: Term, passing: Passing) -> list[Term]:
        """A scalar register takes the first lane's value of what should have been uniform."""
        given = zip(super().pack(term, passing), passing.places, strict=True)
        is_uniform = self.is_uniform(term)
        return [self.first_lane(x) if p.bank is S32 and not is_uniform else x for x, p in given]

    def enter(self) -> None:
        self.masked: dict[Term, tuple[ir.Call, tuple[Register, ...]]] = {}
        """By the condition of a branch that masks lanes: its intrinsic, and who waits."""
        self._leaves: dict[tuple[object, Register], Term] = {}
        self.inputs = entry.read_inputs(self)
        if self.layout.kind == "kernel":
            entry.load_arguments(self)
        else:
            super().enter()

    def call(self, call: ir.Call) -> None:
        name, is_own = intrinsic(call), call.name.startswith("@llvm.amdgcn.")
        if isinstance(call, ir.Assembly):
            assemble(self, CONSTRAINTS, call)
        elif not name:
            self.denied = calls.denied_by(self, call)
            super().call(call)
        elif lower := _INTRINSICS.get(name):
            lower(self, call)
        elif name in INPUTS or name == KERNARG:
            self.bind(call.results[0], entry.input_value(self, name))
        elif name == "exp" and is_own:
            graphics.export(self, call)
        elif name in rows(self.chip):
            effects.one_instruction(self, name, call)
        elif found := images.IMAGE.fullmatch(name):
            images.image(self, found, call)
        elif found := graphics.BUFFER.fullmatch(name):
            graphics.buffer(self, found, call)
        else:
            raise Unsupported(f"the operation `{call.name.removeprefix('@')}`")

    def effect(self, effect: ir.Effect) -> None:
        if effect.term.args[0].type is REGION:
            self.set_m0(const(int(self.function.attributes.get("amdgpu-gds-size", 0)), i32))
        super().effect(effect)

    def close(self) -> None:
        super().close()
        control.mark_merges(self)

    def terminate(self, terminator: ir.Terminator) -> None:
        if not control.branch(self, terminator):
            super().terminate(terminator)

    def finish(self) -> None:
        control.merge_phis(self)
        finish(self)

    # What the other modules of this folder share.

    def held(self, register: Register, t: Type, facts: int = 0, name: str = "") -> Term:
        """What a register holds throughout the current block."""
        new = leaf(Held(register, 0, facts, register.bank.uniform, name), t)
        return self._leaves.setdefault((self.plan, register), new)

    def set_m0(self, value: Term) -> None:
        self.plan.line(Copy((M0,), (self.plan.need(value, S32),)))

    def emit(self, bank: Bank, opcode: str, syntax: str, *operands: Value) -> Register:
        """A line that has no meaning as a term, and its result."""
        result = Register(bank)
        self.plan.line(Pseudo((result,), operands, opcode=opcode, syntax=syntax, detail=opcode))
        return result

    def first_lane(self, word: Term) -> Term:
        """A word as the first active lane has it."""
        source = self.plan.need(word, V32)
        result = self.emit(S32, "V_READFIRSTLANE_B32", "{0}, implicit $exec", source)
        return self.plan.given(result, word.type)

    def uniform_word(self, source: Term) -> Term:
        """For an operand that only a scalar register can hold."""
        value = self.value(source)
        return value if self.is_uniform(source) else self.first_lane(value)
