"""Pairs an open result of the source with the value of the code that resolves it.

An operation is open where it allows several results, as a NaN's payload or a shift by the width is.
The bits that may vary are its mask. A pair is proposed by the samples, and then proved.
"""

from collections import defaultdict, deque

from ..smt.gates import Gate, variables
from .names import Names
from .signatures import Signature

_MOST_CANDIDATES, _MOST_EARLIER = 3, 256


def _masked(values: Signature, masks: Signature) -> Signature:
    return tuple([value & ~mask for value, mask in zip(values, masks, strict=True)])


class Openings:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._open: dict[int, dict[Signature, dict[Signature, dict[Gate, Gate]]]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(dict))
        )
        """Each result with its mask: by width, the mask's samples and those of the other bits."""
        self._resolved: dict[Gate, Gate] = {}
        self._earlier: dict[int, deque[Gate]] = defaultdict(lambda: deque(maxlen=_MOST_EARLIER))

    def add(self, result: Gate, mask: Gate) -> None:
        """The source may give any bits under the mask, so it may give those of the machine code."""
        if mask.value != 0:
            values, masks = map(self._names.signature, (result, mask))
            self._open[result.width][masks][_masked(values, masks)][result] = mask

    def is_own(self, value: Gate) -> bool:
        """Note that the code computes this very gate. False if another already resolves it."""
        return self._resolved.setdefault(value, value) is value

    def resolved_by(self, value: Gate) -> Gate | None:
        """An open result that the source has computed, and which this value of the code may be."""
        values = self._names.signature(value)
        for masks, alike in self._open[value.width].items():
            results = alike.get(fixed := _masked(values, masks), {})
            free = [r for r in reversed(results) if r not in self._resolved]
            likely = [r for r in free if len(set(fixed)) > 1 or self._is_related(r, value)]
            for result in likely[:_MOST_CANDIDATES]:
                if self._names.agree(result, value, results[result], ()):
                    self._resolved[result] = value
                    return result
        return None

    def computed(self, value: Gate) -> None:
        """A value of the code that the source lacks so far, as one that was moved out of a loop."""
        self._earlier[value.width].append(value)

    def earlier(self, result: Gate, mask: Gate) -> Gate | None:
        """Such a value that an open result may be."""
        if mask.value == 0 or result in self._resolved:
            return None
        signature, masks = self._names.signature, self._names.signature(mask)
        fixed = _masked(signature(result), masks)
        at = max(range(len(fixed)), key=fixed.__getitem__)
        values = reversed(self._earlier[result.width])
        close = (v for v in values if signature(v)[at] & ~masks[at] == fixed[at])
        likely = [v for v in close if _masked(signature(v), masks) == fixed]
        likely = [v for v in likely if self._is_related(result, v)][:_MOST_CANDIDATES]
        return next((v for v in likely if self._names.agree(result, v, mask, ())), None)

    def _is_related(self, result: Gate, value: Gate) -> bool:
        """Whether both are made of the same operands."""
        own, other = (
            {v for v in variables([self._names.definitions.get(x, x)]) if v.data != "open"}
            for x in (result, value)
        )
        return bool(own) and own == other
