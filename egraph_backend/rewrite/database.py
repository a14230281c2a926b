"""egglog's low-level bindings, behind the few calls that the engine needs."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


class Database:
    def __init__(self, folder: Path, program: list[str] | None = None) -> None:
        """Rows pass through files in `folder`. `program` gets commands that repeat the run."""
        os.environ.setdefault("RAYON_NUM_THREADS", "1")  # More threads only add contention.
        from egglog import bindings

        self.egraph: Any = bindings.EGraph(fact_directory=folder)
        self._folder, self._program = folder, program

    def run(self, *commands: str) -> Any:
        """The outputs of the last command. Each is parsed alone, or memory grows quadratically."""
        outputs = []
        for command in commands:
            if self._program is not None and not command.startswith(("(print", "(input")):
                self._program.append(command)
            outputs = self.egraph.run_program(*self.egraph.parse_program(command))
        return outputs

    def step(self, ruleset: str) -> bool:
        """Run each rule once, and tell whether anything changed."""
        return bool(self.run(f"(run {ruleset} 1)")[0].report.updated)

    def insert(self, table: str, rows: Sequence[Iterable[object]]) -> None:
        """Integers go into i64 columns, so wide ones must be given as strings."""
        if self._program is not None:
            self._program += [f"({table} {' '.join(map(json.dumps, row))})" for row in rows]
        if text := "\n".join(["\t".join(map(str, row)) for row in rows]):
            (self._folder / "rows").write_text(text)
            self.run(f'(input {table} "rows")')
            (self._folder / "rows").unlink()  # Truncating it would wait for the disk.

    def strings(self, table: str) -> list[str]:
        """The rows of a relation on one string."""
        (output,) = self.run(f"(print-function {table})")
        get = output.termdag.get
        return [get(get(row).args[0]).value.value for row, _ in output.terms]

    def sizes(self) -> list[tuple[str, int]]:
        return list(self.run("(print-size)")[0].sizes)

    def tables(self) -> dict[str, Any]:
        return dict(self.egraph.freeze().functions)
