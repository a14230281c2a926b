"""The ELF calling convention."""

from collections.abc import Sequence

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i64
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.code import Physical, Return
from egraph_backend.machine.convention import Passing, Place, Placement, extension

from .instructions.operands import BANKS, GR32, GR64, memory_type

_ARGUMENTS = (2, 3, 4, 5, 6)
_RESULTS = (2, 3, 4, 5)
_CONVENTIONS = ("ccc", "fastcc", "coldcc")
_SLOT = 8


def _register(number: int, t: Type) -> Place:
    return Place(t, BANKS[t], f"$r{number}{'d' if t is i64 else 'l'}")


def _widened(t: Type, parameter: ir.Parameter) -> Type:
    if not t.is_int or t.width > 64:
        raise Unsupported(f"passing a value of type {t}")
    return i64 if t.width > 32 or extension(parameter) is not Term.anyext else i32


class SystemZLowering(Lowering):
    def convention(self, signature: ir.Signature) -> Placement:
        if signature.convention not in _CONVENTIONS or signature.fixed is not None:
            raise Unsupported(f"the calling convention {signature.convention}")
        placement, free = Placement(), list(_ARGUMENTS)
        for parameter in signature.parameters:
            members = []
            for t in parameter.types:
                wide = _widened(t, parameter)
                if free:
                    place = _register(free.pop(0), wide)
                else:
                    placement.stack_bytes += _SLOT
                    place = Place(wide, offset=placement.stack_bytes - wide.bytes)
                members.append(Passing(t, (place,), extension(parameter)))
            placement.arguments.append(members)
        result = signature.result
        if len(result.types) > len(_RESULTS):
            raise Unsupported(f"a result of {len(result.types)} members")
        for number, t in zip(_RESULTS, result.types, strict=False):
            place = _register(number, _widened(t, result))
            placement.results.append(Passing(t, (place,), extension(result)))
        return placement

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        bits = term.type.bits
        return [(i32, GR32)] if bits <= 32 else [(i64, GR64)] * -(-bits // 64)

    def stack_state(self) -> Type:
        return memory_type

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        return Return((), operands, opcode="Return")

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        if isinstance(place, ir.Symbol) and (
            place.thread_local or self.linking.pic and not place.local
        ):
            raise Unsupported(f"the address of {place}, which needs the GOT")
        return super().address(place, t)
