"""The time limit of a study is for a function, however many regions it has."""

from itertools import count

import pytest
from test_functions import loop

from egraph_backend import parse
from egraph_backend.study import selector


@pytest.mark.parametrize(("scope", "is_lost"), [("function", False), ("block", True)])
def test_the_regions_of_a_function_share_its_limit(scope, is_lost, monkeypatch):
    class Clock:
        perf_counter = count(step=40).__next__

    monkeypatch.setattr(selector, "time", Clock)
    monkeypatch.setattr(selector.signal, "alarm", lambda seconds: None)
    monkeypatch.setattr(selector.signal, "signal", lambda *_: None)
    cell = selector.CellSelector("z15", scope=scope)
    cell.limit, cell.contains_faults = 100, True
    cell.share({})
    (selection,) = cell.select([parse(loop("%v = mul i32 %a, %b"), "z15")])
    assert [selector.LOST in each.reason for each in selection.refused] == [True] * is_lost
