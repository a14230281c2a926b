"""Instruction meanings against the pseudocode of AMD's manuals, which tinygrad carries.

GFX9's own manual is not among them, so gfx900 is held against that of CDNA, which extends it.
"""

import importlib
import math
import random
import re
from dataclasses import replace
from functools import cache, partial

import pytest
from amdgpu.pseudocode import Parser, Run, Value

from egraph_backend.ir import ieee
from egraph_backend.ir.core import SUB
from egraph_backend.ir.evaluate import compile_terms
from egraph_backend.ir.memory import Memory
from egraph_backend.ir.term import postorder, substitute
from egraph_backend.ir.types import i128
from egraph_backend.machine.code import Apply, Register
from egraph_backend.machine.target import find
from egraph_backend.targets.amdgpu.nodes.powers import WAVE_ERROR
from egraph_backend.targets.amdgpu.oracle import oracle

MANUALS = {"gfx900": "cdna", "gfx1100": "rdna3"}
RENAMED = (
    (r"V_(ADD|SUB)([CB])_U32", r"V_\1\2_CO_U32"),
    (r"V_(ADD|SUB)[CB]_CO_U32", r"V_\1_CO_CI_U32"),
    (r"V_(ADD|SUB)_([UI]\d\d)", r"V_\1_NC_\2"),
    (r"MUL_LEGACY", "MUL_DX9_ZERO"),
    (r"N2_", "_NOT1_"),
    (r"(S_FLBIT_I32|V_FFBH)_([BU])(\d\d)", lambda m: f"{m[0][0]}_CLZ_I32_U{m[3]}"),
    (r"(S_FLBIT|V_FFBH)_I32", lambda m: f"{m[0][0]}_CLS_I32"),
    (r"(S_FF1_I32|V_FFBL)_B", lambda m: f"{m[0][0]}_CTZ_I32_B"),
    (r"DWORDX?(\d*)", lambda m: f"B{32 * int(m[1] or 1)}"),
    (r"(LOAD_)([US])(BYTE|SHORT)", lambda m: m[1] + {"U": "U", "S": "I"}[m[2]] + SIZES[m[3]]),
    (r"LOAD_SHORT_(D16(_HI)?)", r"LOAD_\1_B16"),
    (r"(BYTE|SHORT)(_D16_HI)?", lambda m: f"{'D16_HI_' * bool(m[2])}B{SIZES[m[1]]}"),
    (r"DS_READ", "DS_LOAD"),
    (r"DS_WR(ITE|(?=X))", "DS_STORE"),
    (r"ATOMIC_F(M..)", r"ATOMIC_\1_F32"),
    (
        r"ATOMIC_([SU])(MIN|MAX)(_X2)?$",
        lambda m: f"ATOMIC_{m[2]}_{m[1].replace('S', 'I')}{width(m[3])}",
    ),
    (r"ATOMIC_(ADD|SUB|INC|DEC)(_X2)?$", lambda m: f"ATOMIC_{m[1]}_U{width(m[2])}"),
    (r"ATOMIC_([A-Z]+)(_X2)?$", lambda m: f"ATOMIC_{m[1]}_B{width(m[2])}"),
)
"""From LLVM's names to later manuals' own. Each is tried in turn, until the manual has the name."""
SIZES = {"BYTE": "8", "SHORT": "16"}
ADDRESS = 0x1000
TRIALS = 40

OPEN_ZERO = re.compile("MIN|MAX|MED3|RNDNE")
"""The sign of a zero is open in the meaning, or the pseudocode leaves it to prose."""
NUMBERS_ONLY = re.compile("MIN|MAX|MED3|RCP|RSQ|SQRT|FRACT|RNDNE|FREXP_EXP|V_EXP|V_LOG|V_SIN|V_COS")
"""These get no signalling NaN, which their meaning leaves open, and no value that prose excepts."""


def width(is_double):
    return 64 if is_double else 32


@cache
def manual(cpu):
    module = importlib.import_module(f"tinygrad.runtime.autogen.amd.{MANUALS[cpu]}.str_pcode")
    return {re.sub(r"_E(32|64)$", "", key.name): text for key, text in module.PCODE.items()}


@cache
def program(cpu, opcode):
    name = re.sub(
        r"_(e32|e64|sdwa|fake16|gfx9|gfx11|opsel|ec|IMM|SADDR|OFFEN|OFFSET)(?![^_])", "", opcode
    )
    name = name if name.startswith("DS_") else name.removesuffix("_RTN")
    name = name.replace("BUFFER_", "GLOBAL_")
    for pattern, replacement in RENAMED:
        name = name if name in manual(cpu) else re.sub(pattern, replacement, name)
    return Parser(manual(cpu)[name]).block()


def draw(rng, t, *, numbers_only, with_nan=True):
    if t.lanes:
        return sum(
            draw(rng, t.element, numbers_only=numbers_only) << t.width * i for i in range(t.lanes)
        )
    if not t.is_float:
        edges = (0, 1, t.mask, t.sign_bit, t.sign_bit - 1, rng.randrange(70), 0x0C0A0703, 0x80005)
        return rng.choice([rng.choice(edges), rng.getrandbits(t.bits)]) & t.mask
    values = [rng.randrange(-40, 40) / 4 or 1.0, rng.uniform(-100, 100), rng.uniform(-1, 1)]
    bits = [ieee.to_bits(value, t) for value in values] + [ieee.quiet_nan(t)] * with_nan
    if not numbers_only:
        edges = (0, t.sign_bit, 1, ieee.infinity(t), ieee.infinity(t) + 1, ieee.infinity(t) - 1)
        bits += [rng.choice(edges), rng.getrandbits(t.bits)]
    return rng.choice(bits)


def in_encoding_order(instruction):
    """The indices of the operands, as MIR writes them."""
    written = re.findall(r"{(\d+)}", instruction.syntax or "")
    return list(map(int, written)) or list(range(len(instruction.operands)))


def registers_of(instruction, values):
    """What the pseudocode starts with."""
    given, sources = {}, []
    for index in in_encoding_order(instruction):
        operand, bits = instruction.operands[index], values[index]
        if operand.kinds[0].name == "bit":
            bits = operand.kinds[0].encode(bits, operand.type)
        is_flag = operand.type.bits == 1 and not re.match(r"S_\w*(AND|OR)", instruction.opcode)
        if is_flag:
            given["SCC" if instruction.opcode.startswith("S_") else "VCC"] = Value(bits)
        else:
            sources.append(Value(bits))
    if "sdwa" in instruction.opcode:  # Its last numbers pick one of four bytes or two halves.
        picks = map(int, instruction.syntax.split(", ")[-2:])
        parts = [(8 * n, 0xFF) if n < 4 else (16 * (n - 4), 0xFFFF) for n in picks]
        sources = [Value(x >> at & mask) for x, (at, mask) in zip(values, parts, strict=True)]
    if "FMAC" in instruction.opcode:
        given["D0"] = sources.pop()
    if "_IU" in instruction.opcode:  # The bit that negates a float says that a source is signed.
        first, second = re.findall(r"(\d), {[01]}", instruction.syntax)
        given["NEG"] = Value(int(first) & 1 | (int(second) & 1) << 1)
    return given | {"PI": Value(math.pi, 64)} | {f"S{i}": value for i, value in enumerate(sources)}


def data_of(instruction, values):
    state = next(i for i, operand in enumerate(instruction.operands) if operand.type.is_memory)
    data = [values[i] for i in in_encoding_order(instruction) if i > state]
    if "CMPSWAP" in instruction.opcode:
        registers = tuple(Register(None) for _ in values)
        pair = next(iter(instruction.expand(Apply((), registers, instruction=instruction))))
        low, high = (values[registers.index(register)] for register in pair.operands)
        data = [low | high << instruction.operands[-1].type.bits]
    names = zip(("DATA", "DATA2"), data, strict=False)
    given = {name: Value(bits) for name, bits in names}
    if instruction.opcode.startswith("DS_READ") and data:  # It keeps a half of the register.
        given["RETURN_DATA"] = Value(data[0])
    return given | {"VDATA": given.get("DATA", Value(0)), "ADDR": Value(ADDRESS)}


def is_same(instruction, t, ours, theirs):
    if t.lanes:
        parts = ((ours >> i, theirs >> i) for i in range(0, t.bits, t.width))
        return all(is_same(instruction, t.element, *pair) for pair in parts)
    ours, theirs = ours & t.mask, theirs & t.mask
    if t.is_float and "CNDMASK" not in instruction.opcode:
        a, b = ieee.to_float(ours, t), ieee.to_float(theirs, t)
        if re.match("V_SIN|V_COS", instruction.opcode) and abs(a - b) <= WAVE_ERROR:
            return True
        return (
            ours == theirs or a != a and b != b or a == b and OPEN_ZERO.search(instruction.opcode)
        )
    return ours == theirs


def computed(cpu, instruction, rng):
    """Operands, and what the meaning and the pseudocode make of them."""
    numbers_only = NUMBERS_ONLY.search(instruction.opcode)
    values = [
        draw(rng, operand.type, numbers_only=numbers_only) for operand in instruction.operands
    ]
    if rng.random() < 0.2 and instruction.operands[0].type is instruction.operands[-1].type:
        values[-1] = values[0]
    if instruction.operands[-1].kinds[0].name == "bit":
        values[-1] = 1 << values[-1] % instruction.operands[-1].type.bits
    run = Run(registers_of(instruction, values), lambda name: program(cpu, name))
    run(program(cpu, instruction.opcode))
    flag = (
        "SCC"
        if instruction.opcode.startswith("S_")
        else "D1"
        if "MAD" in instruction.opcode
        else "VCC"
    )
    names = ["SCC" if instruction.banks[0].fixed else "D0", flag]
    ours = compile_terms(instruction.parameters, instruction.meanings)(values)
    return values, [
        (t.type, x, run.name(n).number)
        for t, x, n in zip(instruction.meanings, ours, names, strict=False)
    ]


def accessed(cpu, instruction, rng):
    operands, meaning = instruction.operands, instruction.meanings[0]
    state = next(i for i, operand in enumerate(operands) if operand.type.is_memory)
    # The manuals say in prose alone that a minimum or maximum in memory passes over a NaN.
    number = partial(draw, rng, numbers_only=True, with_nan=False)
    data = [number(o.type) for o in operands[state + 1 :]] if state else []
    other = number(operands[-1].type) if data else rng.getrandbits(512)
    old = rng.choice([*data, other])
    before = dict(enumerate(old.to_bytes(64, "little"), ADDRESS))
    values = [ADDRESS, Memory(0, before), *data] if state else [Memory(0, before), ADDRESS]
    run = Run({"MEM": dict(before), **data_of(instruction, values if state else [0, 0])}, None)
    run(program(cpu, instruction.opcode))
    after = meaning if meaning.type.is_memory else instruction.parameters[state]
    for term in postorder([meaning]):
        if term.op.operation.writes:
            after = substitute(
                term.op.written, dict(zip(term.op.parameters, term.args, strict=True))
            )
    result, memory = compile_terms(instruction.parameters, [meaning, after])(values)
    ours, theirs = (
        sum(read(ADDRESS + i) << 8 * i for i in range(16))
        for read in (memory.read, run.variables["MEM"].get)
    )
    outcomes = [(meaning.type if meaning.type.is_float else i128, ours, theirs)] if data else []
    if not meaning.type.is_memory:
        name = next(n for n in ("RETURN_DATA", "SDATA", "VDATA") if n in run.variables)
        outcomes.append((meaning.type, result, run.name(name).number))
    return values, outcomes


def difference(cpu, instruction):
    rng = random.Random(instruction.opcode)
    for _ in range(TRIALS // 4 if instruction.accesses else TRIALS):
        values, outcomes = (accessed if instruction.accesses else computed)(cpu, instruction, rng)
        for t, ours, theirs in outcomes:
            if not is_same(instruction, t, ours, theirs):
                shown = [hex(value) for value in values if isinstance(value, int)]
                return f"{instruction}{shown} gives {ours:#x}, not {theirs:#x}"
    return None


def is_plain_form(instruction):
    """An access is run at the address in one register. Its other forms have the same data."""
    if not instruction.accesses:
        return True
    address = [o for o in instruction.operands[:2] if not o.type.is_memory]
    is_whole = (
        len(address) == 1 and not address[0].is_constant and "OFFSET" not in instruction.opcode
    )
    return is_whole and (len(instruction.operands) == 2 or instruction.operands[1].type.is_memory)


@pytest.mark.parametrize("cpu", MANUALS)
def test_meanings_agree_with_the_pseudocode(cpu):
    claimed = [x for x in find(cpu).instructions if oracle(x)]
    checked = list(filter(is_plain_form, claimed))
    assert {x.opcode.replace("OFFSET", "OFFEN") for x in claimed} == {x.opcode for x in checked}
    assert list(filter(None, (difference(cpu, x) for x in checked))) == []


def test_a_wrong_meaning_is_noticed():
    subtract = next(x for x in find("gfx900").instructions if x.opcode == "V_SUB_U32_e64")
    assert difference("gfx900", replace(subtract, meaning=lambda a, b: SUB(b, a)))
