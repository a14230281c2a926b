"""The call sequence, which is the same on every target but for a `CallTable`.

A call stores its stack arguments, computes the others, copies them to their registers, and reads
the results. A tail call leaves out the last step, and takes the place of its block's terminator.
"""

from collections.abc import Iterator, Mapping, Sequence

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.core import TRUNCATE
from ..ir.term import Term
from ..ir.types import i8, integer
from ..machine.builder import PlanBuilder
from ..machine.calls import CallSite, CallTable, physical
from ..machine.code import Copy, Physical, Pseudo, Register, Return, Value
from ..machine.convention import ByValue, Indirect, Place, extension

_LARGEST_BY_VALUE = 4096


def call(builder: PlanBuilder, table: CallTable, statement: ir.Call) -> CallSite | None:
    """Make a call and bind its results. For a tail call, only return its site: `jump` writes it."""
    statement = table.prepare(builder, statement)
    site = CallSite(statement, table.placement(builder, statement.signature), True)
    if _can_jump(builder, table, site):
        return site
    if statement.tail == "musttail":
        raise Unsupported("a `musttail` call that needs the stack, or a register that we must keep")
    _invoke(builder, table, site._replace(is_tail=False))
    return None


def _invoke(builder: PlanBuilder, table: CallTable, site: CallSite) -> None:
    plan, where, result = builder.plan, site.layout, site.call.signature.result
    opening, closing = table.brackets(where.stack_bytes)
    builder.code.has_calls = True
    if "returns_twice" in site.call.attributes:
        builder.code.returns_twice = True
    if table.stores_inside:
        plan.add(opening)
    area = None
    if where.result_pointer:
        area = builder.temporary(result.size, max(result.align, table.align))
    registers = _arguments(builder, table, site, area)
    plan.barrier()

    def link(callee: Value) -> list[Register]:
        if not table.stores_inside:
            builder.plan.add(opening)
        results = tuple(physical(place) for passing in where.results for place in passing.places)
        (opcode, syntax), operands = (
            table.spelling(builder, site),
            (callee, *_copied(builder, registers)),
        )
        instr = Pseudo(results, operands, opcode=opcode, syntax=syntax, detail=site)
        builder.plan.add(keep_apart(instr, site.call))
        return [builder.plan.read(register) for register in results]

    held = table.around(builder, site, link) if table.around else link(table.callee(builder, site))
    builder.plan.add(closing)
    if area is not None:
        for term, offset in zip(site.call.results, result.offsets, strict=True):
            align = ir.alignment_at(offset, table.align)
            builder.bind(term, builder.load(area + offset, term.type, align))
        return
    for term, passing in zip(site.call.results, where.results, strict=True):
        own, held = held[: len(passing.places)], held[len(passing.places) :]
        facts = builder.facts_of(passing, result)
        parts = map(builder.plan.given, own, [place.type for place in passing.places], facts)
        builder.bind(term, passing.unpack(list(parts)))


def jump(builder: PlanBuilder, table: CallTable, site: CallSite) -> None:
    """End the current block with its tail call."""
    builder.code.has_tail_calls = True
    registers = _arguments(builder, table, site, None)
    callee, (opcode, syntax) = table.callee(builder, site), table.spelling(builder, site)
    operands = (callee, *_copied(builder, registers))
    instr = Return((), operands, opcode=opcode, syntax=syntax, detail=site)
    builder.plan.add(keep_apart(instr, site.call))


def keep_apart(instr: Pseudo, statement: ir.Call) -> Pseudo:
    """If a call is marked `nomerge`, mark its instruction so that llc merges it with no other."""
    instr.is_unique = "nomerge" in statement.attributes
    return instr


def _arguments(
    builder: PlanBuilder, table: CallTable, site: CallSite, area: Term | None
) -> dict[Physical, Register]:
    """Store the arguments that go on the stack, and compute the others."""
    given, parts = dict(table.hidden(builder, site.call)), list(_parts(builder, table, site))
    if site.layout.result_pointer and area is not None:
        parts.insert(0, (site.layout.result_pointer, area))
    given |= {physical(place): part for place, part in parts if place.register}
    on_stack = [(p, x) for p, x in parts if not p.register and not isinstance(x.data, ir.Undefined)]
    if on_stack:
        start = table.outgoing(builder)
        for place, part in on_stack:
            builder.store(start + place.offset, part, ir.alignment_at(place.offset, table.align))
    return {register: builder.plan.need(term, register.bank) for register, term in given.items()}


def _parts(builder: PlanBuilder, table: CallTable, site: CallSite) -> Iterator[tuple[Place, Term]]:
    for terms, members in zip(site.call.arguments, site.layout.arguments, strict=True):
        for term, passing in zip(terms, members, strict=True):
            if isinstance(passing, ByValue):
                yield from _pointee(builder, table.start_of_object(builder.value(term)), passing)
            elif isinstance(passing, Indirect):
                copy = builder.temporary(passing.stored.bytes, table.align)
                builder.store(copy, passing.image(builder.value(term)), table.align)
                yield passing.places[0], copy
            else:
                yield from zip(passing.places, builder.hooks.pack(term, passing), strict=True)


def _pointee(builder: PlanBuilder, pointer: Term, passing: ByValue) -> Iterator[tuple[Place, Term]]:
    if passing.size > _LARGEST_BY_VALUE:
        raise Unsupported(f"a `byval` argument past the limit of {_LARGEST_BY_VALUE} bytes")
    word = integer(pointer.width)
    whole = passing.size & -word.bytes
    for offset in (*range(0, whole, word.bytes), *range(whole, passing.size)):
        t, align = word if offset < whole else i8, ir.alignment_at(offset, passing.align)
        place = Place(t, offset=passing.places[0].offset + offset)
        yield place, builder.load(pointer + offset, t, align)


def _copied(builder: PlanBuilder, registers: Mapping[Physical, Register]) -> Sequence[Physical]:
    for register, value in registers.items():
        builder.plan.add(Copy((register,), (value,)))
    return list(registers)


def _can_jump(builder: PlanBuilder, table: CallTable, site: CallSite) -> bool:
    """Whether this can be a tail call.

    Our frame is gone by then, so the callee must not need it.
    """
    statement, where, own = site.call, site.layout, builder.function
    is_off = own.attributes.get("disable-tail-calls") == "true"
    if statement.tail != "musttail" and (statement.tail != "tail" or is_off):
        return False
    last = next(s for s in reversed(builder.source.body) if not isinstance(s, ir.Define))
    returned = _returned(builder.source)
    if last.position != statement.position or returned is None:
        return False
    in_memory = any(isinstance(p, Indirect) for members in where.arguments for p in members)
    if in_memory or where.stack_bytes or where.result_pointer:
        return False
    if not table.may_jump(builder, site):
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
