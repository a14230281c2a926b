"""Instructions that give poison whatever their variables hold, and so need no code."""

from ...ir import core, integers
from ...ir.function import Undefined
from ...ir.term import Term, leaf

_SHIFTS = (integers.SHL, integers.SRL, integers.SRA, integers.SSHLSAT, integers.USHLSAT)
_DIVISIONS = (integers.UDIV, integers.SDIV, integers.UREM, integers.SREM)
_SPOILED = frozenset(
    (*_SHIFTS, *_DIVISIONS, core.ADD, core.SUB, core.MUL, core.AND, core.OR, core.XOR)
)
"""By an operand that is poison."""


def _is_poison(term: Term) -> bool:
    operation, t = term.op.operation, term.type
    if operation not in _SPOILED:
        return False
    if any(isinstance(a.data, Undefined) and a.data.poison for a in term.args):
        return True
    if (bits := term.args[1].value) is None:
        return False
    lanes = [bits >> start & t.element.mask for start in range(0, t.bits, t.width)]
    if operation in _DIVISIONS:  # One lane without a quotient leaves the whole run undefined.
        return 0 in lanes
    return operation in _SHIFTS and min(lanes) >= t.width


def or_poison(term: Term) -> Term:
    return leaf(Undefined(True), term.type) if _is_poison(term) else term
