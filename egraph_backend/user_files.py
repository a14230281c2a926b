"""A user's Python file, with rules, a strategy, a cost model or a target."""

import ast
import runpy
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any


def run_file(path: str | Path) -> dict[str, Any]:
    """Its names. Like a script, it can import the modules in its folder."""
    _add_folder(Path(path))
    return runpy.run_path(str(path), run_name=Path(path).stem)


def _add_folder(path: Path) -> None:
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # Last, so that a `select.py` there does not hide Python's own.


def with_imports(path: Path) -> list[Path]:
    """A file, and those that it may import, however indirectly.

    An installed library is not followed further than its first file, which tells its version.
    """
    _add_folder(path)
    found, libraries = [path.resolve()], sysconfig.get_path("purelib")
    for file in found:
        if not file.is_relative_to(libraries):
            found += [new for new in dict.fromkeys(_imported(file)) if new not in found]
    return found


def _imported(file: Path) -> list[Path]:
    """A package of the user's own counts with all its files."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # Running it will say so.
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    tops = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {__package__}
    files = []
    for spec in filter(None, map(PathFinder.find_spec, sorted(tops))):
        files += [Path(spec.origin)] if (spec.origin or "").endswith(".py") and spec.origin else []
        for folder in map(Path, spec.submodule_search_locations or ()):
            if not folder.is_relative_to(sysconfig.get_path("purelib")):
                files += sorted(folder.rglob("*.py"))
    return files
