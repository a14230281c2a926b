"""Calls, with what looks like them: intrinsics, inline assembly and landing pads."""

from dataclasses import replace

from ...errors import Unsupported
from ...ir import function as ir
from ...ir.memory import LOAD
from ...ir.term import Term, const, leaf
from ...ir.types import i32
from ..names import display_name
from ..vocabulary import BUNDLE, vet
from . import bfloat
from .declarations import Attributes, Typed, convention, parameter, read_attributes
from .expressions import Value
from .intrinsics import CONSTRAINED, IGNORED, INTRINSICS, QUAD_INTRINSICS, base_name
from .layout import QUAD, Array, Foreign, IrType, Pointer, Struct, is_bfloat
from .outline import Outline
from .statements import Statements

_ASSEMBLY_WORDS = frozenset(("sideeffect", "alignstack", "inteldialect", "unwind"))
_TRAPS = ("trap", "debugtrap", "ubsantrap")
_METADATA = Foreign("metadata")


class Calls(Statements):
    def __init__(self, outline: Outline, *, literal: bool = False) -> None:
        super().__init__(outline, literal=literal)
        self._caught: list[str | None] = []

    def _parameter(self, t: IrType, attributes: Attributes) -> ir.Parameter:
        """Without `noundef`, a value outside its range is only poison, and a caller may pass it."""
        if t == _METADATA:
            return ir.Parameter((), frozenset(attributes.words))
        if "noundef" not in attributes.words:
            attributes = replace(attributes, range=None)
        return parameter(t, attributes, self.layout)

    def _call(self, tail: str | None, flags: frozenset[str]) -> tuple[Term, ...]:
        tokens = self.tokens
        before = read_attributes(tokens, self.layout)
        result, fixed = Typed(self.type(), before), self._fixed_count()
        if tokens.accept("asm"):
            if not (self.layout.dialect.is_hosted or self.layout.dialect.has_assembly):
                raise Unsupported("inline assembly")
            return self._assembly(result, flags)
        symbol = tokens.peek()
        name = base_name(symbol) if symbol.startswith("@llvm.") else ""
        if name and "invoke" in flags:
            raise Unsupported(f"an `invoke` of the intrinsic {symbol}")
        if name in IGNORED:
            return ()
        callee = self.operand(Pointer(0))[0]
        parameters, arguments = self._arguments()
        attributes = self._attributes()
        if name in _TRAPS and "trap-func-name" in attributes:
            raise Unsupported("a trap with the attribute `trap-func-name`")
        if name and (made := self._intrinsic(name, result.type, parameters, arguments, flags)):
            return made
        if not name and symbol.startswith("@"):
            result, *parameters = self._as_declared(symbol, [result, *parameters], fixed)
            attributes = self._of_callee(symbol, attributes) | attributes
        signature = self._signature(result, parameters, fixed)
        results, words = self._fresh(result.type), flags.union(attributes)
        self._ordered(
            ir.Call(self._position, callee, signature, arguments, results, tail, attributes=words)
        )
        return results

    def _fixed_count(self) -> int | None:
        """Only the call of a variadic function spells out the types of the parameters."""
        if not self.tokens.accept("("):
            return None
        count = 0
        while not self.tokens.accept("..."):
            self.type()
            self.tokens.accept(",")
            count += 1
        self.tokens.expect(")")
        return count

    def _arguments(self) -> tuple[list[Typed], list[tuple[Term, ...]]]:
        parameters = []
        arguments: list[tuple[Term, ...]] = []
        self.tokens.expect("(")
        while not self.tokens.accept(")"):
            if self.tokens.peek() == "...":
                raise Unsupported("a `musttail` call that passes on variable arguments")
            t = self.type()
            if t == _METADATA:  # Such as the rounding mode of a constrained intrinsic.
                parameters.append(Typed(t, Attributes({self._word()})))
                arguments.append(())
            else:
                parameters.append(Typed(t, read_attributes(self.tokens, self.layout)))
                arguments.append(self.operand(t))
            self.tokens.accept(",")
        return parameters, arguments

    def _word(self) -> str:
        """A string of metadata, or a node that holds just one."""
        token, nodes = self.tokens.take(), self._outline.nodes
        words = nodes[token] if token in nodes.texts else (token[2:-1],) if '"' in token else ()
        if len(words) != 1 or not isinstance(words[0], str):
            raise Unsupported("an intrinsic that takes a node of metadata")
        return words[0]

    def _attributes(self) -> dict[str, str]:
        """Those that follow the arguments."""
        found = {}
        if (group := self.tokens.peek()) in self._outline.groups:
            self._outline.vet_group(self.tokens.take(), is_own=False)
            found = self._outline.groups[group]
        if self.tokens.accept("["):
            vet(BUNDLE, [self.tokens.take().strip('"')], self.layout.dialect.vocabulary)
        return found

    def _as_declared(self, symbol: str, stated: list[Typed], fixed: int | None) -> list[Typed]:
        """The result and the parameters have the callee's attributes too, if the types agree."""
        if not (prototype := self._outline.prototype(symbol)):
            return stated
        declared = [prototype.result, *prototype.parameters]
        named = stated if fixed is None else stated[: fixed + 1]
        if [x.type for x in named] != [x.type for x in declared]:
            return stated
        pairs = zip(named, declared, strict=True)
        merged = [Typed(own.type, own.attributes.beside(x.attributes)) for own, x in pairs]
        return merged + stated[len(merged) :]

    def _of_callee(self, symbol: str, own: dict[str, str]) -> dict[str, str]:
        attributes = dict(self._outline.entity(symbol).attributes)
        if (message := attributes.get("dontcall-error")) is not None:
            raise Unsupported(f"a call to {display_name(symbol)}, marked dontcall-error: {message}")
        if "builtin" in own:
            attributes.pop("nobuiltin", None)
        return attributes

    def _signature(self, result: Typed, parameters: list[Typed], fixed: int | None) -> ir.Signature:
        returned, *taken = (self._parameter(x.type, x.attributes) for x in (result, *parameters))
        return ir.Signature(tuple(taken), returned, convention(result.attributes.words), fixed)

    def _intrinsic(
        self,
        name: str,
        t: IrType,
        parameters: list[Typed],
        arguments: list[tuple[Term, ...]],
        flags: frozenset[str],
    ) -> tuple[Term, ...] | None:
        """The value of one that needs no call."""
        dialect, terms = self.layout.dialect, [term for each in arguments for term in each]
        types = tuple(member for _, member in self.layout.members(t))
        if name == "eh.typeid.for":
            return (const(self._type_number(terms[0]), i32),)
        if name == "load.relative":
            table, offset = terms
            state = self._state(ir.State(0, 4), Value(parameters[0].type, (table,)), 0, i32)
            (entry,) = self._define((LOAD(state, table + offset.sext(table.type), i32),))
            return self._define((table + entry.sext(table.type),))
        if name in CONSTRAINED and not dialect.is_hosted and terms[0].type.is_float:
            (value,) = self._define((CONSTRAINED[name](terms[0], types[0]),))
            self._block.body.append(ir.Freeze(self._position, pinned := self._fresh(t)[0], value))
            return (pinned,)
        if any(x.type == QUAD for x in parameters):
            build = QUAD_INTRINSICS.get(name)
        else:
            build = dialect.intrinsics.get(name) or INTRINSICS.get(name)
        if not build:
            return None
        if any(is_bfloat(x.type) for x in parameters):
            build = bfloat.intrinsic(name, build)
        made = build(types if isinstance(t, Struct) else types[0], *terms)
        return self._define(made if isinstance(made, tuple) else (made,), flags)

    def _assembly(self, result: Typed, flags: frozenset[str]) -> tuple[Term, ...]:
        words, text = self.tokens.take_while(_ASSEMBLY_WORDS), self.tokens.take()[1:-1]
        self.tokens.expect(",")
        constraints = tuple(filter(None, self.tokens.take()[1:-1].split(",")))
        parameters, arguments = self._arguments()
        if words & {"unwind", "inteldialect"} or "unwind" in self.tokens.rest():
            raise Unsupported("inline assembly that may throw, or in Intel's dialect")
        call = ir.Assembly(
            self._position,
            leaf(ir.Symbol("asm"), ir.NO_ADDRESS),
            self._signature(result, parameters, None),
            arguments,
            self._fresh(result.type),
            attributes=flags.union(words, self._attributes()),
            text=text,
            constraints=constraints,
        )
        self._ordered(call)
        return call.results

    def _type_number(self, description: Term) -> int:
        if not isinstance(description.data, ir.Symbol) and description.value != 0:
            raise Unsupported("an exception type that is no symbol")
        name = None if description.value == 0 else description.data.name
        if name not in self._caught:
            self._caught.append(name)
        return self._caught.index(name) + 1

    def _do_landingpad(self) -> tuple[Term, ...]:
        call, cleans = (
            self._pseudo_call("landingpad", [], self.type()),
            self.tokens.accept("cleanup"),
        )
        clauses: list[int | tuple[int, ...]] = []
        while self.tokens.accept("catch") or self.tokens.accept("filter"):
            t, types = self.typed()
            numbers = tuple(map(self._type_number, types))
            clauses.append(numbers if isinstance(t, Array) else numbers[0])
        landing = ir.Landing(**vars(call), clauses=(*clauses, 0) if cleans else tuple(clauses))
        self._ordered(landing)
        return landing.results
