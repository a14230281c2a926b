"""A wave of a few lanes under EXEC, on which drawn inputs and single paths run."""

from collections.abc import Sequence
from itertools import permutations

from egraph_backend.checker.library import places
from egraph_backend.checker.source import Source
from egraph_backend.checker.world import Skip, Trial, World
from egraph_backend.ir import floats, ieee
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.machine import BRANCH, Target, code
from egraph_backend.smt.gates import Gate

from ..instructions.operands import SCC
from ..instructions.traits import is_scalar
from ..types import FLAT, PRIVATE
from .banks import holds_lanes, is_mask
from .common import GcnMachine


class Wave(GcnMachine):
    """A proof runs two lanes, which is enough to show a divergent value in a scalar register.

    A test runs three.
    """

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        self.lanes = 3 if isinstance(world, Trial) else 2
        super().__init__(world, function, source, target)
        self._arriving: dict[code.Phi, dict[int, Gate]] = {}
        """For each lane, the operand on the edge that it took last."""
        self._block = function.blocks[0]

    # What excuses a difference.

    def excuse(self, lanes: Sequence[Source]) -> None:
        """Assume away the inputs on which a difference is allowed: where lanes race, and where a
        function that flushes denormals meets one."""
        c, world = self.circuit, self.world
        for reader, writer in permutations(lanes, 2):
            for space in writer.memory.spaces.keys() - {PRIVATE.space}:
                mine, theirs = reader.memory[space], writer.memory[space]
                for memory, start, size in reader.loads:
                    for at in places(mine, start, size) if memory is mine else ():
                        world.assume(c.gate("eq", mine.read(at), theirs.read(at)))
        # Address spaces are apart here, so a flat address that leads to the stack has no meaning.
        if aperture := world.inputs.get("$src_private_base"):
            for lane in lanes:
                for memory, start, _ in lane.loads:
                    if memory is lane.memory[FLAT.space]:
                        highs = (c.slice(address, 32, 32) for address in (start, aperture))
                        world.assume(c.invert(c.gate("eq", *highs)))
        if any("fpmath" in statement.metadata for statement in self.source.statements):
            raise Skip("the results differ, which `!fpmath` may allow")
        modes = (v for k, v in self.source.attributes.items() if k.startswith("denormal-fp-math"))
        if any(not mode.startswith("ieee") for mode in modes):
            for lane in lanes:
                for term, datum in lane.values.items():
                    for bit in range(0, term.type.bits * term.type.element.is_float, term.width):
                        value = c.slice(datum.bits, bit, term.width), term.type.element
                        world.assume(c.invert(world.compute(_is_denormal, value)[0]))

    # Lanes.

    def running(self, instr: code.MachineInstr) -> Sequence[int]:
        """The lanes for which an instruction computes its result. The scalar unit ignores EXEC."""
        bank = instr.results[0].bank
        is_vector = isinstance(instr, code.Apply) and not is_scalar(instr.instruction)
        if is_mask(bank) and not is_vector:
            return range(self.lanes)
        if bank.uniform or bank is BRANCH:
            reads_mask = any(is_mask(getattr(operand, "bank", SCC)) for operand in instr.operands)
            return (self.active if reads_mask else self.active[:1]) or [0]
        return self.active

    def put(self, register: code.Register | code.Physical, values: dict[int, Gate]) -> None:
        c = self.circuit
        if is_mask(register.bank):
            values = dict.fromkeys(range(self.lanes), c.false) | values
        elif register.bank is SCC and len(values) == len(self.active) > 1:
            values = {0: c.any(values.values())}
        super().put(register, values)

    def branch(self, conditions: dict[int, Gate]) -> bool:
        return self.world.decide(self.circuit.any(conditions.values()))

    def _depart(self) -> None:
        """Before a block's first branch, each active lane takes its operands of the next phis."""
        for successor in self._block.successors:
            for phi in successor.instrs:
                if isinstance(phi, code.Phi) and holds_lanes(phi.results[0].bank):
                    operand = phi.operands[phi.sources.index(self._block)]
                    values = {lane: self.get(operand, None, lane) for lane in self.active}
                    self._arriving.setdefault(phi, {}).update(values)

    def _activate(self, mask: int) -> None:
        """Lanes that join in take the values of this block's phis."""
        joining = [i for i in range(self.lanes) if mask >> i & 1 and i not in self.active]
        self.active = sorted([*self.active, *joining])
        for phi in self._block.instrs:
            if isinstance(phi, code.Phi) and holds_lanes(phi.results[0].bank):
                arrived = self._arriving.get(phi, {})
                self.put(phi.results[0], {i: arrived[i] for i in joining if i in arrived})

    @property
    def _exec(self) -> int:
        return sum(1 << lane for lane in self.active)

    def _keep(self, mask: int) -> None:
        self.active = [lane for lane in self.active if mask >> lane & 1]

    def _saved(self, operand: code.Value) -> int:
        return self.world.number(self.circuit.slice(self.get(operand), 0, self.lanes), 255)

    def _save(self, instr: code.MachineInstr, mask: int) -> None:
        self.put(instr.results[0], {0: self.circuit.const(mask, instr.results[0].bank.type.bits)})

    def _where(self, condition: code.Value) -> int:
        return sum(self.world.decide(self.get(condition, None, i)) << i for i in self.active)

    def arrive(self, block: code.MachineBlock, before: code.MachineBlock) -> None:
        phis = [phi for phi in block.instrs if isinstance(phi, code.Phi)]
        self.phis([phi for phi in phis if not holds_lanes(phi.results[0].bank)], before)
        self._block, mask, self.active = block, self._exec, []
        self._activate(mask)
        for instr in block.instrs:
            if isinstance(instr, code.Pseudo) and instr.opcode == "SI_ELSE":
                self._save(instr, mask)
                self._activate(self._saved(instr.operands[0]))

    def step(self, instr: code.MachineInstr) -> bool:
        if instr.target and instr is next(x for x in self._block.instrs if x.target):
            self._depart()
        return super().step(instr)

    def pseudo(self, instr: code.Pseudo) -> bool:
        opcode, operands = instr.opcode, instr.operands
        if opcode == "SI_IF":
            taken = self._where(operands[0])
            self._save(instr, self._exec & ~taken)
            self._keep(taken)
        elif opcode == "SI_ELSE":
            self._keep(~self._saved(instr.results[0]))
        elif opcode == "SI_IF_BREAK":
            self._save(instr, self._where(operands[0]) | self._saved(operands[1]))
        elif opcode == "SI_LOOP":
            self._keep(~self._saved(operands[0]))
        elif opcode == "SI_END_CF":
            self._activate(self._saved(operands[0]))
        else:
            return super().pseudo(instr)
        self.clobber(code.Register(SCC))
        return bool(self.active) if opcode == "SI_LOOP" else not self.active


def _is_denormal(a: Term) -> Term:
    return (floats.bits_of(floats.FABS(a)) - 1).ult((1 << ieee.FRACTION_BITS[a.width]) - 1)
