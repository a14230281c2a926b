"""Passes on the addresses of global memory.

One finds loads that no store can change, and one splits off the uniform part of an address.
"""

from collections import defaultdict
from dataclasses import replace

from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.analysis.facts import of_leaf
from egraph_backend.ir.builder import Builder, rebuilt, substituted
from egraph_backend.ir.core import ADD, MUL, OR, SELECT, SIGN_EXTEND, ZERO_EXTEND
from egraph_backend.ir.integers import SHL
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term, const, leaf, postorder
from egraph_backend.ir.types import i32, i64
from egraph_backend.passes import Pass

from ..abi.convention import KERNELS
from ..abi.inputs import ITEM_IDS
from ..divergence.uniformity import Uniformity, intrinsic
from ..types import CONSTANT, GLOBAL

_MOST_ITEMS = 1024
"""The most work-items in a work-group, and so along each of its axes."""
_MOST_PARTS = 32


def _accesses(function: ir.Function) -> list[Term]:
    terms = (s.term for s in function.statements if isinstance(s, ir.Define | ir.Effect))
    found = (term for term in terms if term.op.operation in (LOAD, STORE))
    return [term for term in found if term.args[0].type in (GLOBAL, CONSTANT)]


def _mark_invariant(function: ir.Function) -> ir.Function:
    """Nothing writes what a kernel reads through an argument that is `noalias` and `readonly`."""
    pairs = zip(function.arguments, function.signature.parameters, strict=True)
    fixed = {terms[0] for terms, p in pairs if {"noalias", "readonly"} <= set(p.attributes)}
    if not fixed or function.signature.convention not in KERNELS:
        return function
    phis = {phi.result: phi for block in function.blocks for phi in block.phis}

    def is_fixed(address: Term) -> bool:
        bases = [address]
        for base in bases:
            if base in phis:
                bases += [term for term in phis[base].incoming.values() if term not in bases]
            elif base.op.operation in (ADD, SELECT):
                bases += base.args[:1] if base.op.operation is ADD else base.args[1:]
            elif base not in fixed:
                return False
        return True

    def expand(builder: Builder, statement: ir.Statement) -> list[Term] | None:
        if not isinstance(statement, ir.Define) or statement.term.op.operation is not LOAD:
            return None
        state, address = statement.term.args
        if state.type is not GLOBAL or not is_fixed(address):
            return None
        marked = leaf(replace(state.data, epoch=0, invariant=True), GLOBAL)
        return [builder.define(Term(statement.term.op, (marked, address)))]

    return rebuilt(function, expand)


class _Sums:
    """Reads an address as a sum of terms with constant factors.

    A uniform term is not taken apart.
    """

    def __init__(self, function: ir.Function) -> None:
        self.divergent = Uniformity(function).divergent
        self._flags: dict[Term, frozenset[str]] = {}
        self._facts: dict[Term, int] = {}
        for each in function.statements:
            if isinstance(each, ir.Define):
                self._flags[each.term] = self._flags.get(each.term, each.flags) & each.flags
            elif isinstance(each, ir.Call) and intrinsic(each) in ITEM_IDS:
                self._facts[each.results[0]] = known.of_range(0, _MOST_ITEMS - 1, i32)

    def most(self, term: Term) -> int:
        """An upper bound, as an unsigned number."""
        facts = self._facts
        for t in postorder([term], stop=facts):
            if t not in facts:
                is_known = t.args and t.type.is_int and not t.args[0].type.is_memory
                operands = tuple(facts[a] for a in t.args)
                facts[t] = known.sound(t.op, operands) if is_known else of_leaf(t)
        return ~known.unpack(facts[term], term.type)[0] & term.type.mask

    def _is_exact(self, term: Term, is_signed: bool) -> bool:
        """Whether a sum or a product is the same if its operands are extended first."""
        flags, (a, b) = self._flags.get(term, frozenset()), term.args
        if term.op.operation in (ADD, OR) and not self.most(a) & self.most(b):
            return True
        if term.op.operation is OR:
            return "disjoint" in flags
        return term.type is i64 or ("nsw" if is_signed else "nuw") in flags

    def parts(self, address: Term) -> dict[tuple[Term, bool], int] | None:
        """The factor of each term. A key is the term, and whether it is sign-extended."""
        found: dict[tuple[Term, bool], int] = defaultdict(int)
        pending = [(address, False, 1)]
        for term, is_signed, factor in pending:
            operation, is_open = term.op.operation, term in self.divergent
            by = term.args[1].value if operation in (SHL, MUL) else None
            if len(pending) > _MOST_PARTS:
                return None
            if is_open and operation in (SIGN_EXTEND, ZERO_EXTEND) and term.type is i64:
                is_either = "nneg" in self._flags.get(term, ())
                inner = self._flags.get(term.args[0], ())
                as_signed = operation is SIGN_EXTEND or is_either and "nuw" not in inner
                pending.append((term.args[0], as_signed, factor))
            elif is_open and operation in (ADD, OR) and self._is_exact(term, is_signed):
                pending += [(a, is_signed, factor) for a in term.args]
            elif is_open and by and by < self._limit(term) and self._is_exact(term, is_signed):
                scale = by if operation is MUL else 1 << by
                pending.append((term.args[0], is_signed, factor * scale))
            else:
                found[term, is_signed] += factor
        return found

    @staticmethod
    def _limit(term: Term) -> int:
        return term.type.sign_bit if term.op.operation is MUL else term.width - 1

    def split(self, address: Term) -> Term | None:
        """The address as a uniform base, plus an unsigned word for each lane, plus a constant.

        None if it has no such form.
        """
        base, lanes, offset, most = list[Term](), list[Term](), 0, 0
        for (term, is_signed), factor in (self.parts(address) or {}).items():
            if term.value is not None:
                offset += factor * (term.type.signed(term.value) if is_signed else term.value)
            elif term not in self.divergent:
                base.append(_times(term.sext(i64) if is_signed else term.zext(i64), factor))
            elif is_signed and self.most(term) >= term.type.sign_bit:
                return None
            else:
                most += self.most(term) * factor
                lanes.append(_times(term.trunc(i32) if term.width > 32 else term.zext(i32), factor))
        if not (base and lanes) or most > i32.mask:
            return None
        whole = sum(base[1:], base[0]) + sum(lanes[1:], lanes[0]).zext(i64)
        return whole + const(offset & i64.mask, i64) if offset else whole


def _times(term: Term, factor: int) -> Term:
    return term if factor == 1 else term * const(factor & term.type.mask, term.type)


def _split_addresses(function: ir.Function) -> ir.Function:
    """An access takes a scalar base and a word for each lane, and adds the two at no cost.

    This may trust `nsw`: were that promise broken, the address would be poison.
    """
    if not (accesses := _accesses(function)):
        return function
    sums, forms = _Sums(function), dict[Term, Term]()
    for access in accesses:
        state, address, *value = access.args
        if address in sums.divergent and (split := sums.split(address)) is not None:
            forms[access] = Term(access.op, (state, split, *value))
    return substituted(function, forms) if forms else function


INVARIANT_LOADS = Pass("invariant-loads", _mark_invariant)
UNIFORM_BASES = Pass("uniform-bases", _split_addresses)
