"""A proof by cut points: blocks at which both sides are shown to be in step.

Each block of the source whose name a machine block has is one. Only the short paths from each to
the next are followed, so the work grows with the number of blocks. The names are no more than a
guess: a wrong one makes the proof fail.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from ..ir import function as ir
from ..ir.analysis.cfg import Cfg, cfg_of
from ..machine.code import MachineBlock, MachineFunction, Phi, Register
from .invariants import Guess, Invariant
from .liveness import live_registers
from .lockstep import Lockstep
from .machine import Machine
from .pairing import Form
from .segment import Segment, State
from .world import TooLong, World

_MOST_PATHS, _MOST_ROUNDS = 600, 12
"""From one cut point, and of guessing."""
_MOST_QUESTIONS = 6000
"""To the solver, in one proof. Work is counted, so that no verdict needs a clock."""


class _Proof:
    def __init__(
        self, form: Form, code: MachineFunction, machine: Callable[[World], Machine]
    ) -> None:
        source, self.names = form.function, form.names
        self.world, self.machine, self.cfg = Lockstep(form.names), machine, cfg_of(source)
        self.code = Cfg(code.blocks[0], lambda block: block.successors)
        self.live = live_registers(code)
        # The first block of each name.
        named = {self.names.get(block.name, block.name): block for block in code.blocks[:0:-1]}
        # A tail call returns by itself, and so passes by a block that does nothing else.
        live = (b for b in self.cfg.order[1:] if b.body or b.terminator.successors)
        self.cuts = {source.blocks[0]: code.blocks[0]}
        named.pop(source.blocks[0].name, None)
        self.cuts |= {block: named.pop(block.name) for block in live if block.name in named}
        for block, twin in self.cuts.items() if form.names else ():
            self.cuts[block] = self._start(twin)
        self.refuted: set[Guess] = set()
        self.failure: str | None = None
        self._loops: dict[ir.Block, Invariant] = {}

    def _start(self, twin: MachineBlock) -> MachineBlock:
        """The structurizer may have moved a block's phis into one of its own just before it."""
        while len(before := self.code.predecessors.get(twin, [])) == 1:
            if before[0] in self.cuts.values() or len(self.code.successors[before[0]]) > 1:
                break
            twin = before[0]
        return twin

    def round(self) -> None:
        """Follow each path once. After a failure go on only to refute guesses, if there are any."""
        place = {block: i for i, block in enumerate(self.cfg.order)}
        arrivals: dict[ir.Block, list[State]] = defaultdict(list)
        arrivals[self.cfg.entry].append(State())
        self._loops = loops = {}
        self.failure = None
        for block, twin in self.cuts.items():
            if not arrivals[block]:
                continue
            invariant = Invariant(self.world, block, self.refuted, self.names)
            is_loop = any(place[p] >= place[block] for p in self.cfg.predecessors[block])
            may_store = is_loop and self._may_store(block)
            phis = self._phis(twin, is_loop=is_loop)
            with self.world.names.guessing():
                state = invariant.guess(arrivals[block], phis, is_loop=is_loop, may_store=may_store)
            for arrival in arrivals.pop(block):
                self._fail(block, self.failure or invariant.unkept(arrival))
            if is_loop:
                loops[block] = invariant
            for cut, arrival in self._paths(block, state):
                if place[cut] > place[block]:
                    arrivals[cut].append(arrival)
                elif cut in loops:
                    with self.world.names.guessing():
                        self._fail(cut, loops[cut].comes_back(arrival))
                    self._fail(cut, self.failure or loops[cut].unkept(arrival))
                else:
                    self._fail(cut, "a cycle that is entered in two places")
            if self.failure and not any(loop.is_guessed for loop in loops.values()):
                return

    def _phis(self, twin: MachineBlock, *, is_loop: bool) -> dict[object, Phi]:
        """A structured loop may have its header, with the phis, a few blocks before the twin."""
        blocks, cuts = [twin], set(self.cuts.values())
        for block in blocks if is_loop else ():
            blocks += [
                b for b in self.code.predecessors[block] if b not in cuts and b not in blocks
            ]
        instrs = (instr for block in blocks for instr in block.instrs)
        return {instr.results[0]: instr for instr in instrs if isinstance(instr, Phi)}

    def _pruned(self, cut: ir.Block, state: State) -> State:
        """Without the registers that are dead. A key may also be a tuple that starts with one."""
        live = self.live[self.cuts[cut]]
        owners = {key: key[0] if isinstance(key, tuple) else key for key in state.registers}
        kept = (key for key, r in owners.items() if not isinstance(r, Register) or r in live)
        return replace(state, registers={key: state.registers[key] for key in kept})

    def _may_store(self, header: ir.Block) -> bool:
        loop = self.cfg.loop_of.get(header)
        statements = (s for block in (loop.blocks if loop else ()) for s in block.body)
        return not loop or any(isinstance(s, ir.Effect | ir.Call) for s in statements)

    def _fail(self, block: ir.Block, what: str | None) -> None:
        if what and not self.failure:
            self.failure = f"{what}, in {block.name}"
            if (loop := self.cfg.loop_of.get(block)) and loop.header in self._loops:
                self._loops[loop.header].doubt()

    def _paths(self, block: ir.Block, state: State) -> list[tuple[ir.Block, State]]:
        world, found = self.world, list[tuple[ir.Block, State]]()
        pending: list[list[bool]] = [[]]
        for _ in range(_MOST_PATHS):
            if world.names.questions > _MOST_QUESTIONS or len(world.circuit) > world.gates:
                self._fail(block, "all of it within the effort that a proof gets")
                return found
            world.begin(block.name, pending.pop(), state.facts)
            segment = Segment(world, self.machine(world), self.cuts, state)
            try:
                arrival = segment.run(block, checks=not self.failure)
            except TooLong:
                self._fail(block, "a loop or a length that no cut point bounds")
                return found
            if not world.failures or not segment.is_impossible():
                self._fail(block, next(iter(world.failures), None))
                found += [(arrival[0], self._pruned(*arrival))] if arrival else []
            if not (pending := pending + world.others):
                return found
        self._fail(block, "too many paths")
        return found


def unproved(form: Form, code: MachineFunction, machine: Callable[[World], Machine]) -> str | None:
    """The first thing that could not be proved, or None."""
    proof = _Proof(form, code, machine)
    for _ in range(_MOST_ROUNDS):
        count = len(proof.refuted)
        proof.round()
        if len(proof.refuted) == count:
            return proof.failure or (None if proof.world.is_met else "that any input is defined")
    return "the invariants of its loops"
