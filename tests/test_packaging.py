import tomllib

from support import ROOT


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        ".".join(path.parent.relative_to(ROOT).parts)
        for folder in ("egraph_backend", "rules", "targets")
        for path in (ROOT / folder).rglob("__init__.py")
    ]
    prefixed = {
        name if name.startswith("egraph_backend") else f"egraph_backend.{name}" for name in found
    }
    assert set(listed) == prefixed
