"""The stage `plan`: a walk over a function that calls the hooks of the target's `Lowering`."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from functools import partial

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.analysis.facts import phi_facts
from ..ir.analysis.frequency import frequencies_of
from ..ir.analysis.pieces import pieces
from ..ir.term import Term, leaf
from ..ir.types import i1
from ..machine.builder import PlanBuilder
from ..machine.calls import CallSite
from ..machine.code import MachineBlock, MachineFunction, Pseudo, Register
from ..machine.convention import join
from ..machine.hosted import HostedLowering
from ..machine.lowering import Lowering
from ..machine.plan import Held, Plan
from ..rewrite.egraph.catalog import Catalog
from . import calls, exceptions, strict
from .assembly import assemble
from .promises import Promises
from .region import Planned, Region
from .store_runs import runs

LARGEST_PIECE = 4000
"""A function of more statements is cut into pieces, each with an e-graph of its own."""


def plan_regions(lowering: Lowering, catalog: Catalog, *, by_block: bool) -> list[Region]:
    """`catalog` has the rules that may use the input's promises."""
    function, builder = lowering.function, lowering.builder
    builder.code.placement = lowering.convention(function.signature)
    frequencies, walk = frequencies_of(function), _Walk(lowering, catalog)
    cfg, facts = frequencies.cfg, {} if by_block else phi_facts(function, walk.promises.terms)
    piece_of = {} if by_block else pieces(cfg, lambda block: len(block.body) + 1, LARGEST_PIECE)
    for block in function.blocks:
        # An unreachable block joins the entry's piece, and `Region` then drops it.
        piece = None if by_block else piece_of.get(block, cfg.entry)
        builder.enter(block, frequencies[block], piece)
        try:
            walk.block(block, facts, frequencies.chances)
        except Unsupported as error:
            error.position = builder.plan.position if error.position is None else error.position
            raise
    walk.promises.offer()
    plans: dict[Hashable, list[Plan]] = defaultdict(list)
    for plan in builder.plans:
        plans[plan.piece].append(plan)
    planned = Planned(builder.code, builder.plans, walk.promises.used, partial(_finish, lowering))
    return [Region(planned, own) for own in plans.values()]


def _finish(lowering: Lowering, code: MachineFunction) -> None:
    finishing = copy(lowering)
    finishing.code = code
    finishing.finish()


class _Walk:
    def __init__(self, lowering: Lowering, catalog: Catalog) -> None:
        self._lowering, self._builder = lowering, lowering.builder
        self.promises = Promises(lowering.builder, catalog)
        self._exits: dict[int, Sequence[MachineBlock]] = {}
        """For each `invoke` or `asm goto`, by position: the blocks that its call may go to."""

    def block(
        self,
        block: ir.Block,
        facts: Mapping[Term, int],
        chances: Mapping[ir.Block, Mapping[ir.Block, float]],
    ) -> None:
        lowering, builder, end = self._lowering, self._builder, block.terminator
        if block is builder.function.blocks[0]:
            lowering.enter()
        for phi in block.phis:
            _read_phi(builder, phi, facts.get(phi.result, 0))
        tail_call = self._body(block)
        builder.plan.position = end.position
        if tail_call and lowering.calling:
            builder.close()
            calls.jump(builder, lowering.calling, tail_call)
            return
        _feed_phis(builder, block)
        builder.close()
        if end.opcode == "invoke" and isinstance(lowering, HostedLowering):
            self._exits[end.position] = exceptions.invoke(builder, end)
        else:
            lowering.terminate(end)
        builder.plan.block.weights = {builder.blocks[b]: p for b, p in chances[block].items()}

    def _body(self, block: ir.Block) -> CallSite | None:
        """Gives the block's tail call, if it has one."""
        lowering, builder, tail_call = self._lowering, self._builder, None
        joined = (run for run in runs(block) if lowering.joins_stores(run[0].term.type))
        run_of = {store: run for run in joined for store in run}
        for statement in block.body:
            builder.plan.position = statement.position
            match statement:
                case ir.Define(term=term) if term.args and term not in builder.values:
                    builder.bind(term, self._defined(statement))
                case ir.Freeze(result=result, operand=operand):
                    builder.bind(result, builder.hold(result, builder.value(operand)))
                case ir.Effect() if statement in run_of:
                    if statement is run_of[statement][-1]:
                        _store_together(builder, run_of[statement])
                case ir.Effect():
                    lowering.effect(statement)
                case ir.Call():
                    builder.plan.has_call |= not statement.is_intrinsic
                    tail_call = self._call(statement) or tail_call
        return tail_call

    def _call(self, call: ir.Call) -> CallSite | None:
        lowering, builder = self._lowering, self._builder
        start = len(builder.plan.steps)
        if isinstance(call, ir.Assembly) and lowering.constraints:
            assemble(builder, lowering.constraints, call, self._exits.get(call.position, ()))
        elif isinstance(call, ir.Landing) and isinstance(lowering, HostedLowering):
            exceptions.land(builder, call, lowering.exception_registers)
        elif isinstance(call, ir.Strict) and call.operator.type is not i1:
            strict.compute(builder, call)
        elif not lowering.intrinsic(call):
            if call.is_intrinsic or not lowering.calling:
                raise Unsupported(f"a call to {call.name}")
            return calls.call(builder, lowering.calling, call)
        elif own := [step for step in builder.plan.steps[start:] if isinstance(step, Pseudo)]:
            calls.keep_apart(own[-1], call)
        return None

    def _defined(self, statement: ir.Define) -> Term:
        value = self.promises.value(statement)
        # Patterns cannot match through a `Refine`, so an open condition gets a register.
        if value.type is i1 and value.op.is_open:
            return self._builder.hold(statement.term, value)
        return value


def _read_phi(builder: PlanBuilder, phi: ir.Phi, facts: int) -> None:
    builder.plan.position, parts = phi.position, []
    for instr, (t, _) in zip(
        builder.machine_phis(phi), builder.hooks.registers_for(phi.result), strict=True
    ):
        instr.origin, instr.known = phi.result, facts
        builder.plan.add(instr)
        assert isinstance(register := instr.results[0], Register)
        uniform = builder.hooks.is_uniform(phi.result) or register.bank.uniform
        own = facts if t is phi.result.type else 0
        parts.append(leaf(Held(register, 0, own, uniform, str(phi.result.data)), t))
    builder.bind(phi.result, join(parts, phi.result.type))


def _store_together(builder: PlanBuilder, run: Sequence[ir.Effect]) -> None:
    stores = [builder.value(effect.term) for effect in run]
    state = builder.plan.state(stores[0].type, ir.State(0, align=1))
    for store in stores:
        state = Term(store.op, (state, *store.args[1:]))
    builder.plan.store(state)


def _feed_phis(builder: PlanBuilder, block: ir.Block) -> None:
    for successor in dict.fromkeys(block.terminator.successors):
        for phi in successor.phis:
            term = phi.incoming[block]
            value = term if isinstance(term.data, ir.Undefined) else builder.value(term)
            parts = builder.values.export(
                builder.plan, value, builder.hooks.registers_for(phi.result)
            )
            for instr, need in zip(builder.machine_phis(phi), parts, strict=True):
                assert isinstance(register := instr.results[0], Register)
                need.phi = register
                instr.operands += (need.register,)
                instr.sources += (builder.plan.block,)
