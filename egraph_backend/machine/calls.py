"""The call sequence, which is the same on every target but for a `CallTable`.

A call stores its stack arguments, computes the others, copies them to their registers, and reads
the results. A tail call leaves out the last step, and takes the place of its block's terminator.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.core import TRUNCATE
from ..ir.term import Term
from ..ir.types import i8, integer
from . import stack
from .code import Copy, Line, Physical, Pseudo, Register, Return, Value
from .convention import ByValue, Indirect, Place, Placement, extension

if TYPE_CHECKING:
    from .lowering import Lowering

_LARGEST_BY_VALUE = 4096


class CallSite(NamedTuple):
    """The `detail` of a call's line. Its first operand is the callee, and the others arguments."""

    call: ir.Call
    layout: Placement
    is_tail: bool


Link = Callable[[Value], list[Register]]
"""Makes the call to a callee, and gives the registers of the results."""


@dataclass(frozen=True, kw_only=True)
class CallTable:
    """What a convention says of a call. The first argument of each function is the `Lowering`."""

    placement: Callable[..., Placement]
    """Of the callee's signature."""
    brackets: Callable[[int], tuple[Line, Line]]
    """The lines before and after a call with so many bytes of stack arguments."""
    outgoing: Callable[..., Term]
    """The address of the first stack argument."""
    callee: Callable[..., Value]
    """For a `CallSite`, the operand that names the callee."""
    spelling: Callable[..., tuple[str, str]]
    """For a `CallSite`, the opcode and the syntax of its line."""
    align: int
    """Of the stack arguments, and of the temporaries for those passed by address."""
    may_jump: Callable[..., bool] = lambda code, site: True
    """Whether the convention allows a tail call that needs no memory of ours."""
    hidden: Callable[..., Mapping[Physical, Term]] = lambda code, call: {}
    """What the callee gets beside its arguments."""
    around: Callable[..., list[Register]] | None = None
    """For a `CallSite` and its `Link`, where one jump may not be enough."""
    stores_inside: bool = False
    """Whether stack arguments are stored after the opening bracket."""
    start_of_object: Callable[[Term], Term] = lambda pointer: pointer
    """Marks a pointer from which constant offsets stay within an object."""


def physical(place: Place) -> Physical:
    assert place.register and place.bank
    return Physical(place.register, place.bank)


def call(code: Lowering, statement: ir.Call) -> None:
    """Make a call of the source and bind its results, or note it as the block's tail call."""
    assert code.calling
    site = CallSite(statement, code.calling.placement(code, statement.signature), True)
    if _can_jump(code, site):
        code.tail_calls[code.source] = site
    elif statement.tail == "musttail":
        raise Unsupported("a `musttail` call that needs the stack, or a register that we must keep")
    else:
        _invoke(code, code.calling, site._replace(is_tail=False))


def _invoke(code: Lowering, table: CallTable, site: CallSite) -> None:
    plan, where, result = code.plan, site.layout, site.call.signature.result
    opening, closing = table.brackets(where.stack_bytes)
    code.has_calls = True
    if "returns_twice" in site.call.attributes:
        code.code.returns_twice = True
    if table.stores_inside:
        plan.line(opening)
    area = None
    if where.result_pointer:
        area = stack.temporary(code, result.size, max(result.align, table.align))
    registers = _arguments(code, table, site, area)
    plan.barrier()

    def link(callee: Value) -> list[Register]:
        if not table.stores_inside:
            code.plan.line(opening)
        results = tuple(physical(place) for passing in where.results for place in passing.places)
        (opcode, syntax), operands = table.spelling(code, site), (callee, *_copied(code, registers))
        code.plan.line(Pseudo(results, operands, opcode=opcode, syntax=syntax, detail=site))
        return [code.plan.read(register) for register in results]

    held = table.around(code, site, link) if table.around else link(table.callee(code, site))
    code.plan.line(closing)
    if area is not None:
        for term, offset in zip(site.call.results, result.offsets, strict=True):
            align = ir.alignment_at(offset, table.align)
            code.bind(term, stack.load(code, area + offset, term.type, align))
        return
    for term, passing in zip(site.call.results, where.results, strict=True):
        own, held = held[: len(passing.places)], held[len(passing.places) :]
        facts = code.facts_of(passing, result)
        parts = map(code.plan.given, own, [place.type for place in passing.places], facts)
        code.bind(term, passing.unpack(list(parts)))


def jump(code: Lowering, site: CallSite) -> None:
    """End the current block with its tail call."""
    assert code.calling
    registers = _arguments(code, code.calling, site, None)
    callee, (opcode, syntax) = code.calling.callee(code, site), code.calling.spelling(code, site)
    operands = (callee, *_copied(code, registers))
    code.plan.line(Return((), operands, opcode=opcode, syntax=syntax, detail=site))


def _arguments(
    code: Lowering, table: CallTable, site: CallSite, area: Term | None
) -> dict[Physical, Register]:
    """Store the arguments that go on the stack, and compute the others."""
    given, parts = dict(table.hidden(code, site.call)), list(_parts(code, table, site))
    if site.layout.result_pointer and area is not None:
        parts.insert(0, (site.layout.result_pointer, area))
    given |= {physical(place): part for place, part in parts if place.register}
    on_stack = [(p, x) for p, x in parts if not p.register and not isinstance(x.data, ir.Undefined)]
    if on_stack:
        start = table.outgoing(code)
        for place, part in on_stack:
            stack.store(
                code, start + place.offset, part, ir.alignment_at(place.offset, table.align)
            )
    return {register: code.plan.need(term, register.bank) for register, term in given.items()}


def _parts(code: Lowering, table: CallTable, site: CallSite) -> Iterator[tuple[Place, Term]]:
    for terms, members in zip(site.call.arguments, site.layout.arguments, strict=True):
        for term, passing in zip(terms, members, strict=True):
            if isinstance(passing, ByValue):
                yield from _pointee(code, table.start_of_object(code.value(term)), passing)
            elif isinstance(passing, Indirect):
                copy = stack.temporary(code, passing.stored.bytes, table.align)
                stack.store(code, copy, passing.image(code.value(term)), table.align)
                yield passing.places[0], copy
            else:
                yield from zip(passing.places, code.pack(term, passing), strict=True)


def _pointee(code: Lowering, pointer: Term, passing: ByValue) -> Iterator[tuple[Place, Term]]:
    if passing.size > _LARGEST_BY_VALUE:
        raise Unsupported(f"a `byval` argument past the limit of {_LARGEST_BY_VALUE} bytes")
    word = integer(pointer.width)
    whole = passing.size & -word.bytes
    for offset in (*range(0, whole, word.bytes), *range(whole, passing.size)):
        t, align = word if offset < whole else i8, ir.alignment_at(offset, passing.align)
        place = Place(t, offset=passing.places[0].offset + offset)
        yield place, stack.load(code, pointer + offset, t, align)


def _copied(code: Lowering, registers: Mapping[Physical, Register]) -> Sequence[Physical]:
    for register, value in registers.items():
        code.plan.line(Copy((register,), (value,)))
    return list(registers)


def _can_jump(code: Lowering, site: CallSite) -> bool:
    """Whether the callee can return in our place. It would find our frame gone."""
    assert code.calling
    statement, where, own = site.call, site.layout, code.function
    is_off = own.attributes.get("disable-tail-calls") == "true"
    if statement.tail != "musttail" and (statement.tail != "tail" or is_off):
        return False
    last = next(s for s in reversed(code.source.body) if not isinstance(s, ir.Define))
    returned = _returned(code.source)
    if last.position != statement.position or returned is None:
        return False
    in_memory = any(isinstance(p, Indirect) for members in where.arguments for p in members)
    if in_memory or where.stack_bytes or where.result_pointer:
        return False
    if not code.calling.may_jump(code, site):
        return False
    extend = extension(own.signature.result)
    if all(isinstance(term.data, ir.Undefined) for term in returned):
        return extend is Term.anyext
    if extend is Term.anyext and len(returned) == 1 and returned != statement.results:
        returned = (_untruncated(returned[0]),)
    is_extended = extend in (Term.anyext, extension(statement.signature.result))
    return returned == statement.results and is_extended


def _untruncated(term: Term) -> Term:
    return term.args[0] if term.op.operation is TRUNCATE and not term.type.lanes else term


def _returned(block: ir.Block) -> tuple[Term, ...] | None:
    """What the function returns, if it does nothing else after this block."""
    last = block.terminator
    if last.opcode == "ret":
        return last.operands
    if len(last.successors) != 1 or (after := last.successors[0]).body:
        return None
    incoming = {phi.result: phi.incoming[block] for phi in after.phis}
    returned = tuple(incoming.get(term, term) for term in after.terminator.operands)
    return returned if after.terminator.opcode == "ret" else None
