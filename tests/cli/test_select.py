import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from llvmlite import binding as llvm
from support import ROOT, exit_on_three

from egraph_backend import Budget, Selector, parse
from egraph_backend.cli import main
from egraph_backend.driver.workers import in_workers
from egraph_backend.emit.llvm_tools import locate

EXAMPLE = ROOT / "examples/pixels.ll"
ADD = """define i32 @f(ptr %p, i32 %a) {
  %v = load i32, ptr %p
  %r = add i32 %v, %a
  ret i32 %r
}
"""
REFUSED = 'define void @bad() {\n  call void asm "nop", "x"(i1 0)\n  ret void\n}\n'


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.ll").write_text(ADD)


def egsel(*arguments, **options):
    return CliRunner().invoke(
        main, ["select", *map(str, arguments)], catch_exceptions=False, **options
    )


def test_the_listing_needs_no_tool(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = egsel("add.ll", "-t", "z15")
    assert result.exit_code == 0
    assert "f:  ; 1 instruction," in result.stdout


def test_files_as_users_save_them_give_the_same_code(tmp_path):
    debug = ADD.replace("%a\n", "%a, !dbg !3\n").replace(") {", ") !dbg !2 {") + (
        "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!4}\n"
        '!4 = !{i32 2, !"Debug Info Version", i32 3}\n'
        "!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)\n"
        '!1 = !DIFile(filename: "é.c", directory: "")\n'
        '!2 = distinct !DISubprogram(name: "f", unit: !0)\n!3 = !DILocation(line: 1, scope: !2)\n'
    )
    variants = [
        ADD.encode(),
        ADD.replace("\n", "\r\n").encode("utf-8-sig"),
        ADD.replace("ptr", "i32*").replace("  ", "\t").encode(),
        ADD.replace("%v", '%"välue 1"').replace("add i32", "add nsw i32").rstrip().encode(),
        (ADD.replace(") {", ") #0 {") + 'attributes #0 = { "target-cpu"="z10" }').encode(),
        debug.encode(),
        llvm.parse_assembly(ADD).as_bitcode(),
    ]
    for i, data in enumerate(variants):
        (tmp_path / f"v{i}.ll").write_bytes(data)
    files = [f"v{i}.ll" for i in range(len(variants))]
    result = egsel(*files, "-", "-t", "z15", "-j", 1, "--emit", "json", input=ADD)
    blocks = [json.loads(line)["blocks"] for line in result.stdout.splitlines()]
    assert (result.exit_code, blocks) == (0, blocks[:1] * (len(variants) + 1))


def test_output_is_the_same_alone_in_a_batch_and_at_any_jobs(tmp_path):
    for folder, files, jobs in (("a", [], 1), ("b", ["add.ll"], 1), ("c", ["add.ll"], 2)):
        egsel(*files, EXAMPLE, "-t", "z15", "--emit", "mir", "--out-dir", folder, "-j", jobs)
    assert len({(tmp_path / folder / "pixels.mir").read_text() for folder in "abc"}) == 1


def test_a_refused_function_is_named_and_the_rest_are_written(tmp_path):
    (tmp_path / "mixed.ll").write_text(ADD + REFUSED)
    (tmp_path / "broken.ll").write_text(ADD.replace("add i32", "ad i32"))
    result = egsel("mixed.ll", "broken.ll", "none.ll", "-t", "z15", "--out-dir", "out")
    assert result.exit_code == 1
    assert "mixed.ll:7: cannot select bad: inline assembly" in result.stderr
    assert "broken.ll:3: expected instruction opcode" in result.stderr
    assert "none.ll: No such file" in result.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mixed.txt"]


@pytest.mark.parametrize("cpu", ["z15", "gfx900", "cypress"])
def test_a_block_past_the_limit_is_refused(tmp_path, cpu):
    stores = "store i32 0, ptr %p\n" * 60_000
    (tmp_path / "long.ll").write_text(
        f"define void @long(ptr %p) {{\n{stores}ret void\n}}\n"
        "define i32 @short(i32 %a) {\nret i32 %a\n}\n"
    )
    result = egsel("long.ll", "-t", cpu, "-j", 1, "--emit", "json")
    long, short = map(json.loads, result.stdout.splitlines())
    assert long["reason"] == "a block of 60,001 instructions; the limit is 60,000"
    assert (long["line"], short["status"], result.exit_code) == (1, "ok", 1)


def test_a_refusal_names_the_address_space():
    module = parse(ADD.replace("ptr", "ptr addrspace(1)"), "z15")
    assert Selector("z15").select([module])[0].refused[0].reason.endswith("in address space 1")


def test_a_refusal_names_the_ceiling_that_caused_it():
    module = parse("define i256 @f(i256 %a) {\n%r = mul i256 %a, %a\nret i256 %r\n}", "z15")
    (selection,) = Selector("z15", budget=Budget(ceiling=5)).select([module])
    assert "reached its ceiling" in selection.refused[0].reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-t z99", "the known ones are"),
        ("-t z15 -s best", "unknown strategy 'best'"),
        ("-t z15 --cost money", "unknown cost model 'money'"),
        ("-t z15 -f g", "no function is named 'g'"),
        ("-t z15 -o add.ll", "would overwrite the input"),
        ("-t z15 -o nowhere/add.txt", "cannot write"),
        ("other/add.ll -t z15 --out-dir out", "would all be written to add.txt"),
    ],
)
def test_bad_usage(arguments, message):
    result = egsel("add.ll", *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_missing_llc_says_how_to_install_it(monkeypatch):
    locate.cache_clear()
    monkeypatch.setenv("PATH", "")
    result = egsel("add.ll", "-t", "z15", "--emit", "asm")
    assert result.exit_code == 1
    assert "apt install llvm-22" in result.stderr


@pytest.mark.needs("llc-22", "llvm-mc-22", "llvm-nm-22")
def test_an_object_keeps_unusual_names(tmp_path):
    names = ['@"a b: #c"', '@"größe"', '@"q\\22\\5C"']
    (tmp_path / "names.ll").write_text("".join(ADD.replace("@f", name) for name in names) + REFUSED)
    assert egsel("names.ll", "-t", "z15", "--emit", "obj", "-o", "names.o").exit_code == 1
    symbols = subprocess.check_output(["llvm-nm-22", "-j", "names.o"], encoding="utf-8")
    assert symbols.splitlines() == ["a b: #c", "größe", 'q"\\']


def test_a_users_rule_is_used(tmp_path):
    body = "%o = or i32 %a, %b\n%n = and i32 %a, %b\n%r = add i32 %o, %n\nret i32 %r"
    (tmp_path / "sum.ll").write_text(f"define i32 @f(i32 %a, i32 %b) {{\n{body}\n}}")
    result = egsel("sum.ll", "-t", "z15", "--rules", ROOT / "examples/my_rules.py")
    assert "f:  ; 1 instruction," in result.stdout


def test_a_crash_costs_one_item():
    assert list(in_workers(exit_on_three, [[1, 2], [3, 4], [5]], 2, str)) == [1, 2, "3", 4, 5]


def test_a_fault_in_a_plug_in_costs_one_function(tmp_path):
    (tmp_path / "costs.py").write_text("def odd(i, kinds):\n    return 1 / (i.opcode[0] != 'X')\n")
    (tmp_path / "two.ll").write_text(ADD + ADD.replace("@f", "@g").replace("add", "xor"))
    result = egsel("two.ll", "-t", "z15", "--cost", "costs.py:odd")
    assert result.exit_code == 1
    assert "f:  ; " in result.stdout
    assert "cannot select g: a fault at costs.py:2: ZeroDivisionError" in result.stderr


@pytest.mark.parametrize("cpu", ["z15", "gfx900", "cypress"])
def test_processes_that_share_one_file_give_the_same_code(tmp_path, cpu):
    def function(n):
        steps = (
            f"%v{i + 1} = {('mul', 'xor', 'sub')[i % 3]} i32 %v{i}, %b" for i in range(700 + n)
        )
        body = "\n".join([*steps, f"store i32 %v{700 + n}, ptr addrspace({space}) %p", "ret void"])
        return f"define void @f{n}(i32 %v0, i32 %b, ptr addrspace({space}) %p) {{\n{body}\n}}\n"

    space = int(cpu != "z15")
    odd = "define void @odd() {\ncall void @llvm.x86.sse2.pause()\nret void\n}\n"
    (file := tmp_path / "many.ll").write_text(odd + "".join(map(function, range(4))))
    command = [sys.executable, "-m", "egraph_backend", "select", file, "-t", cpu, "--emit", "mir"]
    one, two = (subprocess.run([*command, "-j", j], capture_output=True) for j in "12")
    assert one.stdout.count(b"\nname:") == 4 and b"cannot select odd" in one.stderr
    assert (one.stdout, one.stderr) == (two.stdout, two.stderr)
