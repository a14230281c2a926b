"""How functions, kernels and shaders get their arguments and inputs."""

from collections.abc import Iterator, Sequence

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.llvm.layout import round_up
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i32, i64, integer
from egraph_backend.ir.vectors import lanes
from egraph_backend.machine.code import Physical, Register
from egraph_backend.machine.convention import Passing, Placement, join

from ..builder import GcnBuilder
from ..types import CONSTANT
from . import convention
from .convention import KERNELS, SHADERS
from .inputs import IMPLICIT, INPUTS, ITEM_IDS, KERNARG, KERNEL_ID, denial, kernel_inputs

_SEGMENT_ALIGN = 16
_ALIGNS = {KERNARG: _SEGMENT_ALIGN, IMPLICIT: 4, "dispatch.ptr": 4, "queue.ptr": 4}
_LOADS = (1, 2, 4, 8, 16)
"""The words that one scalar load can fetch."""


def _windows(used: list[int], end: int) -> Iterator[tuple[int, int]]:
    """Cover the used words with few loads, each at least half used.

    Yields the first word and the size of each.
    """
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


def layout_of(builder: GcnBuilder, signature: ir.Signature) -> Placement:
    attributes, surroundings = builder.function.attributes, builder.surroundings
    other = "wavefrontsize32" if builder.chip.wave == 64 else "wavefrontsize64"
    for feature in (f"+{other}", f"-wavefrontsize{builder.chip.wave}"):
        if feature in builder.function.features:
            raise Unsupported(
                f"the feature {feature}, since {builder.chip.name} has {builder.chip.wave} lanes"
            )
    wanted = {name for name in surroundings.inputs if denial(name) not in attributes}
    wanted -= {name for name, n in zip(ITEM_IDS, surroundings.limits, strict=True) if n == 1}
    if signature.convention in KERNELS:
        if not surroundings.is_hsa:
            raise Unsupported("a kernel for a system other than amdhsa")
        layout = convention.of_kernel(signature)
        layout.inputs = kernel_inputs(builder.chip, wanted | set(_kernel_needs(builder, wanted)))
    elif signature.convention in SHADERS:
        if surroundings.is_hsa:
            raise Unsupported("a shader for amdhsa; give the triple amdgcn-amd-amdpal")
        arguments, users = enumerate(builder.function.arguments), builder.uniformity.users
        used = {i for i, terms in arguments if any(users.get(term) for term in terms)}
        layout = convention.of_shader(signature, used, int(attributes.get("InitialPSInputAddr", 0)))
    else:
        layout = convention.of_function(builder.chip, signature, attributes)
        layout.inputs = {name: place for name, place in INPUTS.items() if name in wanted}
    layout.limits, layout.locals = surroundings.limits, surroundings.locals
    return layout


def _kernel_needs(builder: GcnBuilder, wanted: set[str]) -> Iterator[str]:
    """Further inputs that llc will enable in the kernel's descriptor.

    It decides from the attributes, and this must agree with it.
    """
    attributes = builder.function.attributes
    hidden = attributes.get("amdgpu-implicitarg-num-bytes") != "0"
    if builder.function.arguments or hidden and denial(IMPLICIT) not in attributes:
        yield KERNARG
    calls = [s for s in builder.function.statements if isinstance(s, ir.Call)]
    reads_segment = any(call.name.endswith(KERNARG) for call in calls)
    if (IMPLICIT in wanted or reads_segment) and denial("queue.ptr") not in attributes:
        yield "queue.ptr"  # llc enables it for kernels that may read the hidden arguments.
    has_stack = any(not call.is_intrinsic for call in calls) or builder.uniformity.has_stack
    if (
        has_stack
        and not builder.chip.has_flat_scratch
        and denial("flat.scratch.init") not in attributes
    ):
        yield "flat.scratch.init"


def read_inputs(builder: GcnBuilder) -> dict[str, Register]:
    """Copy each input's physical register to a virtual one. The keys are the physical names."""
    wanted = (i for name, i in builder.layout.inputs.items() if name in INPUTS or name == KERNARG)
    physicals = dict.fromkeys(Physical(place.register, place.bank) for place in wanted)
    return {physical.name: builder.plan.read(physical) for physical in physicals}


def load_arguments(builder: GcnBuilder) -> None:
    """Load a kernel's arguments.

    The segment is 16-byte aligned, so a load may read up to the next multiple of 16.
    """
    wanted: dict[Term, Passing] = {}
    parameters, arguments = builder.function.signature.parameters, builder.function.arguments
    for terms, parameter, members in zip(
        arguments, parameters, builder.layout.arguments, strict=True
    ):
        for term, passing in zip(terms, members, strict=True):
            if "byref" in parameter.attributes:
                builder.bind(term, input_value(builder, KERNARG) + passing.places[0].offset)
            elif builder.uniformity.users.get(term):
                wanted[term] = passing
    used = sorted({word for passing in wanted.values() for word in _words_of(passing)})
    words: dict[int, Term] = {}
    for start, count in _windows(used, round_up(builder.layout.stack_bytes, _SEGMENT_ALIGN) // 4):
        align = ir.alignment_at(4 * start, _SEGMENT_ALIGN)
        mem_flags = ir.State(0, align if align < 4 * count else None, invariant=True)
        state, address = (
            builder.plan.state(CONSTANT, mem_flags),
            input_value(builder, KERNARG) + 4 * start,
        )
        whole = LOAD(state, address, i32.with_lanes(count) if count > 1 else i32)
        words.update(enumerate(lanes(whole) if count > 1 else [whole], start))
    for term, passing in wanted.items():
        own = [words[word] for word in _words_of(passing)]
        builder.bind(term, _from_words(own, passing.places[0].offset % 4, term.type))


def input_register(builder: GcnBuilder, name: str) -> Term:
    place = builder.layout.inputs[name]
    t, zeros = i64 if place.bits == 64 else i32, _ALIGNS.get(name, 1) - 1
    if name in ITEM_IDS and builder.layout.kind == "kernel":
        zeros = i32.mask
        for other, limit in zip(ITEM_IDS, builder.layout.limits, strict=True):
            if (field := builder.layout.inputs.get(other)) and field.register == place.register:
                zeros &= ~((1 << (limit - 1).bit_length()) - 1 << field.shift)
    return builder.held(builder.inputs[place.register], t, known.pack(zeros, 0, 0, t), name)


def _kernel_id(builder: GcnBuilder) -> tuple[int, ...]:
    kernel = builder.function.module.entity(builder.function.symbol.name)
    return kernel.metadata.get(f"llvm.amdgcn.{KERNEL_ID}", ())


def has_input(builder: GcnBuilder, name: str) -> bool:
    if builder.layout.kind == "kernel" and name in (IMPLICIT, KERNEL_ID):
        return name == IMPLICIT or bool(_kernel_id(builder))
    return name in builder.layout.inputs


def static_lds_size(builder: GcnBuilder, call: ir.Call) -> None:
    if builder.layout.kind == "function":
        raise Unsupported("llvm.amdgcn.groupstaticsize outside a kernel")
    builder.bind(call.results[0], const(builder.surroundings.lds_bytes, i32))


def input_value(builder: GcnBuilder, name: str) -> Term:
    """The value of an input, such as a work-item id.

    It is 0 if the function has denied that input, or for an id in a dimension of size 1.
    """
    if builder.layout.kind == "shader":
        raise Unsupported(f"llvm.amdgcn.{name} in a shader")
    if name == IMPLICIT and builder.layout.kind == "kernel":
        return input_value(builder, KERNARG) + round_up(builder.layout.stack_bytes, 8)
    if name == KERNEL_ID and builder.layout.kind == "kernel" and _kernel_id(builder):
        return const(_kernel_id(builder)[0], i32)
    if name not in builder.layout.inputs:
        return const(0, 64 if name == KERNARG or INPUTS[name].bits == 64 else 32)
    whole, place = input_register(builder, name), builder.layout.inputs[name]
    if name not in ITEM_IDS:
        return whole
    limit = builder.layout.limits[ITEM_IDS.index(name)]
    return (whole >> place.shift if place.shift else whole).low((limit - 1).bit_length())
