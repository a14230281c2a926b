"""Each target's own nodes in dumps, on constants whose result is worked out from its manual."""

import pytest

from egraph_backend import Dag, select
from egraph_backend.errors import EgselError
from egraph_backend.ir.evaluate import evaluate

U54, Z15, GPU = "sifive-u54", "z15", "gfx900"
NAMESPACES = {U54: "RISCVISD", Z15: "SystemZISD", GPU: "AMDGPUISD", "cypress": "AMDGPUISD"}
ALL = (1 << 64) - 1
# fmt: off
CASES = [
    (U54, "i64", "SLLW i64:1 i64:63", ALL << 31 & ALL),
    (U54, "i64", "SRLW i64:-1 i64:4", 0x0FFFFFFF),
    (U54, "i64", "SRAW i64:0x80000000 i64:31", ALL),
    (U54, "i64", "RORW i64:1 i64:2", 0x40000000),
    (U54, "i64", "DIVUW i64:-2 i64:2", 0x7FFFFFFF),
    (U54, "i64", "CLZW i64:0x100000001", 31),
    (U54, "i64", "CLSW i64:-2", 30),
    (U54, "i64", "MULHSU i64:-1 i64:-1", ALL),
    (U54, "i64", "SHL_ADD i64:5 i64:3 i64:2", 42),
    (U54, "i64", "ORC_B i64:0x10002", 0xFF00FF),
    (U54, "i64", "SELECT_CC i64:-1 i64:0 setlt:ch i64:7 i64:9", 7),
    (U54, "i64", "FCVT_W_RV64 f32:-2.5 i64:2", ALL - 2),
    (U54, "i64", "FCVT_XU f64:2.5 i64:7", 2),
    (U54, "i64", "FCLASS f32:-0.0", 8),
    (U54, "f32", "FSGNJX f32:-1.0 f32:-2.0", 0x3F800000),
    (U54, "f32", "FMV_W_X_RV64 i64:0x13F800000", 0x3F800000),
    (U54, "i64", "CZERO_NEZ i64:5 Register:i64$x0", 5),
    (Z15, "v16i8", "BYTE_MASK i32:0x8001", 0xFF << 120 | 0xFF),
    (Z15, "v2i64", "ROTATE_MASK i32:62 i32:0", (1 << 63 | 3) * (1 << 64 | 1)),
    (Z15, "v2i64", "REPLICATE i32:-2", (ALL - 1) * (1 << 64 | 1)),
    (Z15, "v2i64", "JOIN_DWORDS i64:1 i64:2", 2 << 64 | 1),
    (Z15, "i128", "VSBCBI i128:5 i128:5 i128:0", 0),
    (Z15, "i128", "VSBI i128:9 i128:5 i128:1", 4),
    (Z15, "i128", "VACC i128:-1 i128:1", 1),
    (GPU, "i32", "SMIN3 i32:4 i32:-1 i32:2", 0xFFFFFFFF),
    (GPU, "i64", "MAD_I64_I32 i32:-2 i32:3 i64:7", 1),
    (GPU, "f32", "CVT_F32_UBYTE1 i32:0x100", 0x3F800000),
    (GPU, "i32", "FP_TO_FP16 f32:1.0", 0x3C00),
    ("cypress", "i32", "BORROW i32:1 i32:2", 1),
]
# fmt: on


def spelled(operand):
    t, value = operand.split(":")
    if t[0] not in "if":
        return operand.replace("$", " $")
    return f"Constant{'FP' if t[0] == 'f' else ''}:{t}<{value}>"


@pytest.mark.parametrize(("cpu", "t", "text", "expected"), CASES)
def test_a_node_means_what_the_manual_says(cpu, t, text, expected):
    name, *operands = text.split()
    dump = f"t1: {t} = {NAMESPACES[cpu]}::{name} {', '.join(map(spelled, operands))} ; a remark\n"
    dag = Dag.parse(f"{dump}t2: ch = CopyToReg t0, Register:{t} %1, t1", cpu)
    assert evaluate(dag.blocks[0].terminator.operands[0]) == expected


def test_a_node_of_another_target_is_unknown():
    with pytest.raises(EgselError, match="RISCVISD::SLLW is unknown"):
        Dag.parse("t3: i64 = RISCVISD::SLLW t1, t2", Z15)


@pytest.mark.parametrize(
    ("cpu", "dump", "opcode"),
    [
        (
            U54,
            """t1: i64,ch = CopyFromReg t0, Register:i64 %0
               t2: i64,ch = CopyFromReg t0, Register:i64 $x0
               t3: ch = RISCVISD::BR_CC t0, t1, t2, setlt:ch, BasicBlock:ch<then>""",
            "B",
        ),
        (
            Z15,
            """t1: i64,ch = CopyFromReg t0, Register:i64 %0
               t2: i32,ch = SystemZISD::LRV<(load (s32) from %ir.p)> t0, t1
               t3: ch = SystemZISD::STRV<(store (s16) into %ir.p)> t2:1, t2, t1""",
            "ST",
        ),
    ],
)
def test_branches_and_accesses_of_a_target_are_read(cpu, dump, opcode):
    dag = Dag.parse(dump, cpu)
    (function,) = select(dag, cpu).functions
    assert len(dag.arguments) == 1
    assert any(each.instruction.opcode.startswith(opcode) for each in function.code.instructions)
