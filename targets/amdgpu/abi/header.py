"""What llc's later passes must be told of a function, since they did not select it."""

import json
from collections.abc import Iterator, Mapping

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.function import Function
from egraph_backend.ir.types import f32, f64
from egraph_backend.machine.code import MachineFunction

from ..builder import GcnBuilder
from ..features import Chip
from ..instructions.addresses import STACK_BUFFER
from ..modes import denormal_modes
from ..types import LOCAL, PRIVATE
from .convention import Layout
from .inputs import GROUP_IDS, ITEM_IDS, KERNARG, Input, denial

_INPUT_KEYS = {
    "stack.buffer": "privateSegmentBuffer",
    "dispatch.ptr": "dispatchPtr",
    "queue.ptr": "queuePtr",
    KERNARG: "kernargSegmentPtr",
    "dispatch.id": "dispatchID",
    "flat.scratch.init": "flatScratchInit",
    **{name: f"workGroupID{name[-1].upper()}" for name in GROUP_IDS},
    "stack.offset": "privateSegmentWaveByteOffset",
    **{name: f"workItemID{name[-1].upper()}" for name in ITEM_IDS},
}
_HINTS = {"memoryBound": "amdgpu-memory-bound", "waveLimiter": "amdgpu-wave-limiter"}
"""With these hints, llc's scheduler accepts fewer waves in order to have more loads in flight."""
_OPTIONAL = (
    "dispatch.ptr",
    "queue.ptr",
    "dispatch.id",
    "flat.scratch.init",
    *GROUP_IDS[1:],
    *ITEM_IDS[1:],
)


def denials(layout: Layout) -> dict[str, str]:
    """The attributes that keep llc from enabling inputs that have no register in the layout."""
    lacking = [denial(name) for name in _OPTIONAL if name not in layout.inputs]
    # A work-group's id stays on unless that of its cluster is denied too.
    return dict.fromkeys([*lacking, *(key.replace("workgroup", "cluster") for key in lacking)], "")


def dynamic_lds(kernel: Function) -> list[str]:
    """Declares the variable which tells llc that the kernel's LDS grows at launch."""
    name = '@"llvm.amdgcn.' + kernel.symbol.name[1:].strip('"') + '.dynlds"'
    known = {variable.replace('"', "") for variable in kernel.module.variables_in(LOCAL.space)}
    return (
        []
        if name.replace('"', "") in known
        else [f"{name} = external addrspace(3) global [0 x i8]"]
    )


def _mode(function: Function, layout: Layout) -> dict[str, object]:
    attributes = function.attributes
    mode: dict[str, object] = {
        "ieee": attributes.get("amdgpu-ieee", str(layout.kind != "shader").lower()) == "true",
        "dx10-clamp": attributes.get("amdgpu-dx10-clamp") != "false",
    }
    for t, name in ((f32, "fp32"), (f64, "fp64-fp16")):
        for side, stated in zip(("output", "input"), denormal_modes(attributes, t), strict=True):
            mode[f"{name}-{side}-denormals"] = stated != "preserve-sign"
    return mode


def _argument(chip: Chip, name: str, place: Input) -> dict[str, object]:
    mask = (
        {"mask": (1 << place.bits) - 1 << place.shift} if chip.is_rdna and name in ITEM_IDS else {}
    )
    return {"reg": place.register, **mask}


def _of_shader(chip: Chip, function: Function, layout: Layout) -> Iterator[tuple[str, object]]:
    names = [p.register or "" for members in layout.arguments for x in members for p in x.places]
    counts = {
        kind: max((int(name[5:]) + 1 for name in names if name[1] == kind.lower()), default=0)
        for kind in "SV"
    }
    yield from ((f"numWaveDispatch{kind}GPRs", count) for kind, count in counts.items())
    yield from (("psInputAddr", layout.pixel_inputs), ("psInputEnable", layout.pixel_inputs))
    yield "returnsVoid", not layout.results
    if not chip.has_flat_scratch:
        yield "argumentInfo", {_INPUT_KEYS["stack.offset"]: {"reg": f"$sgpr{counts['S']}"}}


def function_info(
    chip: Chip, function: Function, layout: Layout, lds_bytes: int
) -> Mapping[str, object]:
    info: dict[str, object] = {"stackPtrOffsetReg": "$sgpr32", "mode": _mode(function, layout)}
    for key, hint in _HINTS.items():
        info[key] = function.attributes.get(hint) == "true"
    if layout.kind != "shader" and not chip.has_flat_scratch:
        info["scratchRSrcReg"] = STACK_BUFFER
    if layout.kind == "function":
        return info | {"frameOffsetReg": "$sgpr33", "bytesInStackArgArea": layout.stack_bytes}
    info |= {"isEntryFunction": True, "ldsSize": lds_bytes}
    if layout.kind == "shader":
        return info | dict(_of_shader(chip, function, layout))
    inputs = {
        _INPUT_KEYS[name]: _argument(chip, name, place) for name, place in layout.inputs.items()
    }
    align = max((parameter.align for parameter in function.signature.parameters), default=1)
    return info | {
        "explicitKernArgSize": layout.stack_bytes,
        "maxKernArgAlign": align,
        "argumentInfo": inputs,
    }


def describe(builder: GcnBuilder, code: MachineFunction) -> None:
    """Write the header of the selected `code`."""
    chip, layout, has_stack = builder.chip, builder.layout, builder.uniformity.has_stack
    if layout.kind == "shader" and has_stack:
        raise Unsupported("a shader with a stack")
    if layout.kind != "function" and not chip.has_flat_scratch and not has_stack:
        # llc sets up the scratch buffer only for a stack object, but a pointer may reach it too.
        operands = (o for instr in code.instructions for o in instr.instruction.operands)
        if any(operand.type is PRIVATE for operand in operands):
            code.slots.append(ir.Slot(4, 4))
    info = function_info(chip, code.source, layout, builder.surroundings.lds_bytes)
    calls = code.has_calls
    frame = {"hasCalls": calls, "adjustsStack": calls, "hasTailCall": code.has_tail_calls}
    code.header += [
        f"frameInfo: {json.dumps(frame)}",
        f"machineFunctionInfo: {json.dumps(info)}",
        "noPhis: false",  # llc expands some pseudos into loops with phis.
    ]
    if layout.kind == "kernel":
        code.attributes |= denials(layout)
        if builder.surroundings.grows_lds:
            code.data += dynamic_lds(code.source)
