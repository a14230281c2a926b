"""Giving a block to each term of a built function, since Python's operators name none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from ...errors import UsageError
from ...ir import function as ir
from ...ir.analysis.cfg import Cfg
from ...ir.term import Term, postorder


def leaving(block: ir.Block) -> list[Term]:
    """What the terminator and the phis of the successors take."""
    phis = (phi for successor in block.terminator.successors for phi in successor.phis)
    return [*(phi.incoming[block] for phi in phis), *block.terminator.operands]


def _taken(statement: ir.Statement) -> Sequence[Term]:
    if isinstance(statement, ir.Call):
        return ir.operands_of(statement)
    (term,) = ir.operands_of(statement)
    return [term] if isinstance(statement, ir.Freeze) else term.args


def placed(blocks: Sequence[ir.Block], arguments: Sequence[Term]) -> list[ir.Block]:
    """A term is defined at its first use if that dominates the others, and else at each anew."""
    cfg = Cfg(blocks[0], lambda block: block.terminator.successors)
    home = dict.fromkeys(arguments, blocks[0])
    for block in blocks:
        home |= {t: block for s in (*block.phis, *block.body) for t in ir.results_of(s)}
    users: dict[Term, list[ir.Block]] = defaultdict(list)
    for block in cfg.order:
        roots = [*(term for statement in block.body for term in _taken(statement)), *leaving(block)]
        inner = postorder(roots, stop=home)
        for term in inner:
            users[term].append(block)
        for term in (*roots, *(a for t in inner for a in t.args)):
            is_free = term.value is not None or isinstance(term.data, ir.State | ir.Undefined)
            is_bound = term in home or not (term.args or is_free) or _reads_memory(term)
            if is_bound and not (
                home.get(term) in cfg.subtree and cfg.dominates(home[term], block)
            ):
                raise UsageError(f"{block.name} uses {term}, which is not defined on the way there")
    copies = {block: ir.Block(block.name) for block in cfg.order}
    positions, done = count(), set(home)

    def define(roots: Sequence[Term], block: ir.Block) -> None:
        for term in postorder(roots, stop=done):
            if term.args and all(cfg.dominates(block, user) for user in users[term]):
                done.add(term)
                copies[block].body.append(ir.Define(next(positions), term))

    for block, copy in copies.items():
        for phi in block.phis:
            incoming = {copies[b]: term for b, term in phi.incoming.items() if b in copies}
            copy.phis.append(ir.Phi(next(positions), phi.result, incoming))
        for statement in block.body:
            define(_taken(statement), block)
            copy.body.append(replace(statement, position=next(positions)))
        define(leaving(block), block)
        successors = tuple(copies[successor] for successor in block.terminator.successors)
        copy.terminator = replace(block.terminator, position=next(positions), successors=successors)
    return list(copies.values())


def _reads_memory(term: Term) -> bool:
    return bool(term.args) and term.args[0].type.is_memory
