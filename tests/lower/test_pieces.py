"""A large function is cut into pieces, each with an e-graph of its own."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from isel.test_functions import blocks_with, loop
from support import select

from egraph_backend import check
from egraph_backend.ir.analysis.cfg import Cfg
from egraph_backend.ir.analysis.pieces import pieces
from egraph_backend.lower import planner

BLOCKS = st.integers(0, 11)


@given(st.lists(st.lists(BLOCKS, max_size=3), min_size=12, max_size=12), st.integers(1, 8))
def test_a_piece_has_one_entry_and_keeps_to_its_loops(successors, most):
    cfg = Cfg(0, lambda block: [*successors[block], min(block + 1, 11)][: block % 3 + 1])
    first = pieces(cfg, lambda block: 1, most)
    assert first.keys() == set(cfg.order)
    for block, piece in first.items():
        assert list(first.values()).count(piece) <= most
        assert block == piece or {first[p] for p in cfg.predecessors[block]} == {piece}
    for each in cfg.loop_of.values():
        inside = {first[block] for block in each.blocks}
        if len(each.blocks) <= most:
            assert len(inside) == 1
        else:
            assert {block for block in first if first[block] in inside} == each.blocks


@pytest.mark.parametrize("cpu", ["z15", "sifive-p450", "gfx900"])
@pytest.mark.parametrize("most", [4, 9])
def test_values_pass_between_pieces(cpu, most, monkeypatch):
    monkeypatch.setattr(planner, "LARGEST_PIECE", most)
    text = loop("%w = mul i32 %s, %x\n%v = add i32 %w, %b", before="%s = xor i32 %a, %b")
    selection = select(text, cpu, keep=True)
    assert len(selection["f"].regions) > 1
    assert [each.verdict for each in check(selection)] in (["proved"], ["tested"])


def test_nothing_is_hoisted_across_a_cut(monkeypatch):
    monkeypatch.setattr(planner, "LARGEST_PIECE", 4)
    assert blocks_with(select(loop("%v = mul i32 %a, %b"), "z15")["f"], "MS") == ["%body"]


@pytest.mark.slow
def test_processes_share_the_pieces_of_a_function_and_give_the_same_code(tmp_path):
    lines = ["define i64 @f(ptr %p, i64 %v0) {", "br label %b0"]
    for i in range(900):
        lines += [
            f"b{i}:",
            f"%x{i} = load volatile i64, ptr %p",
            f"%v{i + 1} = mul i64 %v{i}, %x{i}",
            f"%c{i} = icmp eq i64 %v{i + 1}, %v0",
            f"store i64 %v{i + 1}, ptr %p",
            f"br i1 %c{i}, label %out, label %b{i + 1}",
        ]
    lines += ["b900:", "ret i64 %v900", "out:", "ret i64 %v0", "}"]
    (source := Path(tmp_path, "long.ll")).write_text("\n".join(lines))
    command = [sys.executable, "-m", "egraph_backend", "select", source, "-t", "z15"]
    alone, shared = (subprocess.check_output([*command, "--emit", "mir", "-j", j]) for j in "12")
    assert alone == shared
    assert alone.count(b"MSG") == 900
