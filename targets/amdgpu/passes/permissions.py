"""Fast-math flags, `!fpmath` and the denormal modes, as distinct operations.

None of them is part of a term, so each is read once, here. Rules then implement the operation.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis.uses import uses_of
from egraph_backend.ir.builder import Builder, rebuilt
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.floats import FADD, FDIV, FMUL, FMULADD, FNEG, FSQRT, FSUB, fconst
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, f64
from egraph_backend.passes.contraction import allows, factors_and_addend, products_in

from ...amd.nodes import FMAD, RCP, ROUGH_DIV, SQRT
from ...amd.permissions import in_each_lane
from ..features import Chip
from ..modes import FLUSHES, KEEPS, denormal_modes
from ..nodes.division import DIV_BY_PARTS, FDIV_W_CHAIN, NEAR_RCP, NEAR_SQRT, UNSCALED_DIV
from ..nodes.powers import EXP, FEXP, FLOG, FPOW, FPOW_FTZ, LOG, LOG2_OF

_Maker = Callable[..., Term]
_BASE = {node: base for nodes in (FEXP, FLOG) for base, node in nodes.items()}
_OF_INTEREST = frozenset((FADD, FSUB, FMULADD, FDIV, FSQRT, FPOW, BUILD_VECTOR, *_BASE))


def _is_unit(a: Term) -> bool:
    return a.value in (fconst(1.0, a.type).value, fconst(-1.0, a.type).value)


def _signed(reciprocal: _Maker, unit: Term, b: Term) -> Term:
    return reciprocal(b) if unit.value == fconst(1.0, unit.type).value else FNEG(reciprocal(b))


def _flushing_powers(term: Term) -> Term | None:
    """The cheaper form of `llvm.pow`. That of a vector is read as one power for each lane."""
    powers = term.args if term.type.lanes else [term]
    if any(power.op.operation is not FPOW for power in powers):
        return None
    flushing = [FPOW_FTZ(*power.args) for power in powers]
    return BUILD_VECTOR(*flushing) if term.type.lanes else flushing[0]


class _Picker:
    def __init__(self, chip: Chip, function: ir.Function) -> None:
        self._chip = chip
        self._modes, self._wide_modes = (denormal_modes(function.attributes, t) for t in (f32, f64))
        self._flushes = self._modes == FLUSHES
        self._has_mad = self._flushes and not chip.is_rdna
        defines = (s for s in function.statements if isinstance(s, ir.Define))
        self._is_shared = {s.position for s in defines if len(uses_of(function)[s.term]) > 1}
        self._defines: dict[Term, ir.Define] = {}
        self._in_block: dict[ir.Block, dict[Term, ir.Define]] = defaultdict(dict)

    def expand(self, builder: Builder, define: ir.Statement) -> list[Term] | None:
        if not isinstance(define, ir.Define):
            return None
        picked = self._pick(define, builder.block)
        term = define.term if picked is None else picked
        self._defines[term] = self._in_block[builder.block][term] = define
        return None if picked is None else [builder.define(picked)]

    def _pick(self, define: ir.Define, block: ir.Block) -> Term | None:
        term = define.term
        make: _Maker | None = None
        operation, t = term.op.operation, term.type.element
        if operation in (FADD, FSUB):
            return self._fused(define, block)
        if self._flushes and operation in (FPOW, BUILD_VECTOR):
            return _flushing_powers(term)
        if operation is FMULADD and t is f32 and self._has_mad:
            make = FMAD
        elif operation is FDIV:
            make = self._quotient(define)
        elif operation is FSQRT and t is not f64:
            make = self._root(define)
        elif operation in _BASE and t is f32:
            make = self._transcendental(define)
        return in_each_lane(make, *term.args) if make else None

    def _root(self, define: ir.Define) -> _Maker | None:
        if allows(define, "afn"):
            return SQRT
        if define.term.type.element is f32 and _error(define) >= 1:
            return SQRT if self._flushes else NEAR_SQRT
        return None

    def _quotient(self, define: ir.Define) -> _Maker | None:
        t, (a, b), error = define.term.type.element, define.term.args, _error(define)
        if allows(define, "afn"):
            return UNSCALED_DIV if t is f64 else ROUGH_DIV
        if t is not f32:
            return None
        if error >= 1 and _is_unit(a):
            root = self._defines.get(b)
            may_join = root and allows(define, "contract") and allows(root, "contract")
            if self._flushes:
                return ROUGH_DIV if may_join else partial(_signed, RCP)
            return partial(_signed, NEAR_RCP) if may_join else DIV_BY_PARTS
        if error >= 2.5:
            return DIV_BY_PARTS
        if self._modes == KEEPS or "positive-zero" in self._modes and len(set(self._modes)) == 1:
            return None
        if not self._flushes or self._chip.is_rdna and self._wide_modes != KEEPS:
            raise Unsupported(
                f"a division in the denormal mode {','.join(self._modes)}", define.position
            )
        return FDIV_W_CHAIN

    def _transcendental(self, define: ir.Define) -> _Maker | None:
        """The cheaper form of an exponential or a logarithm, if the mode or the flags allow one.

        With `afn`, the base is changed by a single rounded multiplication.
        """
        operation = define.term.op.operation
        base, is_power = _BASE[operation], operation in FEXP.values()
        power, logarithm = (EXP, LOG) if self._flushes else (FEXP["2"], FLOG["2"])
        if base == "2":
            return (power if is_power else logarithm) if self._flushes else None
        if not allows(define, "afn"):
            return None
        if is_power:
            return lambda a: power(FMUL(a, fconst(LOG2_OF[base], f32)))
        return lambda a: FMUL(logarithm(a), fconst(1 / LOG2_OF[base], f32))

    def _fused(self, define: ir.Define, block: ir.Block) -> Term | None:
        """A sum fused with one of its products, preferring a product that has no other use.

        If denormals are flushed, FMAD rounds just as the two operations do, so it needs no flag.
        """
        term, found = define.term, []
        for side, source in products_in(term, self._in_block[block]):
            a, b, c = factors_and_addend(term, side)
            is_shared = source.position in self._is_shared
            if self._has_mad and term.type.element is f32 and not is_shared:
                found.append((False, in_each_lane(FMAD, a, b, c)))
            elif allows(define, "contract") and allows(source, "contract"):
                found.append((is_shared, FMULADD(a, b, c)))
        return min(found, key=lambda pair: pair[0])[1] if found else None


def _error(define: ir.Define) -> float:
    return float(define.metadata.get("fpmath", (0,))[0])


def pick_operations(chip: Chip, function: ir.Function) -> ir.Function:
    defines = (s for s in function.statements if isinstance(s, ir.Define))
    if not any(define.term.op.operation in _OF_INTEREST for define in defines):
        return function
    return rebuilt(function, _Picker(chip, function).expand)
