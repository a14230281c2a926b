"""A function that is left out, or that LLVM's tools reject, takes no other with it."""

import pytest
from click.testing import CliRunner
from support import select, selector

from egraph_backend import parse
from egraph_backend.cli import select as command
from egraph_backend.emit import FORMATS, assembly
from egraph_backend.errors import ToolError

pytestmark = pytest.mark.needs("llc-22", "llvm-mc-22")
GOOD = "define i32 @good{0}(i32 %x) {{ ret i32 %x }}\n"
BAD = 'define void @bad() { call void asm sideeffect "nonsense", ""()\nret void }\n'


@pytest.mark.parametrize("form", ["asm", "obj"])
def test_only_the_function_that_llc_rejects_is_lost(form, tmp_path):
    (source := tmp_path / "in.ll").write_text(GOOD.format(1) + BAD + GOOD.format(2))
    arguments = [str(source), "-t", "z15", "-j1", "--emit", form, "-o", str(tmp_path / "out")]
    result, made = CliRunner().invoke(command.command, arguments), (tmp_path / "out").read_bytes()
    assert result.exit_code == 1 and "in.ll:2: cannot select bad: " in result.output
    assert b"good1" in made and b"good2" in made


def test_a_fault_outside_all_functions_is_the_files():
    selection = select('module asm "nonsense"\n' + GOOD.format(1), "z15")
    with pytest.raises(ToolError):
        FORMATS["obj"].render(selection)
    assert not selection.refused


def test_what_stands_for_a_left_out_function_is_left_out_and_binds_to_no_namesake():
    text = """
        @text = constant [7 x i8] c"@random"
        @table = global ptr @random
        @second = internal alias i32 (), ptr @first
        @first = alias i32 (), ptr @random
        @chosen = ifunc i32 (), ptr @resolver
        define internal i32 @random() { ret i32 4 }
        define internal ptr @resolver() { ret ptr @random }
        define i32 @main() {
          call i32 @random()
          call i32 @second()
          call i32 @chosen()
          ret i32 0
        }"""
    code = assembly(selector("z15").select([parse(text, "z15")], ["main"])[0])
    assert code.count("random.not.selected") == 2 and '"@random"' in code
    assert "second.not.selected" in code and "first" not in code
