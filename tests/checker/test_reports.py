"""Inputs on which LLVM 22 gives wrong code for GCN."""

import pytest
from support import select

from egraph_backend import check
from egraph_backend.checker.validate import simulator
from egraph_backend.checker.world import Trial
from egraph_backend.machine.target import cpus

SOURCE = """
define i64 @accumulate(i32 %rows, i32 %pitch, i64 %base) {
  %rows.low = and i32 %rows, 16777215
  %pitch.low = and i32 %pitch, 16777215
  %rows.wide = zext i32 %rows.low to i64
  %pitch.wide = zext i32 %pitch.low to i64
  %span = mul i64 %rows.wide, %pitch.wide
  %end = add i64 %span, %base
  ret i64 %end
}
define i32 @ratio(i8 %top, i8 %bottom) {
  %top.wide = sext i8 %top to i32
  %bottom.wide = sext i8 %bottom to i32
  %quotient = sdiv i32 %top.wide, %bottom.wide
  ret i32 %quotient
}
define i32 @sign_extend_low(i32 %word, i32 %width) {
  %gap = sub i32 32, %width
  %up = shl i32 %word, %gap
  %value = ashr i32 %up, %gap
  ret i32 %value
}
"""
RUNS = {
    "accumulate": ((1 << 24, 1, 0), 0),
    "ratio": ((-128, -1), 128),
    "sign_extend_low": ((0x87654321, 32), 0x87654321),
}


class Given(Trial):
    """The same arguments in every lane."""

    def __init__(self, arguments):
        super().__init__(1)
        self.arguments = arguments

    def input(self, name, t, **options):
        value = self.arguments.get(name.split()[0])
        return (
            super().input(name, t, **options)
            if value is None
            else self.circuit.const(value, t.bits)
        )


@pytest.mark.parametrize("cpu", cpus())
def test_the_machine_code_gives_the_right_values(cpu):
    selection = select(SOURCE, cpu)
    for name, (values, wanted) in RUNS.items():
        source = selection.source.function(f"@{name}")
        world = Given({str(t.data): v for (t,), v in zip(source.arguments, values, strict=True)})
        lanes = simulator(selection.target)(
            world, selection[name].code, source, selection.target
        ).run()
        assert {events[-1].values[0].bits.value for events in lanes} == {wanted}
    assert all(checked.verdict in ("proved", "tested") for checked in check(selection))
