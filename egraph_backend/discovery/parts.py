"""What replacements are built from: the usual operations, and what each instruction means."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ..api import Selector
from ..ir import core, integers
from ..ir.term import Term, postorder, substitute, var
from ..ir.types import Type, i1
from ..machine.instruction import Instruction
from .arrays import Array, Run, drawn, is_supported, is_word
from .prices import prices
from .windows import Window

_BINARY = (
    *(core.ADD, core.SUB, core.AND, core.OR, core.XOR),
    *(integers.SHL, integers.SRL, integers.SRA, integers.ROTL),
    *(integers.UMIN, integers.UMAX, integers.SMIN, integers.SMAX),
    *(integers.UADDSAT, integers.USUBSAT, core.MUL),
)
_UNARY = (integers.ABS, core.CTPOP, core.CTLZ, integers.CTTZ)
_MOST_OPERANDS, _MOST_TERMS = 4, 12
_TESTS = 256

Signature = tuple[tuple[Type, bool], ...]
"""For each operand its type, and whether it must be a constant."""


class Part(NamedTuple):
    term: Term
    parameters: tuple[Term, ...]
    cost: float
    is_instruction: bool = False

    @property
    def signature(self) -> Signature:
        return tuple((p.type, p.data.constant) for p in self.parameters)

    def __call__(self, *operands: Term) -> Term:
        return substitute(self.term, dict(zip(self.parameters, operands, strict=True)))


def _usual(t: Type, source: Type) -> Iterator[Term]:
    """The operations from one type to another, or to the same."""
    a, b = var("a", source), var("b", source)
    if t is not source:
        yield from [a.zext(t), a.sext(t)] if t.width > source.width else [a.trunc(t)]
        if t is i1:
            yield from (core.SETCC(a, b, condition) for condition in core.CONDITIONS)
    elif t is i1:
        yield from (a & b, a | b, a ^ b)
    else:
        yield from (operation(a, b) for operation in _BINARY)
        yield from (operation(a) for operation in _UNARY)
        yield from (a & ~b, a | ~b)
        yield core.SELECT(var("x", i1), a, b)
        if t.width % 16 == 0:
            yield integers.BSWAP(a)


def _meanings(instruction: Instruction) -> Iterator[Part]:
    parameters = instruction.parameters
    if len(parameters) > _MOST_OPERANDS or not all(is_word(p.type) for p in parameters):
        return
    for _, term in instruction.patterns:
        terms = postorder([term])
        is_plain = is_word(term.type) and all(is_supported(t.op) for t in terms if t.args)
        if is_plain and term.args and len(terms) <= _MOST_TERMS:
            used = tuple(p for p in parameters if p in terms)
            yield Part(term, used, instruction.count + instruction.stall, is_instruction=True)


def _distinct(parts: list[Part]) -> list[Part]:
    """Less those that an earlier one computes for no more."""
    rng, columns = np.random.default_rng(0), dict[tuple[int, Type], Array]()

    def run(part: Part, order: tuple[Term, ...]) -> tuple[Array, Array]:
        for i, p in enumerate(order):
            if (i, p.type) not in columns:
                columns[i, p.type] = drawn(rng, p.type, (_TESTS,), [])
        done = Run({p: columns[i, p.type] for i, p in enumerate(order)})
        return done(part.term), done.open

    kept: dict[object, list[tuple[Part, Array, Array]]] = defaultdict(list)
    for part in parts:
        for order in permutations(part.parameters):
            values, is_open = run(part, order)
            if any(
                (is_open | ((values == theirs) & ~is_theirs_open)).all()
                and other.cost <= part.cost
                and all(
                    p.data.constant >= q.data.constant
                    for p, q in zip(order, other.parameters, strict=True)
                )
                for other, theirs, is_theirs_open in kept[part.term.type, *(p.type for p in order)]
            ):
                break
        else:
            key = part.term.type, *(p.type for p in part.parameters)
            kept[key].append((part, *run(part, part.parameters)))
    return [part for own in kept.values() for part, _, _ in own]


class Parts:
    """The parts of one target, made as types turn up."""

    def __init__(self, selector: Selector) -> None:
        self._selector, target = selector, selector.target
        self._instructions = [
            (part, instruction.banks[0].uniform)
            for instruction in target.instructions
            if target.has(instruction.needs) and instruction.count
            for part in _meanings(instruction)
        ]
        self._instructions.sort(key=lambda pair: (pair[0].cost, len(postorder([pair[0].term]))))
        self.operators = {t.op for part, _ in self._instructions for t in postorder([part.term])}
        """Those that some instruction covers."""
        self._usual: dict[tuple[Type, Type, bool], list[Part]] = {}
        self._made: dict[tuple[tuple[Type, ...], bool], list[Part]] = {}

    def among(self, types: tuple[Type, ...], *, is_uniform: bool) -> list[Part]:
        """Those that take and give only these types."""
        if (types, is_uniform) not in self._made:
            keys = [(t, source, is_uniform) for t in types for source in types]
            self._price([key for key in keys if key not in self._usual])
            found = [part for key in keys for part in self._usual[key]]
            found += [part for part, needs in self._instructions if is_uniform or not needs]
            self._made[types, is_uniform] = _distinct(
                [p for p in found if all(t.type in types for t in (p.term, *p.parameters))]
            )
        return self._made[types, is_uniform]

    def _price(self, keys: list[tuple[Type, Type, bool]]) -> None:
        self._usual |= {key: [] for key in keys}
        windows = [(key, Window(term, {}, key[2])) for key in keys for term in _usual(*key[:2])]
        found = prices(self._selector, [(window.term, window) for _, window in windows])
        for (key, window), (cost, _) in zip(windows, found, strict=True):
            if any(t.type is i1 for t in window.terms):  # Its price includes moving the condition.
                cost = min(cost, 1)
            if cost < math.inf:
                self._usual[key].append(Part(window.term, tuple(window.variables), cost))
