import re
import tomllib

from support import ROOT

FOLDERS = ("egraph_backend", "rules", "targets")


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        ".".join(path.parent.relative_to(ROOT).parts)
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("__init__.py")
    ]
    prefixed = {
        name if name.startswith("egraph_backend") else f"egraph_backend.{name}" for name in found
    }
    assert set(listed) == prefixed


def test_no_file_imports_rules_or_targets_by_their_installed_names():
    """import-linter cannot follow these, since they are not where their names say."""
    installed = re.compile(r"^\s*(from|import) egraph_backend\.(rules|targets)\b", re.M)
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    assert [path for path in files if installed.search(path.read_text())] == []
