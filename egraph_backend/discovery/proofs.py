"""The most general form of a find that the prover accepts."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from ..errors import RuleError
from ..ir.slips import SlipWarning
from ..ir.term import Term, postorder
from ..ir.types import i1, i8, i16, i32, i64, i128
from ..rewrite import Legality, Refine, Rewrite
from ..rewrite.encoded import check_loadable
from ..verify import smt
from ..verify.decide import EFFORT, Ladder
from ..verify.limit import OutOfTime, limited
from ..verify.prove import judge
from .general import generalised
from .source import Source
from .windows import Range

_TYPES = (i8, i16, i32, i64, i128)
_SECONDS, _EFFORT = 3, EFFORT // 20
"""For one proof. Selection and `egsel verify` try harder, so they will prove it too."""


def _is_proved(rewrite: Rewrite) -> bool:
    with suppress(OutOfTime), limited(_SECONDS, "proving"):
        smt.restart()
        return judge(rewrite, Ladder(_EFFORT), 0)[1].verdict == "proved"
    return False


def _holds(source: Source, legal: Legality) -> bool:
    try:
        with warnings.catch_warnings(action="error", category=SlipWarning):
            instances = source.rule().instances(legal)
        for instance in instances:
            check_loadable(instance)
    except (RuleError, SlipWarning):  # An operation or a constant does not exist at this type.
        return False
    return all(_is_proved(instance.rewrite) for instance in instances)


def _at_other_widths(source: Source, legal: Legality, has_time: Callable[[], bool]) -> Source:
    own = {t.type for t in postorder([source.rewrite.lhs, source.rewrite.rhs])} - {i1}
    if len(own) != 1 or not own <= set(_TYPES):
        return source
    family = replace(source, family=own.pop())
    types = [
        t
        for t in _TYPES
        if t is family.family or (has_time() and _holds(replace(family, types=[t]), legal))
    ]
    return replace(family, types=types) if len(types) > 1 else source


def proved(
    name: str,
    lhs: Term,
    rhs: Term,
    ranges: Mapping[Term, Range],
    legal: Legality,
    has_time: Callable[[], bool],
) -> Source | None:
    fits = [(v.fits_signed if r.is_signed else v.fits_unsigned)(r.bits) for v, r in ranges.items()]
    is_open = any(t.args and t.op.is_open and t.args[-1].value is None for t in postorder([lhs]))
    kinds = (Rewrite, Refine) if is_open else (Rewrite,)
    kind = next((kind for kind in kinds if _is_proved(kind(lhs, rhs, fits))), None)
    if kind is None:
        return None
    exact = Source(name, Rewrite(lhs, rhs, fits), kind.__name__)
    for rewrite in generalised(lhs, rhs, ranges):
        if not has_time():
            break
        if _holds(source := replace(exact, rewrite=rewrite), legal):
            return _at_other_widths(source, legal, has_time)
    return _at_other_widths(exact, legal, has_time) if _holds(exact, legal) else None
