"""The interpreter for a target with a `HostedLowering`: its calls, and those of the C library."""

from collections.abc import Sequence
from typing import ClassVar

from ..ir import floats
from ..ir import function as ir
from ..ir.types import Type, f32, f64, i128, integer
from ..ir.vectors import bitcast
from ..machine import code
from ..machine.calls import CallSite
from ..machine.convention import Indirect, Passing
from ..passes.library import is_builtin
from ..smt.gates import Gate
from .frames import FrameMachine
from .poison import Datum, exact
from .source import Source

_SUFFIXES = {f32: "f", f64: "", i128: "l"}
_SAME_NAME = """sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 log10
    ldexp lrint llrint lround llround floor ceil trunc round roundeven rint nearbyint""".split()
_MATHEMATICS = {name: name for name in _SAME_NAME} | {
    "frem": "fmod",
    "minnum": "fmin",
    "maxnum": "fmax",
    "minimum": "fminimum",
    "maximum": "fmaximum",
    "minimumnum": "fminimum_num",
    "maximumnum": "fmaximum_num",
}
"""The C function on doubles that LLVM's manual gives for an intrinsic. The lowering has its own."""
_POWERS = {f32: "__powisf2", f64: "__powidf2", i128: "__powitf2"}
_ROOTS = {"@sqrtf": f32, "@sqrt": f64}
_TRAPS = ("trap", "debugtrap", "ubsantrap")


class HostedMachine(FrameMachine):
    without_effect: ClassVar[Sequence[str]] = ()
    """The opcodes of the `Pseudo` instructions that change no value, such as prefetches."""
    fence_opcodes: ClassVar[Sequence[str]] = ()
    """Those of the fences. `fences` names each by its opcode and its operands."""
    traps: ClassVar[Sequence[str]] = ()
    """Those of the instructions that end the program."""
    save_area: ClassVar[int] = 0
    """The bytes between the stack pointer and the first stack argument of a call."""

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        world = self.world
        if call.is_intrinsic and (callee := _library_function(name, call)):
            address = self.address(ir.Symbol(f"&{callee}", is_function=True), self.stack.width)
            return source.unknown_call(exact(world, address), arguments, call.signature.result)
        if name == "threadlocal.address":
            return arguments
        if name in _TRAPS and call.is_intrinsic:
            return source.unknown_call(exact(world, world.routine("trap")), [], ir.Parameter(()))
        types = [term.type for term in call.results]
        if types == [_ROOTS.get(call.name)] and is_builtin(self.source, call):
            root = source.compute(floats.FSQRT.at(tuple(types)), arguments)
            is_nan = world.compute(floats.is_nan, (root.bits, types[0]))[0]
            return None if world.decide(is_nan) else [root]  # Only then may it set `errno`.
        return super().intrinsic(name, call, arguments, source)

    def _store_member(self, address: Gate, value: Gate, t: Type) -> None:
        if t.bits % 8:
            whole, order = integer(8 * t.bytes), self.stack.big_endian
            widen = lambda a: bitcast(a, integer(t.bits), big_endian=order).zext(whole)
            value, t = self.world.compute(widen, (value, t))[0], whole
        self.store(address, value, t, 0)

    def _load_member(self, address: Gate, t: Type) -> Gate:
        if t.bits % 8 == 0:
            return self.load(address, t, 0)
        whole = integer(8 * t.bytes)
        narrow = lambda a: bitcast(a.trunc(t.bits), t, big_endian=self.stack.big_endian)
        return self.world.compute(narrow, (self.load(address, whole, 0), whole))[0]

    def send(self, passing: Passing, values: dict[int, Gate], area: Gate | None = None) -> None:
        if not isinstance(passing, Indirect):
            return super().send(passing, values, area)
        copy = self.address(ir.Slot(passing.stored.bytes, 8), self.stack.width)
        image = self.world.compute(passing.image, (values[0], passing.type))[0]
        self.store(copy, image, passing.stored, 0)
        return self.put_place(passing.places[0], {0: copy}, area)

    def receive(self, passing: Passing, lane: int, area: Gate | None = None) -> tuple[Gate, Gate]:
        if not isinstance(passing, Indirect):
            return super().receive(passing, lane, area)
        image = self.load(self.get_place(passing.places[0], 0, area), passing.stored, 0)
        return self.world.compute(passing.restored, (image, passing.stored))[0], self.circuit.true

    def enter(self) -> None:
        if pointer := self.function.placement.result_pointer:
            self.put_place(pointer, {0: self.area("results")})
        super().enter()

    def leave(self) -> None:
        if not self.function.placement.result_pointer:
            return super().leave()
        result, area = self.source.signature.result, self.area("results")
        members = zip(result.offsets, result.types, strict=True)
        values = [self._load_member(self.offset(area, at), t) for at, t in members]
        return self.observe("return", [(value, self.circuit.true) for value in values], 0)

    def call(self, instr: code.Pseudo, site: CallSite) -> None:
        layout, result = site.layout, site.call.signature.result
        self.hold_to_convention(site.call.signature, layout)
        area = self.offset(self.area("outgoing"), self.save_area)
        arguments = [self.receive(p, 0, area) for members in layout.arguments for p in members]
        pointer = layout.result_pointer and self.get_place(layout.result_pointer, 0, area)
        callee = self.get(instr.operands[0], integer(self.stack.width))
        values = self.called(site.call, callee, arguments, 0)
        self.forget_physical()
        self.point_to_stack()
        for passing, value in zip(layout.results, values, strict=False):
            self.send(passing, {0: value})
        for at, t, value in zip(result.offsets, result.types, values, strict=False):
            if pointer:
                self._store_member(self.offset(pointer, at), value, t)

    def pseudo(self, instr: code.Pseudo) -> bool:
        if isinstance(instr.detail, CallSite):
            self.call(instr, instr.detail)
        elif instr.opcode in self.fence_opcodes:
            self.fence(f"{instr.opcode} {instr.syntax}".strip())
        elif instr.opcode in self.traps:
            self.call_out([(self.world.routine("trap"), self.circuit.true)], 0)
        elif instr.opcode not in self.without_effect and not isinstance(instr, code.Return):
            return super().pseudo(instr)
        if isinstance(instr, code.Return):
            self.leave()
        return False


def _library_function(name: str, call: ir.Call) -> str | None:
    """That which an intrinsic on scalars stands for."""
    t = call.arguments[0][0].type if call.arguments else None
    if t not in _SUFFIXES or t is None:
        return None
    if name == "powi":
        return _POWERS[t]
    return _MATHEMATICS[name] + _SUFFIXES[t] if name in _MATHEMATICS else None


def store_ordered_fences(
    verb: str, mem_flags: ir.State, barrier: str, full: str
) -> tuple[Sequence[str], Sequence[str]]:
    """`fences` for hardware that keeps every order but that of a store and a later load."""
    is_total = mem_flags.ordering == "seq_cst"
    name = full if is_total and not mem_flags.scope else barrier
    return [name] * (verb == "fence"), [name] * (verb == "store" and is_total)
