"""The generated reference."""

from click.testing import CliRunner

from egraph_backend.cli import main
from egraph_backend.machine.target import find


def test_every_rule_and_opcode_is_listed_with_its_oracle(tmp_path):
    assert CliRunner().invoke(main, ["reference", str(tmp_path)]).exit_code == 0
    shared = (tmp_path / "reference.md").read_text()
    for cpu, page, opcode, oracle in (
        ("z15", "systemz", "AGRK", "qemu-s390x"),
        ("gfx900", "amdgpu", "V_BFE_U32_e64", "AMD's pseudocode"),
        ("cypress", "r600", "BFE_UINT_eg", "none"),
    ):
        text, target = (tmp_path / f"reference-{page}.md").read_text(), find(cpu)
        rows = {line.split("`")[1]: line for line in (shared + text).splitlines() if "| `" in line}
        own = {i.opcode for i in target.instructions if target.has(i.needs) and not i.is_inline}
        assert own | {rule.name for rule in target.rules} <= rows.keys()
        assert rows[opcode].endswith(f"| {oracle} |")
