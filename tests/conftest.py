"""Tests that need a program skip without it, unless EGSEL_REQUIRE_TOOLS is set, as it is in CI."""

import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): the test runs these programs")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            if not shutil.which(program):
                stop = pytest.fail if os.environ.get("EGSEL_REQUIRE_TOOLS") else pytest.skip
                stop(f"{program} is not installed")
