"""Operands, constants, and the instructions that only compute a value."""

from collections.abc import Callable
from typing import NamedTuple

from ...errors import Unsupported
from ...ir import core, floats, ieee, integers, quads, vectors
from ...ir.function import Symbol, Undefined
from ...ir.term import Term, const, const_bits, leaf
from ...ir.types import Type, f64, i1, i32, i128
from ..names import block_address
from . import bfloat
from .layout import QUAD, Array, IrType, Layout, Pointer, Struct
from .tokens import Tokens

FLAGS = frozenset(
    "nsw nuw nusw exact disjoint nneg samesign inbounds fast nnan ninf nsz arcp contract "
    "afn reassoc".split()
)
ARITHMETIC = {op.name: op for op in (floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV)}
BINARY = {
    **{op.name: op for op in (core.ADD, core.SUB, core.MUL, core.AND, core.OR, core.XOR)},
    **{op.name: op for op in (integers.UDIV, integers.SDIV, integers.UREM, integers.SREM)},
    "shl": integers.SHL,
    "lshr": integers.SRL,
    "ashr": integers.SRA,
}
CONVERSIONS = {
    "fpext": floats.FP_EXTEND,
    "fptrunc": floats.FP_ROUND,
    "sitofp": floats.SINT_TO_FP,
    "uitofp": floats.UINT_TO_FP,
    "fptosi": floats.FP_TO_SINT,
    "fptoui": floats.FP_TO_UINT,
}
_CASTS: dict[str, Callable[[Term, Type], Term]] = {
    **dict.fromkeys(("trunc", "zext", "ptrtoint", "ptrtoaddr", "inttoptr"), Term.zext),
    "sext": Term.sext,
    **CONVERSIONS,
}
_WORDS = {"true": 1, "false": 0, "null": 0}


class Value(NamedTuple):
    type: IrType
    terms: tuple[Term, ...]

    @property
    def term(self) -> Term:
        return self.terms[0]


def offset_by(address: Term, offset: int) -> Term:
    return address + offset if offset & address.type.element.mask else address


class Expressions:
    """Reads from the `tokens` of the current line, and finds names in `locals`."""

    def __init__(self, layout: Layout, symbol: Callable[[str], Symbol]) -> None:
        self.layout, self._symbol = layout, symbol
        self.locals: dict[str, tuple[Term, ...]] = {}
        self.tokens = Tokens("")
        self._symbols: dict[str, Term] = {}

    def type(self) -> IrType:
        return self.layout.parse(self.tokens)

    def typed(self) -> Value:
        """A type and an operand, and the comma after them if there is one."""
        t = self.type()
        value = Value(t, self.operand(t))
        self.tokens.accept(",")
        return value

    def operand(self, t: IrType) -> tuple[Term, ...]:
        token = self.tokens.take()
        if token[0] == "%":
            return self.locals[token]
        if token in ("undef", "poison"):
            return tuple(leaf(Undefined(token == "poison"), m) for _, m in self.layout.members(t))
        if token == "zeroinitializer":
            return tuple(const(0, member) for _, member in self.layout.members(t))
        if token in ("{", "<{", "["):
            return self._elements()
        if token.startswith('c"'):
            raise Unsupported("a string constant as a value")
        return (self._constant(token, self.layout.value_type(t)),)

    def _elements(self) -> tuple[Term, ...]:
        terms: list[Term] = []
        while self.tokens.peek() not in ("}", "}>", "]", ">"):
            terms += self.typed().terms
        self.tokens.take()
        return tuple(terms)

    def _constant(self, token: str, t: Type) -> Term:
        if token[0] == "@":
            if token not in self._symbols:
                self._symbols[token] = leaf(self._symbol(token), t)
            return self._symbols[token]
        if token in _WORDS:
            return const(_WORDS[token], t)
        if token == "<":
            return _vector(self._elements(), t)
        if token == "blockaddress":
            function, _, block = self.tokens.group()
            return leaf(block_address(function, block), t)
        if token[0].isalpha():
            self.tokens.take_while(FLAGS)
            if self.tokens.accept("inrange"):
                self.tokens.group()
            self.tokens.expect("(")
            term = _vector(self.typed().terms * t.lanes, t) if token == "splat" else None
            term = self.compute(token, nested=True)[0] if term is None else term
            self.tokens.expect(")")
            return term
        if token.startswith("0xL"):  # The low half comes first.
            return const(int(token[19:] + token[3:19], 16), t)
        if token.startswith(("0xH", "0xR", "0xK")):
            return const(int(token[3:], 16), t)
        if t.is_int:
            return const(int(token), t)
        return const(_float_bits(token, t), t)

    def compute(self, opcode: str, *, nested: bool = False) -> tuple[Term, ...]:
        """The value of an instruction or, if `nested`, of a constant expression."""
        if opcode in BINARY:
            return (BINARY[opcode](*self._pair(nested=nested)),)
        if opcode in ARITHMETIC:
            (a, b), operation = self._pair(), ARITHMETIC[opcode]
            if a.type is i128:
                return (quads.applied(operation, a, b),)
            return (bfloat.arithmetic(operation, a, b),)
        if opcode in _CASTS or opcode in ("bitcast", "addrspacecast"):
            return (self._cast(opcode),)
        method: Callable[[], Term | tuple[Term, ...]] | None = getattr(self, f"_op_{opcode}", None)
        if method is None:
            raise Unsupported(f"the operation `{opcode}`")
        result = method()
        return result if isinstance(result, tuple) else (result,)

    def _pair(self, *, nested: bool = False) -> tuple[Term, Term]:
        a = self.typed()
        return a.term, self.typed().term if nested else self.operand(a.type)[0]

    def _cast(self, opcode: str) -> Term:
        source = self.typed()
        self.tokens.expect("to")
        to = self.type()
        t = self.layout.value_type(to)
        if opcode == "bitcast":
            return vectors.bitcast(source.term, t, big_endian=self.layout.big_endian)
        if opcode == "addrspacecast":
            assert isinstance(source.type, Pointer) and isinstance(to, Pointer)
            cast, spaces = self.layout.dialect.cast_address, (source.type.space, to.space)
            if t.lanes:
                return core.BUILD_VECTOR(*(cast(p, *spaces) for p in vectors.lanes(source.term)))
            return cast(source.term, *spaces)
        if QUAD in (source.type, to):
            return quads.applied(CONVERSIONS[opcode], source.term, t)
        if opcode in ("fptosi", "fptoui") and t.width == 1:  # A condition must not be left open.
            return bfloat.converted(opcode, _CASTS[opcode], source.term, t.with_width(8)).trunc(1)
        return bfloat.converted(opcode, _CASTS[opcode], source.term, t)

    def _op_icmp(self) -> Term:
        condition = self.tokens.take()
        result: Term = getattr(Term, condition)(*self._pair())
        return result

    def _op_fcmp(self) -> Term:
        condition = self.tokens.take()
        a, b = self._pair()
        if condition in _WORDS:
            return const(_WORDS[condition], i1.with_lanes(a.type.lanes))
        if a.type is i128:
            return quads.QUAD_SETCC(a, b, condition)
        return floats.FSETCC(bfloat.widened(a), bfloat.widened(b), condition)

    def _op_fneg(self) -> Term:
        a = self.typed().term
        return quads.applied(floats.FNEG, a) if a.type is i128 else bfloat.negated(a)

    def _op_select(self) -> tuple[Term, ...]:
        condition, a, b = self.typed().term, self.typed().terms, self.typed().terms
        choose = vectors.VSELECT if condition.type.lanes else core.SELECT
        return tuple(choose(condition, x, y) for x, y in zip(a, b, strict=True))

    def _op_getelementptr(self) -> Term:
        t: IrType = Array(0, self.type())
        self.tokens.expect(",")
        address, offset = self.typed().term, 0
        while self.tokens.peek() not in ("", ")"):
            index = self.typed().term
            if index.type.lanes and not address.type.lanes:
                address = vectors.SPLAT_VECTOR(address, index.type.lanes)
            if isinstance(t, Struct):
                member = index.data & index.type.element.mask
                offset, t = offset + self.layout.offsets(t)[member], t.members[member]
                continue
            t = Pointer(t.space) if isinstance(t, Pointer) else _element(t)
            stride = self.layout.size(t)
            if index.value is not None and not index.type.lanes:
                offset += index.type.signed(index.value) * stride
            elif stride:
                address += _scaled(index, stride, address.type)
        return offset_by(address, offset)

    def _op_extractelement(self) -> Term:
        vector, index = self.typed().term, self.typed().term
        if index.value is None and vector.width == 1:  # A lane of a mask has no place of its own.
            return vectors.EXTRACT_VECTOR_ELT(vector.sext(8), index.zext(i32)).trunc(1)
        if index.value is None:
            return vectors.EXTRACT_VECTOR_ELT(vector, index.zext(i32))
        inside = index.value < vector.type.lanes
        return vector.lane(index.value) if inside else leaf(Undefined(True), vector.type.element)

    def _op_insertelement(self) -> Term:
        vector, a, index = self.typed().term, self.typed().term, self.typed().term
        if index.value is None and vector.width == 1:
            return vectors.INSERT_VECTOR_ELT(vector.sext(8), a.sext(8), index.zext(i32)).trunc(1)
        if index.value is None:
            return vectors.INSERT_VECTOR_ELT(vector, a, index.zext(i32))
        inside = index.value < vector.type.lanes
        return (
            vectors.INSERT_LANE(vector, a, index.value)
            if inside
            else leaf(Undefined(True), vector.type)
        )

    def _op_shufflevector(self) -> Term:
        a, b, mask = self.typed().term, self.typed().term, self.typed().term
        count = mask.type.lanes
        if mask.value is not None:
            picks = [mask.value >> 32 * i & i32.mask for i in range(count)]
        else:
            lanes = mask.args or [mask] * count
            picks = [-1 if lane.value is None else lane.value for lane in lanes]
        undefined = [isinstance(x.data, Undefined) and x.data.poison for x in (a, b)]
        picks = [-1 if i < 0 or undefined[i // a.type.lanes] else i for i in picks]
        return vectors.VECTOR_SHUFFLE(a, b, tuple(picks))

    def _span(self, t: IrType) -> slice:
        """Which terms of an aggregate the indices that follow name."""
        start = 0
        while self.tokens.peek().isdigit():
            index = int(self.tokens.take())
            self.tokens.accept(",")
            if isinstance(t, Struct):
                start, t = start + sum(map(self.layout.count, t.members[:index])), t.members[index]
            else:
                t = _element(t)
                start += index * self.layout.count(t)
        return slice(start, start + self.layout.count(t))

    def _op_extractvalue(self) -> tuple[Term, ...]:
        whole = self.typed()
        return whole.terms[self._span(whole.type)]

    def _op_insertvalue(self) -> tuple[Term, ...]:
        whole, part = self.typed(), self.typed()
        span = self._span(whole.type)
        return whole.terms[: span.start] + part.terms + whole.terms[span.stop :]


def _element(t: IrType) -> IrType:
    if not isinstance(t, Array | Type):
        raise Unsupported("an index into this type")
    return t.element


def _scaled(index: Term, stride: int, t: Type) -> Term:
    index = index.sext(t.width)
    if t.lanes and not index.type.lanes:
        index = vectors.SPLAT_VECTOR(index, t.lanes)
    if stride & stride - 1 or stride > t.element.mask:
        return index * stride
    return index << stride.bit_length() - 1 if stride > 1 else index


def _vector(lanes: tuple[Term, ...], t: Type) -> Term:
    if any(lane.value is None for lane in lanes):
        return core.BUILD_VECTOR(*lanes)
    return const_bits(sum(lane.data << i * t.width for i, lane in enumerate(lanes)), t)


def _float_bits(token: str, t: Type) -> int:
    """IR spells every float as the double of equal value, with a NaN's payload at the top."""
    if not token.startswith("0x"):
        return ieee.to_bits(float(token), t)
    bits = int(token, 16)
    if bits & f64.sign_bit - 1 <= ieee.infinity(f64):
        return ieee.to_bits(ieee.to_float(bits, f64), t)
    places = ieee.FRACTION_BITS[t.width]
    return (bits >> 63) * t.sign_bit | ieee.infinity(t) | bits >> 52 - places & (1 << places) - 1
