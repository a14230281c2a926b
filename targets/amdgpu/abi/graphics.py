"""Exports, textures and buffers: what shaders reach through descriptors."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32
from egraph_backend.ir.vectors import lanes
from egraph_backend.machine.code import Register

from ..instructions.encodings import EXEC
from ..instructions.operands import scalar_bank, vector_bank
from .effects import opaque

if TYPE_CHECKING:
    from .lowering import GcnLowering

SAMPLE = re.compile(r"image\.sample((?:\.(?:c|b|d|l|lz|cl|o))*)\.(1d|2d|3d|cube|1darray|2darray)")
BUFFER = re.compile(r"(raw|struct)(?:\.ptr)?\.(t?buffer)\.(load|store)(\.format)?")
_DIMENSIONS = ("1d", "2d", "3d", "cube", "1darray", "2darray")
_POLICY = 0b111
"""The cache bits that both CPUs have in the same places."""


def _words(value: Term) -> list[Term]:
    if value.type.bits % 32 or value.type.lanes and value.width != 32:
        raise Unsupported(f"an operand of type {value.type} in a shader intrinsic")
    if value.type.bits == 32:
        return [value.bitcast(i32)]
    return lanes(value.bitcast(i32.with_lanes(value.type.bits // 32)))


def _access(verb: str, bits: int) -> str:
    return f"(dereferenceable {verb} (s{bits}), align 1, addrspace 8)"


def _tuple(code: GcnLowering, sources: list[Term], *, scalar: bool = False) -> Register:
    """Some source terms in adjacent registers."""
    if scalar and not all(map(code.is_uniform, sources)):
        raise Unsupported("a descriptor or a scalar offset that differs between lanes")
    words = [word for source in sources for word in _words(code.value(source))]
    if len(words) > 8:
        raise Unsupported("a texture address of more than 8 words")
    whole = BUILD_VECTOR(*words) if len(words) > 1 else words[0]
    return code.plan.need(whole, (scalar_bank if scalar else vector_bank)(whole.type))


def _policy(term: Term) -> int:
    if (term.value or 0) & ~_POLICY:
        raise Unsupported(f"the cache policy {term.value}")
    return term.value or 0


def export(code: GcnLowering, call: ir.Call) -> None:
    target, channels, *values, is_last, is_valid = (term for (term,) in call.arguments)
    operands = [_tuple(code, [value]) for value in values]
    fields = f"{-(is_valid.value or 0)}, 0, {channels.value}"
    syntax = f"{target.value}, {{0}}, {{1}}, {{2}}, {{3}}, {fields}, {EXEC}"
    opaque(code, call, "EXP_DONE" if is_last.value else "EXP", syntax, operands, [])


def sample(code: GcnLowering, name: re.Match[str], call: ir.Call) -> None:
    channels, *address, image, sampler, is_raw, failure, policy = (t for (t,) in call.arguments)
    t, count = call.results[0].type, (channels.value or 0).bit_count()
    if failure.value or t.width != 32 or count != (t.lanes or 1):
        raise Unsupported("a texture read whose result is not one float for each channel")
    operands = [
        _tuple(code, address),
        *(_tuple(code, [d], scalar=True) for d in (image, sampler)),
    ]
    opcode = f"IMAGE_SAMPLE{name[1].upper().replace('.', '_')}_V{count}_V{len(address)}"
    fields = [is_raw.value, _policy(policy), 0, 0, 0]
    if code.chip.is_rdna:
        opcode, fields = f"{opcode}_gfx11", [_DIMENSIONS.index(name[2]), *fields, 0, 0]
    else:
        fields += [int(name[2] in _DIMENSIONS[3:]), 0]
    texts = ", ".join(map(str, [channels.value, *fields]))
    syntax = f"{{0}}, {{1}}, {{2}}, {texts}, {EXEC} :: {_access('load', t.bits)}"
    opaque(code, call, opcode, syntax, operands, [vector_bank(t)])


def buffer(code: GcnLowering, name: re.Match[str], call: ir.Call) -> None:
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
    if t.width != 32 or count > 4:
        raise Unsupported(f"a buffer access of type {t}")
    what = (
        f"FORMAT_{'XYZW'[:count]}"
        if is_formatted or layout
        else "DWORD" + (f"X{count}" if count > 1 else "")
    )
    opcode = f"{family.upper()}_{verb.upper()}_{what}_{mode}{'_exact' if data else ''}"
    operands = [_tuple(code, terms) for terms in (data, address) if terms]
    operands += [_tuple(code, [term], scalar=True) for term in (descriptor, base)]
    registers = ", ".join(f"{{{i}}}" for i in range(len(operands)))
    syntax = f"{registers}, 0, {layout}{_policy(policy)}, 0, {EXEC} :: {_access(verb, t.bits)}"
    opaque(code, call, opcode, syntax, operands, ([] if data else [vector_bank(t)]))


def constant_buffer(code: GcnLowering, call: ir.Call) -> None:
    (descriptor,), (offset,), (policy,) = call.arguments
    t = call.results[0].type
    if t.width != 32 or (count := t.lanes or 1) not in (1, 2, 4, 8, 16):
        raise Unsupported(f"a buffer access of type {t}")
    operands, mode, place = [_tuple(code, [descriptor], scalar=True)], "IMM", f"{offset.value}"
    if offset.value is None or offset.value >= 1 << 20:
        operands, mode, place = (
            [*operands, _tuple(code, [offset], scalar=True)],
            "SGPR_IMM",
            "{1}, 0",
        )
    opcode = "S_BUFFER_LOAD_DWORD" + (f"X{count}_{mode}_ec" if count > 1 else f"_{mode}")
    access = f"(dereferenceable invariant load (s{t.bits}))"
    syntax = f"{{0}}, {place}, {_policy(policy)} :: {access}"
    opaque(code, call, opcode, syntax, operands, [scalar_bank(t)], is_ordered=False)
