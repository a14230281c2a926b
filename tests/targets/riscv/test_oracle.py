"""Each instruction runs under qemu-riscv64, and must give what its meaning says.

A trial is a function of hand-made machine code: it loads the operands from a buffer, applies one
instruction and stores the result. The bits above a narrow operand are random.
"""

import random

import pytest
from riscv.running import CPUS, needs_qemu, output_of
from support import select
from systemz.running import draw
from systemz.test_oracle import _is_allowed, resolved, value_of

from egraph_backend.emit import assembly
from egraph_backend.ir.function import State
from egraph_backend.ir.memory import Memory
from egraph_backend.ir.term import const_bits, substitute, var
from egraph_backend.ir.types import i64
from egraph_backend.machine import BRANCH, EFFECT, Immediate, Instruction, Leaf
from egraph_backend.machine.code import Apply, Jump, Literal, MachineBlock, Register, Return, plain
from egraph_backend.machine.target import find
from egraph_backend.targets.riscv.instructions.constants import POOLED
from egraph_backend.targets.riscv.instructions.library import PAIRS
from egraph_backend.targets.riscv.instructions.memory import ADDRESS
from egraph_backend.targets.riscv.instructions.operands import BIT, BOXED, GPR, R
from egraph_backend.targets.riscv.oracle import QEMU, oracle

pytestmark = needs_qemu

RUNS, BUFFER, SIZE, RESULT, WINDOW = 12, 0x2000_0000, 96, 64, 80
MAIN = r"""
#include <stdio.h>
extern char buffer[96];
extern void (*trials[])(void);
int main(void) {
  for (int index; fread(&index, 4, 1, stdin) && fread(buffer, 96, 1, stdin);)
    trials[index](), fwrite(buffer, 96, 1, stdout);
}
"""
ACCESSES = {"gpr": "{}D", "fpr16": "F{}H", "fpr32": "F{}W", "fpr64": "F{}D"}
ORDERINGS = (None, "monotonic", "acquire", "release", "seq_cst")
MANNERS = [State(0, align, ordering=x) for align in (None, 1, 2, 4) for x in ORDERINGS]


def immediate(rng, kind, t):
    drawn = (draw(rng, t.bits) << rng.choice([0, 0, 12]) & t.mask for _ in range(100_000))
    return next((bits for bits in drawn if kind.fits(bits, t)), 0)


class Trial:
    def __init__(self, target, instruction, rng):
        self.instruction, self.rng, self.base = instruction, rng, Register(GPR)
        self.lines, self.data, self.inputs = [plain("LUI", self.base, str(BUFFER >> 12))], [], {}
        self.mode = [x for x in target.instructions if x.banks == (ADDRESS,)][-1]
        self.memory, operands, terms = None, [], []
        for i, operand in enumerate(instruction.operands):
            is_address = i and instruction.operands[i - 1].type.is_memory
            value, term = self._address(operand) if is_address else self._operand(operand)
            operands.append(value)
            terms.append(term)
        self.output = substitute(
            instruction.meanings[0], dict(zip(instruction.parameters, terms, strict=True))
        )
        self.result = Register(instruction.banks[0])
        self.lines.append(Apply((self.result,), tuple(operands), instruction=instruction))

    def _address(self, operand):
        term, pointer = const_bits(BUFFER + WINDOW, i64), Register(GPR)
        if operand.kinds[0] is ADDRESS:
            offset = Literal(WINDOW, self.mode.operands[1].kinds[0])
            return Apply((), (self.base, offset), instruction=self.mode), term
        self.lines.append(plain("ADDI", pointer, f"{{0}}, {WINDOW}", self.base))
        return pointer, term

    def _operand(self, operand):
        kinds, t = [k for k in operand.kinds if not isinstance(k, Leaf)], operand.type
        kind = kinds[-1] if operand.is_constant else kinds[0]
        if kind is EFFECT:
            self.memory = var("memory", t)
            return next(filter(self.instruction.accepts or bool, MANNERS)), self.memory
        if isinstance(kind, Immediate):
            bits = 8 if self.memory is not None else immediate(self.rng, kind, t)
            self.data += [POOLED.definition(bits, t)] if kind is POOLED else []
            return Literal(bits, kind), const_bits(bits, t)
        register, offset = Register(kind), 16 * len(self.inputs)
        self.inputs[term := var(f"x{offset}", t)] = kind, offset
        for i, part in enumerate(PAIRS.parts(register)):
            opcode = ACCESSES[part.bank.name].format("L")
            self.lines.append(plain(opcode, part, f"{{0}}, {offset + 8 * i}", self.base))
        return register, term

    def _store(self, value, offset):
        opcode = ACCESSES[value.bank.name].format("S")
        return plain(opcode, None, f"{{0}}, {{1}}, {offset}", value, self.base)

    def blocks(self):
        end = Return(opcode="PseudoRET")
        if self.result.bank is BRANCH:
            one, last = Register(GPR), MachineBlock("", [end])
            marks = [plain("ADDI", one, "$x0, 1"), self._store(one, RESULT), Jump(target=last)]
            taken = self.lines[-1].target = MachineBlock("", marks)
            return [MachineBlock("", [*self.lines, Jump(target=last)]), taken, last]
        parts = [] if self.result.bank is EFFECT else PAIRS.parts(self.result)
        stores = [self._store(part, RESULT + 8 * i) for i, part in enumerate(parts)]
        return [MachineBlock("", [*self.lines, *stores, end])]

    def case(self):
        """The buffer before a run, and for each way to resolve open values, result and memory."""
        rng, given, data = self.rng, {}, bytearray(SIZE)
        for term, (bank, offset) in self.inputs.items():
            alike = [given[other] for other in given if other.type is term.type]
            is_same = alike and rng.random() < 0.2
            given[term] = rng.choice(alike) if is_same else value_of(rng, term.type)
            above = {GPR: rng.getrandbits(64), BOXED: -1}.get(bank, 0) << term.type.bits
            if self.instruction.opcode == "CTZW":  # qemu 7.2 counts on past a word that is zero.
                above = 0
            data[offset : offset + 16] = ((given[term] | above) % (1 << 128)).to_bytes(16, "little")
        data[WINDOW:] = data[:16] if rng.random() < 0.4 else rng.randbytes(16)
        output, after = self.output, self.memory
        if output.type.is_memory:
            output, after = const_bits(0, i64), output
        elif output.args and output.op.written is not None:
            inner = dict(zip(output.op.parameters, output.args, strict=True))
            after = substitute(output.op.written, inner)
        given[self.memory] = window(data)
        terms = [output] if after is None else [output, after]
        ways = (int, int.__invert__, lambda _: 0, lambda _: -1)
        return bytes(data), [resolved(terms, given, way) for way in ways]

    def observed(self, data):
        whole = int.from_bytes(data[RESULT:WINDOW], "little")
        if self.result.bank is BOXED:
            assert whole >> 16 == 0xFFFF
        is_exact = self.result.bank in (BIT, BRANCH, EFFECT)
        return [whole if is_exact else whole & self.output.type.mask, window(data)]


def window(data):
    return Memory(0, {BUFFER + i: data[i] for i in range(WINDOW, SIZE) if data[i]})


def disagreements(cpu, instructions, folder):
    rng = random.Random(0)
    trials = [Trial(find(cpu), instruction, rng) for instruction in instructions]
    names = [f"@trial{i}" for i in range(len(trials))]
    module = [
        f'@buffer = dso_local global [{SIZE} x i8] zeroinitializer, section ".buffer", align 16',
        f"@trials = constant [{len(names)} x ptr] [{', '.join(f'ptr {name}' for name in names)}]",
        *(f"define void {name}() nounwind {{ ret void }}" for name in names),
    ]
    selection = select("\n".join(module), cpu)
    for function, trial in zip(selection.functions, trials, strict=True):
        function.code.blocks, function.code.data = trial.blocks(), trial.data
        function.code.frame |= {"hasCalls": True, "adjustsStack": True}
    (folder / "main.c").write_text(MAIN)
    cases = []
    for i, trial in enumerate(trials):
        traps = trial.instruction.opcode.startswith(("__div", "__udiv", "__mod", "__umod"))
        drawn = (trial.case() for _ in range(100 * RUNS))
        safe = (case for case in drawn if not traps or case[1][0] == case[1][1])
        cases += [(i, *next(safe)) for _ in range(RUNS)]
    output = output_of(
        folder,
        assembly(selection, "-verify-machineinstrs"),
        more=[f"-Wl,--section-start=.buffer={BUFFER:#x}", "main.c"],
        data=b"".join(i.to_bytes(4, "little") + data for i, data, _ in cases),
    )
    wrong = {}
    for n, (i, data, ways) in enumerate(cases):
        found = trials[i].observed(output[n * SIZE : (n + 1) * SIZE])
        if not all(map(_is_allowed, found, zip(*ways, strict=True))):
            wrong[i] = f"{trials[i].instruction} on {data[:48].hex(' ', 16)}: {found[0]:#x}"
    return wrong


@pytest.mark.parametrize("cpu", [CPUS[0], pytest.param(CPUS[1], marks=pytest.mark.slow)])
def test_each_instruction(cpu, tmp_path):
    target = find(cpu)
    own = (x for x in target.instructions if target.has(x.needs) and not x.is_inline)
    wrong = disagreements(cpu, [x for x in own if oracle(x) == QEMU], tmp_path)
    assert not wrong, "\n".join(wrong.values())


def test_a_wrong_meaning_is_caught(tmp_path):
    meanings = [lambda a, b: (a.lo + b.lo).sext(64), lambda a, b: (a.lo + b.lo).zext(64)]
    forms = [Instruction("ADDW", meaning, [R[i64], R[i64]], GPR) for meaning in meanings]
    assert list(disagreements(CPUS[0], forms, tmp_path)) == [1]
