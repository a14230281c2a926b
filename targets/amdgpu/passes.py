"""GCN's part of the pipeline.

LLVM's structurizer has marked the branches of the input on which lanes may disagree. The last pass
here does the same for those that our own passes have added.
"""

from dataclasses import replace
from functools import partial

from egraph_backend.ir import function as ir
from egraph_backend.ir.builder import IF, LOOP, Builder, rebuilt
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i1, i8, i16, i32, integer
from egraph_backend.passes import Pass
from egraph_backend.passes.atomics import Atomic, Form, atomics, in_loop, natively, plainly
from egraph_backend.passes.copies import Copying, block_copies

from .abi.uniformity import Uniformity
from .dialect import DIALECT, is_private
from .features import Chip
from .instructions.atomics import updates
from .types import FLAT, GLOBAL, LOCAL, PRIVATE, REGION

_COPYING = Copying(
    pieces=(*(i32.with_lanes(n) for n in (4, 3, 2)), i32, i16, i8),
    unrolled=256,
    loops=True,  # A GPU has no library to call.
    comparable=lambda p, space: DIALECT.cast_address(p, space, FLAT.space),
)


def _may_be_stack(atomic: Atomic) -> bool:
    """On the stack, the hardware would drop a flat atomic of 64 bits."""
    bounds = atomic.metadata.get("noalias.addrspace", ())
    pairs = zip(bounds[::2], bounds[1::2], strict=True)
    is_excluded = any(low <= PRIVATE.space < end for low, end in pairs)
    return atomic.space is FLAT and atomic.type.bits == 64 and not is_excluded


def _has_instruction(chip: Chip, atomic: Atomic) -> bool:
    """Memory that is not promised to be near may be behind a bus that has only a few atomics."""
    kind, t, marks = atomic.kind, atomic.type, atomic.metadata
    if t.bits < 32 or t.lanes:
        return False
    is_near = (
        atomic.space in (LOCAL, REGION)
        or "amdgpu.no.fine.grained.memory" in marks
        or "amdgpu.no.remote.memory" in marks
        and not t.is_float
    )
    exists = (kind, t) in updates(chip, atomic.space)
    return kind in ("cmpxchg", "xchg", "add") or exists and is_near


def _by_aperture(elsewhere: Form, builder: Builder, atomic: Atomic) -> Term:
    on_stack = builder.define(is_private(atomic.address))
    near = replace(atomic, space=PRIVATE, address=atomic.address.lo)
    old = builder.if_then(on_stack, lambda: [plainly(builder, near)], [const(0, atomic.type)])
    return builder.if_then(~on_stack, lambda: [elsewhere(builder, atomic)], old)[0]


def _form_of(chip: Chip, atomic: Atomic) -> Form | None:
    if atomic.space not in (FLAT, GLOBAL, REGION, LOCAL, PRIVATE) or atomic.type.bits > 64:
        return None  # Selection refuses it by name.
    if atomic.space is PRIVATE:
        return plainly
    form = natively if _has_instruction(chip, atomic) else in_loop
    if _may_be_stack(atomic):
        return partial(_by_aperture, form)
    return None if form is natively else form


def _mask_lanes(chip: Chip, function: ir.Function) -> ir.Function:
    """Masking one branch makes the phis after it divergent, and so perhaps further branches."""
    while True:
        own = [b for b in function.blocks if b.terminator.metadata.keys() & {IF, LOOP}]
        divergent = Uniformity(function).divergent if own else ()
        if not any(block.terminator.operands[0] in divergent for block in own):
            return function
        function = rebuilt(function, lambda builder, statement: None)
        divergent = Uniformity(function).divergent
        for block in function.blocks:
            end = block.terminator
            if end.metadata.keys() & {IF, LOOP} and end.operands[0] in divergent:
                _mask(block, chip.wave)


def _mask(block: ir.Block, wave: int) -> None:
    builder, end, lanes = Builder(block), block.terminator, integer(wave)
    builder.position, (condition,), (inside, after) = end.position, end.operands, end.successors
    if IF in end.metadata:
        any_enters, waiting = builder.call("@llvm.amdgcn.if", [condition], [i1, lanes])
        builder.branch(any_enters, inside, after)
    else:
        sources = inside.phis[0].incoming
        builder.enter(inside)
        left = builder.phi(dict.fromkeys(sources, const(0, lanes)))
        builder.enter(block)
        (waiting,) = builder.call("@llvm.amdgcn.if.break", [~condition, left.result], [lanes])
        left.incoming[block] = waiting
        (all_left,) = builder.call("@llvm.amdgcn.loop", [waiting], [i1])
        builder.branch(all_left, after, inside)
    builder.enter(after)
    builder.call("@llvm.amdgcn.end.cf", [waiting], [])
    after.body.insert(0, after.body.pop())


def passes(chip: Chip) -> list[Pass]:
    return [
        block_copies(_COPYING),
        atomics(partial(_form_of, chip)),
        Pass("mask-lanes", partial(_mask_lanes, chip)),
    ]
