"""The *inputs* of a wave: what it is given beside its arguments, such as ids and pointers.

A function *denies* an input with an attribute such as `amdgpu-no-queue-ptr`, and then does not get
it.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from egraph_backend.machine import Bank

from ..features import Chip
from ..instructions.operands import S32, S64, V32
from .descriptors import PRELOADED

_ID_BITS = 10
KERNARG, IMPLICIT = "kernarg.segment.ptr", "implicitarg.ptr"
KERNEL_ID = "lds.kernel.id"
"""In functions that llc compiles, this number selects the kernel's layout of LDS."""
GROUP_IDS = tuple(f"workgroup.id.{axis}" for axis in "xyz")
ITEM_IDS = tuple(f"workitem.id.{axis}" for axis in "xyz")


class Input(NamedTuple):
    """Where an input is: a bit field of a register. The other bits are other inputs, or zero."""

    register: str
    bank: Bank
    shift: int = 0
    bits: int = 32


def scalars(first: int, count: int = 1) -> Input:
    name = "$" + "_".join(f"sgpr{first + i}" for i in range(count))
    return Input(name, S32 if count == 1 else S64, 0, 32 * count)


def _packed(register: str) -> dict[str, Input]:
    return {name: Input(register, V32, _ID_BITS * i, _ID_BITS) for i, name in enumerate(ITEM_IDS)}


INPUTS: dict[str, Input] = {
    "dispatch.ptr": scalars(4, 2),
    "queue.ptr": scalars(6, 2),
    IMPLICIT: scalars(8, 2),
    "dispatch.id": scalars(10, 2),
    **{name: scalars(12 + i) for i, name in enumerate(GROUP_IDS)},
    KERNEL_ID: scalars(15),
    **_packed("$vgpr31"),
}
"""Where a function finds each input. A key is the intrinsic's name without `llvm.amdgcn.`."""


def denial(name: str) -> str:
    """The attribute by which a function says that it does not need an input."""
    return "amdgpu-no-" + name.replace(".", "-")


def free_scalars(attributes: Collection[str]) -> list[int]:
    """The registers of the inputs that a function denies. They take `inreg` arguments."""
    found: list[int] = []
    for name, place in INPUTS.items():
        denials = {denial(name), denial(name).replace("workgroup", "cluster")}
        if place.bank.uniform and denials.issubset(attributes):
            found += map(int, re.findall(r"\d+", place.register))
    return found


def _user_registers(chip: Chip, wanted: Collection[str]) -> Iterator[tuple[str, int]]:
    if not chip.has_flat_scratch:
        yield "stack.buffer", 4
    names = ("dispatch.ptr", "queue.ptr", KERNARG, "dispatch.id", "flat.scratch.init")
    yield from ((name, 2) for name in names if name in wanted)


def kernel_inputs(chip: Chip, wanted: Collection[str]) -> dict[str, Input]:
    """Where a kernel finds its inputs.

    The hardware packs the enabled ones in a fixed order, and always enables the ids for X.
    """
    inputs, first = {}, 0
    for name, count in _user_registers(chip, wanted):
        inputs[name], first = scalars(first, count), first + count
    groups = [name for name in GROUP_IDS if name in wanted or name == GROUP_IDS[0]]
    if chip.is_rdna:
        first = PRELOADED - len(groups)
    else:
        groups.append("stack.offset")
    inputs |= {name: scalars(first + i) for i, name in enumerate(groups)}
    count = max((i + 1 for i, name in enumerate(ITEM_IDS) if name in wanted), default=1)
    apart = {name: Input(f"$vgpr{i}", V32, 0, _ID_BITS) for i, name in enumerate(ITEM_IDS)}
    items = _packed("$vgpr0") if chip.is_rdna else apart
    return inputs | {name: items[name] for name in ITEM_IDS[:count]}
