"""A strategy with settings. Try: egsel compare -t z15 -s greedy,annealing.py:anneal:seed=1"""

import math
from random import Random

from egraph_backend.extract import Extraction, Moves, Problem, greedy


def anneal(problem: Problem, steps: int = 200, heat: float = 1.0, seed: int = 0) -> Extraction:
    """Simulated annealing: a move that costs more is taken too, but less often as time goes on."""
    random = Random(seed)
    best = current = greedy(problem)
    moves = Moves(problem, current.picks)
    for step in range(steps):
        if not (candidates := list(moves)):
            break
        if picks := moves.after(*random.choice(candidates)):
            loss, temperature = Extraction(picks).cost - current.cost, heat * (1 - step / steps)
            if loss <= 0 or temperature and random.random() < math.exp(-loss / temperature):
                current, moves = Extraction(picks), Moves(problem, picks)
                best = min(best, current, key=lambda extraction: extraction.cost)
    return best
