"""Barriers, fences and image accesses, as unknown functions that both sides must call alike.

Each is named by a text that says all that the hardware is told. It is made once from the intrinsic
and once from the instruction, and neither way reads the lowering's tables.
"""

import math
import re
from collections.abc import Sequence

from egraph_backend.checker.machine import Machine
from egraph_backend.checker.poison import Datum
from egraph_backend.checker.source import Source
from egraph_backend.checker.world import Skip
from egraph_backend.ir import function as ir
from egraph_backend.ir.types import Type, i32
from egraph_backend.machine import code

from ..features import Chip

_ORDERINGS = {"4": "acquire", "5": "release", "6": "acq_rel", "7": "seq_cst"}
"""By LLVM's number."""
_DIMENSIONS = "1d 2d 3d cube 1darray 2darray 2dmsaa 2darraymsaa".split()
_INTRINSIC = re.compile(
    rf"amdgcn\.image\.((?:load|store|sample)[a-z.]*)\.({'|'.join(_DIMENSIONS)})"
)
_OPCODE = re.compile(r"IMAGE_((?:LOAD|STORE|SAMPLE)[A-Z_]*)_V(\d)_V(\d+)(?:_nsa)?(?:_gfx11)?")
_FIELDS = {
    False: ("dmask", "unorm", "cpol", "a16", "tfe", "lwe", "da", "d16"),
    True: ("dmask", "dim", "unorm", "cpol", "r128", "a16", "tfe", "lwe", "d16"),
}
"""The immediates of an image instruction, before RDNA and on it."""


def _is_one_wave(chip: Chip, function: ir.Function) -> bool:
    """Whether a work-group fits into a wave, so that a barrier has nothing to wait for."""
    required = function.module.entity(function.symbol.name).metadata.get("reqd_work_group_size")
    most = function.attributes.get("amdgpu-flat-work-group-size", "").partition(",")[2].strip()
    return any(0 < n <= chip.wave for n in (math.prod(required or [0]), int(most or 0)))


def _image(name: str, fields: dict[str, int]) -> str:
    return " ".join([f"image {name}", *(f"{k}={fields[k]}" for k in sorted(fields) if fields[k])])


def _image_call(
    chip: Chip, found: re.Match[str], call: ir.Call, arguments: Sequence[Datum], source: Source
) -> list[Datum]:
    (name, dimension), c = found.groups(), source.world.circuit
    *operands, failure, policy = arguments
    types = [term.type for terms in (call.results, *call.arguments) for term in terms]
    if failure.bits.value or any(t.width == 16 for t in types):
        raise Skip("an image access that may fail, or has parts of 16 bits, has no meaning here")
    fields = {"dmask": operands.pop(int(name.startswith("store"))).bits.data}
    fields["unorm"] = operands.pop().bits.data if name.startswith("sample") else 1
    fields["cpol"] = policy.bits.data
    if chip.is_rdna:
        fields["dim"] = _DIMENSIONS.index(dimension)
    else:
        fields["da"] = int("array" in dimension or dimension == "cube")
    words = [
        Datum(c.slice(each.bits, at, 32), c.slice(each.loose, at, 32))
        for each in operands
        for at in range(0, each.bits.width, 32)
    ]
    results = [t for term in call.results for t in _words(term.type.bits)]
    given = source.effect(_image(name, fields), words, results)
    whole = (Datum(c.concat(d.bits for d in given), c.const(0, t.type.bits)) for t in call.results)
    return list(whole)


def _words(bits: int) -> list[Type]:
    return [i32] * (bits // 32)


def in_source(
    chip: Chip, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
) -> Sequence[Datum] | None:
    """The results of a call, or None if it is none of these."""
    if name == "amdgcn.s.barrier":
        return source.effect("wave barrier" if _is_one_wave(chip, source.function) else "barrier")
    if name == "amdgcn.wave.barrier":
        return source.effect("wave barrier")
    if call.name == "fence" and call.state:
        return source.effect(
            f"fence {call.state.ordering} {(call.state.scope or '').strip(chr(34))}"
        )
    if found := _INTRINSIC.fullmatch(name):
        return _image_call(chip, found, call, arguments, source)
    return None


def _scope(function: code.MachineFunction, number: int) -> str:
    """LLVM has two scopes of its own, and numbers the others as the MIR's module names them."""
    named = re.findall(r'syncscope\("([^"]*)"\)', "\n".join(function.data))
    scopes = list(dict.fromkeys(["singlethread", "", *named]))
    return scopes[number] if number < len(scopes) else f"number {number}"


def in_code(chip: Chip, instr: code.Pseudo, machine: Machine) -> bool:
    """Run an instruction if it is one of these, and say whether it is."""
    c, numbers = machine.circuit, [x for x in instr.syntax.split(", ") if x.isdigit()]
    if instr.opcode in ("S_BARRIER", "WAVE_BARRIER"):
        name = "barrier" if instr.opcode == "S_BARRIER" else "wave barrier"
    elif instr.opcode == "ATOMIC_FENCE":
        name = f"fence {_ORDERINGS.get(numbers[0])} {_scope(machine.function, int(numbers[1]))}"
    elif found := _OPCODE.fullmatch(instr.opcode):
        fields = dict(zip(_FIELDS[chip.is_rdna], map(int, numbers), strict=True))
        name = _image(found[1].lower().replace("_", "."), fields)
    else:
        return False
    order = [instr.operands[int(i)] for i in re.findall(r"\{(\d+)\}", instr.syntax)]
    types = [t for result in instr.results for t in _words(result.bank.type.bits)]
    given = {}
    for lane in machine.active:
        values = [machine.get(operand, None, lane) for operand in order]
        words = [c.slice(value, at, 32) for value in values for at in range(0, value.width, 32)]
        given[lane] = machine.effect(name, words, types, lane)
    for result in instr.results if given else ():
        machine.put(result, {lane: c.concat(words) for lane, words in given.items()})
    return True
