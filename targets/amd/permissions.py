"""What the passes that read fast-math flags have in common."""

from collections.abc import Callable, Sequence

from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.vectors import lanes


def _lanes(vector: Term) -> Sequence[Term]:
    """The lanes of a vector.

    Constants and built vectors give their scalars, so `make` can inspect them.
    """
    t = vector.type
    if vector.value is not None:
        return [const(vector.value >> t.width * i, t.element) for i in range(t.lanes)]
    return vector.args if vector.op.operation is BUILD_VECTOR else lanes(vector)


def in_each_lane(make: Callable[..., Term], *operands: Term) -> Term:
    if not operands[0].type.lanes:
        return make(*operands)
    return BUILD_VECTOR(*map(make, *map(_lanes, operands)))
