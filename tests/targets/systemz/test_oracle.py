"""Each instruction runs under qemu-s390x, and must give what its meaning says.

A trial is a function of hand-made machine code: it loads the operands from a buffer, applies one
instruction, and stores the results and the condition code. It takes the same way through MIR as
selected code, so the spelling of operands is tested as well.
"""

import random
from functools import cache

from support import select
from systemz.running import THOROUGH, draw, emulate, link, needs_qemu

from egraph_backend.emit import assembly
from egraph_backend.ir.core import UNSPECIFIED
from egraph_backend.ir.evaluate import evaluator
from egraph_backend.ir.function import State, Symbol
from egraph_backend.ir.memory import Memory
from egraph_backend.ir.term import const, const_bits, postorder, substitute, var
from egraph_backend.ir.types import i64
from egraph_backend.machine import BRANCH, EFFECT, Immediate, Instruction, Leaf
from egraph_backend.machine.code import Apply, Jump, Literal, MachineBlock, Register, Return, plain
from egraph_backend.targets.systemz.instructions import INSTRUCTIONS
from egraph_backend.targets.systemz.instructions.constants import POOLED
from egraph_backend.targets.systemz.instructions.operands import ADDRESS, CC, GR32, GR64, R
from egraph_backend.targets.systemz.nodes import SADDO_CC, UADDO_CC
from egraph_backend.targets.systemz.oracle import QEMU, oracle

pytestmark = needs_qemu

DEPTH = 8 if THOROUGH else 1
"""How many trials each instruction gets, each with its own immediates and addressing mode."""
RUNS = 8
BUFFER, SIZE, RESULTS, WINDOW = 0x2000_0000, 256, 128, 192
SYMBOL = Symbol("@buffer", local=True, align=16)

_MAIN = r"""
#include <stdio.h>
extern char buffer[256];
extern void (*trials[])(void);
int main(void) {
  for (int index; fread(&index, 4, 1, stdin) && fread(buffer, 256, 1, stdin);)
    trials[index](), fwrite(buffer, 256, 1, stdout);
}
"""
_ACCESSES = {
    "gr32bit": ("L", "ST"),
    "gr64bit": ("LG", "STG"),
    "gr128bit": ("LPQ", "STPQ"),
    "vr128bit": ("VL", "VST"),
    **{f"{kind}{n}bit": (f"VL{n}", f"VST{n}") for kind in ("fp", "vr") for n in (16, 32, 64)},
}


def quad(rng):
    """The bits of a 128-bit float of moderate size."""
    return rng.getrandbits(1) << 127 | 0x3FFF + rng.randint(-5, 70) << 112 | draw(rng, 112)


def value_of(rng, t):
    if t.width == 128 and rng.random() < 0.5:
        return quad(rng)
    if t.width < 8:
        return rng.getrandbits(t.width)
    pool = [draw(rng, t.width, t.element.is_float) for _ in range(rng.choice([1, 3, 16]))]
    return sum(rng.choice(pool) << n for n in range(0, t.bits, t.width))


def immediate(rng, kind, t):
    if "ccmask" in kind.name:
        return 0xF0 | rng.randrange(1, 15)
    for _ in range(100_000):
        width = rng.choice([w for w in (8, 16, 32, 64, 128) if w <= t.bits])
        part = (draw(rng, width) >> rng.randrange(width)) << rng.choice(
            [0, 0, rng.randrange(width)]
        )
        part = rng.choice([part, ~part]) % (1 << width)
        masks = int.from_bytes(bytes(rng.choice([0, 255]) for _ in range(t.bytes)))
        bits = rng.choice([part, part * (t.mask // ((1 << width) - 1)), masks])
        if kind.fits(bits, t):
            return bits
    raise AssertionError(f"nothing fits {kind}")


def to_bytes(bits, t):
    return b"".join(
        (bits >> n & t.element.mask).to_bytes(t.element.bytes) for n in range(0, t.bits, t.width)
    )


def from_bytes(data, t):
    step = t.element.bytes
    return sum(int.from_bytes(data[i : i + step]) << 8 * i for i in range(0, t.bytes, step))


def resolved(terms, given, choose):
    """The values of terms, with each open value as `choose` has it."""
    values = dict(given)
    for term in postorder(terms, stop=given):
        operands = [values[a] for a in term.args]
        if not term.args:
            values[term] = term.data
        elif term.op.operation is UNSPECIFIED and operands[0]:
            values[term] = choose(operands[1]) & term.type.mask
        elif term.op.is_open and term.op.meaning is not None:
            inner = dict(zip(term.op.parameters, operands, strict=True))
            (values[term],) = resolved([term.op.meaning], inner, choose)
        else:
            values[term] = evaluator(term.op)(*operands)
    return [values[term] for term in terms]


@cache
def modes(bank):
    return [x for x in INSTRUCTIONS if x.banks == (bank,)]


class Trial:
    def __init__(self, instruction, rng):
        self.instruction, self.rng, self.buffer = instruction, rng, Register(ADDRESS)
        self.lines, self.data = [plain("LARL", self.buffer, "@buffer")], []
        self.inputs, self.bases, self.last = {}, {}, []
        operands, terms = [], []
        for i, operand in enumerate(instruction.operands):
            follows_state = i and instruction.operands[i - 1].type.is_memory
            is_address = (
                follows_state or instruction.opcode in ("MVC", "NC", "OC", "XC", "CLC") and i
            )
            value, term = self._operand(operand, WINDOW + 16 * (i % 3) if is_address else None)
            operands.append(value)
            terms.append(term)
        parameters = dict(zip(instruction.parameters, terms, strict=True))
        self.outputs = [substitute(term, parameters) for term in instruction.meanings]
        self.after = next((t for t in self.outputs if t.type.is_memory), None)
        if (first := self.outputs[0]).args and first.op.written is not None:
            self.after = substitute(
                first.op.written, dict(zip(first.op.parameters, first.args, strict=True))
            )
        self.results = tuple(map(Register, instruction.banks))
        self.lines += [*self.last, Apply(self.results, tuple(operands), instruction=instruction)]

    def _operand(self, operand, place=None):
        """The machine's operand, and a term for its value. An address points to `place`."""
        kind, t = operand.kinds[0], operand.type
        if kind is EFFECT:
            self.memory = var("memory", t)
            return State(0), self.memory
        if isinstance(kind, Leaf):
            return SYMBOL, const(BUFFER, t)
        if isinstance(kind, Immediate):
            bits = immediate(self.rng, kind, t) if place is None else place
            self.data += [POOLED.definition(bits, t)] * (kind is POOLED)
            return Literal(bits, kind), const_bits(bits, t)
        if kind.inline:
            return self._inline(kind, place)
        register, offset = Register(kind), 16 * len(self.inputs)
        whole = var(f"x{offset}", t if t.bits == kind.type.bits else kind.type)
        self.inputs[whole] = offset
        if kind is CC:
            self.lines.append(
                plain("L", word := Register(GR32), f"{{0}}, {offset}, $noreg", self.buffer)
            )
            self.last.append(plain("SPM", None, "{0}, implicit-def $cc", word))
        else:
            opcode = _ACCESSES[kind.name][0]
            self.lines.append(plain(opcode, register, f"{{0}}, {offset}, $noreg", self.buffer))
        return register, whole.trunc(t)

    def _inline(self, bank, place):
        is_relative = isinstance(modes(bank)[0].operands[0].kinds[0], Leaf)
        based = [mode for mode in modes(bank) if not mode.operands[0].is_constant]
        mode = self.rng.choice(modes(bank) if place is None else based[is_relative:])
        parts = [self._operand(o, place if is_relative else None) for o in mode.operands]
        values, terms = zip(*parts, strict=True)
        if place is not None and not is_relative:
            self.bases[terms[0]] = mode(0, *terms[1:]), BUFFER + place
        return Apply((), values, instruction=mode), mode(*terms)

    def blocks(self):
        def store(opcode, value, i):
            return plain(
                opcode, None, f"{{0}}, {{1}}, {RESULTS + 16 * i}, $noreg", value, self.buffer
            )

        first, last = MachineBlock("", self.lines), MachineBlock("", [Return(opcode="Return")])
        if BRANCH in self.instruction.banks:
            taken = [plain("MVI", None, f"{{0}}, {RESULTS}, 1", self.buffer), Jump(target=last)]
            self.lines[-1].target = MachineBlock("", taken)
            return [MachineBlock("", [*self.lines, Jump(target=last)]), self.lines[-1].target, last]
        for i, result in reversed(list(enumerate(self.results))):
            if result.bank is CC:
                first.instrs += [
                    plain("IPM", word := Register(GR32), "implicit $cc"),
                    store("ST", word, i),
                ]
            elif result.bank is not EFFECT:
                first.instrs.append(store(_ACCESSES[result.bank.name][1], result, i))
        first.instrs += last.instrs
        return [first]

    def case(self):
        """The buffer before a run, and for each way to resolve open values, the outputs."""
        rng, given, data = self.rng, {}, bytearray(SIZE)
        for term in self.inputs:
            alike = [given[other] for other in given if other.type is term.type]
            given[term] = (
                rng.choice(alike) if alike and rng.random() < 0.2 else value_of(rng, term.type)
            )
        for base, (rest, address) in self.bases.items():
            given[base] = (address - resolved([rest], given, int)[0]) % (1 << 64)
        for term, offset in self.inputs.items():
            word = (given[term] << 28).to_bytes(4) if term.type is CC.type else None
            image = word or to_bytes(given[term], term.type)
            data[offset : offset + len(image)] = image
        outputs = [t for t in self.outputs if not t.type.is_memory]
        if self.instruction.accesses:
            size = self.instruction.accesses[0].bits // 8
            for place in range(WINDOW, SIZE, 16):
                is_same = rng.random() < 0.3
                data[place : place + 16] = rng.randbytes(16)
                data[place : place + size] = (
                    data[:size] if is_same else draw(rng, 8 * size).to_bytes(size)
                )
            del data[SIZE:]
            given[self.memory] = Memory(
                0, {BUFFER + i: data[i] for i in range(WINDOW, SIZE) if data[i]}
            )
            outputs.append(self.memory if self.after is None else self.after)
        is_open = any(t.op.is_open for t in postorder(outputs))
        ways = [int, int.__invert__, lambda _: 0, lambda _: -1] if is_open else [int]
        return bytes(data), [resolved(outputs, given, way) for way in ways]

    def observed(self, data):
        for i, (term, bank) in enumerate(zip(self.outputs, self.instruction.banks, strict=True)):
            start, t = RESULTS + 16 * i, term.type
            if bank in (CC, BRANCH):
                yield data[start] >> 4 * (bank is CC)
            elif bank is not EFFECT:
                yield from_bytes(data[start + bank.type.bytes - t.bytes :], t)
        if self.instruction.accesses:
            yield Memory(0, {BUFFER + i: data[i] for i in range(WINDOW, SIZE) if data[i]})


def _is_allowed(found, ways):
    """Bits on which all ways agree must be as they have them."""
    if isinstance(found, Memory):
        return found in ways
    fixed = -1
    for way in ways:
        fixed &= ~(way ^ ways[0])
    return not (found ^ ways[0]) & fixed


def disagreements(instructions, folder):
    rng = random.Random(0)
    trials = [Trial(instruction, rng) for instruction in instructions for _ in range(DEPTH)]
    names = [f"@trial{i}" for i in range(len(trials))]
    module = [
        f'@buffer = dso_local global [{SIZE} x i8] zeroinitializer, section ".buffer", align 16',
        f"@trials = constant [{len(names)} x ptr] [{', '.join(f'ptr {name}' for name in names)}]",
        *(f"define void {name}() nounwind {{ ret void }}" for name in names),
    ]
    selection = select("\n".join(module), "z15")
    for function, trial in zip(selection.functions, trials, strict=True):
        function.code.blocks, function.code.data = trial.blocks(), trial.data
        function.code.frame["hasCalls"] = trial.instruction.opcode.startswith(("__", "fmal"))
    (folder / "trials.s").write_text(assembly(selection, "-verify-machineinstrs"))
    (folder / "main.c").write_text(_MAIN)
    program = link(
        folder, "-static", f"-Wl,--section-start=.buffer={BUFFER:#x}", "main.c", "trials.s"
    )
    cases = []
    for i, trial in enumerate(trials):
        traps = trial.instruction.opcode.startswith(
            ("DS", "DL", "__div", "__udiv", "__mod", "__umod")
        )
        drawn = (trial.case() for _ in range(100 * RUNS))
        safe = (case for case in drawn if not traps or case[1][0] == case[1][1])
        cases += [(i, *next(safe)) for _ in range(RUNS)]
    output = emulate(program, b"".join(i.to_bytes(4) + data for i, data, _ in cases))
    wrong = {}
    for n, (i, data, ways) in enumerate(cases):
        found = list(trials[i].observed(output[n * SIZE : (n + 1) * SIZE]))
        if not all(map(_is_allowed, found, zip(*ways, strict=True))):
            shown = [hex(x) if isinstance(x, int) else x for x in (*found, *ways[0])]
            wrong[f"{trials[i].instruction} in trial{i}"] = f"{data[:64].hex(' ', 16)}: {shown}"
    return wrong


def test_each_instruction(tmp_path):
    checked = [x for x in INSTRUCTIONS if oracle(x) == QEMU and not x.is_inline]
    wrong = disagreements(checked, tmp_path)
    assert not wrong, "\n".join(f"{name}: {how}" for name, how in wrong.items())


def test_a_wrong_meaning_or_code_is_caught(tmp_path):
    def add(meaning):
        return Instruction("AGRK", meaning, [R[i64], R[i64]], [GR64, CC])

    meanings = [
        lambda a, b: (a + b, SADDO_CC(a, b)),
        lambda a, b: (a - b, SADDO_CC(a, b)),
        lambda a, b: (a + b, UADDO_CC(a, b)),
    ]
    wrong = disagreements(list(map(add, meanings)), tmp_path)
    assert {int(name.split("trial")[1]) // DEPTH for name in wrong} == {1, 2}
