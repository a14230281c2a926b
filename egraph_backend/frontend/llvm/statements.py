"""The instructions that have a place in their block: accesses to memory, and `freeze`."""

from dataclasses import replace

from ...errors import Unsupported
from ...ir import function as ir
from ...ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from ...ir.memory import LOAD, STORE
from ...ir.term import Term, const, leaf
from ...ir.types import Type, i8, integer
from ...ir.vectors import bitcast
from .declarations import Attributes, parameter
from .expressions import Expressions, Value, offset_by
from .layout import QUAD, VOID, IrType, Pointer, is_bfloat
from .outline import Outline
from .poison import or_poison

_ORDERINGS = ("seq_cst", "acq_rel", "release", "acquire", "monotonic", "unordered")
_ACCESS_WORDS = frozenset(("atomic", "volatile", "weak"))


class Statements(Expressions):
    """Appends to the current block. Each `_do_` method reads the instruction of that name."""

    def __init__(self, outline: Outline, *, literal: bool = False) -> None:
        super().__init__(outline.layout, outline.symbol)
        self._outline, self._literal = outline, literal
        self._metadata = ir.NO_METADATA
        self._states: dict[tuple[ir.State, int], Term] = {}
        self._block, self._position, self._epoch, self._name = ir.Block(""), 0, 0, ""

    def _enter(self, block: ir.Block) -> None:
        self._block, self._epoch, self._states = block, 0, {}

    def _fresh(self, t: IrType) -> tuple[Term, ...]:
        return tuple(leaf(ir.Named(self._name), member) for _, member in self.layout.members(t))

    def _define(
        self, terms: tuple[Term, ...], flags: frozenset[str] = frozenset()
    ) -> tuple[Term, ...]:
        terms = terms if self._literal else tuple(map(or_poison, terms))
        for term in terms:
            self._block.body.append(ir.Define(self._position, term, flags, metadata=self._metadata))
        return terms

    def _ordered(self, statement: ir.Statement) -> None:
        statement.metadata = self._metadata
        self._block.body.append(statement)
        self._epoch += 1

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
        held = self.type()
        size = self.layout.size(held)
        tokens.expect(",")
        pointer = Pointer(int(tokens.after("addrspace", 1) or 0))
        t = self.layout.value_type(pointer)
        count = const(1, t) if tokens.peek() == "align" else self.typed().term
        align = int(tokens.after("align") or 1)
        if in_entry and count.value is not None:
            array = size * count.value if count.value > 1 else self.layout.largest_array(held)
            return (leaf(ir.Slot(size * count.value, align, name=self._name, array=array), t),)
        amount = Value(t, (count.zext(t) * size,))
        return self._builtin("alloca", [amount], pointer, ir.State(self._epoch, align))

    def _builtin(
        self, name: str, arguments: list[Value], t: IrType, state: ir.State | None = None
    ) -> tuple[Term, ...]:
        call = self._pseudo_call(name, arguments, t)
        call.state = state
        self._ordered(call)
        return call.results

    def _pseudo_call(self, name: str, arguments: list[Value], t: IrType) -> ir.Call:
        *parameters, result = (
            parameter(each, Attributes(), self.layout) for each in [*(a.type for a in arguments), t]
        )
        callee = leaf(ir.Symbol(name), self.layout.value_type(Pointer(0)))
        signature, terms = ir.Signature(tuple(parameters), result), [a.terms for a in arguments]
        return ir.Call(self._position, callee, signature, terms, self._fresh(t))

    def _do_fence(self) -> tuple[Term, ...]:
        return self._builtin("fence", [], VOID, self._mem_flags(frozenset()))

    def _do_frem(self) -> tuple[Term, ...]:
        a = self.typed()
        if is_bfloat(a.type):
            raise Unsupported("`frem` on bfloat")
        return self._builtin("frem", [a, Value(a.type, self.operand(a.type))], a.type)

    def _do_va_arg(self) -> tuple[Term, ...]:
        arguments = self.typed()
        return self._builtin("va_arg", [arguments], self.type())

    def _mem_flags(self, words: frozenset[str]) -> ir.State:
        """How the access on this line is made. Of a compare-and-swap's orderings, their union."""
        rest, align = self.tokens.rest(), self.tokens.after("align")
        stated = [ordering for ordering in _ORDERINGS if ordering in rest]
        ordering = "acq_rel" if stated == ["release", "acquire"] else next(iter(stated), None)
        scope = self.tokens.after("syncscope", 1)
        mem_flags = ir.State(
            self._epoch, int(align) if align else None, "volatile" in words, ordering, scope
        )
        return replace(mem_flags, nontemporal="nontemporal" in self._metadata)

    def _updated(self, words: frozenset[str], pointer: Value, t: Type) -> Term:
        """The state for an atomic update. One of a part of a word gains from more alignment."""
        mem_flags = self._mem_flags(words)
        self._metadata = {**self._metadata, "egsel.align": (mem_flags.align,)}
        return self._state(mem_flags, pointer, 0, t)

    def _state(self, mem_flags: ir.State, pointer: Value, offset: int, t: Type) -> Term:
        assert isinstance(pointer.type, Pointer) and mem_flags.align
        space, align = pointer.type.space, ir.alignment_at(offset, mem_flags.align)
        state = replace(mem_flags, epoch=self._epoch, align=None if align >= t.bytes else align)
        if state.is_plain and space in self.layout.dialect.constant_spaces:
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
        mem_flags = self._mem_flags(words)
        for offset, t in self.layout.members(whole):
            state = self._state(mem_flags, pointer, offset, t)
            stored = integer(8 * t.bytes) if t.bits % i8.bits else t
            value = LOAD(state, offset_by(pointer.term, offset), stored)
            if not mem_flags.is_plain:
                self._effect(value)
            if stored is not t:
                value = bitcast(value.trunc(t.bits), t, big_endian=self.layout.big_endian)
            results.append(value)
        return self._define(tuple(results))

    def _do_store(self) -> tuple[Term, ...]:
        words, value, pointer = self.tokens.take_while(_ACCESS_WORDS), self.typed(), self.typed()
        mem_flags = self._mem_flags(words)
        assert isinstance(pointer.type, Pointer)
        if pointer.type.space in self.layout.dialect.constant_spaces:
            raise Unsupported(f"a store to the constant address space {pointer.type.space}")
        for (offset, t), term in zip(self.layout.members(value.type), value.terms, strict=True):
            if isinstance(term.data, ir.Undefined) and mem_flags.is_plain and not self._literal:
                continue
            stored = term
            if t.bits % i8.bits:
                bits = bitcast(term, integer(t.bits), big_endian=self.layout.big_endian)
                stored = bits.zext(8 * t.bytes)
            state = self._state(mem_flags, pointer, offset, t)
            self._effect(STORE(state, offset_by(pointer.term, offset), stored))
        return ()

    def _do_atomicrmw(self) -> tuple[Term, ...]:
        words, kind = self.tokens.take_while(_ACCESS_WORDS), self.tokens.take()
        pointer, (t, (a,)) = self.typed(), self.typed()
        if (t == QUAD or is_bfloat(t)) and kind != "xchg":
            raise Unsupported(f"an atomic `{kind}` on {'fp128' if t == QUAD else 'bfloat'}")
        state = self._updated(words, pointer, a.type)
        return (self._effect(ATOMIC_RMW(state, pointer.term, a, kind)),)

    def _do_cmpxchg(self) -> tuple[Term, ...]:
        words, pointer = self.tokens.take_while(_ACCESS_WORDS), self.typed()
        expected, new = self.typed().term, self.typed().term
        state = self._updated(words, pointer, new.type)
        old = self._effect(ATOMIC_CMP_SWAP(state, pointer.term, expected, new))
        return old, *self._define((old.eq(expected),))
