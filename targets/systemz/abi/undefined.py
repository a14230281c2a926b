"""Values for the lanes of a vector that the IR leaves undefined.

Any value is right there, so this picks one that makes the vector cheap. It runs before rewriting,
so that rules see a plain constant. The rules in `patterns/lanes.py` then build the vector.
"""

from collections.abc import Callable

from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.function import Undefined
from egraph_backend.ir.term import Term, const_bits, leaf
from egraph_backend.ir.vectors import INSERT_LANE, SPLAT_VECTOR

from ..instructions.constants import cheapest_constant
from ..nodes.vectors import SCALAR_TO_VECTOR


def _defined_lanes(term: Term) -> dict[int, Term] | None:
    """The defined lanes of a vector that is built from scalars and `undef` alone, or else None."""
    found: dict[int, Term] = {}
    while term.op.operation is INSERT_LANE:
        found.setdefault(term.op.attrs[0], term.args[1])
        term = term.args[0]
    if term.op.operation is BUILD_VECTOR:
        found = dict(enumerate(term.args)) | found
    elif not isinstance(term.data, Undefined):
        return None
    return {i: x for i, x in sorted(found.items()) if not isinstance(x.data, Undefined)}


def filled(term: Term, value: Callable[[Term], Term]) -> Term | None:
    """The value of a source term, or None unless it is a vector that is built from scalars."""
    t, defined = term.type, _defined_lanes(term)
    if defined is None:
        return None
    scalars = {i: value(x) for i, x in defined.items()}
    known = {i * t.width: x.data for i, x in scalars.items() if x.value is not None}
    if known or len(scalars) in (0, t.lanes):
        mask = sum(t.element.mask << at for at in known)
        fill = cheapest_constant(t, sum(bits << at for at, bits in known.items()), mask)
        if len(known) == len(scalars):
            return const_bits(fill, t)
        spare = (const_bits(fill >> i * t.width, t.element) for i in range(t.lanes))
        return BUILD_VECTOR(*(scalars.get(i, x) for i, x in enumerate(spare)))
    if t.element.is_float and len(scalars) == 1:
        ((index, x),) = scalars.items()
        return SPLAT_VECTOR(x, t.lanes) if index else SCALAR_TO_VECTOR(x)
    result = leaf(Undefined(), t)
    for index, x in scalars.items():
        result = INSERT_LANE(result, x, index)
    return result
