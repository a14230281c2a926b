"""What `egsel check` must know of SystemZ: its calls, and its storage and string instructions."""

from collections.abc import Callable, Sequence
from itertools import count

from egraph_backend.checker.convention import Convention
from egraph_backend.checker.frames import Variadic
from egraph_backend.checker.hosted import HostedMachine, store_ordered_fences
from egraph_backend.checker.library import LONGEST, is_opaque, places
from egraph_backend.checker.memory import Memory
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.source import Source
from egraph_backend.checker.world import Skip, TooLong
from egraph_backend.frontend.llvm.intrinsics import INTRINSICS
from egraph_backend.ir import function as ir
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import f32, f64, i64, integer
from egraph_backend.machine import code
from egraph_backend.machine.calls import CallSite
from egraph_backend.passes.library import is_builtin
from egraph_backend.smt.gates import Gate

from .abi.convention import SAVE_AREA
from .abi.steps import Opaque, Storage, String
from .instructions.operands import CC, GR32, GR64, float_register, memory_type

_BLOCK_LOOPS = {
    "MVCReg": ("memcpy", 2, 1),
    "XCReg": ("memset", 2, 1),
    "MemsetRegReg": ("memset", 1, 2),
}
"""For each pseudo: what it does, the index of its count, and how many bytes it adds to the count.
"""
_STATE = integer(CC.type.bits)
_STRINGS = {
    **dict.fromkeys(("memcmp", "bcmp", "memchr"), 3),
    **dict.fromkeys(("strcmp", "strcpy", "stpcpy", "strnlen"), 2),
    "strlen": 1,
}
"""The C library's functions that may be made inline, with their numbers of arguments."""
_EXACT = {
    **{name: INTRINSICS[name] for name in ("fabs", "copysign", "floor", "ceil", "trunc")},
    **{name: INTRINSICS[name] for name in ("round", "rint", "nearbyint", "roundeven")},
}
"""The library's float functions that mean the same as the intrinsics of those names."""


class Simulator(HostedMachine):
    stack, save_area = memory_type, SAVE_AREA
    stack_align, list_bytes = 8, 32
    without_effect = ("PFD",)
    fence_opcodes = ("MEMBARRIER", "Serialize")
    convention = Convention(
        integers=[f"r{i}[dl]" for i in range(2, 7)],
        floats=[f"f{i}[ds]" for i in (0, 2, 4, 6)],
        integer_results=[f"r{i}[dl]" for i in range(2, 6)],
        float_results=[f"f{i}[ds]" for i in (0, 2, 4, 6)],
        is_big_endian=True,
    )

    def fences(self, verb: str, mem_flags: ir.State) -> tuple[Sequence[str], Sequence[str]]:
        return store_ordered_fences(verb, mem_flags, *self.fence_opcodes)

    def variadic(self, integers: int, floats: int, stack_bytes: int) -> Variadic:
        """A `va_list` has two counts of registers, and points to the stack and the save area."""
        c, start = self.circuit, self.area("incoming")
        saved: dict[int, code.Physical | None] = {
            16 + 8 * i - 160: None for i in range(integers, 5)
        }
        saved |= {128 + 8 * i - 160: float_register(2 * i, f64) for i in range(floats, 4)}
        counts = c.const(integers, 64), c.const(floats, 64)
        return Variadic([*counts, self.offset(start, stack_bytes), self.offset(start, -160)], saved)

    def dynamic_memory(self, top: Gate) -> Gate:
        """It lies above the arguments of calls, whose size only llc knows."""
        return self.circuit.gate("add", top, self.world.aligned("the room for arguments", 64, 8))

    def put(self, register: code.Register | code.Physical, values: dict[int, Gate]) -> None:
        """`$r2l` is the low word of `$r2d`, which is unknown once that word alone is written."""
        super().put(register, values)
        if isinstance(register, code.Physical) and register.name.startswith("$r"):
            stem = register.name[:-1]
            if register.name.endswith("d"):
                super().put(code.Physical(f"{stem}l", GR32), values)
            else:
                self.registers.pop(self._key(code.Physical(f"{stem}d", GR64)), None)

    def _scan(self, stops: Callable[[int], Gate]) -> int:
        """The least index at which `stops` holds.

        Only a test, with concrete values, can run this loop.
        """
        for distance in count():
            self.world.spend(1)
            if self.world.number(stops(distance), 1):
                return distance
        raise TooLong

    # The C library.

    def _library(
        self, name: str, args: Sequence[Gate], read: Callable[[int, int], Gate], to: Memory
    ) -> Gate:
        """Run a string function.

        C fixes only the sign of a comparison, and here it gives 1 or -2.
        """
        c = self.circuit

        def is_past(i: int) -> Gate:
            is_bounded = name in ("memcmp", "bcmp", "memchr", "strnlen")
            return c.equals(args[-1], i) if is_bounded else c.false

        def until(stops: Callable[[int], Gate]) -> int:
            return self._scan(
                lambda i: c.true if is_past(i).value else c.any([is_past(i), stops(i)])
            )

        if name.endswith("cmp"):

            def differ(i: int) -> Gate:
                ends = c.equals(read(0, i), 0) if name == "strcmp" else c.false
                return c.any([c.invert(c.gate("eq", read(0, i), read(1, i))), ends])

            at = until(differ)
            a, b = (0, 0) if is_past(at).value else (read(0, at).data, read(1, at).data)
            return c.const(0 if a == b else 1 if a > b else -2, 32)
        if name == "memchr":
            at = until(lambda i: c.gate("eq", read(0, i), c.slice(args[1], 0, 8)))
            return c.const(0, 64) if is_past(at).value else self.offset(args[0], at)
        length = until(lambda i: c.equals(read(int(name.endswith("cpy")), i), 0))
        if name.endswith("len"):
            return c.const(length, 64)
        for i, byte in enumerate([read(1, i) for i in range(length + 1)]):
            to.write(self.offset(args[0], i), byte)
        return self.offset(args[0], length * (name == "stpcpy"))

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        world, c = self.world, self.circuit
        if (results := super().intrinsic(name, call, arguments, source)) is not None:
            return results
        if not is_builtin(self.source, call):
            return None
        if op := _exact_function(call):
            return [source.compute(op, arguments)]
        if not _is_string_function(call):
            return None
        world.notes["inexact reads"] = True
        if not world.follows_lengths:
            return self._without_loop(name, arguments, source)

        def read(operand: int, distance: int) -> Gate:
            at = arguments[operand]._replace(bits=self.offset(arguments[operand].bits, distance))
            world.assume(c.equals(source.loose[0].read(source.reach(at, 1)), 0))
            return source.memory[0].read(at.bits)

        world.assume(c.all(c.equals(a.loose, 0) for a in arguments))
        values = [a.bits for a in arguments]
        if name.endswith("cpy"):
            size = self._library("strlen", values[1:], lambda _, i: read(1, i), source.memory[0])
            for at in places(
                source.loose[0], source.reach(arguments[0], size.data + 1), size.data + 1
            ):
                world.assume(c.gate("ult", size, c.gate("sub", at, values[1])))
                source.loose[0].write(at, c.const(0, 8))
        result = self._library(name, values, read, source.memory[0])
        return [exact(world, result)._replace(slots=arguments[0].slots)]

    def _without_loop(
        self, name: str, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        """A string function in a proof, which cannot follow loops.

        A search becomes an unknown call on both sides, and a comparison of constant length reads
        every byte.
        """
        world, c = self.world, self.circuit
        world.assume(c.all(c.equals(a.loose, 0) for a in arguments))
        if name == "strlen":
            values = world.routine("search"), c.const(0, 64), arguments[0].bits, c.const(0, 8)
            callee, *operands = (exact(world, value) for value in values)
            (end,) = source.unknown_call(callee, operands, ir.Parameter((i64,)))
            return [exact(world, c.gate("sub", end.bits, arguments[0].bits))]
        if name not in ("memcmp", "bcmp"):
            return None
        if arguments[2].bits.value is None:
            instrs = self.function.instrs
            if not any(isinstance(x, code.Pseudo) and x.opcode == "CLCReg" for x in instrs):
                return None  # It stays a call, whose result may be any number.
            callee = exact(world, world.routine("compare"))
            operands = [arguments[1], arguments[0], arguments[2]]
            (state,) = source.unknown_call(callee, operands, ir.Parameter((_STATE,)))
            return [exact(world, c.resize(self._outcome(state.bits), 32, signed=True))]
        memory, count = source.memory[0], world.number(arguments[2].bits, 256)
        order = self._compare(memory, *(places(memory, a.bits, count) for a in arguments[1::-1]))
        return [exact(world, c.resize(order, 32, signed=True))]

    def called(
        self, call: ir.Call, callee: Gate, arguments: Sequence[tuple[Gate, Gate]], lane: int
    ) -> list[Gate]:
        if not is_builtin(self.source, call):
            return super().called(call, callee, arguments, lane)
        if op := _exact_function(call):
            return self.world.compute(op, *zip((a for a, _ in arguments), op.operands, strict=True))
        if not _is_string_function(call) or not self.world.follows_lengths:
            return super().called(call, callee, arguments, lane)
        memory, values = self.memory[0][0], [value for value, _ in arguments]

        def read(operand: int, distance: int) -> Gate:
            return memory.read(self.offset(values[operand], distance))

        return [self._library(call.name[1:], values, read, memory)]

    def call(self, instr: code.Pseudo, site: CallSite) -> None:
        super().call(instr, site)
        self.clobber(code.Register(CC))

    # Storage to storage.

    def _set_code(self, value: Gate | int) -> None:
        bits = CC.type.bits
        self.put(
            code.Register(CC),
            {0: self.circuit.const(value, bits) if isinstance(value, int) else value},
        )

    def _order(self, a: Gate, b: Gate, otherwise: Gate) -> Gate:
        c, bits = self.circuit, CC.type.bits
        unequal = c.gate("ite", c.gate("ult", a, b), c.const(1, bits), c.const(2, bits))
        return c.gate("ite", c.gate("eq", a, b), otherwise, unequal)

    def _compare(self, memory: Memory, first: Sequence[Gate], second: Sequence[Gate]) -> Gate:
        order = self.circuit.const(0, CC.type.bits)
        for a, b in zip(first[::-1], second[::-1], strict=True):
            order = self._order(memory.read(a), memory.read(b), order)
        return order

    def _storage(self, instr: code.Pseudo, step: Storage) -> None:
        c, memory = self.circuit, self.memory[0][0]
        length = c.const(step.length, 64)
        bases = zip(instr.operands, step.offsets, strict=False)
        starts = [self.offset(self.get(base, i64), offset) for base, offset in bases]
        if step.kind == "xor" and starts[0] is starts[1] and is_opaque(self.world, length):
            self.move_block("memset", starts[0], c.const(0, 8), length, 0)
            return self.clobber(code.Register(CC))
        if step.kind == "copy" and is_opaque(self.world, length):
            self.move_block("memcpy", starts[0], starts[1], length, 0)
            return self.clobber(code.Register(CC))
        count = self.world.number(length, LONGEST << 16)
        first, second = (places(memory, start, count) for start in starts)
        if step.kind == "compare":
            return self._set_code(self._compare(memory, first, second))
        for a, b in zip(first, second, strict=True):
            byte = memory.read(b)
            memory.write(
                a, byte if step.kind == "copy" else c.gate(step.kind, memory.read(a), byte)
            )
        return self.clobber(code.Register(CC))

    def _outcome(self, bits: Gate) -> Gate:
        """Limit two bits to the codes that a comparison can set: 3 becomes 0."""
        c = self.circuit
        return c.gate("ite", c.equals(bits, 3), c.const(0, bits.width), bits)

    def _compare_blocks(self, instr: code.Pseudo) -> None:
        """CLC of variable length.

        In a proof it is an unknown call on both sides. The register holds the length less 1.
        """
        c, (first, second, rest) = self.circuit, map(self.get, instr.operands)
        length, memory = self.offset(rest, 1), self.memory[0][0]
        if self.world.follows_lengths:
            count = self.world.number(length, LONGEST)
            sides = (places(memory, start, count) for start in (first, second))
            return self._set_code(self._compare(memory, *sides))
        values = self.world.routine("compare"), first, second, length
        self.call_out([(value, c.true) for value in values], 0)
        (state,) = self.returned(len(self.events[0]), ir.Parameter((_STATE,)), 0)
        return self._set_code(self._outcome(state))

    def _block_loop(self, instr: code.Pseudo) -> None:
        """Run a loop over a block as `memcpy` or `memset`."""
        c, (kind, at, implied) = self.circuit, _BLOCK_LOOPS[instr.opcode]
        values = [self.get(operand) for operand in instr.operands]
        second = {"MVCReg": values[1], "XCReg": c.const(0, 8)}.get(instr.opcode, values[2])
        if instr.opcode == "XCReg" and values[0] is not values[1]:
            raise Skip("XC of two blocks of unknown length has no meaning in the checker")
        self.move_block(kind, values[0], second, self.offset(values[at], implied), 0)
        self.clobber(code.Register(CC))

    def _string(self, instr: code.Pseudo, kind: str) -> None:
        c, memory = self.circuit, self.memory[0][0]
        a, b, last = (self.get(operand) for operand in instr.operands)
        if kind == "search" and not self.world.follows_lengths:
            values = self.world.routine("search"), a, b, c.slice(last, 0, 8)
            self.call_out([(value, c.true) for value in values], 0)
            (end,) = self.returned(len(self.events[0]), ir.Parameter((i64,)), 0)
            self.put(instr.results[0], {0: end})
            return self.clobber(code.Register(CC))

        def byte(start: Gate, i: int) -> Gate:
            return memory.read(self.offset(start, i))

        def stops(i: int) -> Gate:
            is_last = c.gate("eq", byte(b, i), c.slice(last, 0, 8))
            if kind == "copy":
                memory.write(self.offset(a, i), byte(b, i))
                return is_last
            if kind == "search":
                return c.any([c.gate("eq", self.offset(b, i), a), is_last])
            return c.any([is_last, c.invert(c.gate("eq", byte(a, i), byte(b, i)))])

        at = self._scan(stops)
        if kind == "compare":
            self.clobber(instr.results[0])
            return self._set_code(self._order(byte(a, at), byte(b, at), c.const(0, CC.type.bits)))
        end = self.offset(b if kind == "search" else a, at)
        self.put(instr.results[0], {0: end})
        return self._set_code(2 if kind == "search" and end is a else 1)

    def pseudo(self, instr: code.Pseudo) -> bool:
        match instr.detail:
            case Storage():
                self._storage(instr, instr.detail)
            case String(kind=kind):
                self._string(instr, kind)
            case Opaque() if instr.opcode in _BLOCK_LOOPS:
                self._block_loop(instr)
            case Opaque() if instr.opcode == "CLCReg":
                self._compare_blocks(instr)
            case Opaque(what="Trap"):
                self.call_out([(self.world.routine("trap"), self.circuit.true)], 0)
            case Opaque() if instr.opcode == "ADJDYNALLOC":
                self.put(instr.results[0], {0: self.dynamic_memory(self.get(instr.operands[0]))})
            case Opaque(what="va_start"):
                pass
            case Opaque(what="the stack guard"):
                self.put(instr.results[0], {0: self.guard})
            case Opaque(what=what):
                raise Skip(f"{what} has no meaning in the checker")
            case _:
                return super().pseudo(instr)
        return False


def _exact_function(call: ir.Call) -> Operator | None:
    t = f32 if call.name.endswith("f") else f64
    name = call.name[1:].removesuffix("f")
    terms = [*call.results, *(term for argument in call.arguments for term in argument)]
    if name not in _EXACT or call.callee.data.defined:
        return None
    if [term.type for term in terms] != [t] * (3 if name == "copysign" else 2):
        return None
    made = _EXACT[name](t, *terms[1:])
    return made[0].op if isinstance(made, tuple) else made.op


def _is_string_function(call: ir.Call) -> bool:
    has_arguments = _STRINGS.get(call.name[1:]) == len(call.arguments)
    return has_arguments and len(call.results) == 1 and not call.callee.data.defined
