"""Where in an e-graph each instruction's patterns occur."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from operator import itemgetter

from ..ir.evaluate import compile_terms, evaluate
from ..ir.operation import Operator
from ..ir.term import Term, Variable
from ..ir.types import Type
from ..machine.cpu import Cpu
from ..machine.instruction import Bank, Instruction
from ..rewrite.egraph.encoded import static_terms
from ..rewrite.egraph.graph import Graph


@dataclass
class Form:
    """One pattern of an instruction."""

    instruction: Instruction
    result: int
    slots: list[int]
    """Where each operand's class is."""
    derived: dict[int, Term] = field(default_factory=dict)
    """Slots that must hold a constant which follows from the immediates."""

    @cached_property
    def operands(self) -> Callable[[tuple[int, ...]], tuple[int, ...]]:
        """From the classes in all slots, those of the operands."""
        if len(self.slots) > 1:
            return itemgetter(*self.slots)
        return itemgetter(slice(self.slots[0], self.slots[0] + 1) if self.slots else slice(0))

    def agrees(self, graph: Graph, slots: tuple[int, ...]) -> bool:
        values = [graph.constants.get(slots[s], 0) for s in self.slots]
        return self._evaluate(values) == [graph.constants.get(slots[s]) for s in self.derived]

    @cached_property
    def _evaluate(self) -> Callable[[Sequence[int]], list[int]]:
        return compile_terms(self.instruction.parameters, list(self.derived.values()))


Pairs = tuple[tuple[int, int], ...]


@dataclass(eq=False)
class Shape:
    """The forms that ask the same of their slots."""

    same: Pairs
    """Slots that must hold one class."""
    literals: Pairs
    """Slots that must hold a certain constant."""
    forms: list[Form] = field(default_factory=list)

    def admits(self, graph: Graph, slots: tuple[int, ...]) -> bool:
        for slot, bits in self.literals:
            if graph.constants.get(slots[slot]) != bits:
                return False
        return not self.same or all(slots[a] == slots[b] for a, b in self.same)


class _Trie:
    """Patterns with a common start. Slot 0 is the root, and each node's operands take the next."""

    def __init__(self) -> None:
        self.shapes: dict[tuple[Pairs, Pairs], Shape] = {}
        self.steps: dict[int, dict[Operator, _Trie]] = defaultdict(lambda: defaultdict(_Trie))
        """By a slot, and the operator of a node in its class."""

    def add(self, instruction: Instruction, result: int, pattern: Term) -> None:
        """A pattern that leaves an operand open, as a second result may, is left out."""
        static, terms, trie = static_terms([pattern]), [pattern], self
        first: dict[Term, int] = {}
        same, literals, derived = [], [], {}
        for slot, term in enumerate(terms):
            if first.setdefault(term, slot) != slot:
                same.append((first[term], slot))
            elif term.value is not None:
                literals.append((slot, term.value))
            elif term in static and term.args:
                derived[slot] = term
            elif term.args:
                trie = trie.steps[slot][term.op]
                terms += term.args
        if all(p in first for p in instruction.parameters):
            key = tuple(same), tuple(literals)
            form = Form(instruction, result, [first[p] for p in instruction.parameters], derived)
            trie.shapes.setdefault(key, Shape(*key)).forms.append(form)
        elif result == 0:
            raise TypeError(f"{instruction}: each operand must stand alone somewhere in {pattern}")


class Matcher:
    """A CPU's instructions, indexed by the bank of their result and the root of their patterns."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.moves: dict[Bank, list[Instruction]] = defaultdict(list)
        """Those whose result is their operand: copies, constants and addresses."""
        self.rank = {instruction: i for i, instruction in enumerate(instructions)}
        self.builds = lru_cache(1 << 16)(self._builds)
        self._builders: dict[Bank, list[Instruction]] = defaultdict(list)
        self._pending: dict[Bank, dict[Operator, list[tuple[Instruction, int, Term]]]]
        self._pending = defaultdict(lambda: defaultdict(list))
        """A pattern is compiled when its root first turns up."""
        self._tries: dict[Bank, _Trie] = defaultdict(_Trie)
        for instruction in instructions:
            if instruction.builds:
                self._builders[instruction.banks[0]].append(instruction)
            for result, pattern in instruction.patterns:
                bank = instruction.banks[result]
                if not isinstance(pattern.data, Variable):
                    self._pending[bank][pattern.op].append((instruction, result, pattern))
                elif result == 0:
                    self.moves[bank].append(instruction)
        self.latency = cache(self._latency)

    def _latency(self, op: Operator) -> float:
        """An estimate: that of the quickest instruction whose pattern is this operator alone."""
        found = (each.latency * bool(each.count) for each in self._by_root.get(op, ()))
        return min(found, default=1)

    @cached_property
    def _by_root(self) -> dict[Operator, list[Instruction]]:
        found = defaultdict(list)
        for instruction in self.rank:
            for _, pattern in instruction.patterns if not instruction.is_inline else ():
                if not any(a.args for a in pattern.args):
                    found[pattern.op].append(instruction)
        return found

    def matches(self, graph: Graph, c: int, bank: Bank) -> list[tuple[Shape, tuple[int, ...]]]:
        """Each shape that gives class `c` in this bank, with the class in each of its slots."""
        nodes, root, pending = graph.nodes, self._tries[bank], self._pending[bank]
        for op in filter(pending.__contains__, nodes[c]):
            for entry in pending.pop(op):
                root.add(*entry)
        found = []
        states: list[tuple[_Trie, tuple[int, ...]]] = [(root, (c,))]
        for trie, slots in states:
            for shape in trie.shapes.values():
                if not (shape.literals or shape.same) or shape.admits(graph, slots):
                    found.append((shape, slots))
            for slot, children in trie.steps.items():
                for op, rows in nodes[slots[slot]].items():
                    if op in children:
                        for args in rows:
                            states.append((children[op], slots + args))
        return found

    def _builds(self, bank: Bank, t: Type, bits: int) -> list[tuple[Instruction, list[int]]]:
        """The instructions that give a constant, each with its operands."""
        found = []
        for instruction in self._builders.get(bank, ()):
            if instruction.builds and instruction.meanings[0].type is t:
                for proposal in instruction.builds(bits):
                    pairs = zip(instruction.parameters, proposal, strict=True)
                    given = {p: value & p.type.mask for p, value in pairs}
                    if evaluate(instruction.meanings[0], given) == bits:
                        found.append((instruction, list(given.values())))
        return found


@cache
def matcher_of(cpu: Cpu) -> Matcher:
    return Matcher([each for each in cpu.instructions if cpu.has(each.needs)])
