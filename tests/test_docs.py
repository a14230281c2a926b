"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["rules.md", "usage.md"])
def test_examples_run(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    exec("\n".join(blocks), {"__name__": "manual"})
    assert "V_BFE_U32" in capsys.readouterr().out


def test_links_lead_to_files():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"[\w`]\]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert links
    assert not [link for link in links if not link.exists()]
