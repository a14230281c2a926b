"""egglog's low-level bindings, behind the few calls that the engine needs."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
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
    def __init__(self, file: IO[bytes]) -> None:
        """`file` is an unbuffered file through which rows and declarations pass."""
        os.environ.setdefault("RAYON_NUM_THREADS", "1")  # More threads only add contention.
        self.egraph: Any = bindings().EGraph()
        self._file, self._path = file, json.dumps(file.name, ensure_ascii=False)
        self._declared: set[object] = set()
        self._waiting: list[str] = []
        self._parsed = cache(self.egraph.parse_program)

    def declare(self, *commands: str) -> None:
        """These run before the next command that has an output."""
        self._waiting += commands

    def _flush(self) -> None:
        """egglog reads the file itself. Through Python, each token would copy the text."""
        if waiting := "\n".join(self._waiting):
            self._waiting.clear()
            self._through_file(waiting, f"(include {self._path})")

    def _through_file(self, text: str, command: str) -> None:
        self._file.seek(0)
        self._file.write(text.encode())
        self._file.truncate()  # Emptying it first would wait for the disk.
        self.egraph.run_program(*self._parsed(command))

    def run(self, command: str) -> Any:
        self._flush()
        return self.egraph.run_program(*self._parsed(command))

    def once(self, commands: Callable[..., list[str]], *arguments: object) -> None:
        """Declare the commands for these arguments, unless that has been done."""
        if (commands, arguments) not in self._declared:
            self._declared.add((commands, arguments))
            self.declare(*commands(*arguments))

    def step(self, ruleset: str) -> bool:
        """Run each rule once, and tell whether anything changed."""
        return bool(self.run(f"(run {ruleset} 1)")[0].report.updated)

    def insert(self, table: str, rows: Sequence[Iterable[object]]) -> None:
        """Integers go into i64 columns, so wide ones must be given as strings."""
        if text := "".join(["\t".join(map(str, row)) + "\t()\n" for row in rows]):
            self._flush()
            self._through_file(text, f"(input {table} {self._path})")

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
        self._flush()
        return dict(self.egraph.freeze().functions)
