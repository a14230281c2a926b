"""What `egsel check` must know of x86."""

from collections.abc import Sequence

from egraph_backend.checker.comparisons import ComparingMachine
from egraph_backend.checker.convention import Convention
from egraph_backend.checker.frames import Variadic
from egraph_backend.checker.hosted import store_ordered_fences
from egraph_backend.checker.world import Wrong
from egraph_backend.ir import function as ir
from egraph_backend.ir.types import i8, i128
from egraph_backend.machine import code
from egraph_backend.smt.gates import Gate

from .instructions.operands import GR8, GR64, XMM

_WORDS = ("$rdi", "$rsi", "$rdx", "$rcx", "$r8", "$r9")
_SAVED, _SAVED_VECTORS, _SAVED_BYTES = -256, 48, 176
"""Where the save area is put, from the stack arguments; where its vectors start; and its size."""
_VECTOR_COUNT = code.Physical("$al", GR8)
_GUARD = "$noreg, 1, $noreg, 40, $fs"


class Simulator(ComparingMachine):
    list_bytes = 24
    without_effect = ("PREFETCHNTA", "PREFETCHT0", "PREFETCHT1", "PREFETCHT2")
    traps = ("TRAP", "INT3")
    fence_opcodes = ("MEMBARRIER", "OR32mi8Locked")
    convention = Convention(
        integers=["[re]?dil?", "[re]?sil?", "[re]?d[xl]", "[re]?c[xl]", "r8[dwb]?", "r9[dwb]?"],
        floats=[f"xmm{i}" for i in range(8)],
        integer_results=["[re]?a[xl]", "[re]?d[xl]"],
        float_results=["xmm0", "xmm1"],
        extends_to=32,
        extends_results=False,
    )

    def fences(self, verb: str, mem_flags: ir.State) -> tuple[Sequence[str], Sequence[str]]:
        return store_ordered_fences(verb, mem_flags, *self.fence_opcodes)

    def fence(self, name: str) -> None:
        super().fence(name.split()[0])  # Any locked update is a full fence.

    def variadic(self, integers: int, floats: int, stack_bytes: int) -> Variadic:
        """A `va_list` has two offsets into the save area, and points to the stack and that area."""
        start, vectors = self.area("incoming"), _SAVED + _SAVED_VECTORS
        saved = {_SAVED + 8 * i: code.Physical(_WORDS[i], GR64) for i in range(integers, 6)}
        saved |= {vectors + 16 * i: code.Physical(f"$xmm{i}", XMM) for i in range(floats, 8)}
        offsets = self.circuit.const(8 * integers | _SAVED_VECTORS + 16 * floats << 32, 64)
        return Variadic([offsets, *(self.offset(start, at) for at in (stack_bytes, _SAVED))], saved)

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        is_area = isinstance(place, ir.Slot) and (place.size, place.align) == (_SAVED_BYTES, 16)
        if is_area and place.name == "saved":
            return self.offset(self.area("incoming"), _SAVED)
        return super().address(place, width)

    def enter(self) -> None:
        if self.source.signature.fixed is not None:
            self.put(_VECTOR_COUNT, {0: self.world.input("the count of vectors", i8)})
        super().enter()

    def _save_vectors(self, instr: code.Pseudo) -> None:
        """It skips the stores if the caller has passed no vector, and then none may be read."""
        count, area = (self.get(operand) for operand in instr.operands)
        if count is not self.world.input("the count of vectors", i8):
            raise Wrong("the count of unnamed vectors is not the caller's")
        start, *names = instr.syntax.partition(", implicit")[0].split(", ")[6:]
        for i, name in enumerate(names):
            value = self.get(code.Physical(name, XMM))
            self.store(self.offset(area, int(start) + 16 * i), value, i128, 0)

    def pseudo(self, instr: code.Pseudo) -> bool:
        if instr.opcode == "VASTART_SAVE_XMM_REGS":
            self._save_vectors(instr)
        elif instr.opcode == "MOV64rm" and instr.syntax.startswith(_GUARD):
            self.put(instr.results[0], {0: self.guard})
        else:
            return super().pseudo(instr)
        return False
