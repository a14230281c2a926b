"""The interpreter of machine code. A target's `simulator` module subclasses it as `Simulator`."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import cache

from ..ir import function as ir
from ..ir.memory import LOAD
from ..ir.term import Term, postorder
from ..ir.types import Type
from ..machine import code
from ..machine.instruction import BRANCH, EFFECT, Instruction
from ..smt.expand import Either, State, Value, Written
from ..smt.gates import Gate
from ..verify.effects import Access, Effects, has_effects, may_trap
from .calls import CallingMachine
from .memory import Memory, View
from .source import Source
from .trace import Event, Marked
from .world import Skip, TooLong, Wrong


class Machine(CallingMachine):
    """Runs each instruction by its meaning, and follows the branches."""

    def excuse(self, lanes: Sequence[Source]) -> None:
        """After a difference, assume what else a defined run needs, such as that no lanes race."""

    def get(self, operand: code.Value, t: Type | None = None, lane: int = 0) -> Value:
        """An operand may also be an inline instruction, such as an address."""
        if isinstance(operand, code.Apply):
            return self.evaluate(operand, lane)[0]
        return super().get(operand, t, lane)

    def evaluate(self, instr: code.Apply, lane: int) -> list[Value]:
        """The results of an instruction in one lane. Its writes to memory take effect."""
        instruction, world = instr.instruction, self.world
        values: dict[Term, Value] = {}
        for parameter, operand in zip(instruction.parameters, instr.operands, strict=True):
            if isinstance(operand, code.Literal) and not operand.kind.fits(
                operand.bits, parameter.type
            ):
                raise Wrong(f"{instruction.opcode} cannot encode {operand.bits:#x}")
            values[parameter] = self.get(operand, parameter.type, lane)
            if isinstance(operand, code.Apply) and parameter.type.element.is_float:
                values[parameter] = world.settled(values[parameter], parameter.type)
        for term in _joints(instruction):
            values[term] = world.settled(world.term(term, values), term.type)
        results = [world.term(meaning, values) for meaning in instruction.meanings]
        self._note_effects(instr, values, lane)
        states = [r for r, bank in zip(results, instruction.banks, strict=True) if bank is EFFECT]
        for term in _updates(instruction):
            states.append(world.apply(term.op, [values[a] for a in term.args], written=True))
        for state in states:
            _origin(state).commit(state)
        return results

    def _note_effects(self, instr: code.Apply, values: dict[Term, Value], lane: int) -> None:
        for term, operand in _effectful(instr.instruction):
            mem_flags = None if operand is None else instr.operands[operand]
            state = term.args[0].type
            if not isinstance(mem_flags, ir.State):
                mem_flags = ir.State(0, align=1)
            is_marked = not mem_flags.is_plain and self.is_shared(state.space)
            is_known = self.keeps_accesses or self.world.knows_alignment
            is_strict = is_known and state in self.target.needs_alignment
            is_whole = instr.instruction.needs_aligned
            if is_marked or is_strict or is_whole or may_trap(term.op):
                found = Effects(self.world)
                found.add(term.op, [values[a] for a in term.args], self.circuit.true)
                self._traps[lane] += (("a division traps", trap) for trap in found.traps)
                for access in found.accesses:
                    if is_marked and access.address.value not in self.world.fixed:
                        mem_flags = self.promised(instr, mem_flags)
                        marked = Marked(access.verb, access.address, access.size, mem_flags)
                        self._marked[lane].append(marked)
                    if is_strict or is_whole:
                        self._require_alignment(access, None if is_whole else mem_flags.align, lane)

    def promised(self, instr: code.Apply, mem_flags: ir.State) -> ir.State:
        """The flags of an access, with the ordering that its instruction really has."""
        return mem_flags

    def _require_alignment(self, access: Access, claimed: int | None, lane: int) -> None:
        """The instruction was chosen for the alignment that its state claims, or for its size."""
        c, at = self.circuit, access.address
        align = ir.alignment_at(access.size, claimed or access.size)
        is_aligned = c.equals(c.gate("and", at, c.const(align - 1, at.width)), 0)
        if (wrong := c.all([access.condition, c.invert(is_aligned)])).value != 0:
            self._traps[lane].append(("an access is misaligned", wrong))

    def running(self, instr: code.MachineInstr) -> Sequence[int]:
        """The lanes in which an instruction runs."""
        return self.active

    def apply(self, instr: code.Apply) -> bool:
        results = {lane: self.evaluate(instr, lane) for lane in self.running(instr)}
        for bank in instr.instruction.clobbers:
            self.clobber(code.Register(bank))
        for i, register in enumerate(instr.results):
            values = {lane: each[i] for lane, each in results.items()}
            if register.bank is BRANCH:
                return self.branch(values)
            if register.bank is not EFFECT and (values or not register.bank.uniform):
                t = instr.instruction.meanings[i].type
                self.put(register, {lane: self.world.settled(v, t) for lane, v in values.items()})
        return False

    def branch(self, conditions: dict[int, Gate]) -> bool:
        return self.world.decide(next(iter(conditions.values())))

    def pseudo(self, instr: code.Pseudo) -> bool:
        """Run an instruction that has no meaning as a term, and say whether it branches."""
        if isinstance(instr, code.Return):
            self.leave()
            return False
        raise Skip(f"`{instr.opcode}` has no meaning in the checker")

    def phis(self, phis: Sequence[code.Phi], before: code.MachineBlock) -> None:
        lanes = [self.running(phi) for phi in phis]
        operands = [phi.operands[phi.sources.index(before)] for phi in phis]
        values = [
            {i: self.get(o, None, i) for i in run} for o, run in zip(operands, lanes, strict=True)
        ]
        for phi, value in zip(phis, values, strict=True):
            self.put(phi.results[0], value)

    def arrive(self, block: code.MachineBlock, before: code.MachineBlock) -> None:
        self.phis([phi for phi in block.instrs if isinstance(phi, code.Phi)], before)

    def step(self, instr: code.MachineInstr) -> bool:
        """Run an instruction, and say whether it branches."""
        match instr:
            case code.Apply():
                return self.apply(instr)
            case code.Pseudo(detail=ir.Landing() as landing):
                values = self.caught(landing, len(self.events[0]))
                for register, value in zip(instr.results, values, strict=True):
                    self.put(register, {0: value})
            case code.Pseudo(opcode="EH_LABEL"):
                pass
            case code.Pseudo():
                return self.pseudo(instr)
            case code.Copy():
                lanes = self.running(instr)
                self.put(instr.results[0], {i: self.get(instr.operands[0], None, i) for i in lanes})
            case code.Undefine():
                self.clobber(instr.results[0])
        return isinstance(instr, code.Jump)

    def run(self) -> list[list[Event]]:
        self.enter()
        self.run_from(self.function.blocks[0], ())
        return self.events

    def run_from(
        self, block: code.MachineBlock, stops: Container[code.MachineBlock]
    ) -> code.MachineBlock | None:
        """Run until the function ends, or until it has arrived at one of some blocks."""
        seen = set()
        while True:
            if stops and block in seen:
                raise TooLong  # A loop without a cut point.
            seen.add(block)
            self.world.spend(len(block.instrs) + 1)
            for instr in block.instrs:
                if taken := self.taken(instr):
                    break
                if isinstance(instr, code.Return):
                    return None
            else:
                return None
            before, block = block, taken
            self.arrive(block, before)
            if block in stops:
                return block

    def taken(self, instr: code.MachineInstr) -> code.MachineBlock | None:
        """Run an instruction, and give the block that it branches to."""
        if isinstance(instr, code.Pseudo) and _is_computed_jump(instr):
            blocks = {block.name: block for block in instr.others}
            ways = self.jumps(self.get(instr.operands[0]), self.function.source, blocks)
            if name := next((name for name, bit in ways.items() if self.world.decide(bit)), None):
                return blocks[name]
            raise Wrong("a jump goes to no block that it may")
        if not isinstance(instr, code.TableJump):
            if self.step(instr):
                return instr.target
            is_thrown = instr.others and self.world.decide(self.throws(len(self.events[0])))
            return instr.others[0] if is_thrown else None
        index = self.get(instr.operands[0])
        for number, block in enumerate(instr.others):
            if self.world.decide(self.circuit.equals(index, number << instr.shift)):
                return block
        raise Wrong("a jump leaves its table")


def _is_computed_jump(instr: code.Pseudo) -> bool:
    is_plain = not isinstance(instr, code.TableJump) and instr.detail is None
    return is_plain and bool(instr.operands) and any(block.is_addressed for block in instr.others)


@cache
def _joints(instruction: Instruction) -> list[Term]:
    """The loads and the floats within a meaning, which the source is likely to have as well."""
    inner = (t for t in postorder(instruction.meanings) if t.args and t not in instruction.meanings)
    return [t for t in inner if t.op.operation is LOAD or t.type.element.is_float]


@cache
def _effectful(instruction: Instruction) -> list[tuple[Term, int | None]]:
    """The terms that touch memory or may trap, each with the operand that is its state."""
    found: list[tuple[Term, int | None]] = []
    for term in postorder(instruction.meanings):
        if term.args and has_effects(term.op):
            state = term.args[0]
            while state.type.is_memory and state.args:
                state = state.args[0]
            if not state.type.is_memory:
                found.append((term, None))
            elif instruction.reads or term.op.operation is not LOAD:
                found.append((term, instruction.parameters.index(state)))
    return found


@cache
def _updates(instruction: Instruction) -> list[Term]:
    return [t for t in postorder(instruction.meanings) if t.args and t.op.written is not None]


def _origin(state: State) -> Memory:
    while isinstance(state, Written | Either):
        state = state.before if isinstance(state, Written) else state.first
    assert isinstance(state, View)
    return state.memory
