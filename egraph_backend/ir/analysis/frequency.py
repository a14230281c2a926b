"""How likely each branch is, and from that how often each block runs for one call.

Where the IR has no `!prof`, the guesses are those of Ball and Larus: a loop goes on, a path to an
abort or an exception is not taken, a call is avoided, and two values are rarely equal.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from ..core import SETCC
from ..floats import FSETCC
from ..function import Block, Call, Function
from ..term import Term
from .cfg import Cfg, cfg_of

_ITERATIONS = 32
"""The number of iterations that a loop is assumed to run."""
_MOST_TURNS = 4096
_LIKELY = 5 / 8
"""The probability of the favoured side of a comparison. These three figures are LLVM's."""
_COLD, _NEVER = 1 / 16, 1 / (1 << 20)

_LEAST_WEIGHT = 1 / 8
"""The weight of code that never runs. It still takes room in the cache."""
_MOST_WEIGHT = 1 << 16
"""The limit of a block's weight. Beyond it, the solver could not tell small costs apart."""

Chances = dict[Block, float]


def weight(frequency: float) -> float:
    """What an instruction costs in a block that runs so often. It is 1 in the entry."""
    return _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * min(frequency, _MOST_WEIGHT)


@lru_cache(maxsize=1)
def frequencies_of(function: Function) -> "Frequencies":
    """The last result is cached, since most passes return most functions unchanged."""
    return Frequencies(function)


class Frequencies:
    def __init__(self, function: Function) -> None:
        self.cfg = cfg = cfg_of(function)
        self._cold_factors = _cold_factors(cfg)
        self.chances = {block: self._chances(block) for block in cfg.order}
        """For each block, the probability of each successor."""
        self._turns: dict[Block, float] = {}
        """By a loop's header, how often it runs each time that the loop is entered."""
        members: dict[Block, list[Block]] = defaultdict(list)
        for block in cfg.order[1:]:
            loop = cfg.loop_of.get(block)
            while loop:
                members[loop.header].append(block)
                loop = loop.parent
        for header in reversed(members):
            back = self._flow(members[header])[1]
            self._turns[header] = 1 / max(1 - back, 1 / _MOST_TURNS)
        self._runs = self._flow(cfg.order)[0]

    def __getitem__(self, block: Block) -> float:
        return self._runs.get(block, 0)

    def weight(self, block: Block) -> float:
        return weight(self[block])

    def _flow(self, blocks: list[Block]) -> tuple[dict[Block, float], float]:
        """How often each block runs for one run of the first, and the chance of returning to the
        first."""
        arriving: dict[Block, float] = defaultdict(float)
        runs: dict[Block, float] = {}
        for block in blocks:
            runs[block] = arriving[block] * self._turns.get(block, 1) if runs else 1
            for successor, chance in self.chances[block].items():
                arriving[successor] += runs[block] * chance
        return runs, arriving[blocks[0]]

    def weights(self, block: Block) -> Sequence[float]:
        """How often each way out of a block is taken, relative to the others."""
        end = block.terminator
        weights = end.weights or [self._weight(block, successor) for successor in end.successors]
        if end.opcode == "br" and not end.weights and weights[0] == weights[1]:
            taken, (first, second) = _chance_of(end.operands[0]), end.successors
            return [taken * _odds(first, second), (1 - taken) * _odds(second, first)]
        return weights

    def _chances(self, block: Block) -> Chances:
        successors = block.terminator.successors
        if len(set(successors)) < 2:
            return dict.fromkeys(successors, 1)
        return _normalized(zip(successors, self.weights(block), strict=True))

    def _weight(self, block: Block, successor: Block) -> float:
        loop = self.cfg.loop_of.get(block)
        leaves = loop is not None and successor not in loop.blocks
        return self._cold_factors[successor] / (_ITERATIONS - 1 if leaves else 1)


def _normalized(weights: Iterable[tuple[Block, float]]) -> Chances:
    summed: Chances = defaultdict(float)
    for block, weight in weights:
        summed[block] += weight
    total = sum(summed.values())
    return {block: max(weight / total, _NEVER) for block, weight in summed.items()}


def _cold_factors(cfg: Cfg[Block]) -> Mapping[Block, float]:
    """1, or less for a block from which every path meets a cold call or ends the program."""
    found: dict[Block, float] = {}
    for block in reversed(cfg.order):
        end, calls = block.terminator, (s for s in block.body if isinstance(s, Call))
        own = _COLD if any("cold" in call.attributes for call in calls) else 1
        if not end.successors and end.opcode != "ret":
            own = _NEVER
        found[block] = min(own, max((found.get(s, 1) for s in end.successors), default=1))
    return found


def _odds(way: Block, other: Block) -> float:
    """A successor that makes a call is the less likely one, unless the other leads to it too."""
    calls = any(isinstance(s, Call) and not s.is_intrinsic for s in way.body)
    return 1 / 2 if calls and way not in other.terminator.successors else 1


def _chance_of(condition: Term) -> float:
    """The probability that a condition holds. Equality is rare, and so is a negative number."""
    if condition.op.operation not in (SETCC, FSETCC):
        return 1 / 2
    (a, b), kind = condition.args, condition.op.attrs[0]
    if kind in ("uno", "ord"):
        return _NEVER if kind == "uno" else 1 - _NEVER
    tests_a_bit = a.op.operation.name == "and" and (a.args[1].value or 0).bit_count() == 1
    if kind.endswith(("eq", "ne")) and not tests_a_bit:
        return _LIKELY if kind.endswith("ne") else 1 - _LIKELY
    if kind in ("slt", "sle"):
        if b.value in (0, 1):
            return 1 - _LIKELY
        if a.value in (0, a.type.mask):
            return _LIKELY
    return 1 / 2
