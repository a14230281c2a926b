"""Time by phase: python benchmarks/phases.py CPU FILE_OR_FOLDER..."""

import gc
import sys
import time
from collections import Counter
from pathlib import Path

from egraph_backend import Selector, load
from egraph_backend.emit import mir


def main(cpu: str, *paths: str) -> None:
    gc.set_threshold(1_000_000, 50, 100)  # As the command does.
    files = [f for p in map(Path, paths) for f in (sorted(p.rglob("*.ll")) if p.is_dir() else [p])]
    start = time.perf_counter()
    selector = Selector(cpu)
    selector.run.seconds["start"] = time.perf_counter() - start
    with selector.run.timed("parse"):
        modules = [load(file, cpu) for file in files]
    selections = selector.select(modules)
    with selector.run.timed("emit"):
        for selection in selections:
            mir(selection)
    functions = [function for selection in selections for function in selection.functions]
    refused = sum(len(selection.refused) for selection in selections)
    print(f"{len(functions)} functions selected, {refused} refused")
    print(f"{sum(function.nodes for function in functions)} nodes")
    print(f"stopped by: {dict(Counter(function.stop for function in functions))}")
    for phase, seconds in [*selector.run.seconds.items(), ("total", time.perf_counter() - start)]:
        print(f"{phase:8} {seconds:7.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
