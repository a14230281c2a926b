"""A strategy and a cost model. Try: egsel compare FILE -t CPU -s greedy,my_strategy.py:shallow"""

from egraph_backend.extract import Extraction, Problem


def shallow(problem: Problem) -> Extraction:
    """The shortest critical path: each goal takes the choice that is ready first."""
    ready, picks, improved = {}, {}, True
    while improved:
        improved = False
        for goal, choices in enumerate(problem.choices):
            for choice in choices:
                if all(operand in ready for operand in choice.operands):
                    time = choice.cost + max(map(ready.get, choice.operands), default=0)
                    if time < ready.get(goal, float("inf")):
                        ready[goal], picks[goal], improved = time, choice, True
    return Extraction(picks)


def dear_multiplies(instruction, kinds) -> float:
    """For --cost my_strategy.py:dear_multiplies."""
    return instruction.count * (10 if instruction.latency > 4 else 1)
