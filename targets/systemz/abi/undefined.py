"""Values for the lanes of a vector that the IR leaves undefined, chosen so that it is cheap."""

from collections.abc import Callable, Iterator, Mapping

from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.function import Undefined
from egraph_backend.ir.term import Term, const_bits, leaf
from egraph_backend.ir.types import Type
from egraph_backend.ir.vectors import INSERT_LANE, SPLAT_VECTOR

from ..instructions.constants import is_generated
from ..nodes.vectors import SCALAR_TO_VECTOR


def _defined_lanes(term: Term) -> dict[int, Term] | None:
    """The scalars of a vector that is built from nothing else."""
    found: dict[int, Term] = {}
    while term.op.operation is INSERT_LANE:
        found.setdefault(term.op.attrs[0], term.args[1])
        term = term.args[0]
    if term.op.operation is BUILD_VECTOR:
        found = dict(enumerate(term.args)) | found
    elif not isinstance(term.data, Undefined):
        return None
    return {i: x for i, x in sorted(found.items()) if not isinstance(x.data, Undefined)}


def _constants(known: Mapping[int, int], t: Type) -> Iterator[int]:
    for period in (1 << n for n in range(t.lanes.bit_length())):
        repeated = {i % period: bits for i, bits in known.items()}
        for rest in (0, t.element.mask):
            each = (known.get(i, repeated.get(i % period, rest)) for i in range(t.lanes))
            yield sum(bits << i * t.width for i, bits in enumerate(each))


def filled(term: Term, value: Callable[[Term], Term]) -> Term | None:
    """A source term's value, if it is a vector that starts from undefined lanes."""
    t, defined = term.type, _defined_lanes(term)
    if defined is None:
        return None
    scalars = {i: value(x) for i, x in defined.items()}
    known = {i: x.data for i, x in scalars.items() if x.value is not None}
    if len(scalars) == t.lanes and len(known) < 2:
        return BUILD_VECTOR(*scalars.values())
    if t.element.is_float and len(scalars) == 1 and not known:
        ((index, x),) = scalars.items()
        return SPLAT_VECTOR(x, t.lanes) if index else SCALAR_TO_VECTOR(x)
    result = leaf(Undefined(), t)
    if known or not scalars:
        candidates = list(_constants(known, t))
        result = const_bits(next((c for c in candidates if is_generated(c, t)), candidates[0]), t)
    for index in sorted(scalars.keys() - known.keys()):
        result = INSERT_LANE(result, scalars[index], index)
    return result
