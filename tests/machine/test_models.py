"""Each machine model agrees with llvm-mca, and latency is paid on recurrences alone."""

import json
import re
import shutil
import subprocess
from itertools import product

import pytest
from support import opcodes, select

from egraph_backend.machine.code import Phi
from egraph_backend.machine.target import find


def systemz_encodings():
    for first, second in product(range(256), repeat=2):
        if first < 0xC0:
            yield [first, second & 0x44] if first < 0x40 else [first, second, 0, 0]
        elif first in (0xE3, 0xEB, 0xEC, 0xED):
            yield [first, 0, 0, 0, 0, second]
        elif first in (0xE6, 0xE7):
            for size, flags in product(range(0, 0x50, 0x10), (0, 0x08, 0x10)):
                yield [first, 0, 0, flags, size, second]
        elif first in (0xC0, 0xC2, 0xC4, 0xC6, 0xE5) or not second:
            yield [first, second, 0, 0, 0, 0]


def riscv_encodings():
    for major, minor, high, source in product(range(3, 0x64, 4), range(8), range(128), range(3)):
        if major in (0x13, 0x1B, 0x33, 0x3B, 0x53) or high < 2 and major & 0x1F != 0x1F:
            yield (major | 5 << 7 | minor << 12 | source << 20 | high << 25).to_bytes(4, "little")


ENCODINGS = {"s390x": systemz_encodings, "riscv64": riscv_encodings}
"""For each architecture, bytes among which most of its instructions are."""


def run(*command, text):
    return subprocess.run(command, input=text, capture_output=True, text=True).stdout


def by_llvm(architecture, cpu):
    """The latency and the micro-operations of each opcode of the CPU's instructions."""
    machine = f"-triple={architecture}", f"-mcpu={cpu}"
    text = "\n".join({str(list(each)): None for each in ENCODINGS[architecture]()})
    listing = run("llvm-mc-22", "--disassemble", "-show-inst", *machine, text=text)
    ours = {instruction.opcode for instruction in find(cpu).instructions}
    found = re.findall(r"^\t(\S.*?)\s*# <MCInst #\d+ (\w+)", listing, re.M)
    lines = {opcode: re.sub(r"0x\w+$", "here", line) for line, opcode in found if opcode in ours}
    text = "\n".join(["here:", *lines.values()])
    flags = f"-mtriple={architecture}", f"-mcpu={cpu}", "-instruction-tables", "-json"
    (region,) = json.loads(run("llvm-mca-22", *flags, text=text))["CodeRegions"]
    rows = region["InstructionInfoView"]["InstructionList"]
    return {o: (row["Latency"], row["NumMicroOpcodes"]) for o, row in zip(lines, rows, strict=True)}


@pytest.mark.skipif(not shutil.which("llvm-mca-22"), reason="needs llvm-mca-22")
@pytest.mark.parametrize(
    ("architecture", "cpu"),
    [
        *(("s390x", cpu) for cpu in ("z13", "z14", "z15")),
        *(("riscv64", cpu) for cpu in ("sifive-u54", "sifive-p450")),
    ],
)
def test_the_table_agrees_with_llvm(architecture, cpu):
    theirs, model = by_llvm(architecture, cpu), find(cpu).model
    assert len(theirs) > 100
    rows = {opcode: model.timing(opcode) for opcode in theirs}
    ours = {o: (row.latency, row.slots > 1) if row else (1, False) for o, row in rows.items()}
    assert ours == {o: (latency, parts > 1) for o, (latency, parts) in theirs.items()}


LOOP = """
define i64 @{name}(ptr %p, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%j, %loop]
  %h = phi i64 [%n, %entry], [%next, %loop]
  %q = getelementptr i64, ptr %p, i64 %i
  %x = load i64, ptr %q
  %m = mul i64 {0}, 31
  %next = xor i64 %m, {1}
  %j = add i64 %i, 1
  %done = icmp eq i64 %j, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %next
}}
"""


def test_a_product_becomes_shifts_only_on_a_recurrence():
    text = LOOP.format("%h", "%x", name="on") + LOOP.format("%x", "%h", name="off")
    selection = select(text, "z15")
    assert "MGHI" not in opcodes(selection["on"])
    assert "MGHI" in opcodes(selection["off"])


def test_a_float_divide_and_a_library_call_cost_their_time():
    text = "define double @f(double %x) { %y = fdiv double %x, 2.0  ret double %y }"
    assert "FDIV_D" not in opcodes(select(text, "sifive-p450")["f"])
    stalls = {each.opcode: each.stall for each in find("sifive-p450").instructions}
    assert stalls["__udivti3"] > stalls["DIVU"] > stalls["MUL"] > stalls["ADD"] == 0


@pytest.mark.parametrize(("operation", "opcode"), [("mul", "MUL"), ("add", "ADD")])
def test_the_carried_value_joins_a_chain_last(operation, opcode):
    text = LOOP.format("%h", "%x", name="f").replace("mul i64 %h, 31", f"{operation} i64 %h, %x")
    text = text.replace("xor i64 %m, %x", f"{operation} i64 %m, %n")
    code = select(text, "sifive-p450")["f"].code
    *_, first, last = (x for x in code.instructions if x.instruction.opcode == opcode)
    phis = [x for block in code.blocks for x in block.instrs if isinstance(x, Phi)]
    (carried,) = (phi.results[0] for phi in phis if last.results[0] in phi.operands)
    assert carried in last.operands and carried not in first.operands
