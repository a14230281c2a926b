"""Digests of what a rewrite says, down to the primitives. Verdicts are remembered under them."""

import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from typing import Any

from ..ir.core import COMPUTED
from ..ir.operation import Operator
from ..ir.term import OPERATIONS, Term, postorder
from ..ir.types import Type
from ..rewrite.equation import Rewrite

_PROCESS = os.urandom(8).hex()
"""Python code is known only by its identity, which means nothing to another process."""
_SPACE = re.compile(r"mem\d+")


def digest(text: str) -> str:
    return urlsafe_b64encode(blake2b(text.encode(), digest_size=9).digest()).decode()


def _identity(value: Any, depth: int = 3) -> str:
    """Two closures are one function if they run one code on the same values."""
    if type(value) in (int, str, range, Type):
        return repr(value)
    if depth and type(value) is type(_identity):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        held += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        parts = [_identity(each, depth - 1) for each in held]
        return f"{id(value.__code__)} {id(value.__globals__)} {parts}"
    return str(id(value))


@cache
def meaning(op: Operator) -> str:
    """The name and all that stands behind it. No meaning depends on an address space's number."""
    if op.lanes:
        return digest(f"{op.lanes} {meaning(op.scalar)}")
    defined = [term for term in (op.meaning, op.written) if term is not None]
    text = f"{_SPACE.sub('mem', op.name)} {op.commutes} {_terms(defined, is_meaning=True)}"
    python = op.operation.python
    if not defined and python and op.operation not in COMPUTED:
        is_ours = python.__module__.startswith("egraph_backend.")
        if not is_ours or OPERATIONS[op.operation.name] is not op.operation:
            text += f"{_PROCESS} {id(op.operation)}"
    return digest(text)


def _terms(roots: Sequence[Term], *, is_meaning: bool = False) -> str:
    number: dict[Term, int] = {}
    rows = []
    for term in postorder(roots):
        number[term] = len(number)
        if not term.args:
            t = term.type
            head = f"{_SPACE.sub('mem', repr(t)) if t.is_memory else t} {term.data!r}"
        elif is_meaning and term.op.operation in COMPUTED:
            head = f"{meaning(term.op)} {_PROCESS} {_identity(term.op.attrs[0])}"
        else:
            head = meaning(term.op)
        rows.append(f"{head}{[number[a] for a in term.args]}")
    return f"{rows}{[number[root] for root in roots]}"


def content(rewrite: Rewrite) -> str:
    """What a proof holds for. It takes a computed constant as any value, whatever computes it."""
    terms = _terms([rewrite.lhs, rewrite.rhs, *rewrite.when])
    return digest(f"{type(rewrite).__name__} {rewrite.by_words} {terms}")


def computers(rewrite: Rewrite) -> str:
    """The functions behind the computed constants, on which a test depends as well."""
    terms = postorder([rewrite.lhs, rewrite.rhs, *rewrite.when])
    return " ".join(_identity(t.op.attrs[0]) for t in terms if t.op.operation in COMPUTED)
