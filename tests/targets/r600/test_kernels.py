"""Kernels run in the simulator of final assembly, against the same IR on the host."""

import ctypes
import random
import re
import struct
import subprocess
from functools import cache

import pytest
from llvmlite import binding as llvm
from r600.assembly import IllegalGroup, Run, bits, parse, real, slots
from support import ROOT, select

from egraph_backend import check
from egraph_backend.emit import assembly
from egraph_backend.study.measures import assembly_bodies

pytestmark = pytest.mark.needs("llc-22")
TEXT = (ROOT / "tests/targets/r600/kernels.ll").read_text()
KERNELS = re.findall(r"define amdgpu_kernel void @(\w+)\((.*)\)", TEXT)
REGION = 1 << 14
"""The bytes behind each pointer."""


@cache
def host():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    text = re.sub(r"amdgpu_kernel | addrspace\(1\)|target triple.*", "", TEXT)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    jit = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    jit.finalize_object()
    return jit


def draw(rng, name, parameters):
    """Memory, the words of the arguments, and the arguments for the host."""
    types = [re.match(r"\s*(<.*>|\w+)", p)[1] for p in parameters.split(",")]
    body = re.search(rf"@{name}\(.*?\n}}", TEXT, re.S)[0]
    has_loop, has_floats = " phi " in body, "float" in body

    def word():
        return bits(rng.uniform(-2, 3)) if has_floats else rng.getrandbits(32)

    count = types.count("ptr") * REGION // 4
    memory = bytearray(struct.pack(f"<{count}I", *(word() for _ in range(count))))
    data, arguments = bytearray(), []
    for t in types:
        if t == "ptr":
            value = REGION * sum(kind == "ptr" for kind, _ in arguments)
        elif t == "float":
            value = bits(rng.uniform(-2, 3))
        else:
            is_index = has_loop or "getelementptr" in body
            width = int(t[1:])
            value = (
                rng.randrange(1, 9)
                if is_index
                else rng.getrandbits(rng.choice([3, width, width])) % (1 << width)
            )
        size = 4 if t in ("ptr", "float") else (int(t[1:]) + 7) // 8
        data += bytes(-len(data) % size) + value.to_bytes(size, "little")
        arguments.append((t, value))
    constants = [0] * 9 + list(
        struct.unpack(f"<{len(data) // 4 + 1}I", data + bytes(4 - len(data) % 4))
    )
    return memory, constants, arguments


def on_host(name, memory, arguments):
    buffer = (ctypes.c_char * len(memory)).from_buffer(memory := bytearray(memory))
    make = {
        "ptr": lambda v: ctypes.c_void_p(ctypes.addressof(buffer) + v),
        "float": lambda v: ctypes.c_float(real(v)),
    }
    values = [make.get(t, ctypes.c_uint64)(value) for t, value in arguments]
    ctypes.CFUNCTYPE(None, *map(type, values))(host().get_function_address(name))(*values)
    return memory


def bodies_of(text):
    return {name: body.text for name, body in assembly_bodies(text).items()}


def wrong_kernels(text, cpu):
    wrong, bodies, rng = set(), bodies_of(text), random.Random(0)
    for name, parameters in KERNELS:
        if re.search(r"STORE_DWORD T\d+,", bodies[name]):
            continue  # Cayman's text does not tell a store of two words from one of four.
        for _ in range(4):
            memory, constants, arguments = draw(rng, name, parameters)
            wanted = on_host(name, memory, arguments)
            Run(bodies[name], constants, memory, has_trans=cpu != "cayman")
            wrong |= {name} if memory != wanted else set()
    return wrong


@cache
def ours(cpu):
    selection = select(TEXT, cpu)
    assert not selection.refused
    return selection, assembly(selection)


def test_the_simulator_agrees_with_the_host_on_llcs_code():
    text = subprocess.check_output(["llc-22", "-mcpu=cypress"], input=TEXT, text=True)
    assert wrong_kernels(text, "cypress") == set()


@pytest.mark.parametrize("cpu", ["cypress", "cayman"])
def test_our_code_gives_the_hosts_results(cpu):
    assert wrong_kernels(ours(cpu)[1], cpu) == set()


def test_the_checker_finds_no_fault():
    assert {result.verdict for result in check(ours("cypress")[0])} <= {"proved", "tested"}


def test_straight_code_keeps_the_predicted_number_of_groups():
    selection, text = ours("cypress")
    final = {name: body.count("*") for name, body in bodies_of(text).items()}
    predicted = {
        f.name: len({line.slot[0] for line in f.code.instructions if line.slot})
        for f in selection.functions
        if len(f.code.blocks) == 1
    }
    assert len(predicted) > 20
    assert predicted == {name: final[name] for name in predicted}


@pytest.mark.parametrize(
    ("group", "rule"),
    [
        ("MULLO_INT T0.X, T1.X, T1.Y,\nMULHI * T0.Y, T1.X, T1.Y,", "no slot"),
        ("MOV T0.X, T1.X,\nBFM_INT * T2.X, T1.Y, T1.Z,", "no slot"),
        ("ADD T0.X, KC0[2].X, KC0[2].Z,\nMOV * T0.Y, KC0[3].X,", "two halves"),
        ("MOV T0.X, T1.X,\nMOV * T0.Y, T2.X,", "read port"),
        ("MOV * T0.X, literal.x,\n1(0), 2(0)\n3(0), 4(0)\n5(0), 6(0)", "four literals"),
    ],
)
def test_a_planted_illegal_group_is_caught(group, rule):
    with pytest.raises(IllegalGroup, match=rule):
        slots(parse(f"CF_END\nALU clause starting at 2:\n{group}")[1][2][0][0])
