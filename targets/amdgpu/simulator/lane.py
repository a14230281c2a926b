"""Any one lane of a wave, under any set of other active lanes. A proof by cut points follows it.

The lane sees its own vector registers, its bit of each mask, and the scalar registers whole. The
others reach it in two ways only. While it waits they steer the wave, which `waiting.py` covers. And
the scalar unit may take a value from one of them, which `agreement.py` shows to be the lane's too.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from egraph_backend.checker.poison import Datum
from egraph_backend.checker.source import Source
from egraph_backend.checker.world import Skip
from egraph_backend.frontend.llvm.module import Module
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import ADD, SELECT
from egraph_backend.ir.floats import FDIV, FMUL, FNEG, fconst
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f64
from egraph_backend.machine import Target, code
from egraph_backend.machine.code import MachineBlock, MachineInstr, Register
from egraph_backend.smt.gates import Gate

from ...amd.nodes import RCP
from ..features import CHIPS
from ..instructions.operands import SCC
from ..passes.prepare import prepare
from ..types import CONSTANT
from .across import AcrossLanes
from .agreement import disagreement
from .banks import holds_lanes, is_mask
from .common import GcnMachine
from .waiting import Bit, Masks, Wait, opcode

_Found = TypeVar("_Found")
_BIT = "the lane's bit"
"""Registers are keyed by `(register, _BIT)` for this lane's bit of a saved mask."""


class Lane(GcnMachine):
    is_structured = True
    _woken: Wait | None = None

    @classmethod
    def reshaped(cls, module: Module, target: Target) -> Module:
        return prepare(CHIPS[target.name], module, structured=False)

    def constant_loads(self) -> Collection[Term]:
        return self._once(_constant_loads, self.source, self.layout.kind == "kernel")

    def estimates(self, term: Term, flags: frozenset[str]) -> Iterator[Term]:
        """`afn` lets a quotient be a product with the hardware's reciprocal."""
        if term.op.operation is FDIV and flags & {"afn", "fast"} and term.type is not f64:
            a, b = term.args
            if not term.type.lanes:
                yield FMUL(a, RCP(b))
                if a.value == fconst(1.0, a.type).value:
                    yield RCP(b)
                if a.value == fconst(-1.0, a.type).value:
                    yield from (FNEG(RCP(b)), RCP(FNEG(b)))

    def _once(self, analyse: Callable[..., _Found], *arguments: object) -> _Found:
        """One analysis serves all paths of a proof."""
        if analyse not in self.world.analyses:
            self.world.analyses[analyse] = analyse(*arguments)
        found: _Found = self.world.analyses[analyse]
        return found

    @cached_property
    def _masks(self) -> Masks:
        return self._once(Masks, self.function)

    def enter(self) -> None:
        if block := disagreement(self.function, self._masks.waits.values()):
            raise Skip(f"that all lanes agree on what the scalar unit takes, in {block}")
        super().enter()

    @cached_property
    def _across(self) -> AcrossLanes:
        return AcrossLanes(self, self.chip.wave)

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        if name.startswith("amdgcn.") and len(call.results) == 1:
            bits, own = call.results[0].type.bits, name.removeprefix("amdgcn.")
            if result := self._across.in_source(own, arguments, bits):
                return [result]
        return super().intrinsic(name, call, arguments, source)

    def pseudo(self, instr: code.Pseudo) -> bool:
        return not self._across.in_code(instr) and super().pseudo(instr)

    def observe(self, kind: str, received: Sequence[tuple[Gate, Gate]], lane: int) -> None:
        if kind in ("cut", "return"):
            self._across.finish()
        super().observe(kind, received, lane)

    def _bit(self, operand: code.Value) -> Gate:
        """This lane's bit of a saved mask.

        For a register that holds a plain number, it is known only if that is 0.
        """
        if held := self.registers.get((operand, _BIT)):
            return held[0]
        return self.circuit.false if self.get(operand).value == 0 else self.world.junk(1)

    def _save(self, register: code.Value, bit: Gate) -> None:
        self.registers[register, _BIT] = [bit]

    def _key(self, register: Register | code.Physical) -> object:
        """A register that was written only while the lane waited has an arbitrary value."""
        key = super()._key(register)
        if key is register and key not in self.registers:
            self.registers[key] = [self.world.junk(register.bank.type.bits)]
        return key

    def taken(self, instr: MachineInstr) -> MachineBlock | None:
        c, name, operands = self.circuit, opcode(instr), instr.operands
        if name == "SI_IF":
            self._save(instr.results[0], c.false)
            waits = not self.world.decide(self.get(operands[0]))
        elif name == "SI_ELSE":
            waits = self.world.decide(self._bit(instr.results[0]))
        elif name == "SI_LOOP":
            waits = self.world.decide(self._bit(operands[0]))
            self._save(operands[0], c.const(waits, 1))
        elif name == "SI_IF_BREAK":
            self._save(instr.results[0], c.any([self.get(operands[0]), self._bit(operands[1])]))
            waits = False
        elif name == "SI_END_CF":
            waits = False
        else:
            return super().taken(instr)
        self.clobber(Register(SCC))
        if waits:
            self._woken = self._masks.waits[instr]
            return self._woken.block
        return instr.target if name == "SI_LOOP" else None

    def arrive(self, block: MachineBlock, before: MachineBlock) -> None:
        """A lane that wakes takes the operands of vector phis on the edge that it left by."""
        woken, self._woken = self._woken, None
        phis = [x for x in block.instrs if isinstance(x, code.Phi)]
        own = {
            x.results[0]: x.operands[x.sources.index(before)] for x in phis if before in x.sources
        }
        changes: dict[code.Value, code.Value | Bit] = dict.fromkeys(x.results[0] for x in phis)
        changes |= {r: value for r, value in own.items() if not woken or holds_lanes(r.bank)}
        changes.update(woken.bits.items() if woken else ())
        updates = [self._content(register, value) for register, value in changes.items()]
        for register, (value, bit) in zip(changes, updates, strict=True):
            for key, gate in ((register, value), ((register, _BIT), bit)):
                self.registers.pop(key, None)
                if gate:
                    self.registers[key] = [gate]
        if woken:
            self.forget_physical()
        for instr in () if woken else block.instrs:
            if opcode(instr) == "SI_ELSE":  # It saves the lanes that come here active.
                self._save(instr.results[0], self.circuit.true)

    def _content(
        self, register: code.Value, value: code.Value | Bit
    ) -> tuple[Gate | None, Gate | None]:
        """What a register is to hold, and the lane's bit if it is a saved mask."""
        assert isinstance(register, Register)
        if value is None:
            return None, None
        if isinstance(value, int):
            bit = self.circuit.const(value, 1)
            return (bit, None) if is_mask(register.bank) else (None, bit)
        if register in self._masks.saved:
            return None, self._bit(value)
        return self.get(value, register.bank.type), None


def _constant_loads(function: ir.Function, is_kernel: bool) -> frozenset[Term]:
    """Nothing writes what a kernel reads through an argument that is `noalias` and `readonly`."""
    pairs = zip(function.arguments, function.signature.parameters, strict=True)
    fixed = {a[0] for a, p in pairs if is_kernel and {"noalias", "readonly"} <= p.attributes}
    phis = {phi.result: phi for block in function.blocks for phi in block.phis}

    def is_constant(load: Term) -> bool:
        state, *pointers = load.args
        for pointer in pointers:
            if pointer in phis:
                pointers += [t for t in phis[pointer].incoming.values() if t not in pointers]
            elif pointer.op.operation in (ADD, SELECT):
                pointers += pointer.args[:1] if pointer.op.operation is ADD else pointer.args[1:]
            elif pointer not in fixed:
                return state.type is CONSTANT or bool(state.data.invariant)
        return True

    terms = (s.term for s in function.statements if isinstance(s, ir.Define))
    return frozenset(t for t in terms if t.op.operation is LOAD and is_constant(t))
