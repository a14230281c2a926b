"""Whether one function refines another: it does only what the other may do."""

from functools import partial
from typing import NamedTuple

from ...errors import Unsupported
from ...frontend.llvm.module import Module
from ...ir.ieee import to_float
from ...ir.types import Type, i8
from ...smt.decide import Ladder, satisfy
from ...smt.gates import Gate, variables
from ...smt.solver import Model
from ..claim import Goal
from ..counterexample import shrunk, value_of
from ..prove import constants, settle
from .meaning import Datum
from .running import Run, Start


class Judgement(NamedTuple):
    verdict: str
    reason: str = ""
    counterexample: list[str] = []


class Refinement:
    def __init__(self, module: Module, source: str, target: str) -> None:
        self._start = start = Start()
        self._old, self._new = old, new = Run(module, source, start), Run(module, target, start)
        if old.signature != new.signature:
            raise Unsupported("two functions of different types")
        c, read = start.circuit, old.meanings.expander.read
        self._compared: list[tuple[str, Datum, Datum]] = []
        """Each lane of the result and each byte written: in the source, and in the target."""
        for (t, a), (_, b) in zip(old.results, new.results, strict=False):
            lanes = zip(old.meanings.lanes(a, t), new.meanings.lanes(b, t), strict=True)
            self._compared += [("result", *pair) for pair in lanes]
        for at in dict.fromkeys(x.address for x in (*old.accesses, *new.accesses) if x.writes):
            masks = ((read(run.memory, at), read(run.poison, at)) for run in (old, new))
            a, b = (old.meanings.by_lanes(bits, mask, i8) for bits, mask in masks)
            self._compared.append(("memory", a, b))
        self._faults = list(new.meanings.faults)
        for writes, address, reached in new.accesses:
            alike = (x for x in old.accesses if x.writes >= writes)
            is_old = c.any(c.all([x.reached, c.gate("eq", x.address, address)]) for x in alike)
            what = f"{'writes' if writes else 'reads'} a byte that the source does not"
            self._faults.append((what, c.all([reached, c.invert(is_old)])))
        self.goal = self._goal()

    def _goal(self) -> Goal:
        """For each choice of the target, some choice of the source must match it."""
        c, is_poison = self._start.circuit, self._old.meanings.is_poison
        is_free = c.any(bit for _, bit in self._old.meanings.faults)
        duties, lefts, rights = [c.invert(bit) for _, bit in self._faults], [], []
        for _, a, b in self._compared:
            duties.append(c.any([is_poison(a), c.invert(is_poison(b))]))
            lefts.append(c.gate("ite", c.any([is_free, is_poison(a)]), b.bits, a.bits))
            rights.append(b.bits)
        left, right = c.concat([*lefts, c.any([is_free, c.all(duties)])]), [*rights, c.true]
        own, used = self._old.meanings.expander.choices, variables([left])
        return Goal(c, c.true, left, c.concat(right), {v: own[v] for v in own if v in used})

    def judge(self, ladder: Ladder) -> Judgement:
        model = settle(self.goal, ladder)
        if model is False:
            return Judgement("proved")
        if not isinstance(model, dict) or not self._refutes(model):
            return Judgement("unknown", "the solver gave up")
        if self._old.is_inexact or self._new.is_inexact:
            return Judgement("unknown", "it may rest on the bounds of an object, which are unknown")
        return self._described(shrunk(model, self._refutes))

    def _refutes(self, model: Model) -> bool:
        c, goal = self._start.circuit, self.goal
        same = c.gate("eq", goal.left, goal.right)
        inputs = {v: model.get(v, 0) for v in variables([same]) if v not in goal.choices}
        return satisfy(c, c.true, c.rebuild([same], constants(c, inputs))[0]) is False

    def _described(self, model: Model) -> Judgement:
        c, old, new = self._start.circuit, self._old, self._new

        value = partial(value_of, c, model=model)

        def text(t: Type, datum: Datum) -> str:
            lanes = old.meanings.lanes(datum, t)
            texts = ["poison" if value(x.poison) else _number(value(x.bits), t) for x in lanes]
            return f"{t} <{', '.join(texts)}>" if t.lanes else f"{t} {texts[0]}"

        def lines(named: list[tuple[str, Type, Datum, Gate]]) -> list[str]:
            return [f"  {name} = {text(t, x)}" for name, t, x, runs in named if value(runs)]

        shown = ["inputs", *lines(old.named[: old.parameters])]
        cells = {value(at): value(byte) for at, byte in self._start.memory.reads.items()}
        shown += [f"  memory at {at:#x} = {byte:#04x}" for at, byte in sorted(cells.items())]
        for title, run in (("source", old), ("target", new)):
            shown += [title, *lines(run.named[run.parameters :])]
            shown += [f"  ret {text(t, datum)}" for t, datum in run.results]
        reasons = [f"the target {what}" for what, bit in self._faults if value(bit)]
        for where, a, b in self._compared:
            if not value(a.poison) and value(b.poison):
                reasons.append(f"the target's {where} is more poisonous")
            elif not value(a.poison) and value(a.bits) != value(b.bits):
                reasons.append(f"the target's {where} differs")
        if self.goal.choices:
            shown.append("the source is shown with one of its choices; none of them matches")
        return Judgement("refuted", next(iter(reasons), "the target differs"), shown)


def _number(bits: int, t: Type) -> str:
    if t.is_float:
        return f"{to_float(bits, t.element)} ({bits:#x})"
    return f"{t.element.signed(bits)} ({bits:#x})" if t.width > 1 else str(bool(bits)).lower()
