"""Near-optimal linear-time selection, after Koes and Goldstein (CGO 2008)."""

from collections import Counter, defaultdict

from .cycles import mended
from .problem import Choice, Extraction, Problem, cheapest_trees, needed


def noltis(problem: Problem) -> Extraction:
    """Tile as if nothing were shared, fix the shared values that are better kept, and tile again.

    A tile overlaps a value if it computes that value inside itself, where another choice for the
    same goal would take it as an operand. The value is fixed if computing it once, and cutting
    those tiles there, costs less than the overlap. In the second tiling a fixed value is free.
    """
    trees = cheapest_trees(problem)
    cover = needed(problem, trees)
    uses = Counter([*problem.roots, *(o for c in cover.values() for o in set(c.operands))])
    labels: dict[int, float] = {}

    def price(choice: Choice, free: int | None = None) -> float:
        """Down to the values that the cover shares anyway."""
        own = (o for o in set(choice.operands) if o != free and uses[o] < 2)
        return choice.cost + sum(labels[operand] for operand in own)

    for goal, choice in trees.items():
        labels[goal] = price(choice)
    savings: dict[int, dict[int, float]] = defaultdict(dict)
    for user, tile in cover.items():
        for cut in problem.choices[user]:
            if all(operand in labels for operand in cut.operands):
                for value in set(cut.operands) - {user, *tile.operands}:
                    saving = labels[user] - price(cut, value)
                    savings[value][user] = max(saving, savings[value].get(user, 0))
    fixed = {goal for goal, count in uses.items() if count > 1}
    for value, saved in savings.items():
        if sum(saved.values()) > (0 if value in cover else labels[value]):
            fixed.add(value)
    return Extraction(mended(problem, cheapest_trees(problem, free=fixed), trees))
