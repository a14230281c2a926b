"""Verdicts that are remembered: the ledger that ships with egsel, and the user's cache.

Both hold digests of what was proved, so an entry that is stale, lost or damaged only costs time.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from pathlib import Path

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
def _prover() -> bytes:
    """A digest of all code that a verdict rests on, besides the meanings in the rule."""
    primitives = [Path(core.__file__).with_name(name) for name in ("core.py", "ieee.py")]
    here = Path(__file__).parent
    files = [*sorted(here.glob("*.py")), *sorted(here.with_name("smt").glob("*.py")), *primitives]
    return blake2b(b"".join(map(Path.read_bytes, files))).digest()


def _path(key: str) -> Path:
    import platformdirs

    folder = Path(os.environ.get("EGSEL_CACHE") or platformdirs.user_cache_dir("egsel"))
    return folder / blake2b(_prover() + key.encode(), digest_size=20).hexdigest()


def _seal(key: str, text: str) -> str:
    return blake2b(f"{key} {text}".encode(), digest_size=12).hexdigest()


def recall(key: str) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        seal, _, text = _path(key).read_text("utf-8").partition(" ")
        return text if seal == _seal(key, text) else None
    return None


def remember(key: str, text: str) -> None:
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("wb", dir=path.parent, delete=False) as file:
            file.write(f"{_seal(key, text)} {text}".encode())
        Path(file.name).replace(path)
