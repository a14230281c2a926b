"""The three kinds of register: uniform ones, masks with a bit for each lane, and vector ones."""

from egraph_backend.machine import Bank

from ..instructions.operands import MASKS


def is_mask(bank: Bank) -> bool:
    return bank in MASKS.values()


def holds_lanes(bank: Bank) -> bool:
    return not bank.uniform and not is_mask(bank)
