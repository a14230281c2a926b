"""Rules with one fault put in must be refuted, unless the change happens to leave them right.

`python tests/verify/test_mutants.py` tries every rule and prints the counts.
"""

from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import chain
from random import Random

from egraph_backend.ir import core, integers
from egraph_backend.ir.evaluate import compile_terms
from egraph_backend.ir.term import Term, const, postorder, substitute
from egraph_backend.rewrite import Refine
from egraph_backend.smt.decide import GLANCE, Ladder
from egraph_backend.smt.samples import draw
from egraph_backend.verify.members import members
from egraph_backend.verify.prove import judge
from egraph_backend.verify.suite import chosen_targets, scope_of

PAIRS = [
    (core.ZERO_EXTEND, core.SIGN_EXTEND),
    (core.SHIFT_RIGHT, core.SHIFT_SIGNED),
    (integers.SRL, integers.SRA),
    (integers.UMIN, integers.SMIN),
    (integers.UMAX, integers.SMAX),
    (integers.UDIV, integers.SDIV),
    (integers.UREM, integers.SREM),
    (integers.MULHU, integers.MULHS),
]
OTHER_SIGN = dict(chain(PAIRS, map(reversed, PAIRS)))


def changes(term):
    op, args = term.op, term.args
    if term.value is not None and term.type.is_int:
        yield "constant off by one", const(term.value + 1, term.type)
    if len(args) > 1 and args[-1].type is args[-2].type and not op.commutes:
        yield "operands swapped", Term(op, (*args[:-2], args[-1], args[-2]))
    if op.operation in OTHER_SIGN:
        yield "signedness flipped", OTHER_SIGN[op.operation](*args, *op.attrs)
    if op.operation is core.SETCC and not op.commutes:
        flipped = op.attrs[0].translate(str.maketrans("su", "us"))
        yield "signedness flipped", core.SETCC(*args, flipped)


def mutants(rewrite):
    make = partial(type(rewrite), because=rewrite.because)
    lhs, rhs, when = rewrite.lhs, rewrite.rhs, rewrite.when
    for i in range(len(when)):
        yield "guard dropped", make(lhs, rhs, when[:i] + when[i + 1 :])
    for term in postorder([rhs]):
        for kind, changed in changes(term):
            yield kind, make(lhs, substitute(rhs, {term: changed}), when)


def agrees_when_evaluated(rewrite):
    """A second opinion on an equality, which shares nothing with the prover's circuits."""
    roots = [rewrite.lhs, rewrite.rhs, *rewrite.when]
    leaves = [t for t in postorder(roots) if not t.args and t.value is None]
    with suppress(TypeError):  # Facts have no value.
        run, random = compile_terms(leaves, roots), Random(0)
        if not isinstance(rewrite, Refine) and not any(t.type.is_memory for t in leaves):
            rows = (run([draw(random, t.type.bits) for t in leaves]) for _ in range(100))
            return all(left == right for left, right, *guards in rows if all(guards))
    return True


def tally(every):
    """One mutant of each kind for each rule, from a member that is small but not tiny."""
    rules = {rule: None for target in chosen_targets(None) for rule in target.rules}
    counts, random, scope = Counter(), Random(0), scope_of(None, quick=True)
    for rule in list(rules)[::every]:
        rewrites = [instance.rewrite for instance in members(rule, scope).values()]
        if rule.unproved or not rewrites:
            continue
        sizes = [abs(max(t.type.bits for t in postorder([r.lhs])) - 8) for r in rewrites]
        small = [r for r, size in zip(rewrites, sizes, strict=True) if size == min(sizes)]
        found = [mutant for rewrite in small[:8] for mutant in mutants(rewrite)]
        for kind, mutant in dict(random.sample(found, len(found))).items():
            verdict = judge(mutant, Ladder(60 * GLANCE))[1].verdict
            assert verdict != "proved" or agrees_when_evaluated(mutant), (rule, mutant)
            assert verdict in ("refuted", "proved"), f"a mutant of {rule} survives: {mutant}"
            counts[kind, "refuted" if verdict == "refuted" else "equivalent"] += 1
    return counts


def test_each_mutant_is_refuted_or_proved_equivalent():
    counts = tally(every=7)
    refuted = {kind: n for (kind, verdict), n in counts.items() if verdict == "refuted"}
    assert len(refuted) == 4 and sum(refuted.values()) > 0.7 * counts.total()


if __name__ == "__main__":
    for (kind, verdict), count in sorted(tally(every=1).items()):
        print(f"{count:5} {verdict:11} {kind}")
