"""What a study's figures are held against, and what counts as a failure."""

from dataclasses import replace

import pytest

from egraph_backend import compare, parse
from egraph_backend.errors import UsageError
from egraph_backend.ir import CTPOP
from egraph_backend.machine import Instruction
from egraph_backend.machine.target import find
from egraph_backend.targets.riscv.instructions.operands import GPR, R

pytestmark = pytest.mark.needs("llc-22")
U54 = find("sifive-u54")
COUNT = parse("define i64 @f(i64 %a) { %r = call i64 @llvm.ctpop(i64 %a)  ret i64 %r }", U54)


def with_instruction(opcode, *flags):
    count = Instruction(opcode, CTPOP, [R[GPR.type]], GPR)
    legal = replace(U54.legal, native={**U54.legal.native, CTPOP: [GPR.type]})
    instructions = [*U54.instructions, count]
    return replace(
        U54, description="counting", legal=legal, instructions=instructions, llc_flags=flags
    )


def test_a_variant_of_a_cpu_is_held_against_that_cpu_and_is_assembled_with_its_features():
    study = compare([COUNT], [U54, with_instruction("CPOP", "-mattr=+zbb")], ["greedy"])
    assert list(study.frame.cpu) == ["sifive-u54", "sifive-u54 (counting)"]
    assert study.summary().ratio.iloc[1] < 0.2 and list(study.frame.bytes)[1] == 6


def test_a_function_without_final_code_has_failed():
    study = compare([COUNT], [U54, with_instruction("UNHEARD_OF")], ["greedy"])
    assert list(study.summary().failed) == [0, 1] and "no final code" in study.failures[0]
    assert list(study.summary("selected").failed) == [0, 0]


def test_the_reference_can_be_named():
    study = compare([COUNT], U54.name, ["macro", "llc"], reference="macro")
    assert study.reference == "macro" and study.summary().ratio["macro"] == 1
    assert list(study.summary().saturated)[1] == 0
    with pytest.raises(UsageError, match="the cells are macro; llc"):
        compare([COUNT], U54.name, ["macro", "llc"], reference="greedy")
