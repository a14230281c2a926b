"""The forms that only the sequences of other instructions use, so that those can be proved."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i1, i32, i64, integer
from egraph_backend.machine import Bank, Instruction, Operand

from ..features import Chip
from ..types import FLAT, GLOBAL, words
from . import division
from .addresses import addressed
from .operands import vector, vector_bank


def _swap(m: Term, p: Term, pair: Term) -> Term:
    return ATOMIC_CMP_SWAP(m, p, pair.hi, pair.lo)


def forms(chip: Chip) -> Iterator[Instruction]:
    for space, t in product((FLAT, GLOBAL), (i32, i64)):
        name = f"ATOMIC_CMPSWAP{'_X2' if t is i64 else ''}"
        pair = [Operand(integer(2 * t.bits), vector_bank(words(t.bits // 16)))]
        modes = addressed(chip, space, name, _swap, pair, vector_bank(t), ending="_RTN", policy=1)
        yield from (form for form in modes if not form.expand)
    both = Bank(vector_bank(words(4)).name, integer(128))
    syntax = "{0}, %subreg.sub0_sub1, {1}, %subreg.sub2_sub3"
    yield Instruction("REG_SEQUENCE", BUILD_PAIR, [vector(i64)] * 2, both, syntax=syntax)
    vcc = Operand(i1, Bank("vcc", i1, fixed=chip.vcc))
    for form in division.instructions(chip):
        if form.opcode.startswith("V_DIV_FMAS") and form.count == 1:
            yield replace(form, operands=[*form.operands[:3], vcc], expand=None)
