"""egglog's low-level bindings, behind the few calls that the engine needs."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import IO, Any

BINDINGS = "egglog.bindings"


def bindings() -> Any:
    """The compiled module alone. Its package loads `black`, which takes longer than a small run."""
    if BINDINGS not in sys.modules:
        package = find_spec("egglog")
        spec = package and PathFinder.find_spec(BINDINGS, package.submodule_search_locations)
        assert spec and spec.loader
        sys.modules[BINDINGS] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[BINDINGS])
    return sys.modules[BINDINGS]


class Database:
    def __init__(self, rows: IO[bytes]) -> None:
        """`rows` is an unbuffered file through which rows pass."""
        os.environ.setdefault("RAYON_NUM_THREADS", "1")  # More threads only add contention.
        self.egraph: Any = bindings().EGraph(fact_directory=Path(rows.name).parent)
        self._rows = rows
        self._file = Path(rows.name).name
        self._declared: set[object] = set()

    def run(self, *commands: str) -> Any:
        """The outputs of the last command. Each is parsed alone, or memory grows quadratically."""
        outputs = []
        for command in commands:
            outputs = self.egraph.run_program(*self.egraph.parse_program(command))
        return outputs

    def once(self, commands: Callable[..., list[str]], *arguments: object) -> None:
        """Run the commands for these arguments, unless they have been run."""
        if (commands, arguments) not in self._declared:
            self._declared.add((commands, arguments))
            self.run(*commands(*arguments))

    def step(self, ruleset: str) -> bool:
        """Run each rule once, and tell whether anything changed."""
        return bool(self.run(f"(run {ruleset} 1)")[0].report.updated)

    def insert(self, table: str, rows: Sequence[Iterable[object]]) -> None:
        """Integers go into i64 columns, so wide ones must be given as strings."""
        if text := "".join(["\t".join(map(str, row)) + "\t()\n" for row in rows]):
            self._rows.seek(0)
            self._rows.write(text.encode())
            self._rows.truncate()  # Emptying it first would wait for the disk.
            self.run(f'(input {table} "{self._file}")')

    def strings(self, table: str) -> list[str]:
        """The rows of a table on one string."""
        (output,) = self.run(f"(print-function {table})")
        get = output.termdag.get
        return [get(get(row).args[0]).value.value for row, _ in output.terms]

    def integers(self, table: str) -> list[list[int]]:
        """The rows of a table of integers, each with its value last."""
        (output,) = self.run(f"(print-function {table})")
        get = output.termdag.get
        return [[get(t).value.value for t in (*get(row).args, n)] for row, n in output.terms]

    def size(self, table: str) -> int:
        return int(self.run(f"(print-size {table})")[0].size)

    def tables(self) -> dict[str, Any]:
        return dict(self.egraph.freeze().functions)
