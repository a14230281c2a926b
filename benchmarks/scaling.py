"""Time and memory of the command on one block: python benchmarks/scaling.py CPU [NODES...]"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OPERATIONS = ("add", "add", "sub", "mul", "and", "or", "xor", "xor", "shl", "lshr")


def block(nodes: int) -> str:
    """One deep chain that every value feeds, with side uses, constants and a few loads."""
    pick, values, lines = random.Random(nodes), ["%a", "%b", "%c"], []
    while len(lines) < nodes:
        name, operation, other = (
            f"%v{len(lines)}",
            pick.choice(OPERATIONS),
            pick.choice(values[-9:-1]),
        )
        if pick.random() < 0.05:
            lines.append(f"{name}.at = getelementptr i32, ptr %p, i32 {len(lines) % 1000}")
            lines.append(f"{name}.in = load i32, ptr {name}.at")
            operation, other = "xor", f"{name}.in"
        if operation in ("add", "sub", "xor"):
            lines.append(f"{name} = {operation} i32 {values[-1]}, {other}")
        else:  # These lose bits, so the chain goes round them, or it would fold to a constant.
            if operation in ("shl", "lshr") or pick.random() < 0.5:
                other = str(pick.randrange(1, 32 if operation in ("shl", "lshr") else 1 << 16))
            lines.append(f"{name}.side = {operation} i32 {pick.choice(values[-9:])}, {other}")
            lines.append(f"{name} = {pick.choice(('add', 'xor'))} i32 {values[-1]}, {name}.side")
        values.append(name)
    body = "\n".join([*lines, f"ret i32 {values[-1]}"])
    return f"define i32 @f(i32 %a, i32 %b, i32 %c, ptr %p) {{\n{body}\n}}\n"


def main(cpu: str, *sizes: str) -> None:
    for nodes in map(int, sizes or (5, 500, 5_000, 50_000)):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "block.ll")).write_text(block(nodes))
            command = ["egsel", "select", str(path), "-t", cpu, "-o", f"{path}.txt"]
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
            seconds = time.perf_counter() - start
            head = "refused" if status else Path(f"{path}.txt").read_text().splitlines()[0][6:]
        print(f"{nodes:6} nodes {seconds:7.2f} s {usage.ru_maxrss / 1024:6.0f} MB  {head}")


if __name__ == "__main__":
    main(*sys.argv[1:])
