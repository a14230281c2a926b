"""Loads, stores, samples and atomics on images, which a descriptor of eight words names."""

import re
from itertools import accumulate, pairwise

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i16, i32
from egraph_backend.machine.code import Register

from ..builder import GcnBuilder
from ..instructions.encodings import EXEC
from .effects import words_of
from .graphics import access, cache_policy, in_a_row, through_descriptors

_DIMENSIONS = ("1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa")
_LAYERED = ("cube", "1darray", "2darray", "2darraymsaa")
_ATOMICS = "swap|add|sub|smin|umin|smax|umax|and|or|xor|inc|dec"
IMAGE = re.compile(
    rf"image\.(?P<name>(?P<verb>sample|gather4)(?:\.(?:c|b|d|l|lz|cl|o))*"
    rf"|(?P<plain>load|store)(?:\.mip)?|getresinfo|atomic\.(?:{_ATOMICS}))"
    rf"\.(?P<dimension>{'|'.join(_DIMENSIONS)})"
)
_APART = 5
"""How many separate registers RDNA takes for an image address. The last may be a tuple."""
_RETURNS_OLD = 1


def _groups(found: re.Match[str], sources: list[Term]) -> list[list[Term]]:
    """Split an image address into groups: offset, bias and reference each alone, the gradients
    along x and along y, and the coordinates."""
    options = found["name"].split(".")[1:] if found["verb"] else []
    sizes = [1 for option in options if option in ("o", "b", "c")]
    if "d" in options:
        sizes += [2 if found["dimension"] == "cube" else int(found["dimension"][0])] * 2
    return [sources[a:b] for a, b in pairwise([0, *accumulate(sizes), len(sources)])]


def _packed(values: list[Term]) -> list[Term]:
    """Parts of 16 bits share words within their group."""
    if values[0].width == 32:
        return [value.bitcast(i32) for value in values]
    halves = [value.bitcast(i16) for value in values]
    pairs = (halves[i : i + 2] for i in range(0, len(halves), 2))
    return [BUILD_PAIR(*pair) if len(pair) == 2 else pair[0].anyext(i32) for pair in pairs]


def _address(builder: GcnBuilder, words: list[Term]) -> list[Register]:
    last = min(len(words), _APART) - 1 if builder.chip.is_rdna else 0
    return [in_a_row(builder, row) for row in (*([word] for word in words[:last]), words[last:])]


def image(builder: GcnBuilder, found: re.Match[str], call: ir.Call) -> None:
    name, verb = found["name"], found["verb"] or found["plain"] or found["name"].split(".")[0]
    *arguments, failure, policy = (term for (term,) in call.arguments)
    data = [arguments.pop(0)] if verb in ("store", "atomic") else []
    channels = 1 if verb == "atomic" else arguments.pop(0).value or 0
    is_raw = arguments.pop().value if found["verb"] else 1
    split = -2 if found["verb"] else -1
    coordinates, descriptors = arguments[:split], arguments[split:]

    t = (*data, *call.results)[0].type
    count = 4 if verb == "gather4" else channels.bit_count()
    if failure.value or t.width not in (16, 32) or count != (t.lanes or 1):
        raise Unsupported(f"an image access of type {t} to {count} channels, or that may fail")
    if odd := [term.type for term in coordinates if term.type.bits not in (16, 32)]:
        raise Unsupported(f"an image coordinate of type {odd[0]}")
    groups, has_gradients = _groups(found, coordinates), "d" in name.split(".")
    a16, g16 = int(coordinates[-1].width == 16), has_gradients and groups[-2][0].width == 16
    if has_gradients and g16 != a16 and not builder.chip.is_rdna:
        raise Unsupported("gradients and coordinates of different widths, which only RDNA takes")
    words = [word for group in groups for word in _packed(list(map(builder.value, group)))]
    size, address = -(-t.bits // 32), _address(builder, words)
    operands = [in_a_row(builder, words_of(builder.value(term))) for term in data]
    operands += address

    stem = name.replace("getresinfo", "get_resinfo").upper().replace(".", "_")
    stem += "_G16" if g16 and builder.chip.is_rdna else ""
    opcode = f"IMAGE_{stem}_V{size}_V{len(words)}"
    bits = cache_policy(policy) | (_RETURNS_OLD if verb == "atomic" else 0)
    if builder.chip.is_rdna:
        opcode += "_nsa_gfx11" if len(address) > 1 else "_gfx11"
        fields = [channels, _DIMENSIONS.index(found["dimension"]), is_raw, bits, 0, a16, 0, 0]
    else:
        opcode += "_vi" if verb == "atomic" else ""
        fields = [channels, is_raw, bits, a16, 0, 0, int(found["dimension"] in _LAYERED)]
    if verb not in ("atomic", "getresinfo"):
        fields.append(int(t.width == 16))
    syntax = ", ".join(
        [*(f"{{{i}}}" for i in range(len(operands) + len(descriptors))), *map(str, fields), EXEC]
    )
    if verb != "getresinfo":
        kind = {"store": "store", "atomic": "load store"}.get(verb, "load")
        syntax += f" :: {access(kind, 32 * size, volatile=verb == 'atomic')}"
    through_descriptors(builder, call, opcode, syntax, operands, descriptors)
