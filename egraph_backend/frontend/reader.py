"""One function's text, read into blocks of statements."""

import re
from dataclasses import replace

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from ..ir.cfg import Cfg
from ..ir.memory import LOAD, STORE
from ..ir.term import Term, const, leaf
from ..ir.types import Type, i8, integer
from ..ir.vectors import bitcast
from .declarations import Attributes, convention, parameter, read_attributes
from .expressions import FLAGS, Expressions, Value, offset_by
from .intrinsics import CONSTRAINED, IGNORED, INTRINSICS, base_name
from .layout import VOID, Foreign, IrType, Pointer, Struct
from .outline import Outline
from .tokens import Tokens

_LABEL = re.compile(r'("[^"]*"|[-\w.$]+):')
_TARGET = re.compile(r'label (%"[^"]*"|%[-\w.$]+)')
_ORDERINGS = ("seq_cst", "acq_rel", "release", "acquire", "monotonic", "unordered")
_ACCESS_WORDS = frozenset(("atomic", "volatile", "weak"))
_EXCEPTIONS = ("invoke", "landingpad", "resume", "catchswitch", "catchpad", "cleanuppad")

_Lines = list[tuple[int, str]]


class FunctionReader(Expressions):
    """Raises `Unsupported`, with the position of the instruction, for what it cannot model."""

    def __init__(
        self,
        outline: Outline,
        *,
        literal: bool = False,
    ) -> None:
        super().__init__(outline.layout, outline.symbol)
        self._outline, self._groups, self._literal = outline, outline.groups, literal
        self._metadata = ir.NO_METADATA
        self._blocks: dict[str, ir.Block] = {}
        self._pending: list[tuple[list[ir.Phi], IrType, Tokens]] = []
        self._states: dict[tuple[ir.State, int], Term] = {}
        self._block, self._position, self._epoch, self._name = ir.Block(""), 0, 0, ""

    def read(self, symbol: str) -> ir.Function:
        function, lines = self._header(self._outline.headers[symbol]), self._outline.bodies[symbol]
        entry = f"%{sum(name[1:].isdigit() for name in self.locals)}"
        texts = _reachable(split_blocks(lines, entry))
        self._blocks = {name: ir.Block(name) for name in texts}
        function.blocks = list(self._blocks.values())
        try:
            for name, text in texts.items():
                self._block, self._epoch, self._states = self._blocks[name], 0, {}
                for self._position, line in text:
                    self._instruction(line, in_entry=self._block is function.blocks[0])
            for phis, t, self.tokens in self._pending:  # noqa: B020
                self._incoming(phis, t)
        except Unsupported as error:
            error.position = self._position
            raise
        return function

    def _header(self, line: str) -> ir.Function:
        tokens = self.tokens = Tokens(line)
        before = read_attributes(tokens, self.layout)
        result = parameter(self.type(), before, self.layout)
        symbol = self._symbol(tokens.take())
        tokens.expect("(")
        arguments: list[tuple[Term, ...]] = []
        parameters, fixed = [], None
        while not tokens.accept(")"):
            if tokens.accept("..."):
                fixed = len(arguments)
                continue
            t = self.type()
            parameters.append(parameter(t, read_attributes(tokens, self.layout), self.layout))
            self._name = tokens.take()
            self.locals[self._name] = self._fresh(t)
            arguments.append(self.locals[self._name])
            tokens.accept(",")
        attributes: dict[str, str] = {}
        for token in tokens.rest():
            attributes.update(self._groups.get(token, {}))
            if token in ("prefix", "prologue", "gc"):
                raise Unsupported(f"a function with `{token}`")
        signature = ir.Signature(tuple(parameters), result, convention(before.words), fixed)
        return ir.Function(symbol, signature, arguments, [], attributes, module=self._outline)

    def _fresh(self, t: IrType) -> tuple[Term, ...]:
        return tuple(leaf(ir.Named(self._name), member) for _, member in self.layout.members(t))

    def _instruction(self, line: str, *, in_entry: bool) -> None:
        line, self._metadata = self._outline.nodes.attached(line)
        tokens = self.tokens = Tokens(line)
        self._name = tokens.take() if line.startswith("%") else ""
        tokens.accept("=")
        opcode = tokens.take()
        tail = opcode if opcode in ("tail", "musttail", "notail") else None
        opcode = tokens.take() if tail else opcode
        flags = tokens.take_while(FLAGS) | (self._metadata.keys() & {"fpmath"})
        if opcode in _EXCEPTIONS:
            raise Unsupported(f"exception handling (`{opcode}`)")
        if opcode in ("ret", "br", "switch", "unreachable"):
            self._terminator(opcode, line)
        elif opcode == "call":
            self.locals[self._name] = self._call(tail, flags)
        elif opcode == "alloca":
            self.locals[self._name] = self._alloca(in_entry=in_entry)
        elif statement := getattr(self, f"_do_{opcode}", None):
            self.locals[self._name] = statement()
        else:
            self.locals[self._name] = self._define(self.compute(opcode), flags)

    def _define(
        self, terms: tuple[Term, ...], flags: frozenset[str] = frozenset()
    ) -> tuple[Term, ...]:
        for term in terms:
            self._block.body.append(ir.Define(self._position, term, flags, metadata=self._metadata))
        return terms

    def _ordered(self, statement: ir.Statement) -> None:
        statement.metadata = self._metadata
        self._block.body.append(statement)
        self._epoch += 1

    def _terminator(self, opcode: str, line: str) -> None:
        operands: list[Term] = []
        skipped = ("[", ",") if opcode == "switch" else ("void", ",")
        while self.tokens.peek() not in ("", "]"):
            if self.tokens.accept("label") or self.tokens.peek() in skipped:
                self.tokens.take()
            else:
                operands += self.typed().terms
        successors = tuple(self._blocks[name] for name in _TARGET.findall(line))
        self._block.terminator = ir.Terminator(
            self._position, opcode, tuple(operands), successors, metadata=self._metadata
        )

    def _do_phi(self) -> tuple[Term, ...]:
        t = self.type()
        results = self._fresh(t)
        phis = [ir.Phi(self._position, result, {}) for result in results]
        self._block.phis += phis
        self._pending.append((phis, t, self.tokens))
        return results

    def _incoming(self, phis: list[ir.Phi], t: IrType) -> None:
        tokens = self.tokens
        self._position = phis[0].position if phis else 0
        while tokens.peek() == "[":
            start, source = tokens.at, tokens.group()[-1]
            if source in self._blocks:
                end, tokens.at = tokens.at, start + 1
                for phi, term in zip(phis, self.operand(t), strict=True):
                    phi.incoming[self._blocks[source]] = term
                tokens.at = end
            tokens.accept(",")

    def _do_freeze(self) -> tuple[Term, ...]:
        results = []
        for term in self.typed().terms:
            if isinstance(term.data, ir.Undefined) or term.value is not None:
                results.append(const(0, term.type) if term.value is None else term)
            else:
                results.append(leaf(ir.Named(self._name), term.type))
                self._block.body.append(ir.Freeze(self._position, results[-1], term))
        return tuple(results)

    def _alloca(self, *, in_entry: bool) -> tuple[Term, ...]:
        tokens = self.tokens
        if not tokens.take_while(frozenset(("inalloca", "swifterror"))) == frozenset():
            raise Unsupported("an `inalloca` or `swifterror` alloca")
        size = self.layout.size(self.type())
        tokens.expect(",")
        pointer = Pointer(int(tokens.after("addrspace", 1) or 0))
        t = self.layout.value_type(pointer)
        count = const(1, t) if tokens.peek() == "align" else self.typed().term
        align = int(tokens.after("align") or 1)
        if in_entry and count.value is not None:
            return (leaf(ir.Slot(size * count.value, align, name=self._name), t),)
        amount = Value(t, (count.zext(t) * size,))
        return self._builtin("alloca", [amount], pointer, ir.State(self._epoch, align))

    def _builtin(
        self, name: str, arguments: list[Value], t: IrType, state: ir.State | None = None
    ) -> tuple[Term, ...]:
        *parameters, result = (
            parameter(each, Attributes(), self.layout) for each in [*(a.type for a in arguments), t]
        )
        callee = leaf(ir.Symbol(name), self.layout.value_type(Pointer(0)))
        signature, terms = ir.Signature(tuple(parameters), result), [a.terms for a in arguments]
        call = ir.Call(self._position, callee, signature, terms, self._fresh(t), state=state)
        self._ordered(call)
        return call.results

    def _do_fence(self) -> tuple[Term, ...]:
        return self._builtin("fence", [], VOID, self._manner(frozenset()))

    def _do_frem(self) -> tuple[Term, ...]:
        a = self.typed()
        return self._builtin("frem", [a, Value(a.type, self.operand(a.type))], a.type)

    def _do_va_arg(self) -> tuple[Term, ...]:
        arguments = self.typed()
        return self._builtin("va_arg", [arguments], self.type())

    def _call(self, tail: str | None, flags: frozenset[str]) -> tuple[Term, ...]:
        tokens = self.tokens
        before = read_attributes(tokens, self.layout)
        t, fixed = self.type(), None
        if tokens.peek() == "(":
            tokens.take()
            fixed = 0
            while not tokens.accept("..."):
                self.type()
                tokens.accept(",")
                fixed += 1
            tokens.expect(")")
        if tokens.peek() == "asm":
            raise Unsupported("inline assembly")
        name = base_name(tokens.peek()) if tokens.peek().startswith("@llvm.") else ""
        if name in IGNORED:
            return ()
        callee = self.operand(Pointer(0))[0]
        parameters, arguments = self._arguments()
        if "[" in tokens.rest():
            raise Unsupported("a call with an operand bundle")
        result = parameter(t, before, self.layout)
        if conversion := CONSTRAINED.get(name):
            # Like `freeze`, this pins the conversion: it may raise an exception.
            (value,) = self._define((conversion(arguments[0][0], result.types[0]),))
            self._block.body.append(ir.Freeze(self._position, pinned := self._fresh(t)[0], value))
            return (pinned,)
        if build := self.layout.dialect.intrinsics.get(name) or INTRINSICS.get(name):
            types = result.types if isinstance(t, Struct) else result.types[0]
            made = build(types, *(term for argument in arguments for term in argument))
            return self._define(made if isinstance(made, tuple) else (made,), flags)
        signature = ir.Signature(parameters, result, convention(before.words), fixed)
        call = ir.Call(self._position, callee, signature, arguments, self._fresh(t), tail)
        call.attributes = flags.union(a for x in tokens.rest() for a in self._groups.get(x, ()))
        self._ordered(call)
        return call.results

    def _arguments(self) -> tuple[tuple[ir.Parameter, ...], list[tuple[Term, ...]]]:
        parameters = []
        arguments: list[tuple[Term, ...]] = []
        self.tokens.expect("(")
        while not self.tokens.accept(")"):
            t = self.type()
            if t == Foreign("metadata") and self.tokens.peek().startswith('!"'):
                # Such as the rounding mode of a constrained intrinsic.
                parameters.append(ir.Parameter((), frozenset([self.tokens.take()[2:-1]])))
                arguments.append(())
            else:
                attributes = read_attributes(self.tokens, self.layout)
                parameters.append(parameter(t, attributes, self.layout))
                arguments.append(self.operand(t))
            self.tokens.accept(",")
        return tuple(parameters), arguments

    def _manner(self, words: frozenset[str]) -> ir.State:
        """How the access on this line is made. Of a compare-and-swap's orderings, their union."""
        rest, align = self.tokens.rest(), self.tokens.after("align")
        stated = [ordering for ordering in _ORDERINGS if ordering in rest]
        ordering = "acq_rel" if stated == ["release", "acquire"] else next(iter(stated), None)
        scope = self.tokens.after("syncscope", 1)
        return ir.State(
            self._epoch, int(align) if align else None, "volatile" in words, ordering, scope
        )

    def _state(self, manner: ir.State, pointer: Value, offset: int, t: Type) -> Term:
        assert isinstance(pointer.type, Pointer) and manner.align
        space, align = pointer.type.space, ir.alignment_at(offset, manner.align)
        state = replace(manner, epoch=self._epoch, align=None if align >= t.bytes else align)
        if state.is_plain and (state.invariant or space in self.layout.dialect.constant_spaces):
            state = replace(state, epoch=0, invariant=True)
        if (state, space) not in self._states:
            self._states[state, space] = leaf(state, self.layout.state_type(space))
        return self._states[state, space]

    def _effect(self, term: Term) -> Term:
        self._ordered(ir.Effect(self._position, term, term.args[0].data))
        return term

    def _do_load(self) -> tuple[Term, ...]:
        words, whole = self.tokens.take_while(_ACCESS_WORDS), self.type()
        self.tokens.expect(",")
        pointer, results = self.typed(), []
        manner = replace(self._manner(words), invariant="invariant.load" in self._metadata)
        for offset, t in self.layout.members(whole):
            state = self._state(manner, pointer, offset, t)
            stored = integer(8 * t.bytes) if t.bits % i8.bits else t
            value = LOAD(state, offset_by(pointer.term, offset), stored)
            if not manner.is_plain:
                self._effect(value)
            if stored is not t:
                value = bitcast(value.trunc(t.bits), t, big_endian=self.layout.big_endian)
            results.append(value)
        return self._define(tuple(results))

    def _do_store(self) -> tuple[Term, ...]:
        words, value, pointer = self.tokens.take_while(_ACCESS_WORDS), self.typed(), self.typed()
        manner = self._manner(words)
        assert isinstance(pointer.type, Pointer)
        if pointer.type.space in self.layout.dialect.constant_spaces:
            raise Unsupported(f"a store to the constant address space {pointer.type.space}")
        for (offset, t), term in zip(self.layout.members(value.type), value.terms, strict=True):
            if isinstance(term.data, ir.Undefined) and manner.is_plain and not self._literal:
                continue
            stored = term
            if t.bits % i8.bits:
                bits = bitcast(term, integer(t.bits), big_endian=self.layout.big_endian)
                stored = bits.zext(8 * t.bytes)
            state = self._state(manner, pointer, offset, t)
            self._effect(STORE(state, offset_by(pointer.term, offset), stored))
        return ()

    def _do_atomicrmw(self) -> tuple[Term, ...]:
        words, kind = self.tokens.take_while(_ACCESS_WORDS), self.tokens.take()
        pointer, a = self.typed(), self.typed().term
        state = self._state(self._manner(words), pointer, 0, a.type)
        return (self._effect(ATOMIC_RMW(state, pointer.term, a, kind)),)

    def _do_cmpxchg(self) -> tuple[Term, ...]:
        words, pointer = self.tokens.take_while(_ACCESS_WORDS), self.typed()
        expected, new = self.typed().term, self.typed().term
        state = self._state(self._manner(words), pointer, 0, new.type)
        old = self._effect(ATOMIC_CMP_SWAP(state, pointer.term, expected, new))
        return old, *self._define((old.eq(expected),))


def instructions(lines: list[str]) -> list[str]:
    """The labels and instructions of a body, each on one line."""
    joined: list[str] = []
    for line in lines:
        if line.startswith("    #dbg_"):
            continue
        if line.startswith(("    ", "  ]")):
            joined[-1] += line
        elif line.strip() and not line.lstrip().startswith(";"):
            joined.append(line)
    return joined


def split_blocks(lines: list[str], entry: str = "%0") -> dict[str, _Lines]:
    blocks: dict[str, _Lines] = {}
    name, position = entry, 0
    for line in instructions(lines):
        if label := _LABEL.match(line):
            name = f"%{label[1]}"
        else:
            blocks.setdefault(name, []).append((position, line.strip()))
            position += 1
    return blocks


def _reachable(blocks: dict[str, _Lines]) -> dict[str, _Lines]:
    """In reverse postorder, so that a value is read before all of its uses but phis."""
    cfg = Cfg(next(iter(blocks)), lambda name: _TARGET.findall(blocks[name][-1][1]))
    return {name: blocks[name] for name in cfg.order}
