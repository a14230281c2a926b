"""What a rewrite claims, as circuits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..ir import core
from ..ir.evaluate import evaluator
from ..ir.promises import is_promise
from ..ir.term import Term, postorder
from ..rewrite.egraph.encoded import static_terms
from ..rewrite.equation import Refine, Rewrite
from ..smt.circuit import Circuit
from ..smt.expand import Contents, Expander, Policy, Value, origins
from ..smt.gates import Gate, conjuncts, variables
from . import citations
from .alignment import KeepsAlignment
from .commuting import Commutes
from .effects import Effects, has_effects
from .safety import Duty, alignment_duties, duties
from .spoiling import spoiled


@dataclass(frozen=True)
class Goal:
    """Where `given` holds, some values of `choices` make the two sides equal."""

    circuit: Circuit
    given: Gate
    left: Gate
    right: Gate
    choices: dict[Gate, Gate]
    """Each with its default."""


class Claim:
    def __init__(
        self, rewrite: Rewrite, *, apart: bool = False, circuit: Circuit | None = None
    ) -> None:
        """With `apart`, the sides share only their common terms, and nothing within meanings."""
        self.rewrite, self.expander = rewrite, Expander(circuit)
        self.expander.commute = not isinstance(rewrite, Commutes)
        self.circuit = self.expander.circuit
        self.values: dict[Term, Value] = {}
        self.computed: dict[Gate, Gate] = {}
        """For the variable that stands for each computed constant, the call that gives it."""
        self._access_kinds: dict[Contents, tuple[Gate, Gate]] = {}
        self._alignments: dict[Contents, Gate] = {}
        cited = (term for each in rewrite.because for term in each.terms)
        self._static = static_terms([rewrite.lhs, rewrite.rhs, *rewrite.when, *cited])
        self.guard = self.circuit.all([self._expand(guard) for guard in rewrite.when])
        self._expand(rewrite.rhs)
        self._new = self._effects(rewrite.rhs)
        if apart:
            self.expander.forget()
        self._expand(rewrite.lhs)
        self._old = self._effects(rewrite.lhs)
        self._poison: Gate | None = None
        """The mask of the result's bits that a broken promise excuses, if `guard` does not."""
        if promises := [guard for guard in rewrite.when if is_promise(guard)]:
            self._weaken(promises)

    def _weaken(self, promises: list[Term]) -> None:
        """A promise stays a guard only if breaking it spoils the whole result, and does no harm."""
        c, lhs, values = self.circuit, self.rewrite.lhs, self.values
        masks = (spoiled(self.expander, lhs, values, {p.args[1]: c.true}) for p in promises)
        is_whole = all(c.invert(mask).value == 0 for mask in masks)
        if is_whole and not (self._new.traps or self._new.accesses):
            return
        broken: dict[Term, Gate] = {}
        for promise in promises:
            term = promise.args[1]
            broken[term] = c.any([broken.get(term, c.false), c.invert(values[promise])])
        self._poison = spoiled(self.expander, lhs, values, broken)
        self.guard = c.all(values[guard] for guard in self.rewrite.when if not is_promise(guard))

    @cached_property
    def cited(self) -> Gate:
        """What the rule's theorems say of its terms. It always holds."""
        c, facts = self.circuit, []
        for theorem, terms in self.rewrite.because:
            values = [(self._expand(term), term.width) for term in terms]
            for i in range(terms[0].type.lanes or 1) if citations.is_proved(theorem) else ():
                lane = [c.slice(value, i * width, width) for value, width in values]
                facts.append(citations.instance(c, theorem, lane))
        return c.all(facts)

    def _effects(self, root: Term) -> Effects:
        """Constants are computed during selection, so they neither trap nor read."""
        found = Effects(self.expander)
        for term in postorder([root], stop=self._static):
            if term.args and has_effects(term.op):
                found.add(term.op, [self.values[a] for a in term.args], self.circuit.true)
        return found

    def _access_kind(self, memory: Contents) -> tuple[Gate, Gate]:
        """Whether its accesses are known to be plain, and whether known not to be atomic."""
        if memory not in self._access_kinds:
            c, name = self.circuit, memory.name
            plain = c.var(f"{name} is plain", 1)
            self._access_kinds[memory] = plain, c.any([plain, c.var(f"{name} is divisible", 1)])
        return self._access_kinds[memory]

    def _offsets(self, memory: Contents) -> Gate:
        """One less than the alignment that its state claims: any run of low bits."""
        if memory not in self._alignments:
            c = self.circuit
            exponent = c.resize(c.var(f"log2 of the alignment of {memory.name}", 4), 8)
            self._alignments[memory] = c.invert(c.gate("shl", c.const(255, 8), exponent))
        return self._alignments[memory]

    def _expand(self, root: Term) -> Value:
        for term in postorder([root], stop=self.values):
            args = [self.values[a] for a in term.args]
            if term.value is not None:
                value = self.circuit.const(term.value, term.type.bits)
            elif not args:
                value = self.expander.fresh(str(term.data), term.type)
            elif term.op.operation in core.FACTS:
                value = self._fact(term, args[0])
            elif term.op.operation in core.COMPUTED:
                value = self._computed(term, args)
            else:
                policy: Policy = "default" if term in self._static else "any"
                value = self.expander.apply(term.op, args, policy=policy)
            self.values[term] = value
        return self.values[root]

    def _computed(self, term: Term, args: list[Gate]) -> Gate:
        c, value = self.circuit, self.expander.fresh("computed", term.type)
        call = c.raw("call", value.width, tuple(args), evaluator(term.op))
        for i, lane in enumerate(value.parts):
            self.computed[lane] = c.slice(call, i * lane.width, lane.width)
        result: Gate = value
        return result

    def _fact(self, term: Term, subject: Value) -> Gate:
        """Any true claim: a variable says what is known, and counts only where it is right."""
        c, operation = self.circuit, term.op.operation
        if operation in (core.KNOWN_PLAIN, core.KNOWN_DIVISIBLE) and len(origins(subject)) == 1:
            return self._access_kind(*origins(subject))[operation is core.KNOWN_DIVISIBLE]
        claimed: Gate = self.expander.fresh(operation.name, term.type)
        if operation is core.KNOWN_MISALIGNED and isinstance(self.rewrite, KeepsAlignment):
            memory, *others = origins(subject)
            low = c.const(min(term.op.attrs[0] - 1, 255), 8)
            return claimed if others else c.gate("ult", self._offsets(memory), low)
        if operation is core.KNOWN_ZEROS:
            return c.gate("and", claimed, c.invert(subject))
        if operation is core.KNOWN_ONES:
            return c.gate("and", claimed, subject)
        if operation is not core.KNOWN_SIGNS:
            return claimed
        if not term.args[0].type.is_int:
            return c.const(0, claimed.width)
        least = c.const(term.type.sign_bit, claimed.width)
        mask = c.gate("or", claimed, least)
        differs = c.gate("xor", subject, c.fill(c.sign(subject), claimed.width))
        gaps = c.gate("and", c.gate("shl", mask, c.const(1, mask.width)), c.invert(mask))
        is_true = c.all([c.equals(c.gate("and", mask, differs), 0), c.equals(gaps, 0)])
        return c.gate("ite", is_true, mask, least)

    def _after(self, root: Term) -> list[Value]:
        """The states that the atomic updates of one side leave."""
        updates = (t for t in postorder([root]) if t.args and t.op.written is not None)
        return [
            self.expander.apply(t.op, [self.values[a] for a in t.args], written=True)
            for t in updates
        ]

    def _compare(self, a: Value, b: Value) -> list[tuple[Gate, Gate]]:
        """Two memories are equal if they are at each address that either side writes."""
        read, places = self.expander.read, self.expander.touched(a, b)
        if len(origins(a, b)) > 1:
            width = next(t.width for t in self.values if t.type.is_memory)
            places.append(self.circuit.var("elsewhere", width))
        return [(read(a, place), read(b, place)) for place in places]

    @cached_property
    def duties(self) -> list[Duty]:
        """Those that the guard does not plainly meet."""
        if isinstance(self.rewrite, KeepsAlignment):
            return list(alignment_duties(self._old, self._new, self._offsets))
        c, found = (
            self.circuit,
            duties(self._old, self._new, self._access_kind, by_words=self.rewrite.by_words),
        )
        given = dict.fromkeys(conjuncts(self.guard), c.true)
        for plain, divisible in self._access_kinds.values():
            if plain in given:
                given[divisible] = c.true
        return [(what, bit) for what, bit in found if c.rebuild([bit], given)[0] is not c.true]

    @cached_property
    def pairs(self) -> list[tuple[Gate, Gate]]:
        """What must be equal: the results, and each duty with 1."""
        return self.results + [(bit, self.circuit.true) for _, bit in self.duties]

    @cached_property
    def results(self) -> list[tuple[Gate, Gate]]:
        """On both sides: each lane of a value, and each byte of a memory."""
        c, lhs, rhs = self.circuit, self.rewrite.lhs, self.rewrite.rhs
        a, b, t = self.values[lhs], self.values[rhs], lhs.type
        if isinstance(self.rewrite, KeepsAlignment):
            return []
        if t.is_memory:
            found = self._compare(a, b)
        else:
            if self._poison is not None:
                a, b = (c.gate("and", side, c.invert(self._poison)) for side in (a, b))
            starts = range(0, t.bits, t.width)
            found = [(c.slice(a, at, t.width), c.slice(b, at, t.width)) for at in starts]
        left, right = self._after(lhs), self._after(rhs)
        if len(left) != len(right):
            return [*found, (c.false, c.true)]
        return found + [p for x, y in zip(left, right, strict=True) for p in self._compare(x, y)]

    @cached_property
    def choices(self) -> dict[Gate, Gate]:
        """What a refinement may resolve as it likes: the choices that only its pattern holds."""
        if not isinstance(self.rewrite, Refine):
            return {}
        others = [self.guard, *(right for _, right in self.pairs), *self.expander.addresses]
        others += [gate for a in self._new.accesses for gate in (a.address, a.condition)]
        fixed = set(variables([*others, *self._new.traps]))
        return {v: default for v, default in self.expander.choices.items() if v not in fixed}

    def goal(self, pairs: list[tuple[Gate, Gate]]) -> Goal:
        left, right = (self.circuit.concat(side) for side in zip(*pairs, strict=True))
        used = variables([left]) if self.choices else []
        choices = {v: self.choices[v] for v in used if v in self.choices}
        return Goal(self.circuit, self.guard, left, right, choices)

    def goals(self) -> list[Goal]:
        """One for each pair that is not plainly equal. Pairs that share a choice stay together."""
        groups: list[tuple[set[Gate], list[tuple[Gate, Gate]]]] = []
        for left, right in dict.fromkeys(self.pairs):
            own = self.choices.keys() & variables([left]) if self.choices else set()
            if left is right:
                continue
            joined = [group for group in groups if group[0] & own]
            groups = [group for group in groups if not group[0] & own]
            members = [*(pair for group in joined for pair in group[1]), (left, right)]
            groups.append((own.union(*(group[0] for group in joined)), members))
        return [self.goal(members) for _, members in groups]
