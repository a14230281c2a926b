"""Built functions as a module. It has no IR text, and only declares them in MIR."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property

from ...errors import Unsupported, UsageError
from ...ir import function as ir
from ...ir.term import Term
from ...ir.types import Kind, Type
from ..dialect import Dialect
from ..llvm.declarations import Attributes, parameter
from ..llvm.layout import Struct
from ..llvm.module import Module
from .dag import Argument, Dag, Unread

_FLOATS = {16: "half", 32: "float", 64: "double"}


def _symbol(name: str) -> str:
    """As LLVM prints it."""
    if re.fullmatch(r"[-a-zA-Z._][-\w.]*", name, re.A):
        return f"@{name}"
    plain = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\' else f"\\{b:02X}" for b in name.encode()
    )
    return f'@"{"".join(plain)}"'


def _ir_type(t: Type) -> str:
    scalar = _FLOATS[t.width] if t.kind is Kind.FLOAT else f"i{t.width}"
    return f"<{t.lanes} x {scalar}>" if t.lanes else scalar


class DagModule(Module):
    def __init__(self, dags: Mapping[str, Dag | Unread], name: str, dialect: Dialect) -> None:
        """A DAG that could not be read comes as its refusal."""
        header = f'target datalayout = "{dialect.layout}"\ntarget triple = "{dialect.triple}"'
        super().__init__(header, name, dialect)
        self.dags = {_symbol(key): dag for key, dag in dags.items()}
        """By symbol."""

    @property
    def text(self) -> str:
        raise UsageError(f"{self.name} holds DAGs, and this needs LLVM IR")

    @property
    def functions(self) -> list[str]:
        return list(self.dags)

    @cached_property
    def opcodes(self) -> dict[str, Counter[str | None]]:
        return {symbol: Counter() for symbol in self.dags}

    def prepared(self, prepare: Callable[[Module], Module]) -> Module:
        """LLVM's passes need IR, so control flow stays as it was built."""
        return self

    def function(self, name: str, *, literal: bool = False) -> ir.Function:
        dag = self._dag(name)
        results = dag.results or ()
        if any(t.kind is Kind.FLAGS for t in (*(a.term.type for a in dag.arguments), *results)):
            raise Unsupported("a condition code as an argument or a result")
        whole = results[0] if len(results) == 1 else Struct(results)
        result = parameter(whole, Attributes(), self.layout)
        signature = ir.Signature(tuple(map(self._parameter, dag.arguments)), result)
        arguments: list[tuple[Term, ...]] = [(argument.term,) for argument in dag.arguments]
        return ir.Function(self.entity(name).symbol, signature, arguments, dag.blocks, module=self)

    def _dag(self, symbol: str) -> Dag:
        if isinstance(dag := self.dags[symbol], Unread):
            raise Unsupported(dag.reason)
        return dag

    def _parameter(self, argument: Argument) -> ir.Parameter:
        words = {"inreg"} if argument.uniform else set()
        found = parameter(argument.term.type, Attributes(words), self.layout)
        if argument.bits is None:
            return found
        low = -(1 << argument.bits - 1) if argument.signed else 0
        return replace(found, range=(low, low + (1 << argument.bits) - 1))

    def entity(self, name: str) -> ir.Global:
        return ir.Global(ir.Symbol(name, align=2, is_function=True, defined=True), "external")

    def callees(self, name: str) -> list[str | None]:
        """A DAG calls only through pointers."""
        statements = (s for block in self._dag(name).blocks for s in block.body)
        return [None] if any(isinstance(s, ir.Call) for s in statements) else []

    def mentions(self, name: str) -> frozenset[str]:
        return frozenset()

    def declarations(
        self, blocks: Mapping[str, Collection[str]], added: Mapping[str, Mapping[str, str]]
    ) -> str:
        return "\n".join([*self.lines, *(self._declared(name, added[name]) for name in blocks)])

    def _declared(self, symbol: str, attributes: Mapping[str, str]) -> str:
        dag = self._dag(symbol)
        results = list(map(_ir_type, dag.results or ()))
        result = f"{{{', '.join(results)}}}" if len(results) > 1 else "".join(results) or "void"
        parameters = (
            _ir_type(a.term.type) + (" inreg" if a.uniform else "") for a in dag.arguments
        )
        more = "".join(f' "{key}"="{value}"' for key, value in attributes.items())
        return f"define {result} {symbol}({', '.join(parameters)}){more} {{\n  unreachable\n}}"

    def locate(self, name: str, position: int | None) -> tuple[int | None, str | None]:
        if isinstance(dag := self.dags[name], Unread):
            return dag.line, dag.text
        statements = (s for block in dag.blocks for s in block.body if s.position == position)
        terms = [term for statement in statements for term in ir.results_of(statement)]
        return dag.notes.get(terms[0], (None, None)) if terms else (None, None)
