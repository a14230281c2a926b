"""How functions, kernels and shaders get their arguments and inputs, and how they end."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.layout import round_up
from egraph_backend.ir import function as ir
from egraph_backend.ir import known
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term, const, leaf
from egraph_backend.ir.types import Type, i32, i64, integer
from egraph_backend.ir.vectors import lanes
from egraph_backend.machine.code import Physical, Register, Return
from egraph_backend.machine.convention import Passing, Placement, join
from egraph_backend.machine.plan import Held

from ..inputs import IMPLICIT, INPUTS, ITEM_IDS, KERNARG, denial, kernel_inputs
from ..instructions.operands import S32, V32
from ..types import CONSTANT, PRIVATE
from . import convention
from .convention import KERNELS, SHADERS, Layout
from .uniformity import intrinsic
from .values import Values

_SEGMENT_ALIGN = 16
_LOADS = (1, 2, 4, 8, 16)
"""The words that one scalar load can fetch."""


def _windows(used: list[int], end: int) -> Iterator[tuple[int, int]]:
    """Few loads, each at least half used: the first word of each, and their number."""
    while used:
        start = used[0] & -2 if len(used) > 1 else used[0]
        dense = (n for n in _LOADS if 2 * sum(word < start + n for word in used) >= n)
        sizes = [n for n in dense if start + n <= end]
        last = max(word for word in used if word < start + sizes[-1])
        count = next(n for n in sizes if last < start + n)
        yield start, count
        used = [word for word in used if word >= start + count]


def _words_of(passing: Passing) -> range:
    offset = passing.places[0].offset
    return range(offset // 4, (offset + passing.type.bytes + 3) // 4)


def _from_words(words: Sequence[Term], skipped: int, t: Type) -> Term:
    if t.lanes and not skipped and t.bits % 32 == 0 and len(words) > 1:
        return BUILD_VECTOR(*words).bitcast(t)
    return join(words, integer(32 * len(words))).field(8 * skipped, t.bits).bitcast(t)


def aligned(offset: int, align: int, size: int) -> int | None:
    """The alignment of an access at an offset from an aligned place, as `State` has it."""
    known_align = min(align, offset & -offset or align)
    return None if known_align >= size else known_align


class Entry(Values):
    @property
    def layout(self) -> Layout:
        assert isinstance(self.code.placement, Layout)
        return self.code.placement

    @cached_property
    def makes_calls(self) -> bool:
        statements = (s for block in self.function.blocks for s in block.body)
        return any(isinstance(s, ir.Call) and not intrinsic(s) for s in statements)

    def convention(self, signature: ir.Signature) -> Placement:
        attributes, surroundings = self.function.attributes, self.surroundings
        wanted = {name for name in surroundings.inputs if denial(name) not in attributes}
        wanted -= {name for name, n in zip(ITEM_IDS, surroundings.limits, strict=True) if n == 1}
        if signature.convention in KERNELS:
            if not surroundings.is_hsa:
                raise Unsupported("a kernel for a system other than amdhsa")
            layout = convention.of_kernel(signature)
            layout.inputs = kernel_inputs(self.chip, wanted | set(self._kernel_needs()))
        elif signature.convention in SHADERS:
            if surroundings.is_hsa:
                raise Unsupported("a shader for amdhsa; give the triple amdgcn-amd-amdpal")
            arguments, users = enumerate(self.function.arguments), self.uniformity.users
            used = {i for i, terms in arguments if any(users.get(term) for term in terms)}
            layout = convention.of_shader(
                signature, used, int(attributes.get("InitialPSInputAddr", 0))
            )
        else:
            layout = convention.of_function(self.chip, signature)
            layout.inputs = {name: place for name, place in INPUTS.items() if name in wanted}
        layout.limits, layout.locals = surroundings.limits, surroundings.locals
        return layout

    def _kernel_needs(self) -> Iterator[str]:
        """These follow the attributes as llc reads them, since it writes the descriptor."""
        attributes = self.function.attributes
        hidden = attributes.get("amdgpu-implicitarg-num-bytes") != "0"
        if self.function.arguments or hidden and denial(IMPLICIT) not in attributes:
            yield KERNARG
        has_stack = self.makes_calls or self.uniformity.has_stack
        if (
            has_stack
            and not self.chip.has_flat_scratch
            and denial("flat.scratch.init") not in attributes
        ):
            yield "flat.scratch.init"

    def enter(self) -> None:
        wanted = (i for name, i in self.layout.inputs.items() if name in INPUTS or name == KERNARG)
        physicals = dict.fromkeys(Physical(place.register, place.bank) for place in wanted)
        self._registers = {physical.name: self.plan.read(physical) for physical in physicals}
        self._leaves: dict[tuple[object, Register], Term] = {}
        if self.layout.kind == "kernel":
            self._load_arguments()
            return
        if pointer := self.layout.result_pointer:
            self._result_pointer = self.plan.read(Physical(str(pointer.register), V32))
        parameters, arguments = self.function.signature.parameters, self.function.arguments
        for terms, parameter, members in zip(
            arguments, parameters, self.layout.arguments, strict=True
        ):
            for term, passing in zip(terms, members, strict=False):
                if "byval" in parameter.attributes:
                    slot = ir.Slot(parameter.size, 4, passing.places[0].offset)
                    self.bind(term, self.address(slot, i32))
                else:
                    self.bind(term, self.receive(passing, parameter, str(term.data)))

    def _load_arguments(self) -> None:
        """The segment is aligned, so a load may run on to the end of its last 16 bytes."""
        wanted: dict[Term, Passing] = {}
        parameters, arguments = self.function.signature.parameters, self.function.arguments
        for terms, parameter, members in zip(
            arguments, parameters, self.layout.arguments, strict=True
        ):
            for term, passing in zip(terms, members, strict=True):
                if "byref" in parameter.attributes:
                    self.bind(term, self.input(KERNARG) + passing.places[0].offset)
                elif self.uniformity.users.get(term):
                    wanted[term] = passing
        used = sorted({word for passing in wanted.values() for word in _words_of(passing)})
        words: dict[int, Term] = {}
        for start, count in _windows(used, round_up(self.layout.stack_bytes, _SEGMENT_ALIGN) // 4):
            manner = ir.State(0, aligned(4 * start, _SEGMENT_ALIGN, 4 * count), invariant=True)
            state, address = self.plan.state(CONSTANT, manner), self.input(KERNARG) + 4 * start
            whole = LOAD(state, address, i32.with_lanes(count) if count > 1 else i32)
            words.update(enumerate(lanes(whole) if count > 1 else [whole], start))
        for term, passing in wanted.items():
            own = [words[word] for word in _words_of(passing)]
            self.bind(term, _from_words(own, passing.places[0].offset % 4, term.type))

    def held(self, register: Register, t: Type, facts: int = 0, name: str = "") -> Term:
        """What a register holds throughout the current block."""
        new = leaf(Held(register, 0, facts, register.bank.uniform, name), t)
        return self._leaves.setdefault((self.plan, register), new)

    def input_register(self, name: str) -> Term:
        place = self.layout.inputs[name]
        t, zeros = i64 if place.bits == 64 else i32, _SEGMENT_ALIGN - 1 if name == KERNARG else 0
        if name in ITEM_IDS and self.layout.kind == "kernel":
            zeros = i32.mask
            for other, limit in zip(ITEM_IDS, self.layout.limits, strict=True):
                if (field := self.layout.inputs.get(other)) and field.register == place.register:
                    zeros &= ~((1 << (limit - 1).bit_length()) - 1 << field.shift)
        return self.held(self._registers[place.register], t, known.pack(zeros, 0, 0, t), name)

    def input(self, name: str) -> Term:
        """One that the function has denied is undefined, and an id in a dimension of 1 is zero."""
        if self.layout.kind == "shader":
            raise Unsupported(f"llvm.amdgcn.{name} in a shader")
        if name == IMPLICIT and self.layout.kind == "kernel":
            return self.input(KERNARG) + round_up(self.layout.stack_bytes, 8)
        if name not in self.layout.inputs:
            return const(0, 32 if ".id." in name else 64)
        whole, place = self.input_register(name), self.layout.inputs[name]
        if name not in ITEM_IDS:
            return whole
        limit = self.layout.limits[ITEM_IDS.index(name)]
        return (whole >> place.shift if place.shift else whole).low((limit - 1).bit_length())

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        if self.layout.kind == "function":
            return Return((), operands, opcode="SI_RETURN")
        if operands:
            return Return((), operands, opcode="SI_RETURN_TO_EPILOG")
        return Return(opcode="S_ENDPGM", syntax="0")

    def leave(self, values: Sequence[Term]) -> None:
        result = self.function.signature.result
        if self.layout.result_pointer:
            pointer = self.held(self._result_pointer, i32)
            for offset, term in zip(result.offsets, values, strict=True):
                self.store_on_stack(
                    pointer + offset, self.value(term), aligned(offset, 4, term.type.bytes)
                )
            values = ()
        super().leave(values)

    def pack(self, term: Term, passing: Passing) -> list[Term]:
        """A scalar register takes the first lane's value of what should have been uniform."""
        given = zip(super().pack(term, passing), passing.places, strict=True)
        is_uniform = self.is_uniform(term)
        return [self.first_lane(x) if p.bank is S32 and not is_uniform else x for x, p in given]

    def store_on_stack(self, address: Term, value: Term, align: int | None = None) -> None:
        if value.type.bits % 8:
            value = value.bitcast(integer(value.type.bits)).zext(8 * value.type.bytes)
        self.plan.store(STORE(self.plan.state(PRIVATE, ir.State(0, align)), address, value))
