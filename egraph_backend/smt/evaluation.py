"""What gates compute, as Python code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from .gates import Gate, cone, ones

PYTHON = {
    "add": "{0} + {1} & {mask}",
    "sub": "{0} - {1} & {mask}",
    "mul": "{0} * {1} & {mask}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "shl": "{0} << min({1}, {width}) & {mask}",
    "lshr": "{0} >> min({1}, {width})",
    "ashr": "({0} ^ {sign}) - {sign} >> min({1}, {width}) & {mask}",
    "udiv": "{0} // {1} if {1} else {mask}",
    "urem": "{0} % {1} if {1} else {0}",
    "eq": "int({0} == {1})",
    "ult": "int({0} < {1})",
    "ite": "{1} if {0} else {2}",
    "fill": "-{0} & {mask}",
    "ctlz": "{width} - ({0}).bit_length()",
    "ctpop": "({0}).bit_count()",
}
"""Each gate in Python. The others are const, var, slice, concat, ieee and call."""


def python(kind: str, width: int, operands: Sequence[str]) -> str:
    return PYTHON[kind].format(*operands, width=width, mask=hex(ones(width)), sign=1 << width - 1)


@cache
def folder(kind: str, width: int, arity: int) -> Callable[..., int]:
    names = "abc"[:arity]
    function: Callable[..., int] = eval(f"lambda {','.join(names)}: {python(kind, width, names)}")
    return function


def compile_gates(inputs: Sequence[Gate], outputs: Sequence[Gate]) -> Callable[..., list[int]]:
    """A Python function from the values of the variables to those of the outputs."""
    names = {gate: f"x{gate.index}" for gate in inputs}
    scope: dict[str, Any] = {}
    lines = [f"def run({', '.join(names.values())}):"]
    for gate in cone(outputs, names):
        if gate.value is not None:
            names[gate] = hex(gate.value)
        if gate in names:
            continue
        operands = [names[a] for a in gate.args]
        if gate.kind in PYTHON:
            text = python(gate.kind, gate.width, operands)
        elif gate.kind == "slice":
            text = f"{operands[0]} >> {gate.data} & {ones(gate.width):#x}"
        elif gate.kind == "concat":
            starts = accumulate([a.width for a in gate.args], initial=0)
            text = " | ".join(f"{x} << {at}" for x, at in zip(operands, starts, strict=False))
        else:
            scope[f"f{gate.index}"] = gate.data
            text = f"f{gate.index}({', '.join(operands)})"
        names[gate] = f"x{gate.index}"
        lines.append(f" x{gate.index} = {text}")
    exec("\n".join([*lines, f" return [{', '.join(names[o] for o in outputs)}]"]), scope)
    run: Callable[..., list[int]] = scope["run"]
    return run
