"""An objective on the whole selection. Try: egsel compare -t z15 -s greedy,pressure.py:lean"""

from functools import partial
from itertools import accumulate

from egraph_backend.extract import Extraction, Problem, local_search


def peak_pressure(problem: Problem, picks: dict) -> int:
    """The most values that are in registers at once, if the blocks run one after the other."""
    order = sorted(picks, key=lambda goal: problem.goals[goal].place)
    holders, first, last = {}, {}, {}
    for time, goal in enumerate(order):
        choice = picks[goal]
        read = [value for operand in choice.operands for value in holders.get(operand, ())]
        last.update(dict.fromkeys(read, time))
        is_new = choice.instruction is not None or not choice.operands
        if is_new and problem.goals[goal].takes_register:
            holders[goal], first[goal], last[goal] = [goal], time, time + 1
        else:  # An address, or another name for a value, keeps the registers of its operands.
            holders[goal] = read
    changes = [0] * (len(order) + 1)
    for value, start in first.items():
        changes[start] += 1
        changes[last[value]] -= 1
    return max(accumulate(changes))


def cost_with_pressure(problem: Problem, picks: dict, price: float) -> float:
    return Extraction(picks).cost + price * peak_pressure(problem, picks)


def lean(problem: Problem, price: float = 4.0, tries: int = 300) -> Extraction:
    """Each register at the peak costs `price`."""
    return local_search(problem, partial(cost_with_pressure, price=price), tries)
