"""Runs R600 assembly text for one work item, and checks the rules of each ALU group.

It shares nothing with the target's meanings. It is validated on llc's own code against the host.
"""

import math
import re
import struct
from collections import defaultdict

MASK = 0xFFFFFFFF


class IllegalGroup(Exception):
    pass


def signed(a):
    return (a ^ 0x80000000) - 0x80000000


def real(a):
    return struct.unpack("<f", struct.pack("<I", a))[0]


def bits(x):
    x = x if abs(x) < 2.0**128 - 2.0**103 or x != x else math.copysign(math.inf, x)
    return struct.unpack("<I", struct.pack("<f", x))[0]


def _floats(function):
    return lambda *words: bits(function(*map(real, words)))


def _whole(function):
    return _floats(lambda a: math.copysign(function(a), a) if math.isfinite(a) else a)


def _field(a, offset, width, read):
    value = (read(a) >> (offset & 31) & (1 << (width & 31)) - 1) if width & 31 else 0
    return (
        value - (value >> (width & 31) - 1 << (width & 31)) if value and read is signed else value
    )


def _to_integer(a):
    return round(real(a)) if math.isfinite(real(a)) else 0


_TESTS = {"E": "__eq__", "NE": "__ne__", "GT": "__gt__", "GE": "__ge__"}
_READERS = {"_INT": signed, "_UINT": int, "_DX10": real, "": real}
OPERATIONS = {
    "MOV": lambda a: a,
    "MOVA_INT": lambda a: a,
    "ADD_INT": lambda a, b: a + b,
    "SUB_INT": lambda a, b: a - b,
    "AND_INT": lambda a, b: a & b,
    "OR_INT": lambda a, b: a | b,
    "XOR_INT": lambda a, b: a ^ b,
    "NOT_INT": lambda a: ~a,
    "LSHL": lambda a, n: a << (n & 31),
    "LSHR": lambda a, n: a >> (n & 31),
    "ASHR": lambda a, n: signed(a) >> (n & 31),
    "MAX_INT": lambda a, b: max(signed(a), signed(b)),
    "MIN_INT": lambda a, b: min(signed(a), signed(b)),
    "MAX_UINT": max,
    "MIN_UINT": min,
    "ADDC_UINT": lambda a, b: a + b >> 32,
    "SUBB_UINT": lambda a, b: int(a < b),
    "MULLO_INT": lambda a, b: a * b,
    "MULHI": lambda a, b: a * b >> 32,
    "MULHI_INT": lambda a, b: signed(a) * signed(b) >> 32,
    "MUL_UINT24": lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF),
    "MULADD_UINT24": lambda a, b, c: (a & 0xFFFFFF) * (b & 0xFFFFFF) + c,
    "MUL_INT24": lambda a, b: _field(a, 0, 24, signed) * _field(b, 0, 24, signed),
    "MULADD_INT24": lambda a, b, c: _field(a, 0, 24, signed) * _field(b, 0, 24, signed) + c,
    "RECIP_UINT": lambda a: min((1 << 32) // a, MASK) if a else MASK,
    "BFE_UINT": lambda a, offset, width: _field(a, offset, width, int),
    "BFE_INT": lambda a, offset, width: _field(a, offset, width, signed),
    "BFI_INT": lambda mask, a, b: a & mask | b & ~mask,
    "BFM_INT": lambda width, offset: (1 << (width & 31)) - 1 << (offset & 31),
    "BIT_ALIGN_INT": lambda a, b, n: (a << 32 | b) >> (n & 31),
    "BCNT_INT": int.bit_count,
    "FFBH_UINT": lambda a: 32 - a.bit_length() if a else -1,
    "FFBL_INT": lambda a: (a & -a).bit_length() - 1,
    "ADD": _floats(lambda a, b: a + b),
    "MUL_IEEE": _floats(lambda a, b: a * b),
    "MULADD_IEEE": _floats(lambda a, b, c: real(bits(a * b)) + c),
    "FMA": _floats(lambda a, b, c: a * b + c),
    "RECIP_IEEE": _floats(lambda a: 1 / a if a else math.copysign(math.inf, a)),
    "MAX": lambda a, b: a if real(a) >= real(b) else b,
    "MIN": lambda a, b: a if real(a) < real(b) else b,
    "MAX_DX10": _floats(lambda a, b: b if a != a or b > a else a),
    "MIN_DX10": _floats(lambda a, b: b if a != a or b < a else a),
    "TRUNC": _whole(math.trunc),
    "FLOOR": _whole(math.floor),
    "CEIL": _whole(math.ceil),
    "RNDNE": _whole(round),
    "INT_TO_FLT": lambda a: bits(float(signed(a))),
    "UINT_TO_FLT": lambda a: bits(float(a)),
    "FLT_TO_INT": _to_integer,
    "FLT_TO_UINT": _to_integer,
}
for name, test in _TESTS.items():
    for suffix, read in _READERS.items():

        def holds(a, b, test=test, read=read):
            return getattr(read(a), test)(read(b))

        true = -1 if suffix else bits(1.0)
        OPERATIONS[f"SET{name}{suffix}"] = lambda a, b, f=holds, true=true: true * f(a, b)
        OPERATIONS[f"CND{name}{suffix}"] = lambda x, a, b, f=holds: a if f(x, 0) else b
        OPERATIONS[f"PRED_SET{name}{suffix}"] = holds

TRANS_ONLY = {
    *"MULLO_INT MULHI MULHI_INT RECIP_UINT RECIP_IEEE INT_TO_FLT UINT_TO_FLT FLT_TO_UINT".split()
}
VECTOR_ONLY = {
    *"BFE_UINT BFE_INT BFI_INT BFM_INT BIT_ALIGN_INT MUL_UINT24 MULADD_UINT24 FMA".split()
}
_INLINE = {"0.0": 0, "1": 1, "0.5": bits(0.5), "1.0": bits(1.0)}
_TRANS_CYCLES = {"012": "210", "021": "122", "120": "212", "102": "221"}
_ALU = re.compile(
    r"(\w+?)(_SAT)? *(\*?) +(ExecMask,PredicateBit|Pred,PredicateBit|[^,]+?)( \(MASKED\))?, (.*)"
)


class Operation:
    def __init__(self, text):
        self.name, self.clamps, self.is_last, self.result, self.masked, rest = _ALU.match(
            text
        ).groups()
        self.swizzle = (re.findall(r"BS:VEC_(\d+)", rest) or ["012"])[0]
        self.predicate = (re.findall(r"Pred_sel_(zero|one)", rest) or [None])[0]
        parts = (part.strip() for part in re.sub(r"BS:\S+|Pred_sel_\w+", "", rest).split(","))
        self.operands = [part for part in parts if part]
        self.channel = (re.findall(r"\.([XYZW])", self.result) or ["X"])[0]


def slots(group, has_trans=True):
    """Each operation by slot. Raises if the group breaks a rule of the hardware."""
    found = {}
    for operation in group:
        is_trans = has_trans and operation.name in TRANS_ONLY or operation.channel in found
        slot = "T" if is_trans else operation.channel
        if slot in found or is_trans and (not has_trans or operation.name in VECTOR_ONLY):
            raise IllegalGroup(f"no slot for {operation.name}")
        found[slot] = operation
    operands = [operand for operation in group for operand in operation.operands]
    halves = {(m[1], m[2] in "ZW") for o in operands if (m := re.search(r"(KC\d\[\d+\])\.(\w)", o))}
    if len(halves) > 2:
        raise IllegalGroup("more than two halves of constant registers")
    ports = defaultdict(set)
    for slot, operation in found.items():
        cycles = _TRANS_CYCLES[operation.swizzle] if slot == "T" else operation.swizzle
        for i, (cycle, operand) in enumerate(zip(cycles, operation.operands, strict=False)):
            is_repeat = i == 1 and slot != "T" and operand == operation.operands[0]
            if (read := re.search(r"T(\d+)\.(\w)", operand)) and not is_repeat:
                ports[cycle, read[2]].add(read[1])
    if any(len(registers) > 1 for registers in ports.values()):
        raise IllegalGroup("two registers through one read port")
    return found


def parse(body):
    """The control instructions, and the clauses by address. An ALU clause is a list of groups."""
    control, clauses, clause, group = [], {}, None, []
    for line in (line.split(";")[0].strip() for line in body.splitlines()):
        if start := re.match(r"(ALU|Fetch) clause starting at (\d+)", line):
            clause, is_alu = clauses.setdefault(int(start[2]), []), start[1] == "ALU"
        elif not line or line[0] == ".":
            continue
        elif clause is None:
            control.append(line)
        elif not is_alu:
            clause.append(line)
        elif line[0].isalpha():
            group.append(Operation(line))
            if group[-1].is_last:
                clause.append((group, []))
                group = []
        else:
            clause[-1][1].extend(int(word) & MASK for word in re.findall(r"(-?\d+)\(", line))
            if len(clause[-1][1]) > 4:
                raise IllegalGroup("more than four literals")
    return control, clauses


class Run:
    """`memory` is global memory, and `constants` the words of constant buffer 0."""

    def __init__(self, body, constants, memory, has_trans=True):
        self.constants, self.memory, self.has_trans = constants, memory, has_trans
        self.registers = defaultdict(int)
        self.is_active = self.predicate = True
        self.control, self.clauses = parse(body)
        self._run()

    def _run(self):
        stack, at = [], 0
        while (line := self.control[at]) != "CF_END":
            word, at = line.split()[0], at + 1
            target = int((re.findall(r"@(\d+)", line) or [0])[0])
            if word in ("ALU_PUSH_BEFORE", "PUSH", "LOOP_START_DX10"):
                stack.append((word, self.is_active, target))
            if self.is_active and word.startswith("ALU"):
                self._alu(self.clauses[target], re.findall(r"KC\d\[(?:CB0:(\d+)-\d+)?\]", line))
            elif self.is_active and word in ("TEX", "VTX"):
                for fetch in self.clauses[target]:
                    self._fetch(fetch)
            elif self.is_active and word.startswith("MEM_RAT"):
                self._store(line)
            elif word == "ELSE":
                self.is_active = stack[-1][1] and not self.is_active
            elif word == "LOOP_BREAK" and self.is_active:
                while stack[-1][0] != "LOOP_START_DX10":
                    stack.pop()
                at = stack.pop()[2]
            elif word == "END_LOOP":
                at = target if self.is_active else at
                stack = stack if self.is_active else stack[:-1]
            if word in ("POP", "ALU_POP_AFTER"):
                self.is_active = stack.pop()[1]

    def _register(self, name):
        return re.sub(
            r"T\((\d+) \+ AR\.x\)(\.\w)\+",
            lambda m: f"T{int(m[1]) + self.registers['AR.x']}{m[2]}",
            name,
        )

    def _read(self, operand, literals, windows):
        name = operand.lstrip("-").strip("|")
        if constant := re.match(r"KC(\d)\[(\d+)\]\.(\w)", name):
            index = int(windows[int(constant[1])]) + int(constant[2])
            value = self.constants[4 * index + "XYZW".index(constant[3])]
        elif name.startswith("literal"):
            value = literals["xyzw".index(name[-1])]
        else:
            value = _INLINE[name] if name in _INLINE else self.registers[self._register(name)]
        return (value & MASK >> ("|" in operand)) ^ (operand[0] == "-") << 31

    def _alu(self, groups, windows):
        for group, literals in groups:
            writes = {}
            for slot, operation in slots(group, self.has_trans).items():
                if operation.predicate and self.predicate != (operation.predicate == "one"):
                    continue
                operands = (self._read(o, literals, windows) for o in operation.operands)
                value = OPERATIONS[operation.name](*operands) & MASK
                if operation.clamps:
                    value = bits(min(real(value), 1.0) if real(value) > 0 else 0.0)
                writes["PS" if slot == "T" else f"PV.{slot}"] = value
                if operation.name.startswith("PRED_SET"):
                    self.predicate = bool(value)
                    self.is_active &= self.predicate or "ExecMask" not in operation.result
                elif not operation.masked or operation.name == "MOVA_INT":
                    writes[self._register(operation.result)] = value
            self.registers.update(writes)

    def _fetch(self, line):
        size, name, channels, base, offset, buffer = re.match(
            r"VTX_READ_(\d+) (T\d+)\.(\w+), (T\d+\.X), (\d+), #(\d)", line
        ).groups()
        data = (
            self.memory
            if buffer == "1"
            else struct.pack(f"{len(self.constants)}I", *self.constants)
        )
        start = self.registers[base] + int(offset) & MASK
        value = int.from_bytes(data[start : start + int(size) // 8], "little")
        self.registers.update(
            {f"{name}.{c}": value >> 32 * i & MASK for i, c in enumerate(channels)}
        )

    def _store(self, line):
        name, channels, index = re.search(r"(T\d+)(?:\.(\w+))?, (T\d+\.X)", line).groups()
        words, start = (
            [self.registers[f"{name}.{c}"] for c in channels or "XYZW"],
            4 * self.registers[index] & MASK,
        )
        if "MSKOR" in line:
            words = [struct.unpack_from("<I", self.memory, start)[0] & ~words[1] | words[0]]
        struct.pack_into(f"<{len(words)}I", self.memory, start, *words)
