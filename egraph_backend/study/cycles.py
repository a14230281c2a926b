"""The cycles of a run, as llvm-mca models them on windows of the path that it took.

The model has dispatch, execution units, latencies and dependences through registers. It has no
caches, no dependences through memory and no mispredictions.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ..emit.llvm_tools import cpu_flags, locate, run
from ..emit.stand_ins import MODEL
from ..errors import ToolError
from ..machine.target import Target
from .measures import CALL

_DESTINATION = re.compile(r"0x(\w+)( <.*>)?$")


def per_instruction(
    program: Path, assembly: str, windows: Sequence[Sequence[str]], target: Target
) -> float:
    """The cycles that an instruction takes on average. A window lists addresses in hexadecimal."""
    command = [locate("llvm-objdump"), "-d", "--no-show-raw-insn", f"--mcpu={target.name}"]
    listing = run([*command, str(program)], "").decode(errors="replace")
    texts = dict(re.findall(r"(?m)^ *([0-9a-f]+):\s+(.*)$", listing))
    starts = {name: int(at, 16) for at, name in re.findall(r"(?m)^(\w+) <(.*)>:$", listing)}
    models = MODEL.findall(assembly)
    stubs = {starts[name]: (int(cycles), text) for name, cycles, text in models if name in starts}
    used = {address for window in windows for address in window if address in texts}
    modelled = {address: _modelled(texts[address], stubs, target) for address in used}
    lines = ["there:"]
    for window in windows:
        if own := [modelled[address] for address in window if address in used]:
            lines += ["# LLVM-MCA-BEGIN", *own, "# LLVM-MCA-END"]
    command = [locate("llvm-mca"), f"-mtriple={target.dialect.triple}", *cpu_flags(target)]
    command += ["-iterations=1", "-all-views=false", "-summary-view"]
    report = run([*command, "-skip-unsupported-instructions=any"], "\n".join([*lines, ""])).decode()
    if not (cycles := sum(map(int, re.findall(r"(?m)^Total Cycles: +(\d+)", report)))):
        raise ToolError("llvm-mca modelled nothing")
    return cycles / sum(address in used for window in windows for address in window)


def _modelled(text: str, stubs: dict[int, tuple[int, str]], target: Target) -> str:
    """A call becomes a jump, and a custom instruction one with its registers and its latency."""
    destination = _DESTINATION.search(text)
    if destination and int(destination[1], 16) in stubs:
        latency, model = stubs[int(destination[1], 16)]
        *early, last = model.split("; ")
        parts = [("0", each) for each in early] + [(str(latency), last)]
        marked = "".join(f"# LLVM-MCA-LATENCY {cycles}\n{each}\n" for cycles, each in parts)
        return f"{marked}# LLVM-MCA-LATENCY"
    if target.stand_in and CALL.match(f"\t{text}\n"):
        return target.stand_in.jump.format(label="there")
    return _DESTINATION.sub("there", text) if destination and destination[2] else text
