"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex

import pytest
from click.testing import CliRunner
from support import ROOT

from egraph_backend.cli import main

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


@pytest.mark.parametrize("page", ["README.md", "docs/walkthrough.md"])
def test_commands_print_what_is_shown(page, monkeypatch):
    """With EGSEL_BLESS=1, the page gets the present output."""
    monkeypatch.chdir(ROOT)

    def shown(found):
        result = CliRunner().invoke(main, shlex.split(found[1]))
        assert result.exit_code == 0, result.output
        return f"```console\n$ egsel {found[1]}\n{result.stdout}```"

    text = (ROOT / page).read_text()
    now, count = re.subn(r"```console\n\$ egsel (.*?)\n.*?```", shown, text, flags=re.S)
    if os.environ.get("EGSEL_BLESS"):
        (ROOT / page).write_text(text := now)
    assert count and now == text
