"""The user's cache: a file for each key, in `$EGSEL_CACHE` or the platform's folder for caches.

A key must name all that its entry depends on. An entry that is lost or damaged, or that cannot be
written, then only costs time.
"""

import contextlib
import os
import tempfile
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_SEAL = 16
"""Each file starts with a digest of its key and contents, of so many bytes."""


def _path(key: str) -> Path:
    import platformdirs

    folder = os.environ.get("EGSEL_CACHE") or platformdirs.user_cache_dir("egsel")
    return Path(folder, blake2b(key.encode(), digest_size=20).hexdigest())


def _seal(key: str, data: bytes) -> bytes:
    return blake2b(key.encode() + data, digest_size=_SEAL).digest()


def read(key: str) -> bytes | None:
    with contextlib.suppress(OSError):
        whole = _path(key).read_bytes()
        return whole[_SEAL:] if whole[:_SEAL] == _seal(key, whole[_SEAL:]) else None
    return None


def write(key: str, data: bytes) -> None:
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("wb", dir=path.parent, delete=False) as file:
            file.write(_seal(key, data) + data)
        Path(file.name).replace(path)


@cache
def program_digest() -> str:
    """A digest of egsel's own source and of the versions of the libraries that it selects with."""
    digest = blake2b(" ".join(map(version, ("egglog", "llvmlite", "highspy"))).encode())
    for package in ("egraph_backend", "egraph_backend.rules", "egraph_backend.targets"):
        for path in sorted(
            Path(str(getattr(find_spec(package), "origin", ""))).parent.rglob("*.py")
        ):
            digest.update(path.read_bytes())
    return digest.hexdigest()
