"""Whether scalar or vector registers keep each value of a function."""

from egraph_backend.ir import function as ir
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i64
from egraph_backend.machine import Bank

from ..abi.convention import parts
from ..instructions.operands import scalar_bank, vector_bank
from ..types import CONSTANT, GLOBAL
from .uniformity import Uniformity

_UNCLOBBERED = {"amdgpu.noclobber", "invariant.load"}


def _kept_as(t: Type) -> list[Type]:
    """The type of each register that holds a value within a function.

    Unlike in a call, 64-bit values stay whole and bytes stay packed.
    """
    if t.width % 64 == 0:
        return [t.element if t.width == 64 else i64] * (t.bits // 64)
    if t.lanes and t.width == 8 and t.bits % 32 == 0:
        return [i32] * (t.bits // 32)
    return [t] if t.is_int and t.width in (8, 16) else parts(t)


class Homes:
    def __init__(self, function: ir.Function, uniformity: Uniformity) -> None:
        defines = [s for s in function.statements if isinstance(s, ir.Define)]
        self.flags = {define.term: define.flags for define in reversed(defines)}
        self._unclobbered = {d.term for d in defines if d.metadata.keys() & _UNCLOBBERED}
        self._in_vector_unit = uniformity.in_vector_unit(self._is_scalar_load)

    def _is_scalar_load(self, access: Term) -> bool:
        """Whether the scalar unit can do a load.

        It can load less than a word only from constant memory.
        """
        is_whole = access.type.bits >= 32 or access.args[0].type is CONSTANT
        return is_whole and self.is_unchanged(access)

    def is_unchanged(self, access: Term) -> bool:
        """Whether it loads memory that cannot have changed since launch, so the scalar cache is
        right."""
        state = access.args[0]
        if access.op.operation is not LOAD or not state.data.is_plain:
            return False
        is_kept = state.data.invariant or access in self._unclobbered
        return state.type is CONSTANT or state.type is GLOBAL and is_kept

    def of(self, term: Term) -> list[tuple[Type, Bank]]:
        bank = vector_bank if term in self._in_vector_unit else scalar_bank
        return [(t, bank(t)) for t in _kept_as(term.type)]
