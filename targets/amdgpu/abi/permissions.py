"""What fast-math flags, `!fpmath` and the denormal modes allow.

None of them is part of a term, so each is used once, here, to pick the operation that stands for
an instruction of the source.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.floats import (
    FADD,
    FDIV,
    FLDEXP,
    FMA,
    FMUL,
    FMULADD,
    FNEG,
    FSQRT,
    FSUB,
    fconst,
)
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, i32

from ...amd.nodes import FMAD, RCP, RSQ, SQRT
from ..dialect import in_each_lane
from ..features import Chip
from ..nodes.division import FDIV_W_CHAIN, scaled_root
from ..nodes.floats import FREXP_EXP, FREXP_MANT

_FLUSHING = ("preserve-sign", "positive-zero")
_TINY = 2.0**-126


def denormal_modes(attributes: Mapping[str, str], t: Type) -> tuple[str, str]:
    """For results and for operands."""
    stated = attributes.get("denormal-fp-math-f32") if t is f32 else None
    output, _, given = (stated or attributes.get("denormal-fp-math") or "ieee").partition(",")
    return output, given or output


def _is_unit(a: Term) -> bool:
    return a.value in (fconst(1.0, a.type).value, fconst(-1.0, a.type).value)


def _times(a: Term, b: Term) -> Term:
    if _is_unit(a):
        return b if a.value == fconst(1.0, a.type).value else FNEG(b)
    return FMUL(a, b)


def _times_reciprocal(a: Term, b: Term) -> Term:
    return _times(a, RSQ(*b.args) if b.op.operation is SQRT else RCP(b))


def _by_parts(a: Term, b: Term, *, may_join: bool = False) -> Term:
    """The significands are divided, so that the estimate meets no denormal."""
    if may_join and b.op.operation is FLDEXP and b.args[0].op.operation is SQRT:
        return FLDEXP(_times_reciprocal(a, b.args[0]), -b.args[1])
    above, power = (a, const(0, i32)) if _is_unit(a) else (FREXP_MANT(a), FREXP_EXP(a))
    return FLDEXP(_times(above, RCP(FREXP_MANT(b))), power - FREXP_EXP(b))


def _unscaled_quotient(a: Term, b: Term) -> Term:
    """The estimate of a double has too few digits to be used alone."""
    reciprocal = RCP(b)
    for _ in range(2):
        reciprocal = FMA(FMA(FNEG(b), reciprocal, fconst(1.0, f64)), reciprocal, reciprocal)
    return _times(a, reciprocal)


class Permissions:
    def __init__(
        self,
        chip: Chip,
        function: ir.Function,
        users: Mapping[Term, Sequence[object]],
    ) -> None:
        defines = [s for block in function.blocks for s in block.body if isinstance(s, ir.Define)]
        self.flags = {define.term: define.flags for define in reversed(defines)}
        self._errors = {d.term: d.metadata["fpmath"][0] for d in defines if "fpmath" in d.metadata}
        self._users, self._chip = users, chip
        self._modes = denormal_modes(function.attributes, f32)
        self._flushes = all(mode in _FLUSHING for mode in self._modes)
        self._wide_modes = denormal_modes(function.attributes, f64)

    def _allows(self, term: Term, flag: str) -> bool:
        return not self.flags.get(term, frozenset()).isdisjoint((flag, "fast"))

    def operation(self, term: Term, operands: tuple[Term, ...]) -> Term | None:
        """What stands for a source term with these operands, if not its own operation."""
        operation, t = term.op.operation, term.type.element
        has_mad = t is f32 and self._flushes and not self._chip.is_rdna
        if operation is FMULADD and has_mad:
            return in_each_lane(FMAD, *operands)
        if operation in (FADD, FSUB):
            return self._fused(term, operands, has_mad=has_mad)
        if operation not in (FDIV, FSQRT):
            return None
        if t is f64:
            is_allowed = operation is FDIV and self._allows(term, "afn")
            return in_each_lane(_unscaled_quotient, *operands) if is_allowed else None
        if estimate := self._estimate(term, operands):
            return in_each_lane(estimate, *operands)
        if operation is FDIV and t is f32 and self._modes != ("ieee", "ieee"):
            if not self._flushes or self._chip.is_rdna and self._wide_modes != ("ieee", "ieee"):
                raise Unsupported(f"a division in the denormal mode {','.join(self._modes)}")
            return in_each_lane(FDIV_W_CHAIN, *operands)
        return None

    def _estimate(self, term: Term, operands: tuple[Term, ...]) -> Callable[..., Term] | None:
        """An estimate errs by one unit, but flushes denormals, which then must be scaled away."""
        is_root, error = term.op.operation is FSQRT, self._errors.get(term, 0)
        if self._allows(term, "afn"):
            return SQRT if is_root else _times_reciprocal
        if term.type.element is not f32 or error < 1:
            return None
        if is_root:
            return SQRT if self._flushes else partial(scaled_root, SQRT, small=_TINY, power=32)
        if _is_unit(operands[0]):
            may_join = self._allows(term, "contract") and self._allows(term.args[1], "contract")
            is_direct = self._flushes and (may_join or operands[1].op.operation is not SQRT)
            return _times_reciprocal if is_direct else partial(_by_parts, may_join=may_join)
        return _by_parts if error >= 2.5 else None

    def _fused(self, term: Term, operands: tuple[Term, ...], *, has_mad: bool) -> Term | None:
        """Where denormals are flushed anyway, FMAD is exactly a product and a sum."""
        for side, (source, product) in enumerate(zip(term.args, operands, strict=True)):
            if product.op.operation is not FMUL or source.op.operation is not FMUL:
                continue
            (a, b), c = product.args, operands[1 - side]
            if term.op.operation is FSUB:
                a, c = (FNEG(a), c) if side else (a, FNEG(c))
            if has_mad and len(self._users[source]) == 1:
                return in_each_lane(FMAD, a, b, c)
            if self._allows(term, "contract") and self._allows(source, "contract"):
                return FMULADD(a, b, c)
        return None
