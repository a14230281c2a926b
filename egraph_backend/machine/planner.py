"""From a function to a plan for each block: the walk that calls on a target's `Lowering`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.facts import phi_facts
from ..ir.term import Term, leaf
from ..ir.types import i1
from ..rewrite.promised import improved
from . import calls
from .code import Register
from .convention import join
from .plan import Held
from .store_runs import runs

if TYPE_CHECKING:
    from .lowering import Lowering

_PROMISES = frozenset(("nsw", "nuw", "exact", "disjoint", "nneg"))


def plan_function(code: Lowering) -> None:
    facts = {} if code.by_block else phi_facts(code.function)
    for block in code.function.blocks:
        code.source = block
        code.start(code.blocks[block])
        try:
            _plan_block(code, block, facts)
        except Unsupported as error:
            error.position = code.plan.position if error.position is None else error.position
            raise


def _plan_block(code: Lowering, block: ir.Block, facts: Mapping[Term, int]) -> None:
    if block is code.function.blocks[0]:
        code.enter()
    for phi in block.phis:
        _read_phi(code, phi, facts.get(phi.result, 0))
    joined = (run for run in runs(block) if code.joins_stores(run[0].term.type))
    run_of = {store: run for run in joined for store in run}
    for statement in block.body:
        code.plan.position = statement.position
        match statement:
            case ir.Define(term=term) if term.args and term not in code.values:
                code.bind(term, _defined(code, statement))
            case ir.Freeze(result=result, operand=operand):
                code.bind(result, code.hold(result, code.value(operand)))
            case ir.Effect() if statement in run_of:
                if statement is run_of[statement][-1]:
                    _store_together(code, run_of[statement])
            case ir.Effect():
                code.effect(statement)
            case ir.Call():
                code.plan.has_call |= not statement.is_intrinsic
                code.call(statement)
    code.plan.position = block.terminator.position
    if site := code.tail_calls.get(block):
        code.close()
        calls.jump(code, site)
    else:
        _feed_phis(code, block)
        code.close()
        code.terminate(block.terminator)
        chances = code.frequencies.chances[block]
        code.plan.block.weights = {code.blocks[after]: p for after, p in chances.items()}


def _defined(code: Lowering, statement: ir.Define) -> Term:
    value, flags = code.value(statement.term), code.values.flags
    if value.op is statement.term.op and (own := statement.flags & _PROMISES):
        flags[value] = own
    is_promising = value in flags or not flags.keys().isdisjoint(value.args)
    if (
        code.catalog
        and is_promising
        and (found := improved(code.catalog, value, flags, code.plan.facts))
    ):
        value, instance = found
        code.promised.append((statement.position, instance))
    if value.type is i1 and value.op.is_open:  # A pattern does not see what is only offered.
        return code.hold(statement.term, value)
    return value


def _read_phi(code: Lowering, phi: ir.Phi, facts: int) -> None:
    code.plan.position, parts = phi.position, []
    for line, (t, _) in zip(code.phi_lines(phi), code.registers_for(phi.result), strict=True):
        line.origin, line.known = phi.result, facts
        code.plan.line(line)
        assert isinstance(register := line.results[0], Register)
        uniform = code.is_uniform(phi.result) or register.bank.uniform
        own = facts if t is phi.result.type else 0
        parts.append(leaf(Held(register, 0, own, uniform, str(phi.result.data)), t))
    code.bind(phi.result, join(parts, phi.result.type))


def _store_together(code: Lowering, run: Sequence[ir.Effect]) -> None:
    stores = [code.value(effect.term) for effect in run]
    state = code.plan.state(stores[0].type, ir.State(0, align=1))
    for store in stores:
        state = Term(store.op, (state, *store.args[1:]))
    code.plan.store(state)


def _feed_phis(code: Lowering, block: ir.Block) -> None:
    for successor in dict.fromkeys(block.terminator.successors):
        for phi in successor.phis:
            term = phi.incoming[block]
            value = term if isinstance(term.data, ir.Undefined) else code.value(term)
            parts = code.values.export(code.plan, value, code.registers_for(phi.result))
            for line, need in zip(code.phi_lines(phi), parts, strict=True):
                assert isinstance(register := line.results[0], Register)
                need.phi = register
                line.operands += (need.register,)
                line.sources += (code.plan.block,)
