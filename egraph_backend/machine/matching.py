"""Where in an e-graph each instruction's patterns occur."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..ir.evaluate import compile_terms
from ..ir.operation import Operator
from ..ir.term import Term, Variable
from ..rewrite.encoding import static_terms
from ..rewrite.graph import Graph
from .instruction import Bank, Instruction


class Shape(NamedTuple):
    """A pattern without its instruction. Slot 0 is the root, and each step adds slots."""

    steps: tuple[tuple[int, Operator], ...]
    """The class in this slot has a node with this operator, whose operands take the next slots."""
    same: tuple[tuple[int, int], ...]
    literals: tuple[tuple[int, int], ...]

    def matches(self, graph: Graph, root: int) -> list[tuple[int, ...]]:
        found: list[tuple[int, ...]] = [(root,)]
        nodes = graph.nodes
        for slot, op in self.steps:
            found = [s + args for s in found for args in nodes[s[slot]].get(op, ())]
            if not found:
                return found
        for slot, bits in self.literals:
            found = [s for s in found if graph.constants.get(s[slot]) == bits]
        for a, b in self.same:
            found = [s for s in found if s[a] == s[b]]
        return found


@dataclass
class Form:
    """One pattern of an instruction."""

    instruction: Instruction
    result: int
    slots: list[int]
    """Where each operand's class is."""
    derived: dict[int, Term] = field(default_factory=dict)
    """Slots that must hold a constant which follows from the immediates."""

    def agrees(self, graph: Graph, slots: tuple[int, ...]) -> bool:
        values = [graph.constants.get(slots[s], 0) for s in self.slots]
        return self._evaluate(values) == [graph.constants.get(slots[s]) for s in self.derived]

    @cached_property
    def _evaluate(self) -> Callable[[Sequence[int]], list[int]]:
        return compile_terms(self.instruction.parameters, list(self.derived.values()))


def _compile(instruction: Instruction, result: int, pattern: Term) -> tuple[Shape, Form] | None:
    """None if the pattern leaves an operand open, as a second result may."""
    static, terms = static_terms([pattern]), [pattern]
    first: dict[Term, int] = {}
    steps, same, literals, derived = [], [], [], {}
    for slot, term in enumerate(terms):
        if first.setdefault(term, slot) != slot:
            same.append((first[term], slot))
        elif term.value is not None:
            literals.append((slot, term.value))
        elif term in static and term.args:
            derived[slot] = term
        elif term.args:
            steps.append((slot, term.op))
            terms += term.args
    if not all(p in first for p in instruction.parameters):
        if result == 0:
            raise TypeError(f"{instruction}: each operand must stand alone somewhere in {pattern}")
        return None
    form = Form(instruction, result, [first[p] for p in instruction.parameters], derived)
    return Shape(tuple(steps), tuple(same), tuple(literals)), form


class Matcher:
    """A CPU's instructions, indexed by the bank of their result and the root of their patterns."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.moves: dict[Bank, list[Instruction]] = defaultdict(list)
        """Those whose result is their operand: copies, constants and addresses."""
        self.builders: dict[Bank, list[Instruction]] = defaultdict(list)
        self.rank = {instruction: i for i, instruction in enumerate(instructions)}
        self._patterns: dict[tuple[Bank, Operator], list[tuple[Instruction, int, Term]]]
        self._patterns = defaultdict(list)
        self._shapes: dict[tuple[Bank, Operator], list[tuple[Shape, list[Form]]]] = {}
        for instruction in instructions:
            if instruction.builds:
                self.builders[instruction.banks[0]].append(instruction)
            for result, pattern in instruction.patterns:
                bank = instruction.banks[result]
                if not isinstance(pattern.data, Variable):
                    self._patterns[bank, pattern.op].append((instruction, result, pattern))
                elif result == 0:
                    self.moves[bank].append(instruction)

    def _shapes_of(self, bank: Bank, op: Operator) -> list[tuple[Shape, list[Form]]]:
        grouped: dict[Shape, list[Form]] = defaultdict(list)
        for entry in self._patterns.get((bank, op), ()):
            if compiled := _compile(*entry):
                grouped[compiled[0]].append(compiled[1])
        self._shapes[bank, op] = list(grouped.items())
        return self._shapes[bank, op]

    def matches(self, graph: Graph, c: int, bank: Bank) -> Iterator[tuple[Form, list[int]]]:
        """Each form that gives class `c` in this bank, with the classes of its operands."""
        for op in graph.nodes[c]:
            shapes = self._shapes.get((bank, op))
            for shape, forms in self._shapes_of(bank, op) if shapes is None else shapes:
                for slots in shape.matches(graph, c):
                    for form in forms:
                        if not form.derived or form.agrees(graph, slots):
                            yield form, [slots[s] for s in form.slots]
