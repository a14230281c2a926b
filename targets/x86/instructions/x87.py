"""Loads, stores and constants of `long double`. Its arithmetic is in `abi/x87.py`."""

from collections.abc import Iterator
from dataclasses import replace

from egraph_backend.ir.types import f80
from egraph_backend.machine import Instruction
from egraph_backend.machine.pool import pool_access
from egraph_backend.machine.tables import operand, same

from .lanes import POOLED
from .moves import load, store
from .operands import X87, reg

STATUS = "implicit-def dead $fpsw, implicit $fpcw"


def instructions() -> Iterator[Instruction]:
    yield replace(load("LD_Fp80m", f80), implicit=STATUS)
    yield replace(store("ST_FpP80m", reg(f80)), implicit=STATUS)
    syntax = f"$rip, 1, $noreg, {{0}}, $noreg, {STATUS} {pool_access(f80)}"
    yield Instruction("LD_Fp80m", same, [operand(f80, POOLED)], X87, syntax=syntax)
