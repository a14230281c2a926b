"""A function's e-graph for other tools: as an egglog program, and as a graph of networkx."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..ir.operation import Operator
from ..ir.term import Term
from ..ir.types import Type
from ..rewrite import Refine
from ..rewrite.egraph.encoded import static_terms
from .history import Firing, History

if TYPE_CHECKING:
    import networkx as nx

_ITERATIONS = 6
_HEAD = """\
; The input, and each rule that fired on it, at the types and constants that it met.
; A guard on known bits is a :when that names the values for which it held.
; (offer a b) says that b may be selected for a, though they are not equal."""


class _Program:
    def __init__(self) -> None:
        self._constructors: dict[Operator | Type, tuple[str, str]] = {}
        """The name of each, and the sorts of its operands."""
        self._names = Counter[str]()
        self._lets: list[str] = []
        self._rules: dict[str, str] = {}
        """From each rule's text, without its closing bracket, to the rule's name."""

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}.{self._names[name]}"

    def _node(self, op: Operator, operands: Sequence[str]) -> str:
        if op not in self._constructors:
            types = dict.fromkeys(t for t in (op.operands[-1], op.type) if not t.is_memory)
            words = re.findall(r"[A-Za-z0-9]+", " ".join([op.label, *map(str, types)]))
            name = self._unique("_".join(words).capitalize())
            self._constructors[op] = name, " ".join("Term" for _ in op.operands)
        return f"({self._constructors[op][0]} {' '.join(operands)})"

    def _constant(self, bits: int, t: Type) -> str:
        fits = t.is_int and t.bits <= 64
        name, _ = self._constructors.setdefault(t, (f"Const_{t}", "i64" if fits else "String"))
        number = t.signed(bits) if t.bits > 1 else bits
        return f"({name} {number if fits else json.dumps(hex(bits))})"

    def add(self, history: History) -> None:
        graph = history.graph
        texts = {c: self._constant(bits, graph.types[c]) for c, bits in graph.constants.items()}
        for term, c in graph.class_of.items():
            if c not in texts:
                operands = [texts[graph.class_of[a]] for a in term.args]
                texts[c] = f"$t{len(self._lets)}"
                label = json.dumps(self._unique(re.sub(r"[^ -~]", "?", str(term.data)) or "value"))
                made = self._node(term.op, operands) if operands else f"(Input {label})"
                self._lets.append(f"(let {texts[c]} {made})")
        # Every class has a node whose operands are all in earlier classes.
        for c, nodes in enumerate(graph.nodes):
            ready = ((op, args) for op in nodes for args in nodes[op] if texts.keys() >= set(args))
            for op, args in () if c in texts else [next(ready)]:
                texts[c] = self._node(op, [texts[a] for a in args])
        for firing in history.firings:
            self._add_firing(firing, texts)
        for op, args, c in graph.folded:
            node = self._node(op, [texts[a] for a in args])
            self._rules.setdefault(f"(rewrite {node} {texts[c]}", "known_bits")

    def _add_firing(self, firing: Firing, texts: dict[int, str]) -> None:
        rewrite = firing.encoded.instance.rewrite
        static = static_terms([rewrite.lhs, rewrite.rhs, *rewrite.when])

        def text(term: Term) -> str:
            if term in static:
                return texts[firing.classes[term]]
            return self._node(term.op, list(map(text, term.args))) if term.args else f"?{term.data}"

        watched = (term for term in firing.encoded.subjects if term not in static)
        guards = " ".join(f"(= {text(term)} {texts[firing.classes[term]]})" for term in watched)
        lhs, rhs = text(rewrite.lhs), text(rewrite.rhs)
        if isinstance(rewrite, Refine):
            rule = f"(rule ((= ?root {lhs}){guards and ' '}{guards}) ((offer ?root {rhs}))"
        else:
            rule = f"(rewrite {lhs} {rhs}{guards and f' :when ({guards})'}"
        self._rules.setdefault(rule, firing.rule)

    def lines(self) -> Iterator[str]:
        for op in (x for x in self._constructors if isinstance(x, Operator) and x.commutes):
            a, b, *rest = (f"?{name}" for name in "abcdefgh"[: len(op.operands)])
            sides = self._node(op, [a, b, *rest]), self._node(op, [b, a, *rest])
            self._rules[f"(rewrite {' '.join(sides)}"] = "commute"
        yield from (_HEAD, "(datatype Term", "  (Input String)")
        yield from (f"  ({name} {sorts})" for name, sorts in sorted(self._constructors.values()))
        yield from (")", "(relation offer (Term Term))", "", *self._lets, "")
        for rule, name in self._rules.items():
            yield f"{rule} :name {json.dumps(self._unique(name))})"
        yield from ("", f"(run {_ITERATIONS})", "")


def egglog_program(histories: Sequence[History]) -> str:
    program = _Program()
    for history in histories:
        program.add(history)
    return "\n".join(program.lines())


def networkx_graph(history: History) -> "nx.MultiDiGraph[Any]":
    import networkx as nx

    graph = history.graph
    found: nx.MultiDiGraph[Any] = nx.MultiDiGraph()
    for c, t in enumerate(graph.types):
        given = graph.constants.get(c, graph.leaves.get(c))
        found.add_node(c, kind="class", type=t, label=str(t if given is None else f"{t} {given}"))
    for c, nodes in enumerate(graph.nodes):
        for i, (op, args) in enumerate((x, row) for x in nodes for row in nodes[x]):
            found.add_node((c, i), kind="node", operator=op, label=op.label)
            found.add_edge(c, (c, i), label="has")
            for place, operand in enumerate(args):
                found.add_edge((c, i), operand, label=f"operand {place}")
        found.add_edges_from(((c, other) for other in graph.offers.get(c, ())), label="offer")
    return found
