"""Changing a rule and selecting 30 nodes again in a warm process: python benchmarks/warm.py"""

import statistics
import time

from egraph_backend import Dag, Explanation
from egraph_backend.ir.term import Term, postorder
from egraph_backend.rewrite import I32, Rewrite, Rule, rule

RUNS = 7


@Dag.of
def blend(p: I32, q: I32, alpha: I32) -> Term:
    weight, rest = alpha & 255, ~alpha & 255
    red, green, blue = ((p >> n & 255) * weight + (q >> n & 255) * rest >> 8 for n in (8, 16, 24))
    return (red | green) + (red & green) ^ blue


def edited(amount: int) -> Rule:
    """Each one says something new, so that no proof of it is cached."""

    @rule
    def sum_from_logic(a: I32, b: I32) -> Rewrite:
        return Rewrite((a | b) + (a & b), (a + amount) + (b - amount))

    return sum_from_logic


def main() -> None:
    size = sum(bool(term.args) for term in postorder(blend.blocks[0].terminator.operands))
    print(f"{size} operations; seconds, with the quick proof of the changed rule")
    for cpu in ("gfx900", "z15", "cypress"):
        for name, run in (
            ("select", lambda cpu, changed: blend.select(cpu, rules=changed)["blend"]),
            (
                "why_not",
                lambda cpu, changed: Explanation(blend, cpu, rules=changed).why_not(changed),
            ),
        ):
            times = []
            for _ in range(RUNS + 1):
                start = time.perf_counter()
                run(cpu, edited(time.time_ns() % 2**31))
                times.append(time.perf_counter() - start)
            warm = times[1:]
            print(f"{cpu:8} {name:8} median {statistics.median(warm):.2f}, worst {max(warm):.2f}")


if __name__ == "__main__":
    main()
