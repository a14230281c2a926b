"""Candidates for new instructions: windows of code, with their constants as immediates."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from ..emit.customs import keeps_low_bits, retyped
from ..frontend.llvm.module import Module
from ..ir import core, integers
from ..ir.operation import Operator, may_trap
from ..ir.term import Term, Variable, const_var, postorder, shared, substitute
from ..ir.types import i32, i64
from ..machine.custom import Custom
from ..machine.target import Target
from ..rewrite import Rewrite
from .source import Import, Writer, import_lines, name_for
from .windows import Window

_MACHINE = "egraph_backend.machine"
_SHIFTS = (integers.SHL, integers.SRL, integers.SRA, integers.ROTL, integers.ROTR)
_WIRING = (core.TRUNCATE, core.ZERO_EXTEND, core.SIGN_EXTEND)
_IMMEDIATE_BITS, _MOST_IMMEDIATES = 12, 2
_PER_CYCLE = 2
"""How many simple operations in a row are taken to fit into one cycle."""


@dataclass(frozen=True)
class Limits:
    operands: int = 3
    """The registers that an instruction may read."""
    depth: int = 3
    """Its longest chain of operations. Truncations and extensions do not count."""


@dataclass(eq=False)
class Candidate:
    term: Term
    """Over variables, some of which are constants."""
    latency: int
    estimates: dict[Module, float] = field(default_factory=lambda: defaultdict(float))
    """The gain that its windows promise, in each program."""

    @cached_property
    def key(self) -> Hashable:
        """The same for candidates that differ only in the order of commuting operands."""
        keys: dict[Term, str] = {}
        for t in postorder([self.term]):
            parts = [keys[a] for a in t.args]
            if t.args and t.op.commutes:
                parts.sort()
            keys[t] = f"{t.op.name}{parts}{t.value}{getattr(t.data, 'constant', '')}"
        return keys[self.term], len(keys)

    @cached_property
    def amounts(self) -> dict[Term, int]:
        """The immediates by which it shifts, with the bits that each takes."""
        shifts = (t for t in postorder([self.term]) if t.op.operation in _SHIFTS)
        return {t.args[1]: (t.width - 1).bit_length() for t in shifts if _is_immediate(t.args[1])}

    @cached_property
    def is_particular(self) -> bool:
        """Whether it has an immediate where other programs may have a variable."""
        return any(_is_immediate(t) and t not in self.amounts for t in postorder([self.term]))

    @cached_property
    def stem(self) -> str:
        return name_for(Rewrite(self.term, self.term)).partition("_to_")[0].upper()

    def source(self, name: str, doc: Sequence[str] = ()) -> tuple[str, set[Import]]:
        writer = Writer(Rewrite(self.term, self.term), None)
        writer.imports = {(_MACHINE, "custom")}
        memory = [v for v in writer.names if v.type.is_memory]
        variables = sorted(
            (v for v in writer.names if v not in memory), key=lambda v: v.data.constant
        )
        writer.names |= dict.fromkeys(memory, "memory")
        parameters = [f"memory: {writer.use(_MACHINE, 'Memory')}" for _ in memory]
        parameters += map(writer.parameter, variables)
        options = [f"latency={self.latency}"]
        for amount, bits in self.amounts.items():
            kind = writer.use(_MACHINE, "Immediate")
            options.append(f"{writer.names[amount]}={kind}.unsigned({bits})")
        lines = [
            f"@custom({', '.join(options)})",
            f"def {name}({', '.join(parameters)}):",
            *(f'    """{line}"""' for line in doc),
            f"    return {writer.text(self.term)}\n",
        ]
        return "\n".join(lines), writer.imports

    def custom(self, name: str) -> Custom:
        """Made from its text, so that what is measured is what is written."""
        (text, imports), names = self.source(name), dict[str, Any](__name__="discovered")
        exec(compile(import_lines(imports) + text, "<discovered>", "exec"), names)
        made: Custom = names[name]
        return made


def _is_immediate(term: Term) -> bool:
    return isinstance(term.data, Variable) and term.data.constant


def candidate(window: Window, limits: Limits, target: Target) -> Candidate | None:
    """None if the window is past the limits, or has a constant that no instruction would hold."""
    too_deep = _longest(window.term, lambda t: t.op.operation not in _WIRING) > limits.depth
    registers = [v for v in window.variables if not v.type.is_memory]
    if too_deep or len(registers) > limits.operands:
        return None
    amounts = {t.args[1] for t in window.terms if t.op.operation in _SHIFTS}
    immediates: dict[Term, Term] = {}
    for constant in window.constants:
        is_mask = not constant.data & constant.data + 1 and constant not in amounts
        value = constant.type.signed(constant.data)
        if abs(2 * value + 1) < 1 << _IMMEDIATE_BITS and (
            constant in amounts or value not in (0, -1)
        ):
            immediates[constant] = const_var(f"c{len(immediates)}", constant.type)
        elif not is_mask:
            return None
    if len(immediates) > _MOST_IMMEDIATES:
        return None
    (term,) = shared([substitute(window.term, immediates)])
    if may_trap([term]):
        return None
    if term.type is i32 and keeps_low_bits(term):  # The wide one serves both.
        term = retyped(term, i64)[term]
    return Candidate(term, max(math.ceil(_longest(term, lambda t: _delay(t, target))), 1))


@cache
def latencies(target: Target) -> dict[Operator, float]:
    """Of the quickest instruction that does an operation alone, or with an extension."""
    found: dict[Operator, float] = {}
    for each in target.instructions:
        if each.count < 2 and target.has(each.needs):
            terms = postorder(each.meanings)
            steps = [t.op for t in terms if t.args and t.op.operation not in _WIRING]
            if len(steps) == 1 and all(t.value is None for t in terms):
                found[steps[0]] = min(each.latency, found.get(steps[0], math.inf))
    return found


def _delay(term: Term, target: Target) -> float:
    """In cycles. What is slow on the CPU, such as a multiply or a load, takes as long here."""
    if (latency := latencies(target).get(term.op, 1)) > 1:
        return latency
    return 0 if term.op.operation in _WIRING else 1 / _PER_CYCLE


def _longest(root: Term, weight: Callable[[Term], float]) -> float:
    ready: dict[Term, float] = {}
    for term in postorder([root]):
        ready[term] = max((ready[a] + weight(term) for a in term.args), default=0)
    return ready[root]
