"""Windows of selected code: instructions in a row, each of which only the next one uses."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from ..ir.core import ZERO_EXTEND
from ..ir.term import Term, const_bits, postorder, substitute, var
from ..isel.choices import Same, Use
from ..isel.cover import Cover
from ..machine.instruction import Bank, Immediate, Kind
from ..machine.plan import Plan
from .windows import Window

_MOST_IN_A_ROW, _LEAST_COUNT = 3, 2

Fused = tuple[Term, float]
"""A meaning, and how many instructions it stands for."""


class _Fuser:
    def __init__(self, block: Cover) -> None:
        self._choices, self._picks = block.choices, block.extraction.picks
        computing = (pick for pick in self._picks.values() if not isinstance(pick.action, Same))
        operands = (goal for pick in computing for goal in pick.operands)
        self._users = Counter(map(self._source, (*operands, *block.choices.problem.roots)))
        self._registers: dict[tuple[int, object], Term] = {}

    def _source(self, goal: int) -> int:
        while isinstance(self._picks[goal].action, Same):
            (goal,) = self._picks[goal].operands
        return goal

    def meanings(self, goal: int, room: int = _MOST_IN_A_ROW) -> Iterator[Fused]:
        """Of a goal's instruction, alone and with each choice of those that feed it."""
        pick = self._picks[goal]
        if not (room and isinstance(use := pick.action, Use) and _is_plain(use)):
            return
        goals, ways = iter(pick.operands), list[list[Fused]]()
        for (kind, c), operand in zip(use.sources, use.instruction.operands, strict=True):
            t = operand.type
            if isinstance(kind, Immediate):
                ways.append([(const_bits(self._choices.graph.constants[c], t), 0)])
                continue
            source = self._source(next(goals))
            if t.is_memory:
                ways.append([(var("m", t), 0)])
                continue
            if isinstance(kind, Bank) and kind.inline:  # An address is a part of its user.
                ways.append(list(self.meanings(source, room)))
                continue
            name = f"r{len(self._registers)}"
            ways.append([(self._registers.setdefault((source, t), var(name, t)), 0)])
            if self._may_fuse(source, goal):
                for term, count in self.meanings(source, room - 1):
                    if term.type is t or (term.width > t.width and not t.is_float):
                        ways[-1].append((term if term.type is t else term.trunc(t), count))
        for way in product(*ways):
            count = use.instruction.count + sum(count for _, count in way)
            if count <= _MOST_IN_A_ROW + 1:
                yield use.instruction(*(term for term, _ in way)), count

    def _may_fuse(self, source: int, user: int) -> bool:
        choices = self._choices
        is_constant = choices.goals[source][0] in choices.graph.constants
        is_near = choices.blocks[source] is choices.blocks[user]
        use = self._picks[source].action
        loads = isinstance(use, Use) and use.instruction.accesses  # A load can only be the last.
        return self._users[source] == 1 and is_near and not (is_constant or loads)


def _is_plain(use: Use) -> bool:
    """Whether it makes one scalar of scalars in registers, immediates and memory."""
    own = use.instruction

    def is_simple(kind: Kind) -> bool:
        return (
            isinstance(kind, Immediate)
            or isinstance(kind, Bank)
            and (kind.is_register or kind.inline)
        )

    types = [own.meanings[0].type, *(x.type for x in own.operands if not x.type.is_memory)]
    are_scalars = not any(t.is_memory or t.lanes or t.bits > 64 for t in types)
    only_loads = all(access.verb == "load" and own.count == 1 for access in own.accesses)
    return (
        are_scalars
        and only_loads
        and len(own.banks) == 1
        and all(map(is_simple, (*use.kinds, *own.banks)))
    )


def _spellings(term: Term) -> list[Term]:
    """An extension by itself is also two shifts, which with other amounts take out any field."""
    if term.op.operation is not ZERO_EXTEND or term.args[0].args:
        return [term]
    gap = term.width - term.args[0].width
    return [term, var("r0", term.type) << gap >> gap]


def fusions(block: Cover) -> Iterator[tuple[Window, Plan]]:
    """Each with its block."""
    fuser, choices = _Fuser(block), block.choices
    for goal in block.extraction.picks:
        bank = choices.goals[goal][1]
        for term, count in fuser.meanings(goal) if bank and not bank.inline else ():
            leaves = [t for t in postorder([term]) if not t.args and t.value is None]
            if count >= _LEAST_COUNT and leaves:
                names = {t: var(f"r{i}", t.type) for i, t in enumerate(leaves)}
                for form in _spellings(substitute(term, names)):
                    yield Window(form, {}, is_uniform=True, cost=count), choices.blocks[goal]
