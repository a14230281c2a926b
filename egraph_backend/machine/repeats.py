"""A constant that a dominating block has built already is not built again.

Extraction shares the constants of the input. Those that rules bring in, such as the multiplier
for a division, are known only once it is over.
"""

from collections.abc import Hashable

from .calls import CallSite
from .code import Apply, Copy, Line, Literal, MachineBlock, MachineFunction, Register, Value


def _is_call(line: Line) -> bool:
    return isinstance(getattr(line, "detail", None), CallSite)


def share_constants(code: MachineFunction) -> None:
    """Only along paths without a join or a call, where the register is cheap to keep."""
    before: dict[MachineBlock, list[MachineBlock]] = {block: [] for block in code.blocks}
    for block in code.blocks:
        for successor in block.successors:
            before[successor].append(block)
    at_end: dict[MachineBlock, dict[Hashable, Register]] = {}
    spelled: dict[Value, Hashable] = {}
    same: dict[Value, Register] = {}
    for block in code.blocks:
        held = dict(at_end.get(before[block][0], {})) if len(before[block]) == 1 else {}
        for line in block.lines:
            held = {} if _is_call(line) else held
            if not isinstance(line, Apply) or not isinstance(result := line.results[0], Register):
                continue
            parts = [x if isinstance(x, Literal) else spelled.get(x) for x in line.operands]
            if None not in parts and result.bank.is_register:
                key = spelled[result] = (line.instruction, *parts)
                if held.setdefault(key, result) is not result:
                    same[result] = held[key]
        at_end[block] = held
    for block in code.blocks:
        for i, line in enumerate(block.lines):
            if isinstance(line, Apply) and line.results[0] in same:
                block.lines[i] = Copy(line.results, (same[line.results[0]],))
