"""What is measured of code. Ours and LLVM's go through the same functions, as MIR or assembly."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..emit.llvm_tools import cpu_flags, locate, run
from ..errors import ToolError
from ..frontend.names import display_name
from ..machine.target import Target

_FREE = re.compile(r"\b(COPY|PHI|IMPLICIT_DEF|INSERT_SUBREG|REG_SEQUENCE|SUBREG_TO_REG)\b")
_REGISTER = re.compile(r"%\d+")
_FUNCTION = re.compile(
    r"^\s+\.type\s+([^\n]+?),@function[^\n]*\n(?:(?!\s+\.type)[^\n]*\n)*?\1:(.*?)^\.Lfunc_end\d+:"
    r"(.*?)-- End function",
    re.M | re.S,
)
_FREQUENCY = re.compile(r"^\t\.(\w+)\t(.*?) *[#;] basic block frequency$", re.M)
_BLOCK_END = re.compile(r"^\.LBB_END\w+:\n", re.M)
CALL = re.compile(r"^\s+(brasl|basr|call|tail|jalr?|s_swappc_b64)\b.*\n|^\s+jg\t(?!\.L).*\n", re.M)
"""llvm-mca crashes on some of these, and takes the others for 100 cycles."""
_TURNS = 16
"""How often llvm-mca runs a block of a loop, so that one turn overlaps the next."""


class Body(NamedTuple):
    """The final assembly of a function, without comments."""

    blocks: list[str]
    frequencies: list[float] | None
    """How often each block runs for one call, as llc estimates it."""

    @property
    def text(self) -> str:
        return "".join(self.blocks)


def frequency_flags(target: Target) -> list[str]:
    """With these, llc lists its blocks in a section of their own. The code stays as it is."""
    return ["-basic-block-address-map", "-pgo-analysis-map=bb-freq"] if target.has_assembler else []


def mir_bodies(mir: str) -> list[str]:
    """The code of each function, in order."""
    return re.findall(r"^body: +\|\n(.*?)^\.\.\.$", mir, re.M | re.S)


def named_mir_bodies(mir: str) -> dict[str, str]:
    """Those of llc, which may change their order. A name that needs escapes is not decoded."""
    names = (name.strip("'") for name in re.findall(r"^name: +(.*)$", mir, re.M))
    return dict(zip(names, mir_bodies(mir), strict=True))


def assembly_bodies(assembly: str) -> dict[str, Body]:
    """By the name that the assembler sees. Labels lose the number of their function."""
    bodies = {}
    for name, body, tail in _FUNCTION.findall(assembly):
        is_straight = len(re.findall(r"%bb\.\d+:|^\.LBB\d+_\d+:", body, re.M)) <= 1
        code = re.sub(r"\s*(;|# ).*|\n\.L(BB_CS|func_begin)\w+:", "", body)
        blocks = _BLOCK_END.split(re.sub(r"(\.L(?:BB|JTI|CPI))\d+_", r"\1_", code))
        stated = [_number(*found) for found in _FREQUENCY.findall(tail)]
        if stated and len(stated) == len(blocks) - 1:
            frequencies: list[float] | None = [*(n / stated[0] for n in stated), 0]
        else:
            blocks, frequencies = ["".join(blocks)], [1] if is_straight else None
        bodies[display_name(f"@{name}")] = Body(blocks, frequencies)
    return bodies


def _number(directive: str, operand: str) -> int:
    """One in LEB128, which llc writes as a byte or as a string."""
    data = [int(operand)] if directive == "byte" else ast.literal_eval(f"b{operand}")
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data))


def _blocks(body: str) -> Iterator[list[tuple[list[str], list[str], bool]]]:
    """For each line: the registers that it defines, those that it uses, and if it is real."""
    for block in re.split(r"(?m)^\s*bb\.\d+.*:$", body)[1:]:
        lines = [x for x in block.splitlines() if x.strip() and not re.match(r"\s*(\w+:|;)", x)]
        sides = [line.split(" :: ")[0].rpartition(" = ") for line in lines]
        yield [
            (_REGISTER.findall(a), _REGISTER.findall(b), not _FREE.search(b)) for a, _, b in sides
        ]


def of_mir(body: str) -> dict[str, int]:
    """The longest chain of dependent instructions, and the most values live at once, in a block."""
    selected = path = pressure = 0
    for lines in _blocks(body):
        depth: dict[str, int] = {}
        first: dict[str, int] = {}
        last: dict[str, int] = {}
        for i, (results, operands, is_real) in enumerate(lines):
            here = max((depth.get(register, 0) for register in operands), default=0) + is_real
            depth.update(dict.fromkeys(results, here))
            first.update(dict.fromkeys(results, i))
            last.update(dict.fromkeys(operands, i))
            selected, path = selected + is_real, max(path, here)
        changes = [0] * (len(lines) + 1)
        for register, end in last.items():
            changes[min(first.get(register, 0), end)] += 1
            changes[end] -= 1
        pressure = max(pressure, *accumulate(changes))
    return {"selected": selected, "critical_path": path, "pressure": pressure}


def weighted_mir(body: str) -> float:
    """The instructions of each block, times how often its branches' probabilities make it run."""
    found = re.findall(r"(?m)^\s*bb\.(\d+).*:\n(?:\s*successors:(.*))?", body)
    index = {number: i for i, (number, _) in enumerate(found)}
    flow = np.identity(len(found))
    for i, (_, successors) in enumerate(found):
        stated = re.findall(r"%bb\.(\d+)(?:\((\w+)\))?", successors)
        weights = [int(weight or "1", 0) for _, weight in stated]
        for (number, _), weight in zip(stated, weights, strict=True):
            flow[index[number], i] -= (1 - 1e-9) * weight / (sum(weights) or 1)  # Endless loops.
    runs = np.linalg.solve(flow, np.eye(1, len(found))[0])
    return round(float(runs @ [sum(line[2] for line in lines) for lines in _blocks(body)]), 3)


def _plain(code: str) -> str:
    lines = (x for x in code.splitlines() if not x.lstrip().startswith(".") or x.endswith(":"))
    return "".join(f"{line}\n" for line in lines)


def of_assembly(body: Body, target: Target, triple: str, *, cycles: bool) -> dict[str, Any]:
    figures: dict[str, Any] = {"instructions": target.count_assembly(body.text)}
    if body.frequencies:
        pairs = zip(body.blocks, body.frequencies, strict=True)
        figures["weighted"] = round(sum(target.count_assembly(x) * runs for x, runs in pairs), 3)
    if target.has_assembler:
        command = [locate("llvm-mc"), f"-triple={triple}", *cpu_flags(target), "-show-encoding"]
        try:
            listing = run(command, _plain(body.text)).decode()
            figures["bytes"] = sum(
                e.count(",") + 1 for e in re.findall(r"encoding: \[(.*)\]", listing)
            )
        except ToolError as error:
            figures["note"] = f"no bytes: {str(error).splitlines()[0]}"
    if cycles and not (target.has_assembler and body.frequencies):
        figures["note"] = f"no cycles: llvm-mca has no model of this code on {target.name}"
    elif cycles:
        try:
            figures["cycles"] = round(_cycles(body, target, triple))
        except ToolError as error:
            figures["note"] = f"no cycles: {str(error).splitlines()[0]}"
    return figures


def _cycles(body: Body, target: Target, triple: str) -> float:
    """Each block by itself, times its frequency. A call counts as one cycle."""
    total, regions = 0.0, dict[int, list[tuple[str, float]]]()
    for block, runs in zip(body.blocks, body.frequencies or (), strict=True):
        code, calls = CALL.subn("", _plain(block))
        total += calls * runs
        if target.count_assembly(code):
            regions.setdefault(_TURNS if runs > 1 else 1, []).append((code, runs))
    for turns, own in regions.items():
        command = [locate("llvm-mca"), f"-mtriple={triple}", *cpu_flags(target)]
        command += [f"-iterations={turns}", "-all-views=false", "-summary-view"]
        mark = target.comment
        # Without a directive between, GCN's parser may look ahead and read a mark twice.
        region = f".text\n{mark} LLVM-MCA-BEGIN\n.text\n%s.text\n{mark} LLVM-MCA-END\n"
        text = "".join(region % code for code, _ in own)
        found = re.findall(r"Total Cycles: +(\d+)", run(command, text).decode())
        if len(found) != len(own):
            raise ToolError("llvm-mca passed over a block")
        total += sum(int(n) / turns * runs for n, (_, runs) in zip(found, own, strict=True))
    return total
