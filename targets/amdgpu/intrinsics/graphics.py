"""Exports and buffers: what shaders reach through descriptors."""

import re

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.term import Term
from egraph_backend.machine.code import Register

from ..builder import GcnBuilder
from ..instructions.encodings import EXEC
from ..instructions.operands import scalar_bank, vector_bank
from .effects import emit_instr, opaque, read_result, words_of
from .waterfall import for_each_value

BUFFER = re.compile(r"(raw|struct)(?:\.ptr)?\.(t?buffer)\.(load|store)(\.format)?")
_POLICY = 0b111
"""The cache bits that both CPUs have in the same places."""


def access(verb: str, bits: int, *, volatile: bool = False) -> str:
    marks = "volatile dereferenceable" if volatile else "dereferenceable"
    return f"({marks} {verb} (s{bits}), align 1, addrspace 8)"


def in_a_row(builder: GcnBuilder, parts: list[Term], *, scalar: bool = False) -> Register:
    """Put some words into a tuple of consecutive registers."""
    whole = BUILD_VECTOR(*parts) if len(parts) > 1 else parts[0]
    return builder.plan.need(whole, (scalar_bank if scalar else vector_bank)(whole.type))


def _vectors(builder: GcnBuilder, sources: list[Term]) -> Register:
    return in_a_row(
        builder, [word for source in sources for word in words_of(builder.value(source))]
    )


def _scalars(builder: GcnBuilder, source: Term) -> Register:
    if not builder.hooks.is_uniform(source):
        raise Unsupported("a scalar load from a buffer or at an offset that differs between lanes")
    return in_a_row(builder, words_of(builder.value(source)), scalar=True)


def through_descriptors(
    builder: GcnBuilder,
    call: ir.Call,
    opcode: str,
    syntax: str,
    operands: list[Register],
    descriptors: list[Term],
) -> None:
    """One access, whose last operands are source terms that must be in scalar registers."""
    banks = [vector_bank(result.type) for result in call.results]
    rows = [words_of(builder.value(source)) for source in descriptors]
    uniform = {
        i: _scalars(builder, d) for i, d in enumerate(descriptors) if builder.hooks.is_uniform(d)
    }

    def write(first: list[Term]) -> tuple[Register, ...]:
        words = iter(first)
        given = [
            uniform.get(i) or in_a_row(builder, [next(words) for _ in row], scalar=True)
            for i, row in enumerate(rows)
        ]
        return emit_instr(builder, opcode, syntax, [*operands, *given], banks, is_ordered=True)

    parts = [word for i, row in enumerate(rows) if i not in uniform for word in row]
    results = for_each_value(builder, parts, write) if parts else write([])
    for term, register in zip(call.results, results, strict=True):
        builder.bind(term, read_result(builder, register, term.type))


def cache_policy(term: Term) -> int:
    if (term.value or 0) & ~_POLICY:
        raise Unsupported(f"the cache policy {term.value}")
    return term.value or 0


def export(builder: GcnBuilder, call: ir.Call) -> None:
    target, channels, *values, is_last, is_valid = (term for (term,) in call.arguments)
    if values[0].type.bits != 32:
        raise Unsupported(f"an export of type {values[0].type}")
    operands = [_vectors(builder, [value]) for value in values]
    fields = f"{-(is_valid.value or 0)}, 0, {channels.value}"
    syntax = f"{target.value}, {{0}}, {{1}}, {{2}}, {{3}}, {fields}, {EXEC}"
    opaque(builder, call, "EXP_DONE" if is_last.value else "EXP", syntax, operands, [])


def buffer(builder: GcnBuilder, name: re.Match[str], call: ir.Call) -> None:
    shape, family, verb, is_formatted = name.groups()
    *arguments, policy = (term for (term,) in call.arguments)
    data = [arguments.pop(0)] if verb == "store" else []
    layout = f"{arguments.pop().value}, " if family == "tbuffer" else ""
    descriptor, *address, base = arguments
    mode = "BOTHEN" if shape == "struct" else "OFFEN"
    if shape == "struct" and address[1].value == 0:
        mode, address = "IDXEN", address[:1]
    t = (*data, *call.results)[0].type
    count = t.lanes or 1
    is_halves = t.width == 16 and bool(is_formatted or layout)
    if t.width != 32 and not is_halves or count > 4:
        raise Unsupported(f"a buffer access of type {t}")
    what = (
        f"FORMAT_{'D16_' if is_halves else ''}{'XYZW'[:count]}"
        if is_formatted or layout
        else "DWORD" + (f"X{count}" if count > 1 else "")
    )
    opcode = f"{family.upper()}_{verb.upper()}_{what}_{mode}{'_exact' if data else ''}"
    operands = [_vectors(builder, terms) for terms in (data, address) if terms]
    registers = ", ".join(f"{{{i}}}" for i in range(len(operands) + 2))
    syntax = f"{registers}, 0, {layout}{cache_policy(policy)}, 0, {EXEC} :: {access(verb, t.bits)}"
    through_descriptors(builder, call, opcode, syntax, operands, [descriptor, base])


def constant_buffer(builder: GcnBuilder, call: ir.Call) -> None:
    (descriptor,), (offset,), (policy,) = call.arguments
    t = call.results[0].type
    if t.width != 32 or (count := t.lanes or 1) not in (1, 2, 4, 8, 16):
        raise Unsupported(f"a buffer access of type {t}")
    operands, mode, place = [_scalars(builder, descriptor)], "IMM", f"{offset.value}"
    if offset.value is None or offset.value >= 1 << 20:
        operands, mode, place = (
            [*operands, _scalars(builder, offset)],
            "SGPR_IMM",
            "{1}, 0",
        )
    opcode = "S_BUFFER_LOAD_DWORD" + (f"X{count}_{mode}_ec" if count > 1 else f"_{mode}")
    read = f"(dereferenceable invariant load (s{t.bits}))"
    syntax = f"{{0}}, {place}, {cache_policy(policy)} :: {read}"
    opaque(builder, call, opcode, syntax, operands, [scalar_bank(t)], is_ordered=False)
