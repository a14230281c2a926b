"""What may share an ALU group."""

from collections.abc import Container, Sequence
from itertools import permutations

from egraph_backend.machine.code import Register

from .instructions.operands import Source
from .registers import IN_CHANNEL

MOST_LITERALS = 4
MOST_CONSTANT_HALVES = 2
_VECTOR_CYCLES = tuple(permutations(range(3)))
_TRANS_CYCLES = ((2, 1, 0), (1, 2, 2), (2, 1, 2), (2, 2, 1))
"""For each bank swizzle, the cycle in which each operand is read."""


def channel_of(register: Register) -> int | None:
    return IN_CHANNEL.index(register.bank) if register.bank in IN_CHANNEL else None


def fits(
    vector: Sequence[Sequence[Source]],
    trans: Sequence[Source] | None,
    forwarded: Container[Register],
) -> bool:
    """Whether one group can read all these operands.

    `forwarded` are the previous group's results, which come from PV or PS and need no read port.
    """
    every = [source for operands in (*vector, trans or ()) for source in operands]
    if len({s.literal for s in every} - {None}) > MOST_LITERALS:
        return False
    if len({s.selector >> 1 for s in every if s.selector >= 0}) > MOST_CONSTANT_HALVES:
        return False
    options = [
        [_reads(operands, cycles, forwarded) for cycles in _VECTOR_CYCLES] for operands in vector
    ]
    if trans is not None:
        # The trans unit reads its constants in the first cycles, and all else after them.
        constants = sum(source.register is None for source in trans)
        usable = (c for c in _TRANS_CYCLES if constants <= min(c[: len(trans)]))
        options.append([_reads(trans, cycles, forwarded) for cycles in usable])
    return _share_ports(options, {})


_Ports = dict[tuple[int, int | None], Register]
"""The register that is read in each cycle and channel."""


def _reads(
    operands: Sequence[Source], cycles: Sequence[int], forwarded: Container[Register]
) -> list[tuple[tuple[int, int | None], Register]]:
    pairs = zip(cycles, (source.register for source in operands), strict=False)
    return [((cycle, channel_of(r)), r) for cycle, r in pairs if r and r not in forwarded]


def _share_ports(
    options: Sequence[Sequence[Sequence[tuple[tuple[int, int | None], Register]]]], taken: _Ports
) -> bool:
    if not options:
        return True
    for reads in options[0]:
        ports = dict(taken)
        if all(ports.setdefault(port, r) is r for port, r in reads) and _share_ports(
            options[1:], ports
        ):
            return True
    return False
