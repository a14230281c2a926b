"""A select or a branch reads the condition code of inline assembly itself, and reads it right."""

from itertools import product

from support import select
from systemz.running import emulate, link, needs_qemu

from egraph_backend.emit import assembly

pytestmark = needs_qemu

FUNCTION = """
define i64 @f{}(i64 %a, i64 %b, i64 %flags) {{
  %code = call i32 asm "tmll $1, 48", "={{@cc}},d"(i64 %flags)
  %holds = icmp {}
  {}
}}
"""
TESTS = {"eq i32 %code, 3": "0001", "ult i32 %code, 2": "1100", "ne i32 %code, 1": "1011"}
"""Each with its outcome for the four codes."""
USES = (
    "%r = select i1 %holds, i64 %a, i64 %b\nret i64 %r",
    "br i1 %holds, label %yes, label %no\nyes: ret i64 %a\nno: ret i64 %b",
)


def test_the_code_is_read_directly(tmp_path):
    cases = list(product(TESTS, USES))
    text = "".join(FUNCTION.format(i, *case) for i, case in enumerate(cases))
    code = assembly(select(text, "z15"), "-verify-machineinstrs")
    assert "ipm" not in code
    calls = "".join(
        f'long f{i}(long, long, long); for (n = 0; n < 4; n++) printf("%ld", f{i}(1, 0, 16 * n));'
        for i in range(len(cases))
    )
    (tmp_path / "f.s").write_text(code)
    (tmp_path / "main.c").write_text(f"#include <stdio.h>\nint main(void) {{ int n; {calls} }}")
    output = emulate(link(tmp_path, "-static", "main.c", "f.s"), b"")
    assert output.decode() == "".join(TESTS[test] for test, _ in cases)
