"""Faults to plant in machine code, and what `check` makes of them.

    python tests/checker/planting.py CPU COUNT FILE...

plants COUNT faults of each kind in each function that is proved. It lists those that are proved
all the same, and fails if one of them changes a result on a drawn input.
"""

import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from random import Random

from egraph_backend import select
from egraph_backend.checker import validate
from egraph_backend.checker.pairing import Pairing
from egraph_backend.checker.world import Skip
from egraph_backend.ir.evaluate import evaluate
from egraph_backend.machine.code import Apply, Literal, Phi, Pseudo, Register

SECONDS = 3
"""For a proof. A fault that outlasts it is not counted."""
ORDERING = ("S_BARRIER", "WAVE_BARRIER", "ATOMIC_FENCE", "GROUP_BARRIER", "FENCE", "Serialize")


@contextmanager
def changed(thing, field, value):
    right = getattr(thing, field)
    setattr(thing, field, value)
    try:
        yield
    finally:
        setattr(thing, field, right)


def with_operands(instr, new):
    return changed(instr, "operands", tuple(new.get(i, x) for i, x in enumerate(instr.operands)))


def without(block, instr):
    return changed(block, "instrs", [each for each in block.instrs if each is not instr])


def placed(code):
    return [(block, instr) for block in code.blocks for instr in block.instrs]


def opcode(instr):
    return instr.instruction.opcode if isinstance(instr, Apply) else getattr(instr, "opcode", "phi")


def wrong_masks(code):
    """EXEC is not put back, or a branch or a merge takes an earlier mask."""
    earlier = {}
    copies = {x.results[0]: x.operands for _, x in placed(code) if isinstance(x, Phi)}
    for block, instr in placed(code):
        if opcode(instr) == "SI_END_CF":
            yield instr, without(block, instr)
        for i, operand in enumerate(instr.operands):
            is_steering = opcode(instr).startswith(("SI_", "S_AND", "S_OR", "S_CBRANCH_VCC"))
            if is_steering and isinstance(operand, Register):
                others = [
                    r
                    for r in earlier.get(operand.bank, ())
                    if r not in (operand, *copies.get(operand, ()))
                ]
                if others and (operand.bank.type.bits == 1 or isinstance(instr, Pseudo)):
                    yield instr, with_operands(instr, {i: others[-1]})
        if opcode(instr).startswith(("SI_IF", "V_CMP")):
            earlier.setdefault(instr.results[0].bank, []).append(instr.results[0])


def after_divergence(code):
    """Where lanes meet again, they all get the value of one."""
    for block, instr in placed(code):
        is_join = any(opcode(each) in ("SI_END_CF", "SI_ELSE") for each in block.instrs)
        if is_join and isinstance(instr, Phi) and not (bank := instr.results[0].bank).uniform:
            yield instr, changed(instr.results[0], "bank", replace(bank, uniform=True))


def barriers(code):
    """One is dropped, or the store before it moves behind it."""
    for block, instr in placed(code):
        if opcode(instr) in ORDERING:
            yield instr, without(block, instr)
            at = block.instrs.index(instr)
            if at and isinstance(store := block.instrs[at - 1], Apply) and store.instruction.stores:
                moved = [*block.instrs[: at - 1], instr, store, *block.instrs[at + 1 :]]
                yield instr, changed(block, "instrs", moved)


def _commutes(instr, i, j):
    """On a few drawn values."""
    instruction, random = instr.instruction, Random(0)
    if instruction.accesses or instruction.parameters[i].type is not instruction.parameters[j].type:
        return False
    for _ in range(40):
        values = {
            p: operand.bits if isinstance(operand, Literal) else random.getrandbits(p.type.bits)
            for p, operand in zip(instruction.parameters, instr.operands, strict=True)
        }
        a, b = instruction.parameters[i], instruction.parameters[j]
        sides = values, values | {a: values[b], b: values[a]}
        if len({evaluate(instruction.meanings[0], side) for side in sides}) > 1:
            return False
    return True


def _sources(instr):
    """Its register operands, seen through modifiers, by index."""
    found = {}
    for i, operand in enumerate(instr.operands):
        inner = operand.operands if isinstance(operand, Apply) else [operand]
        if len(inner) == 1 and isinstance(inner[0], Register) and inner[0].bank.is_register:
            found[i] = inner[0]
    return found


def swapped_operands(code):
    for _, instr in placed(code):
        sources = _sources(instr) if isinstance(instr, Apply) else {}
        for i, j in combinations(sources, 2):
            kinds = [instr.instruction.operands[n].type for n in (i, j)]
            if sources[i] is not sources[j] and kinds[0] is kinds[1] and not _commutes(instr, i, j):
                yield instr, with_operands(instr, {i: instr.operands[j], j: instr.operands[i]})


def wrong_constants(code):
    for _, instr in placed(code):
        for i, operand in enumerate(instr.operands if isinstance(instr, Apply) else ()):
            t = instr.instruction.operands[i].type
            is_number = isinstance(operand, Literal) and t.bits > 2
            if is_number and operand.kind.fits(bits := operand.bits ^ 4, t):
                yield instr, with_operands(instr, {i: replace(operand, bits=bits)})


KINDS = (wrong_masks, after_divergence, barriers, swapped_operands, wrong_constants)


def differs(selection, symbol, code):
    source, machine = selection.source.function(symbol, literal=True), validate.simulator
    run = lambda world: machine(selection.target)(world, code, source, selection.target)
    try:
        validator = validate._Validator(source, run)
        validator.has_same_accesses = False
        validator.test(share=0.3)
    except validate._Refuted:
        return True
    except Skip:
        pass
    return False


def outcomes(selection, count):
    """The kind, function, opcode and outcome of each fault."""
    pairing = Pairing(selection, validate.prover(selection.target))
    for symbol, selected in selection.outcomes.items():
        *_, form = pairing.forms(symbol)
        code = selected.code
        if validate._from_form(form, code, selection.target, 1):
            continue
        for kind in KINDS:
            faults = list(kind(code))
            for instr, fault in Random(0).sample(faults, min(count, len(faults))):
                with fault:
                    if why := validate._from_form(form, code, selection.target, SECONDS):
                        outcome = "out of time" if why.endswith("seconds") else "caught"
                    else:
                        outcome = "MISSED" if differs(selection, symbol, code) else "proved"
                yield kind.__name__, symbol, opcode(instr), outcome


def report(selections, count):
    counts = Counter()
    for selection in selections:
        for kind, symbol, name, outcome in outcomes(selection, count):
            counts[kind, outcome] += 1
            if outcome in ("proved", "MISSED"):
                print(outcome, selection.source.name, symbol, kind, name, flush=True)
    for (kind, outcome), number in sorted(counts.items()):
        print(f"{kind:18} {outcome:12} {number}")
    return any(outcome == "MISSED" for _, outcome in counts)


if __name__ == "__main__":
    cpu, count, *files = sys.argv[1:]
    sys.exit(report((select(file, cpu) for file in files), int(count)))
