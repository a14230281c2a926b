"""What `egsel check` must know of GCN: lanes under EXEC, and what a wave is given."""

from collections.abc import Sequence
from itertools import permutations

from egraph_backend.checker.library import places
from egraph_backend.checker.machine import Machine
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.source import Source
from egraph_backend.checker.world import Skip, Trial, World
from egraph_backend.ir import floats, ieee
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i64, integer
from egraph_backend.machine import BRANCH, Bank, Target, code
from egraph_backend.machine.calls import CallSite
from egraph_backend.smt.circuit import Gate
from egraph_backend.smt.expand import Value

from .abi.convention import Layout
from .abi.inputs import IMPLICIT, INPUTS, ITEM_IDS, KERNARG
from .features import CHIPS
from .instructions.operands import MASKS, S32, SCC
from .types import CONSTANT, FLAT, GLOBAL, PRIVATE

_WITHOUT_EFFECT = ("amdgcn.s.barrier", "amdgcn.wave.barrier", "amdgcn.s.waitcnt")
_STACK_POINTER = code.Physical("$sgpr32", S32)


def _is_mask(bank: Bank) -> bool:
    return bank in MASKS.values()


def _passes_by_value(signature: ir.Signature) -> bool:
    return any("byval" in parameter.attributes for parameter in signature.parameters)


def _holds_lanes(bank: Bank) -> bool:
    return not bank.uniform and not _is_mask(bank)


class Simulator(Machine):
    """Two lanes show a wrong uniformity, and a test runs a third."""

    stack = PRIVATE
    has_cut_points = keeps_accesses = False

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        self.lanes = 3 if isinstance(world, Trial) else 2
        super().__init__(world, function, source, target)
        assert isinstance(function.placement, Layout)
        self.layout = function.placement
        self._arriving: dict[code.Phi, dict[int, Gate]] = {}
        """For each lane, the operand on the edge that it took last."""
        self._block = function.blocks[0]
        if _passes_by_value(source.signature):
            raise Skip("`byval` has no meaning in the checker")
        if self.layout.kind == "kernel":
            self._fill_segment()

    # What a wave is given.

    def space(self, space: int) -> int:
        return FLAT.space if space in (GLOBAL.space, CONSTANT.space) else space

    def is_shared(self, space: int) -> bool:
        return space != PRIVATE.space

    def unit(self, space: int) -> int | None:
        """The scalar unit loads whole words."""
        return 4

    def is_uniform(self, parameter: ir.Parameter) -> bool:
        return self.layout.kind == "kernel" or "inreg" in parameter.attributes

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        if isinstance(place, ir.Symbol) and place.name in self.layout.locals:
            return self.circuit.const(self.layout.locals[place.name], width)
        return super().address(place, width)

    def _segment(self, offset: int = 0) -> Gate:
        start = self.world.slot("kernel arguments", ir.Slot(1 << 16, 16), 64)
        return self.circuit.const(start.data + offset, 64)

    def argument(self, index: int, member: int, lane: int) -> Gate:
        if "byref" in self.source.signature.parameters[index].attributes and self.readable:
            return self._segment(self.layout.arguments[index][0].places[0].offset)
        return super().argument(index, member, lane)

    def _fill_segment(self) -> None:
        c, start = self.circuit, self._segment().data
        self.readable.append(range(start, start + (1 << 16)))
        parameters = self.source.signature.parameters
        for index, members in enumerate(self.layout.arguments):
            for member, passing in enumerate(members):
                if "byref" not in parameters[index].attributes:
                    value = c.resize(self.argument(index, member, 0), 8 * passing.type.bytes)
                    for i in range(passing.type.bytes):
                        at = start + passing.places[0].offset + i
                        self.world.fixed[at] = c.slice(value, 8 * i, 8)

    def _given(self, name: str, lane: int) -> Gate:
        c, world = self.circuit, self.world
        if name == KERNARG:
            return self._segment()
        if name == IMPLICIT and self.layout.kind == "kernel":
            return self._segment(-(-self.layout.stack_bytes // 8) * 8)
        if name in ITEM_IDS:
            limit = self.layout.limits[ITEM_IDS.index(name)]
            bits = integer(max((limit - 1).bit_length(), 1))
            value = c.resize(world.input(f"{name} in lane {lane}", bits), 32)
            return c.gate("ite", c.gate("ult", value, c.const(limit, 32)), value, c.const(0, 32))
        if name.endswith(".ptr"):
            return world.aligned(name, 64, 8)
        return world.input(name, integer(INPUTS[name].bits))

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        if (given := name.removeprefix("amdgcn.")) in (*INPUTS, KERNARG):
            return [exact(self.world, self._given(given, source.lane))]
        return () if name in _WITHOUT_EFFECT else None

    def enter(self) -> None:
        c = self.circuit
        registers = {code.Physical(i.register, i.bank): None for i in self.layout.inputs.values()}
        for register in registers:
            width, values = register.bank.type.bits, {}
            for lane in self.active:
                values[lane] = c.const(0, width)
                for name, given in self.layout.inputs.items():
                    if given.register == register.name and name in (*INPUTS, KERNARG):
                        value = c.resize(self._given(name, lane), width)
                        value = c.gate("shl", value, c.const(given.shift, width))
                        values[lane] = c.gate("or", values[lane], value)
            self.put(register, values)
        self._set_stack_pointer()
        if self.layout.result_pointer:
            self.put_place(
                self.layout.result_pointer, dict.fromkeys(self.active, self.area("results"))
            )
        if self.layout.kind != "kernel":
            super().enter()

    def _set_stack_pointer(self) -> None:
        """Without flat scratch it counts the bytes of all 64 lanes."""
        start = self.area("outgoing").data
        self.put(_STACK_POINTER, {0: self.circuit.const(start * self._stack_scale, 32)})

    @property
    def _stack_scale(self) -> int:
        chip = CHIPS[self.target.name]
        return 1 if chip.has_flat_scratch else chip.wave

    def _at(self, pointer: Gate, offset: int) -> Gate:
        return self.circuit.gate("add", pointer, self.circuit.const(offset, pointer.width))

    def leave(self) -> None:
        if not self.layout.result_pointer:
            return super().leave()
        c, result, area = self.circuit, self.source.signature.result, self.area("results")
        for lane in range(self.lanes):
            values = [
                c.slice(self.load(self._at(area, at), integer(8 * t.bytes), lane), 0, t.bits)
                for at, t in zip(result.offsets, result.types, strict=True)
            ]
            self.observe("return", [(value, c.true) for value in values], lane)
        return None

    def _call(self, instr: code.Pseudo, site: CallSite) -> None:
        layout, result, area = site.layout, site.call.signature.result, self.area("outgoing")
        if _passes_by_value(site.call.signature):
            raise Skip("`byval` has no meaning in the checker")
        values = {}
        for lane in self.active:
            arguments = [
                self.receive(p, lane, area) for members in layout.arguments for p in members
            ]
            pointer = layout.result_pointer and self.get_place(layout.result_pointer, lane, area)
            callee = self.get(instr.operands[0], i64, lane)
            values[lane] = self.called(site.call, callee, arguments, lane)
            for at, t, value in zip(result.offsets, result.types, values[lane], strict=False):
                if pointer:
                    whole = self.circuit.resize(value, 8 * t.bytes)
                    self.store(self._at(pointer, at), whole, integer(whole.width), lane)
        self.forget_physical()
        self._set_stack_pointer()
        for i, passing in enumerate(layout.results):
            self.send(passing, {lane: each[i] for lane, each in values.items()})

    # What excuses a difference.

    def excuse(self, lanes: Sequence[Source]) -> None:
        """No lane reads what another leaves otherwise, and a flushing mode meets no denormal."""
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

    def get(self, operand: code.Value, t: Type | None = None, lane: int = 0) -> Value:
        if isinstance(operand, code.Physical) and operand.name.startswith("$exec"):
            return self.circuit.const(lane in self.active, 1)
        return super().get(operand, t, lane)

    def running(self, instr: code.MachineInstr) -> Sequence[int]:
        """The scalar unit runs whatever EXEC is."""
        bank = instr.results[0].bank
        is_vector = isinstance(instr, code.Apply) and not instr.instruction.opcode.startswith("S_")
        if _is_mask(bank) and not is_vector:
            return range(self.lanes)
        if bank.uniform or bank is BRANCH:
            reads_mask = any(_is_mask(getattr(operand, "bank", SCC)) for operand in instr.operands)
            return (self.active if reads_mask else self.active[:1]) or [0]
        return self.active

    def put(self, register: code.Register | code.Physical, values: dict[int, Gate]) -> None:
        c = self.circuit
        if _is_mask(register.bank):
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
                if isinstance(phi, code.Phi) and _holds_lanes(phi.results[0].bank):
                    operand = phi.operands[phi.sources.index(self._block)]
                    values = {lane: self.get(operand, None, lane) for lane in self.active}
                    self._arriving.setdefault(phi, {}).update(values)

    def _activate(self, mask: int) -> None:
        """Lanes that join in take the values of this block's phis."""
        joining = [i for i in range(self.lanes) if mask >> i & 1 and i not in self.active]
        self.active = sorted([*self.active, *joining])
        for phi in self._block.instrs:
            if isinstance(phi, code.Phi) and _holds_lanes(phi.results[0].bank):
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
        self.phis([phi for phi in phis if not _holds_lanes(phi.results[0].bank)], before)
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
        elif isinstance(instr.detail, CallSite):
            self._call(instr, instr.detail)
        elif instr.detail is not None:
            raise Skip(f"{instr.detail} has no meaning in the checker")
        if opcode.startswith("SI_"):
            self.clobber(code.Register(SCC))
        if isinstance(instr, code.Return):
            self.leave()
        return bool(self.active) if opcode == "SI_LOOP" else not self.active


def _is_denormal(a: Term) -> Term:
    return (floats.bits_of(floats.FABS(a)) - 1).ult((1 << ieee.FRACTION_BITS[a.width]) - 1)
