"""Functions as text, for people and for file tests. Nothing reads this form back."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from . import function as ir
from .term import Term, show


class Names:
    """Spells terms. One that has been given a name is not spelled out again."""

    def __init__(self) -> None:
        self._given: dict[Hashable, str] = {}
        self._taken: Counter[str] = Counter()

    def __contains__(self, thing: object) -> bool:
        return thing in self._given

    def give(self, thing: Hashable, wish: str = "") -> str:
        """Name a term. It gets the name that is asked for, unless that is taken."""
        if thing not in self._given:
            count = self._taken[wish]
            self._taken[wish] += 1
            self._given[thing] = f"{wish}.{count}" if wish and count else wish or f"t{count}"
        return self._given[thing]

    def alias(self, thing: Hashable, name: str) -> None:
        self._given[thing] = name

    def term(self, term: Term) -> str:
        if term in self._given:
            return self._given[term]
        if isinstance(term.data, ir.Named):
            return self.give(term, term.data.name)
        if isinstance(term.data, ir.State):
            return " ".join([str(term.type), *term.data.words])
        return self.operation(term) if term.args else show(term)

    def operation(self, term: Term) -> str:
        t = "" if term.type.is_memory else f".{term.type}"
        return f"{term.op.label}{t}({self.terms(term.args)})"

    def terms(self, terms: Iterable[Term]) -> str:
        return ", ".join(map(self.term, terms))


def function_text(function: ir.Function) -> str:
    names = Names()
    arguments = (f"{names.term(t)}: {t.type}" for terms in function.arguments for t in terms)
    results = ", ".join(map(str, function.signature.result.types)) or "void"
    lines = [f"function {function.symbol}({', '.join(arguments)}) -> {results}"]
    for block in function.blocks:
        names.give(block, block.name)
        for statement in (*block.phis, *block.body):
            if isinstance(statement, ir.Define | ir.Effect) and _is_named(statement.term):
                names.give(statement.term)
    for block in function.blocks:
        lines += [f"{names.give(block)}:", *(f"  {line}" for line in _lines(block, names))]
    return "\n".join(lines) + "\n"


def _is_named(term: Term) -> bool:
    return bool(term.args) and not term.type.is_memory


def _lines(block: ir.Block, names: Names) -> Iterator[str]:
    for phi in block.phis:
        edges = (f"[{names.term(t)}, {names.give(b)}]" for b, t in phi.incoming.items())
        yield f"{names.term(phi.result)} = phi.{phi.result.type} {', '.join(edges)}"
    shown: set[Term] = set()
    for statement in block.body:
        match statement:
            case ir.Define(term=term) | ir.Effect(term=term) if term.args and term not in shown:
                shown.add(term)
                start = f"{names.term(term)} = " if _is_named(term) else ""
                flags = sorted(statement.flags) if isinstance(statement, ir.Define) else []
                yield " ".join([start + names.operation(term), *flags])
            case ir.Freeze(result=result, operand=operand):
                yield f"{names.term(result)} = freeze {names.term(operand)}"
            case ir.Call(callee=callee, results=results):
                start = f"{names.terms(results)} = " if results else ""
                arguments = names.terms(t for argument in statement.arguments for t in argument)
                yield f"{start}call {names.term(callee)}({arguments})"
    end = block.terminator
    parts = [*map(names.term, end.operands), *map(names.give, end.successors)]
    yield f"{end.opcode} {', '.join(parts)}".rstrip()
