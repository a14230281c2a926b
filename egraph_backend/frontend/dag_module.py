"""DAGs as a module. Its text only declares them, which is all that MIR needs of the IR."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import Unsupported, UsageError
from ..ir import function as ir
from ..ir.types import Kind, Type
from . import llvm
from .dag import Argument, Dag, Unread
from .dialect import Dialect
from .module import Module

_FLOATS = {16: "half", 32: "float", 64: "double"}


def _ir_type(t: Type) -> str:
    scalar = _FLOATS[t.width] if t.kind is Kind.FLOAT else f"i{t.width}"
    return f"<{t.lanes} x {scalar}>" if t.lanes else scalar


def _stub(dag: Dag) -> str:
    results = list(map(_ir_type, dag.results or ()))
    result = f"{{{', '.join(results)}}}" if len(results) > 1 else "".join(results) or "void"
    parameters = (_ir_type(a.term.type) + (" inreg" if a.uniform else "") for a in dag.arguments)
    name = "".join(f"\\{byte:02X}" for byte in dag.name.encode())
    return f'define {result} @"{name}"({", ".join(parameters)}) {{\n  unreachable\n}}\n'


def _with_range(parameter: ir.Parameter, argument: Argument) -> ir.Parameter:
    if argument.bits is None:
        return parameter
    low = -(1 << argument.bits - 1) if argument.signed else 0
    return replace(parameter, range=(low, low + (1 << argument.bits) - 1))


class DagModule(Module):
    def __init__(self, dags: Mapping[str, Dag | Unread], name: str, dialect: Dialect) -> None:
        """A DAG that could not be read comes as its refusal."""
        stubs = (_stub(dag if isinstance(dag, Dag) else Dag(key)) for key, dag in dags.items())
        text = str(llvm.parse("".join(stubs), name, dialect))
        super().__init__(text, name, dialect)
        self.dags = dict(zip(self.functions, dags.values(), strict=True))
        """By symbol."""

    @property
    def text(self) -> str:
        """Whatever took this for the module's IR would select the bare declarations."""
        raise UsageError(f"{self.name} holds DAGs, and this needs LLVM IR")

    @text.setter
    def text(self, declarations: str) -> None:
        pass

    def _dag(self, symbol: str) -> Dag:
        if isinstance(dag := self.dags[symbol], Unread):
            raise Unsupported(dag.reason)
        return dag

    def prepared(self, prepare: Callable[[Module], Module]) -> Module:
        """LLVM's passes would see only the declarations, so control flow stays as it was built."""
        return self

    def function(self, name: str, *, literal: bool = False) -> ir.Function:
        return self._filled(super().function(name, literal=literal), self._dag(name))

    def _filled(self, stub: ir.Function, dag: Dag) -> ir.Function:
        types = [*(argument.term.type for argument in dag.arguments), *(dag.results or ())]
        if any(t.kind is Kind.FLAGS for t in types):
            raise Unsupported("a condition code as an argument or a result")
        parameters = tuple(map(_with_range, stub.signature.parameters, dag.arguments))
        stub.signature = replace(stub.signature, parameters=parameters)
        stub.arguments, stub.blocks = [(argument.term,) for argument in dag.arguments], dag.blocks
        return stub

    def locate(self, name: str, position: int | None) -> tuple[int | None, str | None]:
        if isinstance(dag := self.dags[name], Unread):
            return dag.line, dag.text
        statements = (s for block in dag.blocks for s in block.body if s.position == position)
        terms = [term for statement in statements for term in ir.results_of(statement)]
        return dag.notes.get(terms[0], (None, None)) if terms else (None, None)

    def select(self, selector: Any, only: Sequence[str] = ()) -> Any:
        """The same as `selector.select([module], only)[0]`."""
        return selector.select([self], only)[0]
