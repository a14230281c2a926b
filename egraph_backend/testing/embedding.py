"""Drawn functions that contain a rule's pattern, with constants and facts that meet its guards."""

from collections.abc import Mapping
from functools import partial

from hypothesis import strategies as st

from ..errors import Unsupported
from ..frontend.builder.dag import Dag
from ..frontend.llvm.spelling import constant_text, instruction_text, type_text
from ..ir import core
from ..ir.evaluate import evaluate
from ..ir.operation import Operation
from ..ir.promises import is_promise
from ..ir.term import Term, Variable, const_bits, postorder, substitute
from ..machine.target import Target
from ..rewrite import Rule
from ..rewrite.egraph.encoded import static_terms
from ..verify.testing import Case, cases
from .programs import Writer, functions


def _with_facts(x: Term, facts: Mapping[Operation, int]) -> Term:
    """A value of which the analysis finds these known bits."""
    if not x.type.is_int:
        return x
    if (signs := facts.get(core.KNOWN_SIGNS, 0).bit_count() - 1) > 0:
        x = (x << signs).ashr(signs)
    x = x & ~zeros & x.type.mask if (zeros := facts.get(core.KNOWN_ZEROS)) else x
    return x | ones if (ones := facts.get(core.KNOWN_ONES)) else x


def _pattern(case: Case) -> tuple[Term, dict[Term, list[str]]]:
    """The pattern over plain variables, and the flags that its parts must carry."""
    rewrite, new = case.instance.rewrite, dict[Term, Term]()
    static, asked = static_terms([rewrite.lhs]), postorder([rewrite.rhs, *rewrite.when])
    facts = [term for term in asked if term.op.operation in core.FACTS[:3]]
    for term in postorder([rewrite.lhs]):
        if term in static and isinstance(term.data, Variable):
            new[term] = const_bits(case.value(term), term.type)
        elif term in static:
            new[term] = const_bits(evaluate(substitute(term, new)), term.type)
        elif term.args:
            new[term] = substitute(term, new)
        else:
            own = {f.op.operation: case.least(f) for f in facts if f.args[0] is term}
            new[term] = _with_facts(term, own)
    flags: dict[Term, list[str]] = {}
    for guard in filter(is_promise, rewrite.when):
        flags.setdefault(new[guard.args[1]], []).append(guard.op.attrs[0])
    return new[rewrite.lhs], flags


def _append(root: Term, flags: Mapping[Term, list[str]], writer: Writer) -> tuple[str, str]:
    """An address becomes an offset from a pointer, since IR keeps the two apart."""
    names: dict[Term, str] = {}
    for term in postorder([root]):
        t, operands = term.type, [names[a] for a in term.args if not a.type.is_memory]
        if term.value is not None:
            names[term] = constant_text(term.value, t)
        elif not term.args and not t.is_memory:
            is_own = not t.is_int or writer.pick((True, False))
            names[term] = writer.parameter(type_text(t)) if is_own else writer.variable(str(t))
        elif term.args:
            is_access = term.args[0].type.is_memory
            if is_access:
                cast = f"inttoptr {term.args[1].type} {operands[0]} to {writer.pointer}"
                operands[0] = writer.define("ptr", cast)
            text = instruction_text(term, operands, flags.get(term, ()))
            text = text.replace(", ptr ", f", {writer.pointer} ") if is_access else text
            if t.is_memory:
                writer.lines.append(f"  {text}")
            else:
                names[term] = writer.define(type_text(t), text)
    return ("void", "") if root.type.is_memory else (type_text(root.type), names[root])


def _as_dag(root: Term, target: Target) -> Dag:
    dag = Dag("f", target)
    leaves = [t for t in postorder([root]) if isinstance(t.data, Variable)]
    if any(t.type.is_memory for t in leaves):
        raise Unsupported("its pattern has both memory and an operation that IR lacks")
    return dag.ret(substitute(root, {t: dag.argument(str(t.data), t.type) for t in leaves}))


def _usual_space(target: Target) -> int:
    """A kernel's pointers lead to global memory."""
    return 0 if target.dialect.is_hosted else 1


def containing(rule: Rule, target: Target) -> st.SearchStrategy[str | Dag]:
    """IR or, where the pattern has a node that IR lacks, a `Dag` of the pattern alone."""

    @st.composite
    def drawn(draw: st.DrawFn) -> str | Dag:
        root, flags = _pattern(draw(cases(rule, target)))
        states = [t.type for t in postorder([root]) if t.type.is_memory]
        space = states[0].space if states else _usual_space(target)
        try:
            return draw(functions(steps=3, space=space, ending=partial(_append, root, flags)))
        except Unsupported:
            return _as_dag(root, target)

    return drawn()
