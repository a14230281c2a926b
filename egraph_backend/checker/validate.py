"""The verdict on each selected function: a proof along every path, or else runs on drawn inputs."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from ..conveniences import Top
from ..errors import Unsupported
from ..ir import function as ir
from ..ir.term import postorder
from ..ir.types import f80
from ..isel.results import Refused, Selected, Selection
from ..machine.code import MachineFunction
from ..machine.target import Target
from ..smt.decide import GLANCE, PLAIN_METHODS, Ladder
from ..smt.gates import Gate, variables
from ..smt.solver import Model, restart
from ..verify.limit import OutOfTime, limited
from ..verify.prove import constants
from .cuts import unproved
from .machine import Machine
from .pairing import Form, Pairing, has_cycle
from .poison import DIVISIONS
from .source import Source
from .trace import differences, effects, strays
from .world import Skip, TooLong, Trial, Undefined, World, Wrong

VERDICTS = ("proved", "tested", "skipped", "wrong")

_MOST_PATHS = 48
_SECONDS = 240
"""Of processor time: the last guard on a proof by cut points, which counts its work."""
_ENOUGH, _MOST_TRIALS, _TRIAL_STEPS = 40, 200, 60_000
"""Testing ends after so many defined inputs, so many inputs, or so many steps in all."""


@dataclass(frozen=True)
class Checked:
    file: str
    function: str
    verdict: str
    reason: str = ""
    inputs: int = 0
    """How many defined inputs were compared, for a function that is only tested."""
    counterexample: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        head = f"{self.verdict:8} {self.file}: {self.function}"
        tried = f"{self.inputs} inputs" if self.inputs else ""
        if detail := "; ".join(filter(None, [tried, self.reason])):
            head += f" ({detail})"
        return "\n    ".join([head, *self.counterexample])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)


class _Refuted(Exception):
    def __init__(self, reason: str, lines: list[str]) -> None:
        self.reason, self.lines = reason, lines


Difference = tuple[str, Gate | None, Gate | None, Gate]


class _Validator:
    def __init__(self, source: ir.Function, machine: Callable[[World], Machine]) -> None:
        self.source, self.machine = source, machine
        self.has_same_accesses = True
        """False if LLVM's preparation may have widened a load, or moved one out of a branch."""
        statements = [s for b in source.blocks for s in (*b.phis, *b.body, b.terminator)]
        terms = postorder(t for s in statements for t in ir.operands_of(s))
        self.constants = [term.data for term in terms if term.value]

    def _run(self, world: World) -> list[Difference]:
        """All that may differ between the two on this path."""
        machine, budget, true = self.machine(world), world.steps, world.circuit.true
        lanes = [Source(self.source, machine, lane) for lane in range(machine.lanes)]
        traces = [lane.run() for lane in lanes]
        spent = budget - world.steps
        world.steps = 64 * spent + 4 * budget
        try:
            runs = machine.run()
        except Wrong as error:
            return [(str(error), None, None, true)]
        except TooLong:
            if isinstance(world, Trial) and "long block" not in world.notes:
                return [("the machine code runs on where the source ends", None, None, true)]
            raise
        found: list[Difference] = []
        unit = machine.unit if self.has_same_accesses else lambda space: None
        for lane, (wanted, got) in enumerate(zip(traces, runs, strict=True)):
            shapes = [
                [(e.kind, [v.bits.width for v in e.values]) for e in t] for t in (wanted, got)
            ]
            if shapes[0] != shapes[1][: len(wanted)]:
                return [("the calls and the return are not those of the source", None, None, true)]
            for n, (a, b) in enumerate(zip(wanted, got, strict=False), 1):
                where = f" at call {n}" if a.kind == "call" else ""
                if len(lanes) > 1:
                    where += f" in lane {lane}"
                faults = [*effects(world, a, b), *strays(world, a, b, unit)]
                found += [(what + where, x, y, bit) for what, x, y, bit in differences(world, a, b)]
                found += [(what + where, None, None, bit) for what, bit in faults]
        world.steps = budget - spent
        if found := [difference for difference in found if difference[3].value != 0]:
            machine.excuse(lanes)
        return found

    def prove(self) -> bool:
        """Whether every path is proved, and some input is defined."""
        if has_cycle(self.source):
            return False
        pending: list[list[bool]] = [[]]
        is_met, is_whole, ladder = False, True, Ladder(GLANCE, PLAIN_METHODS)
        for _ in range(_MOST_PATHS):
            world = World(pending.pop())
            c = world.circuit
            try:
                found = self._run(world)
            except Undefined:
                found = []
            except (TooLong, RecursionError):
                return False
            is_whole = is_whole and "only tested" not in world.notes
            given = c.all([world.path, world.defined])
            model = ladder.satisfy(c, given, c.any(bit for *_, bit in found))
            if model is None:
                return False
            if isinstance(model, dict):
                # The solver takes a power or a logarithm as any function, so it may be mistaken.
                if not any(_value(world, bit, model) for *_, bit in found):
                    return False
                raise _refutation(world, found, model)
            is_met = is_met or isinstance(ladder.satisfy(c, c.true, given), dict)
            if not (pending := pending + world.others):
                return is_met and is_whole
        return False

    def test(self, share: float = 1) -> tuple[int, str]:
        """How many defined inputs agree, and if none, why."""
        count, steps, why = 0, 0, "the source has undefined behaviour on every input tried"
        for seed in range(_MOST_TRIALS):
            world = Trial(seed, self.constants)
            try:
                if found := self._run(world):
                    raise _refutation(world, found, {})
                count += 1
            except Undefined:
                pass
            except TooLong:
                why = "the source runs too long on every defined input tried"
            steps += Trial.steps - world.steps + len(world.circuit) // 4
            if count >= _ENOUGH * share or steps > _TRIAL_STEPS * share:
                break
        return count, why


def _has_long_double(function: ir.Function) -> bool:
    terms = (t for s in function.statements for t in (*ir.operands_of(s), *ir.results_of(s)))
    return any(term.type is f80 for term in postorder(terms))


def _value(world: World, gate: Gate, model: Model) -> int:
    known = constants(world.circuit, {v: model.get(v, 0) for v in variables([gate])})
    return int(world.circuit.rebuild([gate], known)[0].data)


def _refutation(world: World, found: list[Difference], model: Model) -> _Refuted:
    value = partial(_value, world, model=model)
    what, wanted, got, _ = next(difference for difference in found if value(difference[3]))
    if wanted and got:
        what = f"{what} is {value(got):#x}, not {value(wanted):#x}"
    lines = [f"{name} = {value(gate):#x}" for name, gate in world.inputs.items()]
    cells = sorted({(name, value(at), value(byte)) for name, at, byte in world.cells()})
    for _, run in groupby(enumerate(cells[:128]), lambda p: (p[1][0], p[1][1] - p[0])):
        row = [cell for _, cell in run]
        lines.append(f"{row[0][0]} at {row[0][1]:#x} = {bytes(b for *_, b in row).hex(' ')}")
    return _Refuted(what, lines)


def simulator(target: Target) -> type[Machine]:
    return importlib.import_module(target.simulator).Simulator if target.simulator else Machine


def prover(target: Target) -> type[Machine]:
    """The machine of a proof by cut points, which has one lane."""
    module = importlib.import_module(target.simulator) if target.simulator else None
    return getattr(module, "Prover", simulator(target))


def _from_form(form: Form, code: MachineFunction, target: Target, seconds: int) -> str | None:
    machine, source = prover(target), form.function
    try:
        with limited(seconds, f"proving {source.symbol}"):
            return unproved(form, code, lambda world: machine(world, code, source, target))
    except OutOfTime:
        restart()  # The solver may have been stopped in the middle of a question.
        return f"all of it within {seconds} seconds"
    except (Skip, Wrong) as error:
        return str(error)
    except RecursionError:
        return "a chain of values that is too long"


def _divides_by_estimate(source: ir.Function, code: MachineFunction) -> bool:
    """The rules for that are only tested, and the solver would spend its time in vain."""
    terms = (s.term for s in source.statements if isinstance(s, ir.Define))
    if not any(t.op.operation in DIVISIONS and t.args[1].value is None for t in terms):
        return False
    meanings = postorder(term for instr in code.instructions for term in instr.instruction.meanings)
    return any(term.op.operation.errors for term in meanings if term.args)


def by_cut_points(pairing: Pairing, symbol: str, code: MachineFunction) -> Form | str:
    """The form of the IR against which the code is proved, or else what is not proved."""
    *first, last = pairing.forms(symbol)
    if _divides_by_estimate(last.function, code):
        return "a division that rests on the error of an estimate"
    for form in first:
        if _from_form(form, code, pairing.target, _SECONDS) is None:
            return form
    return _from_form(last, code, pairing.target, _SECONDS) or last


def check_function(pairing: Pairing, symbol: str, selected: Selected) -> Checked:
    selection = pairing.selection
    file, name, target = selection.source.name, selected.name, selection.target
    machine = simulator(target)
    restart()
    try:
        source = selection.source.function(symbol, literal=True)
        if _has_long_double(source):
            raise Skip("`x86_fp80` has no meaning in the checker")
        validator = _Validator(source, lambda w: machine(w, selected.code, source, target))
        before, after = (m.opcodes[symbol] for m in (selection.source, selection.module))
        is_plain = before["load"] == after["load"] and not before["br"] and not before["switch"]
        validator.has_same_accesses = is_plain or machine.keeps_accesses
        rest = by_cut_points(pairing, symbol, selected.code)
        if isinstance(rest, Form):
            if rest.is_given:
                return Checked(file, name, "proved")
            with suppress(Skip):
                validator.test(share=0.05)  # These runs cover the preparation as well.
            return Checked(file, name, "proved", "after LLVM's passes on loops and memory")
        if validator.prove():
            return Checked(file, name, "proved")
        count, why = validator.test()
    except _Refuted as fault:
        return Checked(file, name, "wrong", fault.reason, counterexample=fault.lines)
    except (Skip, Unsupported) as error:
        return Checked(file, name, "skipped", str(error))
    if not count:
        return Checked(file, name, "skipped", f"{why}; not proved: {rest}")
    return Checked(file, name, "tested", f"not proved: {rest}", count)


def check_selection(selection: Selection) -> list[Checked]:
    """A verdict for each function. One that was not selected is skipped."""
    pairing = Pairing(selection, prover(selection.target))
    return [
        Checked(selection.source.name, outcome.name, "skipped", f"not selected: {outcome.reason}")
        if isinstance(outcome, Refused)
        else check_function(pairing, symbol, outcome)
        for symbol, outcome in selection.outcomes.items()
    ]
