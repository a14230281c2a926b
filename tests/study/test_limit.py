"""The time limit of a study is for a function, however many regions it has."""

from itertools import count

import pytest
from isel.test_functions import loop

from egraph_backend import Selector, parse
from egraph_backend.study import limits


@pytest.mark.parametrize(("scope", "is_lost"), [("function", False), ("block", True)])
def test_the_regions_of_a_function_share_its_limit(scope, is_lost, monkeypatch):
    class Clock:
        perf_counter = count(step=20).__next__

    monkeypatch.setattr(limits, "time", Clock)
    selector = Selector("z15", scope=scope)
    selector.run.guard, selector.run.contains_faults = limits.StageLimit(100), True
    (selection,) = selector.select([parse(loop("%v = mul i32 %a, %b"), "z15")])
    assert [limits.LOST in each.reason for each in selection.refused] == [True] * is_lost
