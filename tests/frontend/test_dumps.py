"""Dumps as people paste them, and our own read back."""

import re

import pytest
from click.testing import CliRunner
from support import ROOT, opcodes

from egraph_backend import Dag, EgselError, Selector, check, compare, parse, select
from egraph_backend.cli import main
from egraph_backend.emit import listing

DUMPS = ROOT / "examples" / "dumps"
INITIAL = (DUMPS / "gfx900-initial.txt").read_text()
FUSED = ["V_BFE_U32_e64", "V_MAD_U32_U24_e64"]


def selected(text, cpu="gfx900"):
    return select(parse(text, cpu), cpu)


def only(text, cpu="gfx900"):
    selection = selected(text, cpu)
    assert not selection.refused
    return opcodes(selection.functions[0])


@pytest.mark.parametrize("name", ["gfx900-initial", "gfx900-target-nodes"])
def test_a_field_and_a_multiply_add(name):
    assert only((DUMPS / f"{name}.txt").read_text()) == FUSED


def test_condition_masks_and_narrow_memory():
    selection = select(DUMPS / "z15-ccmask.txt", "z15")
    assert opcodes(selection["keep_smaller"]) == ["LH", "CR", "SELR", "STH"]
    assert "SELR %1, %2, 14, 4" in listing(selection)
    assert [checked.verdict for checked in check(selection)] == ["proved"]


CHATTER = "\nCombining: t14: i32 = sub t13, t6\n ... into: t9: i32 = undef\nISEL: Match complete!\n"
LATER = "Selected selection DAG: %bb.0 'texel_index:entry'\n  t1: i32 = V_MOV<Mem:(?)> ?\n"
SAVED = {
    "windows": "\ufeff" + INITIAL.replace("\n", "\r\n"),
    "old mac": INITIAL.replace("\n", "\r"),
    "from a page": INITIAL.replace(" ", "\u00a0").replace("\n", "\n\n"),
    "tabs": INITIAL.replace("  ", "\t").replace(", ", " ,  "),
    "tight": INITIAL.replace(", ", ",").replace(" = ", "="),
    "hex": re.sub(r"\bt(\d+)", r"0x55aB\1", INITIAL),
    "places": INITIAL.replace("t13, t6", "t13, t6, texel.c:3:14").replace("= mul", "= mul exact"),
    "coloured": INITIAL.replace("t13: i32", "\x1b[1;31m\x1b[Kt13\x1b[0m: i32"),
    "quoted": re.sub(r"(?m)^", "> ", INITIAL),
    "numbered": INITIAL.replace("  t13:", "9 [12:00:01] t13:"),
    "log": "=== texel_index\n" + INITIAL + CHATTER + INITIAL.replace("add", "sub") + LATER,
}


@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(way):
    assert repr(Dag.parse(SAVED[way], "gfx900")) == repr(Dag.parse(INITIAL, "gfx900"))
    assert parse(SAVED[way], "gfx900").functions == ["@texel_index"]


def test_a_node_behind_other_text_is_not_taken_for_an_argument():
    with pytest.raises(EgselError, match=":9: remove the text in front of t13"):
        parse(INITIAL.replace("t13:", "here --> t13:"), "gfx900")


def test_accents_and_other_encodings(tmp_path):
    text, file = INITIAL.replace("texel_index", 'índice "téxel"'), tmp_path / "dump.txt"
    assert opcodes(selected(text)['índice "téxel"']) == FUSED
    file.write_text(text, encoding="utf-16")
    with pytest.raises(EgselError, match="UTF-8"):
        select(file, "gfx900")


def test_ir_saved_another_way():
    text = (ROOT / "examples" / "pixels.ll").read_text()
    other = "\ufeff" + text.replace("\n", "\r\n").replace("  ", "\t").replace("%gain", '%"gaïn"')
    assert listing(selected(other)) == listing(selected(text))


def test_the_oldest_spelling():
    text = """SelectionDAG has 9 nodes:
      0x10: ch = EntryToken [ID=0]
          0x10: <multiple use>
          0x20: i64 = Register %vreg0 [ORD=1] [ID=1]
        0x30: i64,ch = CopyFromReg 0x10, 0x20 [ORD=1]
        0x40: i64 = undef
      0x50: i32,ch = load 0x10, 0x30, 0x40<Volatile LD1[%sext](align=1), zext from i8> [ORD=2]
        0x60: i32 = Constant<-3>
      0x70: i32 = add 0x50, 0x60 [ORD=3]"""
    assert "volatile load (s8)" in repr(Dag.parse(text, "z15"))
    assert only(text, "z15")[0].startswith("LLC")


def test_a_fragment_takes_its_free_operands():
    dag = Dag.parse("t9: i32 = xor t7, t3\nt10: i1 = setcc t9, t4, setgt:ch", "z15")
    assert [str(argument.term) for argument in dag.arguments] == ["%t7", "%t3", "%t4"]
    assert "setcc t3, t4, setlt:ch" in repr(dag)


def test_marks_tell_uniform_values():
    uniform = INITIAL.replace(
        "CopyFromReg # D:1 t0, Register:i32 %8", "CopyFromReg t0, Register:i32 %8"
    )
    assert [a.uniform for a in Dag.parse(uniform, "gfx900").arguments] == [True, False, False]
    assert "copy $sgpr" in listing(selected(uniform))


@pytest.mark.parametrize(("cpu", "cast"), [("z15", "zero_extend"), ("cypress", "sign_extend")])
def test_a_wide_truth_value_is_the_targets(cpu, cast):
    assert cast in repr(Dag.parse("t3: i32 = setcc t1, Constant:i32<4>, setult:ch", cpu))


def test_a_load_stays_before_the_store_that_it_is_chained_to():
    text = """t5: ch = store<(store (s32) into %ir.p)> t4:1, t2, t1, undef:i64
              t4: i32,ch = load<(load (s32) from %ir.volatile)> t0, t3, undef:i64"""
    body = Dag.parse(text, "z15").blocks[0].body
    assert [(type(s).__name__, s.term.op.label) for s in body] == [
        ("Define", "load"),
        ("Effect", "store"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t3: i32 = AMDGPUISD::FROBNICATE t1, t2", "the node AMDGPUISD::FROBNICATE is unknown"),
        ("t3: i32 = zero_extend t1", "the type of t1 is unknown"),
        ("t3: f80 = fadd t1, t2", "the type f80"),
        ("t3: i32 = add t1", "add takes 2 operands, not 1"),
        ("t3: i32 = select t1", "select cannot take these 1 operands"),
        ("t3: i64 = add t9, t9", "give i32, but the line says i64"),
        ("t3: i32 = add t3, t9", "t3 depends on itself"),
        ("t3: i32 = add t9,", "cannot read the operand"),
        ("t3: i32,ch = load<(load (s32)", "was the line wrapped"),
        ("t9: i32 = Constant<2>", "line 1 defines t9 differently"),
    ],
)
def test_a_bad_line_is_named(line, message):
    with pytest.raises(EgselError, match=f"<string>:2: .*{message}"):
        Dag.parse(f"t9: i32 = Constant<1>\n{line}", "gfx900")


def test_the_command_goes_on_after_a_refusal(tmp_path):
    bad = INITIAL.replace("%bb.0", "%bb.1").replace("= mul", "= mull")
    (tmp_path / "log.txt").write_text(INITIAL + bad)
    result = CliRunner().invoke(main, ["select", str(tmp_path / "log.txt"), "-t", "gfx900", "-j1"])
    assert result.exit_code == 1 and "V_BFE_U32" in result.stdout
    assert "log.txt:22: cannot select texel_index.bb1: the node mull" in result.stderr


def test_declarations_are_never_measured_in_place_of_dags():
    module = parse(INITIAL, "gfx900")
    (selection,) = Selector("gfx900").select([module])
    assert "V_BFE_U32" in str(selection)
    with pytest.raises(EgselError, match="holds DAGs"):
        module.text  # noqa: B018
    assert "v_bfe_u32" in compare([module], "gfx900", ["greedy"]).rows[0]["code"].lower()


def test_legal_dags_read_back():
    arguments = ["select", str(DUMPS / "gfx900-initial.txt"), "-t", "gfx900", "-j1"]
    text = CliRunner().invoke(main, [*arguments, "--stop-after", "legalize"]).stdout
    assert only(text)[0] == "V_BFE_U32_e64"


NODES = [
    "t9: i32 = mul t7, t4",
    "t7: i32 = xor t2, Constant:i32<85>",
    "t2: i32,ch = CopyFromReg t0, Register:i32 %0",
    "t4: i32,ch = CopyFromReg t0, Register:i32 %1",
]
CLEAN = "\n".join(NODES)
ERROR = f"LLVM ERROR: Cannot select: {CLEAN}\nIn function: fragment\n"
PASTED = {
    "error": ERROR,
    "error with a backtrace": ERROR + "Stack dump:\n #0 0x7f1e2c0b8786 llvm::sys::Print(int)\n",
    "error from a build": "".join(f"#12 3.41 [cc] {x}\n" for x in ERROR.splitlines()),
    "error on one line": ERROR.replace("\n", " "),
    "error on a web page": ERROR.replace("<", "&lt;").replace(">", "&gt;"),
    "error as code": "".join(f"`{x}`\n" for x in ERROR.splitlines()),
    "wrapped after a comma": ERROR.replace(", ", ",\n"),
    "wrapped before an operand": ERROR.replace("mul ", "mul\n"),
    "root behind a remark": f"it fails on {CLEAN}",
    "created nodes": "".join(f"Creating new node: {x}\n" for x in reversed(NODES)),
}


@pytest.mark.parametrize("form", PASTED)
def test_a_paste_gives_the_dag_that_it_shows(form):
    assert repr(Dag.parse(PASTED[form], "z15")) == repr(Dag.parse(CLEAN, "z15"))


def test_an_error_selects_only_its_root_under_its_functions_name():
    text = """Cannot select: t5: i64 = zero_extend t3:1
                t3: i32,i1 = uaddo t1, t2
              In function: carry"""
    dag = Dag.parse(text, "z15")
    assert (dag.name, list(map(str, dag.results))) == ("carry", ["i64"])


def test_addresses_that_differ_in_sign_stay_apart():
    text = "t3: i64 = sub GlobalAddress:i64<ptr @a> + 4, GlobalAddress:i64<ptr @a> -4"
    assert len(Dag.parse(text, "z15").arguments) == 2


def test_a_targets_node_is_not_taken_for_the_generic_one():
    with pytest.raises(EgselError, match="AMDGPUISD::SETCC is unknown"):
        Dag.parse("t3: i64 = AMDGPUISD::SETCC t1, Constant:i32<4>, setult:ch", "gfx900")
    text = "t3: i32,i32 = SystemZISD::UADDO t1, t2\nt4: i32 = SystemZISD::IPM t3:1"
    assert "uaddo_cc" in repr(Dag.parse(text, "z15"))


def test_a_call_keeps_loads_apart_and_reads_back():
    text = """t2: i64,ch = load<(load (s64))> t0, t1, undef:i64
              t3: ch,glue = CopyToReg t2:1, Register:i64 $r2d, t2
              t4: ch,glue = SystemZISD::CALL t3, t9, Register:i64 $r2d, RegisterMask:Untyped, t3:1
              t5: i64,ch,glue = CopyFromReg t4, Register:i64 $r2d, t4:1
              t6: i64,ch = load<(load (s64))> t5:1, t1, undef:i64
              t7: i64 = sub t5, t6"""
    for each in (text, repr(Dag.parse(text, "z15"))):
        (selection,) = Selector("z15").select([parse(each, "z15")])
        assert opcodes(selection.functions[0]) == ["LG", "SG"]
        assert "CallBASR" in listing(selection)
