"""Writing functions. A pass makes its result with `rebuilt`, and leaves its input as it was."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import function as ir
from .analysis.cfg import cfg_of
from .analysis.uses import uses_of
from .memory import LOAD, STORE
from .term import Term, leaf, postorder
from .types import Type

IF, LOOP = "egsel.if", "egsel.loop"
"""Metadata on the branches of `if_then` and `loop`. A GPU finds by it where lanes reconverge."""


class Turn(NamedTuple):
    """What the body of a `loop` returns: one iteration."""

    again: Term
    """Whether to run another iteration."""
    following: Sequence[Term]
    """The values that the next iteration starts with."""
    results: Sequence[Term] = ()
    """The values that the code after the loop gets from the last iteration."""


class Builder:
    """Appends statements to `block`."""

    def __init__(self, block: ir.Block) -> None:
        self.block = block
        self.position = 0
        """The instruction of the input that new statements stand for."""
        self._epoch = 0

    def add(self, statement: ir.Statement) -> None:
        self.block.body.append(statement)
        self._epoch += isinstance(statement, ir.Effect | ir.Call)

    def define(self, term: Term, *flags: str) -> Term:
        """Compute a term here. One that no statement defines is computed where it is used."""
        if term.args:
            self.add(ir.Define(self.position, term, frozenset(flags)))
        return term

    def freeze(self, term: Term) -> Term:
        result = leaf(ir.Named("%frozen"), term.type)
        self.add(ir.Freeze(self.position, result, term))
        return result

    # Memory.

    def state(self, space: Type, mem_flags: ir.State, t: Type) -> Term:
        """Memory as it is now, for an access to a value of type `t`."""
        align = mem_flags.align if mem_flags.align and mem_flags.align < t.bytes else None
        return leaf(
            replace(mem_flags, epoch=0 if mem_flags.invariant else self._epoch, align=align), space
        )

    def effect(self, term: Term, metadata: ir.Metadata = ir.NO_METADATA) -> Term:
        self.add(ir.Effect(self.position, term, term.args[0].data, metadata=metadata))
        return term

    def load(self, space: Type, address: Term, t: Type, mem_flags: ir.State) -> Term:
        value = LOAD(self.state(space, mem_flags, t), address, t)
        return self.define(value) if mem_flags.is_plain else self.effect(value)

    def store(self, space: Type, address: Term, value: Term, mem_flags: ir.State) -> None:
        self.effect(STORE(self.state(space, mem_flags, value.type), address, value))

    def call(self, name: str, arguments: Sequence[Term], results: Sequence[Type]) -> list[Term]:
        """Call an intrinsic, such as `@llvm.trap`."""
        parameters = tuple(ir.Parameter((a.type,)) for a in arguments)
        signature = ir.Signature(parameters, ir.Parameter(tuple(results)))
        callee = leaf(ir.Symbol(name, is_function=True), ir.NO_ADDRESS)
        made = tuple(leaf(ir.Named("%result"), t) for t in results)
        self.add(ir.Call(self.position, callee, signature, [(a,) for a in arguments], made))
        return list(made)

    # Control flow.

    def enter(self, block: ir.Block) -> None:
        self.block, self._epoch = block, 0

    def jump(self, block: ir.Block) -> None:
        self.block.terminator = ir.Terminator(self.position, "br", (), (block,))

    def branch(
        self,
        condition: Term,
        taken: ir.Block,
        otherwise: ir.Block,
        metadata: ir.Metadata = ir.NO_METADATA,
    ) -> None:
        self.block.terminator = ir.Terminator(
            self.position, "br", (condition,), (taken, otherwise), metadata=metadata
        )

    def phi(self, incoming: Mapping[ir.Block, Term]) -> ir.Phi:
        result = leaf(ir.Named("%phi"), next(iter(incoming.values())).type)
        self.block.phis.append(ir.Phi(self.position, result, dict(incoming)))
        return self.block.phis[-1]

    def if_then(
        self, condition: Term, then: Callable[[], Sequence[Term]], otherwise: Sequence[Term] = ()
    ) -> list[Term]:
        """Run what `then` writes if the condition holds. Gives its values, or `otherwise`."""
        before, inside, after = self.block, ir.Block("%then"), ir.Block("%after")
        self.branch(condition, inside, after, {IF: ()})
        self.enter(inside)
        values, last = then(), self.block
        self.jump(after)
        self.enter(after)
        pairs = zip(values, otherwise, strict=True)
        return [self.phi({last: a, before: b}).result for a, b in pairs]

    def loop(self, start: Sequence[Term], turn: Callable[..., Turn]) -> list[Term]:
        """Run what `turn` writes at least once. The results leave through phis."""
        before, header, after = self.block, ir.Block("%turn"), ir.Block("%done")
        self.jump(header)
        self.enter(header)
        phis = [self.phi({before: value}) for value in start]
        again, following, results = turn(*(phi.result for phi in phis))
        last = self.block
        for phi, value in zip(phis, following, strict=True):
            phi.incoming[last] = value
        self.branch(again, header, after, {LOOP: ()})
        self.enter(after)
        return [self.phi({last: value}).result for value in results]


Expansion = Callable[[Builder, ir.Statement], Sequence[Term] | None]
"""A callback that writes a statement's replacement and returns its results, or None to keep it.

If it replaces a terminator, it must terminate every block that it enters.
"""


def substituted(
    function: ir.Function,
    forms: Mapping[Term, Term],
    added: Mapping[ir.Block, Sequence[ir.Statement]] | None = None,
) -> ir.Function:
    """A copy of a function with some terms replaced, and without unused phis.

    A statement `added` to a block goes after its phis if it is one, and else at the end of its
    body.
    """
    result = rebuilt(function, lambda builder, statement: None, forms, added)
    uses = uses_of(result)  # What is dropped uses nothing, so this serves the next pass too.
    for block in result.blocks:
        block.phis = [phi for phi in block.phis if uses[phi.result]]
        block.body = [s for s in block.body if not isinstance(s, ir.Define) or uses[s.term]]
    return result


def rebuilt(
    function: ir.Function,
    expand: Expansion,
    forms: Mapping[Term, Term] | None = None,
    added: Mapping[ir.Block, Sequence[ir.Statement]] | None = None,
) -> ir.Function:
    """A copy in which each statement has been offered to `expand`, operands before their users."""
    copies = {block: ir.Block(block.name) for block in function.blocks}
    builder, new = Builder(copies[function.blocks[0]]), dict[Term, Term]()
    ends: dict[ir.Block, list[ir.Block]] = {}
    forms, added = forms or {}, added or {}

    def renamed(root: Term) -> Term:
        if root in new:
            return new[root]
        is_next = all(map(new.__contains__, root.args))
        for term in [root] if is_next else postorder([root], stop=new):
            if term in forms:
                new[term] = renamed(forms[term])
            elif term not in new:
                args = tuple(map(new.__getitem__, term.args))
                new[term] = term if args == term.args else Term(term.op, args)
        return new[root]

    for block, copy in copies.items():
        builder.enter(copy)
        more = [s for s in added.get(block, ()) if not isinstance(s, ir.Phi)]
        for statement in (*block.body, *more, block.terminator):
            builder.position, before = statement.position, builder.block
            if isinstance(statement, ir.Define) and (
                statement.term in new or statement.term in forms
            ):
                # The term is now a different one, which the statement's flags do not describe.
                builder.define(renamed(statement.term))
                continue
            own = _with_operands(statement, renamed, copies)
            if (results := expand(builder, own)) is not None:
                new.update(zip(ir.results_of(statement), results, strict=True))
            elif isinstance(own, ir.Terminator):
                builder.block.terminator = own
            else:
                builder.add(own)
        ends[block] = [before]
        if before.terminator is not own:
            successors = map(copies.__getitem__, block.terminator.successors)
            ends[block] = _reached_from(before, successors)
    for block, copy in copies.items():
        new_phis = [s for s in added.get(block, ()) if isinstance(s, ir.Phi)]
        for phi in (*block.phis, *new_phis):
            edges = [(end, term) for b, term in phi.incoming.items() for end in ends[b]]
            incoming = {e: renamed(term) for e, term in edges if copy in e.terminator.successors}
            copy.phis.append(ir.Phi(phi.position, phi.result, incoming, metadata=phi.metadata))
    return tidied(replace(function, blocks=list(copies.values())))


def tidied(function: ir.Function) -> ir.Function:
    """Drop unreachable blocks and the phi inputs from them, and put the other blocks in order."""
    cfg = cfg_of(function)
    for block in cfg.order:
        for phi in block.phis:
            phi.incoming = {source: phi.incoming[source] for source in cfg.predecessors[block]}
    return replace(function, blocks=cfg.order)


def _reached_from(start: ir.Block, stop: Iterable[ir.Block]) -> list[ir.Block]:
    """The blocks reached from `start` before `stop`: those that a terminator was expanded into."""
    found, seen = [start], {start, *stop}
    for block in found:
        fresh = [s for s in dict.fromkeys(block.terminator.successors) if s not in seen]
        found += fresh
        seen.update(fresh)
    return found


def _with_operands(
    statement: ir.Statement, renamed: Callable[[Term], Term], blocks: Mapping[ir.Block, ir.Block]
) -> ir.Statement:
    position, metadata = statement.position, statement.metadata
    if isinstance(statement, ir.Define):
        if (term := renamed(statement.term)) is statement.term:
            return statement
        return ir.Define(position, term, statement.flags, metadata=metadata)
    if isinstance(statement, ir.Terminator):
        operands = tuple(map(renamed, statement.operands))
        successors = tuple(map(blocks.__getitem__, statement.successors))
        return ir.Terminator(position, statement.opcode, operands, successors, metadata=metadata)
    if isinstance(statement, ir.Effect):
        return ir.Effect(position, renamed(statement.term), statement.state, metadata=metadata)
    if isinstance(statement, ir.Freeze):
        return replace(statement, operand=renamed(statement.operand))
    assert isinstance(statement, ir.Call)
    arguments = [tuple(map(renamed, argument)) for argument in statement.arguments]
    return replace(statement, callee=renamed(statement.callee), arguments=arguments)
