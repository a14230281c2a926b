"""The verdict on one rewrite."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from random import Random

from ..rewrite import Refine, Rewrite
from ..smt.circuit import Circuit
from ..smt.decide import GLANCE, Ladder, relevant, satisfy
from ..smt.evaluation import compile_gates
from ..smt.gates import Gate, cone, variables
from ..smt.samples import Sampler
from ..smt.solver import Model, Query
from .claim import Claim, Goal

Witness = dict[Gate, Gate]
"""A value for each choice of a goal."""

_MOST_SWITCHES = 4
_ROUNDS = 6
TRIES = 3000


@dataclass(frozen=True)
class Outcome:
    verdict: str
    model: Model | None = None
    """The inputs that refute."""


def _aim(c: Circuit, gate: Gate, target: Gate, goal: Goal, witness: Witness) -> None:
    """Give each choice that flows straight into the result the bits of `target` at its place."""
    pending, seen = [(gate, target)], set()
    while pending:
        pair = gate, target = pending.pop()
        if pair in seen:
            continue
        seen.add(pair)
        if gate in goal.choices:
            witness[gate] = target
        elif gate.kind == "slice" and (whole := gate.args[0]) in goal.choices:
            old, end = witness[whole], gate.data + gate.width
            below = [c.slice(old, 0, gate.data)] if gate.data else []
            above = [c.slice(old, end, old.width - end)] if end < old.width else []
            witness[whole] = c.concat([*below, target, *above])
        elif gate.kind == "concat":
            at = 0
            for part in gate.args:
                pending.append((part, c.slice(target, at, part.width)))
                at += part.width
        elif gate.kind in ("ite", "and", "or"):
            pending += [(arm, target) for arm in gate.args[-2:]]
        elif gate.kind == "xor" and gate.args[1].value is not None:
            pending.append((gate.args[0], c.gate("xor", target, gate.args[1])))


def _witnesses(goal: Goal) -> list[Witness]:
    """The result's own bits where they fit, and each setting of the one-bit choices."""
    c = goal.circuit
    witness: Witness = {}
    for choice, default in goal.choices.items():
        witness[choice] = c.rebuild([default], witness)[0]
    if witness:
        _aim(c, goal.left, goal.right, goal, witness)
    switches = [choice for choice in witness if choice.width == 1][:_MOST_SWITCHES]
    settings = product((c.true, c.false), repeat=len(switches)) if switches else ()
    return [witness, *({**witness, **dict(zip(switches, s, strict=True))} for s in settings)]


def _misses(goal: Goal, witnesses: list[Witness]) -> Gate:
    c = goal.circuit
    lefts = (c.rebuild([goal.left], w)[0] if w else goal.left for w in witnesses)
    return c.invert(c.any([c.gate("eq", left, goal.right) for left in lefts]))


def _resolve(goal: Goal, model: Model) -> Model | bool | None:
    """Values of the choices that mend one input, or False if it truly refutes the goal."""
    if not goal.choices:
        return False
    c, same = goal.circuit, goal.circuit.gate("eq", goal.left, goal.right)
    fixed = {
        v: c.const(model.get(v, 0), v.width) for v in variables([same]) if v not in goal.choices
    }
    return satisfy(c, c.true, c.rebuild([same], fixed)[0])


def _generalize(goal: Goal, first: Witness, model: Model, mended: Model) -> Witness:
    """A witness that serves this input: of subterms of the right side, or else of constants."""
    c, inner = goal.circuit, cone([goal.right])
    same = c.gate("eq", goal.left, goal.right)
    options = [[first[v], *(g for g in inner if g.width == v.width)] for v in goal.choices]
    gates = list({gate: None for row in options for gate in row})
    inputs = [v for v in variables([same, *gates]) if v not in goal.choices]
    given = [model.get(v, 0) for v in inputs]
    values = dict(zip(gates, compile_gates(inputs, gates)(*given), strict=True))
    run = compile_gates([*inputs, *goal.choices], [same])
    for picked in islice(product(*options), 4096):
        if run(*given, *(values[gate] for gate in picked))[0]:
            return dict(zip(goal.choices, picked, strict=True))
    return {v: c.const(mended.get(v, 0), v.width) for v in goal.choices}


def settle(goal: Goal, ladder: Ladder) -> Model | bool | None:
    """A counterexample, False if there is none, or None. Only the ladder ever proves."""
    c, witnesses = goal.circuit, _witnesses(goal)
    for _ in range(_ROUNDS):
        misses = _misses(goal, witnesses)
        given = relevant(c, goal.given, misses)
        model = ladder.satisfy(c, given, misses)
        if not isinstance(model, dict):
            return model
        if given is not goal.given:
            rest = satisfy(c, c.true, c.rebuild([goal.given], constants(c, model))[0])
            if not isinstance(rest, dict):
                return False if ladder.satisfy(c, c.true, goal.given) is False else None
            model = {**rest, **model}
        mended = _resolve(goal, model)
        if not isinstance(mended, dict):
            return model if mended is False else None
        witnesses.append(_generalize(goal, witnesses[0], model, mended))
    return ladder.solve(counterexamples(goal))


def constants(c: Circuit, model: Model) -> dict[Gate, Gate]:
    return {variable: c.const(value, variable.width) for variable, value in model.items()}


def counterexamples(goal: Goal) -> Query:
    """The goal's negation as it stands, with no help."""
    c = goal.circuit
    return Query(c.all([goal.given, c.invert(c.gate("eq", goal.left, goal.right))]), goal.choices)


def trials(claim: Claim, random: Random, tries: int) -> Iterator[tuple[Model, bool]]:
    """Inputs that meet the guard, with real computed constants, and whether each one refutes."""
    c, goal = claim.circuit, claim.goal(claim.pairs or [(claim.circuit.true,) * 2])
    calls: dict[Gate, Gate] = {}
    for variable, call in claim.computed.items():
        calls[variable] = c.rebuild([call], calls)[0]
    given, misses = c.rebuild([goal.given, _misses(goal, _witnesses(goal))], calls)
    sampler = Sampler(given, misses)

    def samples() -> Iterator[tuple[Model, int]]:
        """The solver is slow, so it gives a first input only if chance seldom meets the guard."""
        met = 0
        for sample in sampler.some(random, tries, None):
            met += 1
            yield sample
        if met < tries // 10 and isinstance(seed := satisfy(c, c.true, goal.given, GLANCE), dict):
            yield from sampler.some(random, tries, seed)

    for model, missed in samples():
        if missed:
            known = constants(c, {v: model.get(v, 0) for v in variables(calls.values())})
            values = zip(calls, c.rebuild(list(calls.values()), known), strict=True)
            model |= {variable: gate.data for variable, gate in values}
        yield model, bool(missed) and _resolve(goal, model) is False


def refutes(claim: Claim, model: Model) -> bool:
    c, goal = claim.circuit, claim.goal(claim.pairs)
    inputs = [v for v in variables([goal.given, goal.left, goal.right]) if v not in goal.choices]
    known = constants(c, {v: model.get(v, 0) for v in inputs})
    given, same = c.rebuild([goal.given, c.gate("eq", goal.left, goal.right)], known)
    return bool(given.value) and satisfy(c, c.true, same) is False


def prove(claim: Claim, ladder: Ladder, tries: int = TRIES) -> Outcome:
    """`proved`, `refuted`, `tested`, or `unknown` if no input met the guard either."""
    for goal in claim.goals():
        found = settle(replace(goal, given=claim.circuit.all([goal.given, claim.cited])), ladder)
        if isinstance(found, dict) and refutes(claim, found):
            return Outcome("refuted", found)
        if found is not False:
            break
    else:
        return Outcome("proved")
    verdict = "unknown"
    for model, is_wrong in trials(claim, Random(0), tries):
        if is_wrong:
            return Outcome("refuted", model)
        verdict = "tested"
    return Outcome(verdict)


def judge(rewrite: Rewrite, ladder: Ladder, tries: int = TRIES) -> tuple[Claim, Outcome]:
    """Resolving both sides alike is the quickest proof of a refinement, but not the only one."""
    claim = Claim(rewrite)
    outcome = prove(claim, ladder, tries)
    if outcome.model is not None and isinstance(rewrite, Refine):
        claim = Claim(rewrite, apart=True)
        outcome = prove(claim, ladder, tries)
    return claim, outcome
