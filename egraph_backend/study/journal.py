"""The journal of a study: one JSON object a line, with `version`, `key` and `row`."""

import json
from pathlib import Path
from typing import TextIO

from ..errors import UsageError
from .trial import Row

JOURNAL_VERSION = 1


def read_rows(path: Path) -> dict[str, Row]:
    """By key. A later row takes the place of an earlier one."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    except OSError as error:
        raise UsageError(f"cannot read the journal {path}: {error.strerror}") from None
    done = {}
    for line in text.split("\n"):
        try:
            entry = json.loads(line)
        except ValueError:
            if line.strip() and not '{"version"'.startswith(line[:10]):
                raise UsageError(f"{path} is not a journal of `egsel compare`") from None
            continue  # The run was cut off as it wrote this.
        is_known = isinstance(entry, dict) and entry.get("version") == JOURNAL_VERSION
        if not (is_known and entry.keys() >= {"key", "row"}):
            raise UsageError(f"{path} is not a journal that this release can read")
        done[entry["key"]] = entry["row"]
    return done


def record(log: TextIO, key: str, row: Row) -> None:
    entry = {"version": JOURNAL_VERSION, "key": key, "row": row}
    print(f"\n{json.dumps(entry)}", end="", file=log, flush=True)
