"""Where the arguments and results of functions, kernels and shaders are."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.llvm.layout import round_up
from egraph_backend.ir.function import Parameter, Signature
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32
from egraph_backend.machine.convention import ByValue, Passing, Place, Placement, extension

from ..features import Chip
from ..instructions.operands import S32, V32
from .inputs import Input, free_scalars

FUNCTIONS = ("ccc", "fastcc", "coldcc")
KERNELS = ("amdgpu_kernel", "spir_kernel")
SHADERS = tuple(f"amdgpu_{stage}" for stage in ("ps", "vs", "gs", "cs", "hs", "es", "ls"))

_ARGUMENT_VECTORS, _RESULT_VECTORS = 31, 32
_INTERPOLATED = 0x7F
"""The bits of a pixel shader's interpolated inputs.

The hardware needs at least one to be enabled.
"""
_PIXEL_INPUTS = 16


@dataclass
class Layout(Placement):
    """A `Placement` with what else a wave is given.

    A kernel's arguments have no register: their offsets are into its argument segment.
    """

    kind: str = "function"
    """`function`, `kernel` or `shader`."""
    inputs: Mapping[str, Input] = field(default_factory=dict)
    limits: Sequence[int] = ()
    """The largest size of a work-group in each dimension."""
    locals: Mapping[str, int] = field(default_factory=dict)
    """The address of each variable in LDS."""
    pixel_inputs: int = 0
    """A bit for each input of a pixel shader that has registers."""
    merged: Collection[Term] = ()
    """The phis of lane masks at which lanes that went different ways meet."""


def parts(t: Type) -> list[Type]:
    """The type of each register in which a value is passed.

    Each lane has its own, but 16-bit lanes go in pairs.
    """
    if t.lanes and t.width == 16:
        return [t.with_lanes(2)] * -(-t.lanes // 2)
    part = t.element if t.element.is_float and t.width <= 32 else i32
    return [part] * (-(-t.width // 32) * (t.lanes or 1))


def _passing(t: Type, parameter: Parameter, places: Iterator[Place]) -> Passing:
    own = (
        Place(part, p.bank, p.register, p.offset) for part, p in zip(parts(t), places, strict=False)
    )
    return Passing(t, tuple(own), extension(parameter))


def _vectors(numbers: range) -> Iterator[Place]:
    return (Place(i32, V32, f"$vgpr{n}") for n in numbers)


def _scalars(numbers: Sequence[int]) -> Iterator[Place]:
    return (Place(i32, S32, f"$sgpr{n}") for n in numbers)


def of_function(chip: Chip, signature: Signature, attributes: Collection[str]) -> Layout:
    if signature.convention not in FUNCTIONS:
        raise Unsupported(f"the calling convention {signature.convention}")
    if signature.fixed is not None:
        raise Unsupported("a variadic function")
    layout, result = Layout(), signature.result
    first = range(4) if chip.has_flat_scratch else ()
    scalars = _scalars([*first, *free_scalars(attributes), *range(16, 30)])
    vectors = _vectors(range(_ARGUMENT_VECTORS))

    def on_stack(size: int = 4, align: int = 4) -> Place:
        offset = round_up(layout.stack_bytes, max(align, 4))
        layout.stack_bytes = offset + round_up(size, 4)
        return Place(i32, offset=offset)

    def places(parameter: Parameter) -> Iterator[Place]:
        while True:
            in_scalar = next(scalars, None) if "inreg" in parameter.attributes else None
            yield in_scalar or next(vectors, None) or on_stack()

    if sum(len(parts(t)) for t in result.types) > _RESULT_VECTORS:
        layout.result_pointer = next(vectors)
    else:
        registers = _vectors(range(_RESULT_VECTORS))
        layout.results = [_passing(t, result, registers) for t in result.types]
    for parameter in signature.parameters:
        if "byval" in parameter.attributes:
            if parameter.types != (i32,):
                raise Unsupported("a `byval` argument that is not on the stack")
            size, align = parameter.size, parameter.align
            layout.arguments.append(
                [ByValue(i32, (on_stack(size, align),), size=size, align=align)]
            )
        else:
            layout.arguments.append(
                [_passing(t, parameter, places(parameter)) for t in parameter.types]
            )
    return layout


def of_kernel(signature: Signature) -> Layout:
    """A kernel's layout. Its `stack_bytes` is the size of the argument segment."""
    layout = Layout(kind="kernel")
    for parameter in signature.parameters:
        start = round_up(layout.stack_bytes, parameter.align)
        members = zip(parameter.types, parameter.offsets, strict=True)
        layout.arguments.append([Passing(t, (Place(t, offset=start + at),)) for t, at in members])
        layout.stack_bytes = start + parameter.size
    return layout


def of_shader(signature: Signature, used: Collection[int], allocated: int) -> Layout:
    """A pixel shader has no registers for an input that it neither uses nor asks to have."""
    layout = Layout(kind="shader")
    varying = [i for i, p in enumerate(signature.parameters) if "inreg" not in p.attributes]
    skipped, first = set[int](), 0
    if signature.convention == "amdgpu_ps":
        inputs = list(enumerate(varying[:_PIXEL_INPUTS]))
        mask = allocated | sum(1 << bit for bit, index in inputs if index in used)
        skipped = {index for bit, index in inputs if not mask >> bit & 1}
        if not mask & _INTERPOLATED or not mask & 15 and mask >> 11 & 1:
            mask, first = mask | 1, 2
        layout.pixel_inputs = mask
    scalars, vectors = _scalars(range(44)), _vectors(range(first, 136))
    for index, parameter in enumerate(signature.parameters):
        places = vectors if index in varying else scalars
        members = (
            [] if index in skipped else [_passing(t, parameter, places) for t in parameter.types]
        )
        layout.arguments.append(members)
    scalars, vectors = _scalars(range(44)), _vectors(range(136))
    if "bfloat" in signature.result.attributes:
        raise Unsupported("a shader that returns bfloat")
    for t in signature.result.types:  # A double counts as two integers.
        places = vectors if parts(t)[0].element.is_float else scalars
        layout.results.append(_passing(t, signature.result, places))
    passings = [*layout.results, *(passing for members in layout.arguments for passing in members)]
    if any(len(passing.places) < len(parts(passing.type)) for passing in passings):
        raise Unsupported("a shader with more arguments or results than it has registers for")
    return layout
