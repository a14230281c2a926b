"""Machine passes: changes to selected code. A target adds its own in `Target.machine_passes`."""

from collections.abc import Callable

from ...machine import HostedLowering, MachinePass, Target
from ...machine.code import MachineFunction
from .cleanup import drop_dead_copies, drop_unreachable_blocks
from .constants import define_pooled, share_constants
from .exceptions import move_edges
from .frames import align_function, mark_addressed_blocks, order_slots

SHARE_CONSTANTS = MachinePass("share-constants", share_constants)
_HOSTED = (
    MachinePass("exception-edges", move_edges),
    MachinePass("alignment", align_function),
    MachinePass("slot-order", order_slots),
    MachinePass("block-addresses", mark_addressed_blocks),
)


def machine_passes(
    target: Target, finish: Callable[[MachineFunction], None] = lambda code: None
) -> list[MachinePass]:
    """The machine passes of a function, in order. `finish` is the hook of its `Lowering`."""
    return [
        MachinePass("unreachable-blocks", drop_unreachable_blocks),
        MachinePass("dead-copies", drop_dead_copies),
        *target.machine_passes,
        MachinePass("constant-pool", define_pooled),
        MachinePass("frame-info", finish),
        *(_HOSTED if issubclass(target.lowering, HostedLowering) else ()),
    ]
