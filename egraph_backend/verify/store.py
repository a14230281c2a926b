"""Verdicts that are remembered: the ledger that ships with egsel, and the user's cache.

Both hold digests of what was proved, so an entry that is stale, lost or damaged only costs time.
"""

import contextlib
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from pathlib import Path

from ..driver import cache_files
from ..ir import core

LEDGER = Path(__file__).with_name("ledger.txt")


@cache
def ledger() -> frozenset[str]:
    with contextlib.suppress(OSError, ValueError):
        return frozenset(LEDGER.read_text("ascii").split())
    return frozenset()


def write_ledger(entries: Iterable[str]) -> None:
    LEDGER.write_text("".join(f"{entry}\n" for entry in sorted(set(entries))))
    ledger.cache_clear()


@cache
def _prover() -> str:
    """A digest of all code that a verdict rests on, besides the meanings in the rule."""
    primitives = [Path(core.__file__).with_name(name) for name in ("core.py", "ieee.py")]
    here = Path(__file__).parent
    files = [*sorted(here.glob("*.py")), *sorted(here.with_name("smt").glob("*.py")), *primitives]
    return blake2b(b"".join(map(Path.read_bytes, files))).hexdigest()


def recall(key: str) -> str | None:
    data = cache_files.read(f"{_prover()} {key}")
    return None if data is None else data.decode()


def remember(key: str, text: str) -> None:
    cache_files.write(f"{_prover()} {key}", text.encode())
