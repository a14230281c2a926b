"""One function of a pair, run on symbols as it is read. It has no loop.

The front end gives each instruction's term. What selection may ignore, and refinement may not, is
read here: poison, the attributes of values, and `llvm.assume`. All else is refused by name.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import Unsupported
from ...frontend.llvm.declarations import Attributes, Typed, read_attributes, read_prototype
from ...frontend.llvm.expressions import FLAGS, Value
from ...frontend.llvm.intrinsics import base_name
from ...frontend.llvm.layout import VOID, Foreign, IrType, Pointer, is_bfloat
from ...frontend.llvm.module import Module
from ...frontend.llvm.reader import FunctionReader, reachable, split_blocks, targets
from ...frontend.llvm.tokens import Tokens
from ...ir import floats
from ...ir.function import Named
from ...ir.memory import STORE
from ...ir.term import Term, leaf, var
from ...ir.types import Type
from ...smt.circuit import Circuit
from ...smt.expand import Contents, Either, Expander, State
from ...smt.gates import Gate
from .meaning import FLOAT_FLAGS, Datum, Meanings

_INEXACT = frozenset("fast reassoc arcp contract afn".split())
_OF_ADDRESSES = frozenset("inbounds nusw nuw".split())
_REFUSED = frozenset(
    "alloca ptrtoint ptrtoaddr inttoptr addrspacecast atomicrmw cmpxchg fence frem va_arg invoke "
    "callbr indirectbr landingpad resume".split()
)
_EXPRESSIONS = _REFUSED.union("getelementptr bitcast trunc add sub xor blockaddress".split())
_UNSTATED = frozenset(
    "is.constant objectsize ptrmask get.active.lane.mask experimental.cttz.elts lifetime.start "
    "experimental.vector.extract.last.active lifetime.end allow.runtime.check allow.ubsan.check "
    "invariant.start invariant.end launder.invariant.group strip.invariant.group "
    "experimental.noalias.scope.decl sideeffect".split()
)
"""Intrinsics of which the front end keeps only one of the behaviours."""
_HARMLESS = frozenset(
    "signext zeroext inreg immarg dso_local internal private hidden protected ccc fastcc nounwind "
    "willreturn mustprogress nofree nosync norecurse nocallback uwtable noinline alwaysinline "
    "inlinehint optnone optsize minsize ssp sspstrong cold hot target-cpu target-features tune-cpu "
    "frame-pointer min-legal-vector-width stack-protector-buffer-size no-trapping-math prof "
    "unpredictable nontemporal".split()
)
"""Attributes and metadata that say nothing of the values of a function without loops or calls."""


@dataclass
class Start:
    """What both functions start from."""

    circuit: Circuit = field(default_factory=Circuit)
    arguments: list[Datum] = field(default_factory=list)
    memory: Contents = field(default_factory=lambda: Contents("memory"))
    poison: Contents = field(default_factory=lambda: Contents("poison"))
    """A mask for each byte of `memory`."""
    outside: dict[frozenset[str], Contents] = field(default_factory=dict)
    """By the flags of a `getelementptr`: for each base and indices, whether they are broken."""


class Access(NamedTuple):
    writes: bool
    address: Gate
    reached: Gate


class Run(FunctionReader):
    def __init__(self, module: Module, symbol: str, start: Start) -> None:
        super().__init__(module, literal=True)
        self._start, self.meanings = start, Meanings(start.circuit)
        self.named: list[tuple[str, Type, Datum, Gate]] = []
        """Each argument and value, with whether it is reached."""
        self.results: list[tuple[Type, Datum]] = []
        self.memory: State = start.memory
        self.poison: State = start.poison
        self.accesses: list[Access] = []
        """Of single bytes."""
        self.is_inexact = False
        """Whether it rests on the bounds of objects, of which nothing is known."""
        self._operands: list[Value] = []
        self._edges: dict[str, dict[str, Gate]] = {}
        self._here, self._returned = "", self._begin(module, symbol)
        entry = f"%{sum(name[1:].isdigit() for name in self.locals)}"
        blocks = reachable(split_blocks(module.bodies[symbol], entry))
        done: set[str] = set()
        for self._here, lines in blocks.items():
            done.add(self._here)
            if not done.isdisjoint(targets(lines[-1][1])):
                raise Unsupported("a loop")
            ways = self._edges.get(self._here, {"": start.circuit.true})
            self.meanings.reached = start.circuit.any(ways.values())
            for _, line in lines:
                self._run(line)

    def _begin(self, module: Module, symbol: str) -> Typed:
        self._header(symbol)
        result, parameters, is_variadic = read_prototype(
            Tokens(module.nodes.attached(module.headers[symbol])[0]), self.layout
        )
        if is_variadic:
            raise Unsupported("a variadic function")
        _refuse_unknown(module.entity(symbol).attributes)
        self.signature = [each.type for each in (result, *parameters)]
        c, given, count = self._start.circuit, self._start.arguments, 0
        for t, attributes, name in parameters:
            members, terms = list[Datum](), self.locals[name]
            for member in (term.type for term in terms):
                if count < len(given) and given[count].bits.width != member.bits:
                    raise Unsupported("two functions of different types")
                if count == len(given):
                    bits = Expander(c).fresh(name, member)
                    flags = (c.var(f"{name} is poison", 1) for _ in range(member.lanes or 1))
                    given.append(
                        Datum(bits, c.concat(c.fill(x, member.width) for x in flags), bits)
                    )
                members.append(self._qualified(given[count], member, attributes))
                count += 1
            self._vet_type(t)
            self._bind(name, terms, members)
        self.parameters = len(self.named)
        return result

    def _vet_type(self, t: IrType) -> None:
        if is_bfloat(t) or isinstance(t, Foreign):
            raise Unsupported(f"a value of type {getattr(t, 'name', 'bfloat')}")
        if isinstance(t, Pointer) and t.space:
            raise Unsupported(f"a pointer into address space {t.space}")

    def _bind(self, name: str, terms: Sequence[Term], members: Sequence[Datum]) -> None:
        self.locals[name] = tuple(leaf(Named(name), term.type) for term in terms)
        for term, datum in zip(self.locals[name], members, strict=True):
            self.meanings.values[term] = datum
            self.named.append((name, term.type, datum, self.meanings.reached))

    def _qualified(self, datum: Datum, t: Type, attributes: Attributes) -> Datum:
        """A value under `range`, `nofpclass` and `noundef`."""
        _refuse_unknown(attributes.words - {"range", "nofpclass", "noundef"})
        if limits := attributes.groups.get("range"):
            low, high = (_TRUTHS.get(word) or int(word) for word in (limits[1], limits[3]))
            datum = self._within(datum, t, lambda x: _in_ranges(x, [low, high]))
        if classes := attributes.groups.get("nofpclass"):
            mask = sum(_CLASSES[word] for word in classes)
            datum = self._within(datum, t, lambda x: ~floats.IS_FPCLASS(x, mask))
        if "noundef" in attributes.words:
            self.meanings.forbid("has poison where it says noundef", self.meanings.is_poison(datum))
        return datum

    def _within(self, datum: Datum, t: Type, test: Callable[[Term], Term]) -> Datum:
        m, x = self.meanings, var("x", t.element)
        lanes = m.lanes(datum, t)
        fails = (m.holds(~test(x), [(x, lane.bits)]) for lane in lanes)
        return m.joined(map(m.spoiled, lanes, fails))

    def operand(self, t: IrType) -> tuple[Term, ...]:
        self._vet_type(t)
        if self.tokens.peek() in _EXPRESSIONS:
            raise Unsupported("a constant expression")
        before = self._operands[:]
        terms = super().operand(t)
        self._operands = [*before, Value(t, terms)]
        return terms

    def _arguments(self) -> tuple[list[Typed], list[tuple[Term, ...]]]:
        parameters, arguments = super()._arguments()
        qualified = []
        for (_, attributes, _), terms in zip(parameters, arguments, strict=True):
            plain = list(map(self.meanings.value, terms))
            pairs = zip(plain, terms, strict=True)
            data = [self._qualified(datum, term.type, attributes) for datum, term in pairs]
            if data != plain:  # Else a constant must stay one, since it may be an immediate.
                terms = tuple(leaf(Named(""), term.type) for term in terms)
                self.meanings.values |= zip(terms, data, strict=True)
            qualified.append(terms)
        return parameters, qualified

    def _run(self, line: str) -> None:
        line, self._metadata = self._outline.nodes.attached(line)
        _refuse_unknown(self._metadata.keys() - {"range", "noundef"})
        tokens = self.tokens = Tokens(line)
        name = tokens.take() if line.startswith("%") else ""
        tokens.take_while(frozenset(("=", "tail", "notail", "musttail")))
        opcode, flags, self._operands = tokens.take(), tokens.take_while(FLAGS), []
        if opcode in _REFUSED or flags & _INEXACT:
            raise Unsupported(f"`{min(flags & _INEXACT, default=opcode)}`")
        if opcode in ("ret", "br", "switch", "unreachable"):
            return self._leave(opcode, line)
        special = getattr(self, f"_run_{opcode}", None)
        terms, members = special(flags) if special else self._plain(opcode, flags)
        for i, t in enumerate(term.type for term in terms):
            if limits := self._metadata.get("range"):
                members[i] = self._within(members[i], t, lambda x: _in_ranges(x, limits))
            members[i] = self._qualified(members[i], t, Attributes({"noundef"} & {*self._metadata}))
        return self._bind(name, terms, members)

    def _plain(self, opcode: str, flags: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        terms, m = self.compute(opcode), self.meanings
        for each in self._operands:  # Even one that the term leaves out must have a meaning.
            list(map(m.value, each.terms))
        first, last = self._operands[0], self._operands[-1]
        if opcode == "icmp" and isinstance(first.type, Pointer):
            raise Unsupported("a comparison of pointers")
        if opcode in ("fptosi", "fptoui") and terms[0].width == 1:
            raise Unsupported(f"`{opcode}` to i1")
        if opcode == "fcmp" and not terms[0].args:
            raise Unsupported("`fcmp true` or `fcmp false`")
        members = [m.value(term, flags) for term in terms]
        if opcode in ("extractelement", "insertelement") and last.term.width > 32:
            high = m.value((last.term >> 32).ne(0))  # The term has only the index's low word.
            members[0] = m.spoiled(members[0], high.bits)
        return terms, members

    def _run_freeze(self, _: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        m, terms = self.meanings, self.typed().terms

        def frozen(lane: Datum) -> Datum:
            bit = m.is_poison(lane)
            return m.exact(m.circuit.gate("ite", bit, m.choice(lane.bits), lane.bits))

        return terms, [m.joined(map(frozen, m.lanes(m.value(x), x.type))) for x in terms]

    def _run_phi(self, flags: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        t, tokens, members = self.type(), self.tokens, list[Datum]()
        _refuse_unknown(flags)
        while tokens.peek() == "[":
            start, name = tokens.at, tokens.group()[-1]
            if bit := self._edges[self._here].get(name):
                end, tokens.at = tokens.at, start + 1
                own = list(map(self.meanings.value, self.operand(t)))
                members, tokens.at = self._merged(bit, own, members), end
            tokens.accept(",")
        return self._fresh(t), members

    def _merged(self, bit: Gate, own: list[Datum], others: list[Datum]) -> list[Datum]:
        c, pairs = self._start.circuit, zip(own, others or own, strict=True)
        return [
            Datum(*(c.gate("ite", bit, *xs) for xs in zip(a, b, strict=True))) for a, b in pairs
        ]

    def _run_call(self, flags: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        tokens, m = self.tokens, self.meanings
        attributes, t = read_attributes(tokens, self.layout), self.type()
        symbol = tokens.take()
        if not symbol.startswith("@llvm.") or (name := base_name(symbol)) in _UNSTATED:
            raise Unsupported(f"a call to {symbol}")
        parameters, arguments = self._arguments()
        _refuse_unknown(self._attributes().keys() - {"memory", "speculatable"})
        if "[" in tokens.items[tokens.at - 2 :]:
            raise Unsupported("an operand bundle")
        if name == "assume":
            self._condition(arguments[0][0], "assumes")
            m.forbid("assumes what is false", m.value(~arguments[0][0]).bits)
            return (), []
        terms = None if t is VOID else self._intrinsic(name, t, parameters, arguments, flags)
        if not terms or name.startswith("experimental.constrained"):
            raise Unsupported(f"a call to {symbol}")
        members = [m.value(term, flags & FLOAT_FLAGS) for term in terms]
        if name == "abs" and arguments[1][0].value:
            members[0] = self._within(members[0], terms[0].type, lambda x: x.ne(x.type.sign_bit))
        pairs = zip(members, terms, strict=True)
        return terms, [self._qualified(datum, term.type, attributes) for datum, term in pairs]

    def _run_getelementptr(self, flags: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        """Whether it stays inside its object is unknown, but the same for the same operands."""
        m, (term,) = self.meanings, self.compute("getelementptr")
        operands = [m.value(each.term) for each in self._operands]
        result = m.spoiled(m.value(term), m.circuit.any(map(m.is_poison, operands)))
        if flags:
            if term.type.lanes or sum(x.term.value != 0 for x in self._operands[1:]) > 1:
                raise Unsupported(f"`{min(flags)}` with a vector, or with several offsets")
            self.is_inexact = True
            oracle = self._start.outside.setdefault(flags & _OF_ADDRESSES, Contents("outside"))
            index = next((x for x in operands[1:] if x.bits.value != 0), operands[-1]).bits
            parts = [
                operands[0].bits,
                result.bits,
                m.circuit.resize(index, term.width, signed=True),
            ]
            answer = m.expander.read(oracle, m.circuit.concat(parts))
            result = m.spoiled(result, m.circuit.sign(answer))
        return [term], [result]

    def _run_load(self, _: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        t = self._accessed()
        (term,) = self._do_load()
        apply, address = self.meanings.expander.apply, self._reach(t, writes=False)
        bits, mask = (apply(term.op, [state, address]) for state in (self.memory, self.poison))
        return [term], [self.meanings.by_lanes(bits, mask, t)]

    def _run_store(self, _: frozenset[str]) -> tuple[Sequence[Term], list[Datum]]:
        t = self._accessed()
        value, m = self.meanings.value(self.typed().term), self.meanings
        pointer = self.typed().term
        op, address = (
            STORE.at((self.layout.state_type(0), pointer.type, t)),
            self._reach(t, writes=True),
        )
        self.memory, self.poison = (
            Either(m.reached, m.expander.apply(op, [state, address, bits]), state)
            for state, bits in ((self.memory, value.bits), (self.poison, value.poison))
        )
        return (), []

    def _accessed(self) -> Type:
        """The type of the access on this line. The tokens stay where they are."""
        start = self.tokens.at
        if self.tokens.peek() in ("atomic", "volatile"):
            raise Unsupported(f"an access that is {self.tokens.peek()}")
        t, self.tokens.at = self.type(), start
        if not isinstance(t, Type) or t.width % 8:
            raise Unsupported("an access to a pointer, an aggregate or part of a byte")
        return t

    def _reach(self, t: Type, *, writes: bool) -> Gate:
        m, pointer = self.meanings, self._operands[-1].term
        address, align = self._condition(pointer, "accesses"), int(self.tokens.after("align") or 1)
        m.forbid("makes a misaligned access", m.value((pointer & align - 1).ne(0)).bits)
        for i in range(t.bytes):
            self.accesses.append(Access(writes, m.value(pointer + i).bits, m.reached))
        return address

    def _condition(self, term: Term, verb: str) -> Gate:
        datum = self.meanings.value(term)
        self.meanings.forbid(f"{verb} poison", self.meanings.is_poison(datum))
        return datum.bits

    def _leave(self, opcode: str, line: str) -> None:
        m, c = self.meanings, self._start.circuit
        self._blocks = dict.fromkeys(targets(line), self._block)
        self._terminator(opcode, line)
        operands = self._block.terminator.operands
        if opcode == "unreachable":
            m.forbid("reaches `unreachable`", c.true)
        elif opcode == "ret":
            own = [self._qualified(m.value(x), x.type, self._returned.attributes) for x in operands]
            own = self._merged(m.reached, own, [datum for _, datum in self.results])
            self.results = list(zip((x.type for x in operands), own, strict=True))
        else:
            value, *cases = [self._condition(x, "branches on") for x in operands] or [c.true]
            hits = [c.gate("eq", value, case) for case in cases]
            bits = [value, c.invert(value)] if opcode == "br" else [c.invert(c.any(hits)), *hits]
            for name, bit in zip(targets(line), bits, strict=False):
                ways = self._edges.setdefault(name, {})
                ways[self._here] = c.any([ways.get(self._here, c.false), c.all([m.reached, bit])])


_TRUTHS = {"true": 1, "false": 2}
"""At one bit, 2 is 0."""
_CLASSES = {
    name: 1 << bit
    for bit, name in enumerate("snan qnan ninf nnorm nsub nzero pzero psub pnorm pinf".split())
} | {"nan": 3, "inf": 516, "norm": 264, "sub": 144, "zero": 96, "all": 1023}


def _in_ranges(x: Term, limits: Sequence[int]) -> Term:
    """Each range is half open, and may wrap."""
    pairs = zip(limits[::2], limits[1::2], strict=True)
    inside, *others = ((x - (a & x.type.mask)).ult((b - a) & x.type.mask) for a, b in pairs)
    for other in others:
        inside |= other
    return inside


def _refuse_unknown(marks: Iterable[str]) -> None:
    if unknown := sorted(set(marks) - _HARMLESS):
        raise Unsupported(f"the mark `{unknown[0]}`")
