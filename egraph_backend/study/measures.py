"""What is measured of code. Ours and LLVM's go through the same functions, as MIR or assembly."""

import re
from collections.abc import Iterator
from itertools import accumulate

from ..emit.llvm_tools import locate, run
from ..errors import ToolError
from ..frontend.module import display_name
from ..machine.target import Target

_FREE = re.compile(r"\b(COPY|PHI|IMPLICIT_DEF|INSERT_SUBREG|REG_SEQUENCE|SUBREG_TO_REG)\b")
_REGISTER = re.compile(r"%\d+")
_FUNCTION = re.compile(r"^\s+\.type\s+(.+),@function\n.*?^\1:(.*?)^\.Lfunc_end\d+:", re.M | re.S)


def mir_bodies(mir: str) -> list[str]:
    """The code of each function, in order."""
    return re.findall(r"^body: +\|\n(.*?)^\.\.\.$", mir, re.M | re.S)


def assembly_bodies(assembly: str) -> dict[str, str]:
    found = _FUNCTION.findall(assembly)
    return {display_name(f"@{name}"): re.sub(r"\s*(;|# ).*", "", body) for name, body in found}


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


def of_assembly(body: str, target: Target, triple: str, *, cycles: bool) -> dict[str, float]:
    figures: dict[str, float] = {"instructions": target.count_assembly(body)}
    code = "".join(
        f"{x}\n" for x in body.splitlines() if not x.lstrip().startswith(".") or ":" in x
    )
    if target.has_assembler:
        command = [locate("llvm-mc"), f"-triple={triple}", f"-mcpu={target.name}", "-show-encoding"]
        encodings = re.findall(r"encoding: \[(.*)\]", _output(command, code))
        figures |= {"bytes": sum(e.count(",") + 1 for e in encodings)} if encodings else {}
    if cycles:
        command = [
            locate("llvm-mca"),
            f"-mtriple={triple}",
            f"-mcpu={target.name}",
            "-iterations=1",
        ]
        if total := re.search(r"Total Cycles: +(\d+)", _output(command, code)):
            figures["cycles"] = int(total[1])
    return figures


def _output(command: list[str], code: str) -> str:
    """Nothing, where the tool cannot take this code: llvm-mca fails on calls, for one."""
    try:
        return run(command, code).decode()
    except ToolError:
        return ""
