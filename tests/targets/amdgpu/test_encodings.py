"""Every form of every instruction is one that llc accepts and the assembler encodes."""

import subprocess

import pytest
from support import select

from egraph_backend.emit import assembly
from egraph_backend.ir.floats import fconst
from egraph_backend.ir.function import Slot, State, Symbol
from egraph_backend.ir.term import const
from egraph_backend.machine import BRANCH, EFFECT, Bank, Immediate
from egraph_backend.machine.code import Apply, Literal, Pseudo, Register
from egraph_backend.machine.target import find
from egraph_backend.targets.amdgpu.instructions.atomics import without_result
from egraph_backend.targets.amdgpu.instructions.operands import SCC
from egraph_backend.targets.amdgpu.instructions.traits import Trait

MODULE = """
@near = hidden addrspace(1) global i32 0
@far = external addrspace(1) global i32
define void @f() { ret void }
"""
PLACES = (Slot(4, 4), Symbol("@near", local=True), Symbol("@far"), Symbol("$src_shared_base"))


class Writer:
    """Gives each operand its first kind, or its last, as far as the instruction allows."""

    def __init__(self, target):
        self.lines = []
        self.inline = {i.banks[0]: i for i in reversed(target.instructions) if i.is_inline}

    def register(self, bank):
        """A value that llc can neither fold nor drop."""
        register = Register(bank)
        if bank is SCC:
            self.lines.append(Pseudo((register,), opcode="S_NOP", syntax="0"))
        else:
            syntax = f"0, implicit-def {{0}}:{bank.name}"
            self.lines.append(Pseudo((), (register,), opcode="S_NOP", syntax=syntax))
        return register

    def operand(self, kind, t):
        if kind is EFFECT:
            return State(0)
        if isinstance(kind, Bank) and kind.inline:
            inner = self.inline[kind]
            return Apply((), (self.register(inner.operands[0].kinds[0]),), instruction=inner)
        if isinstance(kind, Bank):
            return self.register(kind)
        if isinstance(kind, Immediate):
            minus_two = [fconst(-2.0, t).value] if t.element.is_float else []
            candidates = [*minus_two, *(const(n, t).value for n in (-4, 4, 0x1234, 0x1234 << 48))]
            return Literal(next(bits for bits in candidates if kind.fits(bits, t)), kind)
        return next(filter(kind.accepts, PLACES))

    def write(self, instruction, choice):
        plain = [
            next((k for k in o.kinds if isinstance(k, Bank) and not k.uniform), o.kinds[-1])
            for o in instruction.operands
        ]
        kinds = [o.kinds[min(choice, len(o.kinds) - 1)] for o in instruction.operands]
        for index in range(len(kinds)):
            if instruction.legal and not instruction.legal(kinds):
                kinds[index] = plain[index]
        if instruction.legal and not instruction.legal(kinds):
            return
        operands = tuple(map(self.operand, kinds, (o.type for o in instruction.operands)))
        results = tuple(map(Register, instruction.banks))
        self.lines.append(Apply(results, operands, instruction=instruction))
        is_silent = "ATOMIC" in instruction.opcode or instruction.opcode.startswith("DS_")
        if results[0].bank is not EFFECT and not is_silent:
            syntax = "0" if results[0].bank is SCC else "0, implicit {0}"
            self.lines.append(Pseudo((), results[:1], opcode="S_NOP", syntax=syntax))


@pytest.mark.needs("llc-22", "llvm-mc-22")
@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_every_form_assembles(cpu):
    target, selection = find(cpu), select(MODULE, cpu)
    writer = Writer(target)
    forms = [i for i in target.instructions if not i.is_inline and BRANCH not in i.banks]
    forms += [without_result(i) for i in forms if Trait.OPTIONAL_RESULT in i.traits]
    for instruction in forms:
        for choice in range(max(len(o.kinds) for o in instruction.operands)):
            writer.write(instruction, choice)
    selection["f"].code.blocks[0].instrs[:0] = writer.lines
    flags = ("-verify-machineinstrs", "-enable-misched=0", "-enable-post-misched=0")
    text = assembly(selection, *flags)
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-o", "/dev/null"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert not done.stderr
    assert text.count("\n\tv_") > len(forms) // 2
