"""What many tests share."""

import os
from functools import cache
from pathlib import Path

from egraph_backend import Selector, parse

ROOT = Path(__file__).parent.parent


@cache
def selector(cpu, **options):
    return Selector(cpu, **options)


def select(text, cpu, **options):
    """The selection of a module. One call costs far more than one function, so batch functions."""
    return selector(cpu, **options).select([parse(text, cpu)])[0]


def opcodes(function):
    """The instructions of a selected function that are left in the final code."""
    return [x.instruction.opcode for x in function.code.instructions if x.instruction.count]


def exit_on_three(items):
    """Work that ends its process, as an abort in LLVM does."""
    return os._exit(1) if 3 in items else list(items)


def expect(file, text):
    """Compare with a file, or with EGSEL_BLESS=1 write it."""
    if os.environ.get("EGSEL_BLESS"):
        file.write_text(text)
    assert text == file.read_text()
