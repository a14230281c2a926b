"""Each instruction runs on the host, and must give what its meaning says, flags included.

A trial is a function of hand-made machine code. It loads the operands and the flags from a buffer,
applies one instruction, and stores the results and the flags. The bits above a narrow operand are
random. An instruction that does not claim to change the flags must leave them.
"""

import json
import random
import re

import pytest
from riscv.running import run
from support import select
from systemz.running import draw
from systemz.test_oracle import _is_allowed, resolved, value_of
from x86.running import CPU, needs_host, output_of

from egraph_backend.emit import assembly
from egraph_backend.ir.function import State
from egraph_backend.ir.memory import Memory
from egraph_backend.ir.term import const, const_bits, substitute, var
from egraph_backend.ir.types import f80, i32, i64
from egraph_backend.machine import BRANCH, EFFECT, Immediate, Instruction, Leaf
from egraph_backend.machine.code import Apply, Jump, Literal, MachineBlock, Register, Return, plain
from egraph_backend.machine.target import find
from egraph_backend.targets.x86.instructions.lanes import POOLED
from egraph_backend.targets.x86.instructions.operands import (
    ADDRESS,
    BIT,
    FLAGS,
    GR32,
    GR64,
    PAIRS,
    reg,
)
from egraph_backend.targets.x86.instructions.x87 import STATUS
from egraph_backend.targets.x86.nodes import SUB_FLAGS, Code, eflags
from egraph_backend.targets.x86.oracle import HOST, oracle

pytestmark = needs_host

BEFORE, AFTER, RESULTS, WINDOW, SIZE = 128, 136, 160, 224, 256
"""Offsets in the buffer, after four operands: the flags, two results, and the memory."""
MAIN = r"""
#include <stdio.h>
_Alignas(32) char buffer[256];
extern void (*trials[])(void);
int main(void) {
  for (int index; fread(&index, 4, 1, stdin) && fread(buffer, 256, 1, stdin);)
    trials[index](), fwrite(buffer, 256, 1, stdout);
}
"""
MOVES = {f"gr{bits}": f"MOV{bits}{{}}" for bits in (8, 16, 32, 64)}
MOVES |= {"fr32": "VMOVSS{}", "fr64": "VMOVSD{}", "vr128": "VMOVUPS{}", "vr256": "VMOVUPSY{}"}
FLAG_BITS = {Code.B: 0, Code.P: 2, Code.E: 6, Code.S: 7, Code.O: 11}
STATES = (State(0), State(0, ordering="seq_cst"))
STACK = "implicit-def $rsp, implicit $rsp"
MODES = [x for x in find(CPU).instructions if x.is_inline and oracle(x) == HOST]
LEA = next(x for x in find(CPU).instructions if x.opcode == "LEA64r")
TESTED = [x for x in find(CPU).instructions if oracle(x) == HOST and x is not LEA]


def place(offset):
    return f"$rip, 1, $noreg, &buffer + {offset}, $noreg"


def load(register, offset):
    if register.bank.type is f80:
        return plain("LD_Fp80m", register, f"{place(offset)}, {STATUS}")
    suffix = "rm_alt" if register.bank.type.is_float else "rm"
    return plain(MOVES[register.bank.name].format(suffix), register, place(offset))


def store(register, offset):
    if register.bank.type is f80:
        return plain("ST_FpP80m", None, f"{place(offset)}, {{0}}, {STATUS}", register)
    return plain(MOVES[register.bank.name].format("mr"), None, f"{place(offset)}, {{0}}", register)


def drawn(rng, t):
    if t is f80:  # The unit keeps any normal number as it is.
        return rng.getrandbits(63) | 1 << 63 | rng.randrange(1, 0x7FFF) << 64
    return value_of(rng, t)


def immediate(rng, kind, t):
    for _ in range(100_000):
        lane = rng.choice([draw(rng, t.width), rng.getrandbits(32), rng.randrange(4)])
        bits = drawn(rng, t) if kind is POOLED else const(lane & t.element.mask, t.as_int).value
        if kind.fits(bits, t):
            return bits
    raise AssertionError(f"nothing fits {kind}")


class Trial:
    def __init__(self, instruction, rng):
        self.instruction, self.rng, self.lines, self.data, self.inputs = (
            instruction,
            rng,
            [],
            [],
            {},
        )
        self.memory, self.flags = (
            var("memory", find(CPU).lowering.stack_state(None)),
            var("f", eflags),
        )
        operands, terms = zip(*map(self._operand, instruction.operands), strict=True)
        given = dict(zip(instruction.parameters, terms, strict=True))
        self.outputs = [substitute(meaning, given) for meaning in instruction.meanings]
        if instruction.is_inline:
            operands, instruction = (Apply((), operands, instruction=instruction),), LEA
        self.results = tuple(map(Register, instruction.banks))
        self.lines += [
            load(before := Register(GR64), BEFORE),
            plain("PUSH64r", None, f"{{0}}, {STACK}", before),
            plain("POPF64", None, f"implicit-def $eflags, implicit-def $df, {STACK}"),
            Apply(self.results, operands, instruction=instruction),
        ]

    def _operand(self, operand):
        kind, t = next(k for k in operand.kinds if not isinstance(k, Leaf)), operand.type
        if kind is EFFECT:
            return next(filter(self.instruction.accepts or bool, STATES)), self.memory
        if kind is FLAGS:
            return Register(FLAGS), self.flags
        if kind is ADDRESS:
            self.lines.append(plain("LEA64r", base := Register(GR64), place(WINDOW - 8)))
            offset = Literal(8, MODES[1].operands[1].kinds[0])
            return Apply((), (base, offset), instruction=MODES[1]), const(WINDOW, i64)
        if isinstance(kind, Immediate):
            bits = immediate(self.rng, kind, t)
            self.data += [POOLED.definition(bits, t)] if kind is POOLED else []
            return Literal(bits, kind), const_bits(bits, t)
        register, offset = Register(kind), 32 * len(self.inputs)
        self.inputs[term := var(f"x{offset}", t)] = kind, offset
        self.lines += [load(part, offset + 8 * i) for i, part in enumerate(PAIRS.parts(register))]
        return register, term

    def blocks(self):
        end = Return(opcode="RET", syntax="0")
        if self.results[0].bank is BRANCH:
            last = MachineBlock("", [end])
            mark = plain("MOV8mi", None, f"{place(RESULTS)}, 1")
            taken = self.lines[-1].target = MachineBlock("", [mark, Jump(target=last)])
            return [MachineBlock("", [*self.lines, Jump(target=last)]), taken, last]
        for i, code in enumerate(FLAG_BITS if self._knows_flags else ()):
            self.lines.append(
                plain("SETCCm", None, f"{place(AFTER + i)}, {code:d}, implicit $eflags")
            )
        for n, result in enumerate(self.results):
            parts = [] if result.bank in (EFFECT, FLAGS) else PAIRS.parts(result)
            self.lines += [store(part, RESULTS + 32 * n + 8 * i) for i, part in enumerate(parts)]
        return [MachineBlock("", [*self.lines, end])]

    @property
    def _knows_flags(self):
        is_branch = self.instruction.opcode.startswith(("JCC", "CMOV_"))
        return not (self.instruction.clobbers or is_branch)

    def case(self):
        """The buffer before a run, and for each way to resolve open values, what it must give."""
        rng, data = self.rng, bytearray(SIZE)
        given = {self.flags: rng.getrandbits(5)}
        word = sum((given[self.flags] >> i & 1) << n for i, n in enumerate(FLAG_BITS.values()))
        data[BEFORE:AFTER] = word.to_bytes(8, "little")
        for term, (bank, offset) in self.inputs.items():
            alike = [given[other] for other in given if other.type is term.type]
            is_same = alike and rng.random() < 0.2
            given[term] = rng.choice(alike) if is_same else drawn(rng, term.type)
            above = 0 if bank is BIT else rng.getrandbits(256) << term.type.bits
            data[offset : offset + 32] = ((given[term] | above) % (1 << 256)).to_bytes(32, "little")
        data[WINDOW:] = data[:32] if self.inputs and rng.random() < 0.4 else rng.randbytes(32)
        if self.outputs[0].type is f80:
            data[WINDOW:] = drawn(rng, f80).to_bytes(32, "little")
        first, after = self.outputs[0], self.memory
        if first.type.is_memory:
            after = first
        elif first.args and first.op.written is not None:
            after = substitute(
                first.op.written, dict(zip(first.op.parameters, first.args, strict=True))
            )
        given[self.memory] = window(data)
        values = [
            term for term in self.outputs if term.type is not eflags and not term.type.is_memory
        ]
        flags = [term for term in self.outputs if term.type is eflags] or [self.flags]
        terms = [*values, *(flags if self._knows_flags else ()), after]
        ways = (int, int.__invert__, lambda _: 0, lambda _: -1)
        return bytes(data), [resolved(terms, given, way) for way in ways]

    def observed(self, data):
        found = []
        for n, (result, term) in enumerate(zip(self.results, self.outputs, strict=True)):
            whole = int.from_bytes(data[RESULTS + 32 * n :][:32], "little")
            if result.bank not in (EFFECT, FLAGS):
                found.append(whole if result.bank is BIT else whole & term.type.mask)
        flags = sum(bit << i for i, bit in enumerate(data[AFTER : AFTER + 5]))
        return [*found, *([flags] if self._knows_flags else ()), window(data)]


def window(data):
    return Memory(0, {i: data[i] for i in range(WINDOW, SIZE) if data[i]})


def assembled(trials):
    names = [f"@trial{i}" for i in range(len(trials))]
    module = [
        f"@trials = constant [{len(names)} x ptr] [{', '.join(f'ptr {name}' for name in names)}]",
        *(f"define void {name}() nounwind noredzone {{ ret void }}" for name in names),
    ]
    selection = select("\n".join(module), CPU)
    for function, trial in zip(selection.functions, trials, strict=True):
        function.code.blocks, function.code.data = trial.blocks(), trial.data
        function.code.frame |= {"hasCalls": True, "adjustsStack": True}
    return assembly(selection, "-verify-machineinstrs")


def disagreements(instructions, folder, runs):
    rng = random.Random(0)
    trials = [Trial(instruction, rng) for instruction in instructions]
    (folder / "main.c").write_text(MAIN)
    cases = []
    for i, trial in enumerate(trials):
        every = (trial.case() for _ in range(100 * runs))
        safe = (c for c in every if not trial.instruction.may_trap or c[1][0] == c[1][1])
        cases += [(i, *next(safe)) for _ in range(runs)]
    output = output_of(
        folder,
        assembled(trials),
        more=["main.c"],
        data=b"".join(i.to_bytes(4, "little") + data for i, data, _ in cases),
    )
    wrong = {}
    for n, (i, data, ways) in enumerate(cases):
        found = trials[i].observed(output[n * SIZE : (n + 1) * SIZE])
        if not all(_is_allowed(x, own) for x, *own in zip(found, *ways, strict=True)):
            wrong[i] = (
                f"{trials[i].instruction} on {data[:96].hex(' ', 32)}: {found}, not {ways[0]}"
            )
    return wrong


@pytest.mark.parametrize("runs", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_each_instruction(runs, tmp_path):
    wrong = disagreements(TESTED, tmp_path, runs)
    assert not wrong, "\n".join(wrong.values())


def test_wrong_values_and_flags_are_caught(tmp_path):
    def subtraction(meaning):
        return Instruction("SUB32rr", meaning, [reg(i32)] * 2, [GR32, FLAGS])

    forms = [
        subtraction(lambda a, b: (a - b, SUB_FLAGS(a, b))),
        subtraction(lambda a, b: (b - a, SUB_FLAGS(a, b))),
        subtraction(lambda a, b: (a - b, SUB_FLAGS(a - b, 0))),
    ]
    assert list(disagreements(forms, tmp_path, 12)) == [1, 2]


@pytest.mark.needs("llvm-mc-22", "llvm-mca-22")
def test_the_model_is_within_two_cycles_of_llvms():
    rng, model = random.Random(0), find(CPU).model
    text = assembled([Trial(instruction, rng) for instruction in TESTED])
    listing = run("llvm-mc-22", "-show-inst", data=text.encode()).decode()
    ours = {x.opcode for x in TESTED if not x.opcode.startswith(("XCHG", "LD_", "ST_"))}
    found = re.findall(r"^\t(\S.*?)\s*# <MCInst #\d+ (\w+)", listing, re.M)
    lines = {opcode: line for line, opcode in found if opcode in ours}
    command = ("llvm-mca-22", "-mcpu=znver3", "-instruction-tables", "-json")
    (region,) = json.loads(run(*command, data="\n".join(lines.values()).encode()))["CodeRegions"]
    rows = zip(lines, region["InstructionInfoView"]["InstructionList"], strict=True)
    pairs = {o: (getattr(model.timing(o), "latency", 1), row["Latency"]) for o, row in rows}
    assert len(pairs) > 700
    assert not {opcode: pair for opcode, pair in pairs.items() if abs(pair[0] - pair[1]) > 2}
