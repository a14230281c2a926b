"""Plans and e-graphs as text."""

from collections.abc import Iterator, Sequence

from ..ir.printer import Names
from ..ir.term import const_bits, postorder, show
from ..machine.code import Pseudo, Register, Value
from ..machine.instruction import BRANCH, EFFECT
from ..machine.lowering import Lowering
from ..machine.plan import Barrier, Held, Plan
from ..rewrite.graph import Graph


def plan_text(lowering: Lowering) -> str:
    names, lines = Names(), [f"plan {lowering.function.symbol}"]
    for plan in lowering.plans:
        lines.append(f"{names.give(plan.block, plan.block.name)}:")
        lines += (f"  {line}" for line in _steps(plan, names))
    return "\n".join(lines) + "\n"


def _steps(plan: Plan, names: Names) -> Iterator[str]:
    def value(each: Value) -> str:
        if isinstance(each, Register):
            return names.give(each, f"%{each.bank}")
        return str(getattr(each, "name", each))

    for step in plan.steps:
        if isinstance(step, Barrier):
            yield "memory changes"
        elif isinstance(step, list):
            for need in step:
                for term in postorder([need.term], stop=names):
                    if isinstance(term.data, Held):
                        names.alias(term, value(term.data.register))
                    elif term.args:
                        yield f"{names.give(term)} = {names.operation(term)}"
                bank, wanted = need.register.bank, names.term(need.term)
                if bank is BRANCH and (block := need.target):
                    yield f"need a branch to {names.give(block, block.name)} if {wanted}"
                elif bank is EFFECT:
                    yield f"need {wanted}"
                else:
                    yield f"need {wanted} in {value(need.register)}"
        else:
            opcode = step.opcode if isinstance(step, Pseudo) else type(step).__name__.lower()
            operands = [*map(value, step.operands), *(names.give(b, b.name) for b in step.targets)]
            start = f"{', '.join(map(value, step.results))} = " if step.results else ""
            yield f"{start}{opcode} {', '.join(operands)}".rstrip()


def egraph_text(lowering: Lowering, graphs: Sequence[Graph]) -> str:
    """A line for each class, with its equal nodes. `or` marks what it may be refined to."""
    lines = [f"e-graph {lowering.function.symbol}"]
    for region, graph in zip(lowering.regions, graphs, strict=True):
        if lowering.by_block or len(lowering.regions) > 1:
            lines.append(f"{region.plans[0].block.name}:")
        lines += (f"  {line}" for line in _classes(graph))
    return "\n".join(lines) + "\n"


def _classes(graph: Graph) -> Iterator[str]:
    def name(c: int) -> str:
        if c in graph.constants:
            return show(const_bits(graph.constants[c], graph.types[c]))
        return str(graph.leaves[c]) if c in graph.leaves else f"c{c}"

    for c, nodes in enumerate(graph.nodes):
        rows = ((op, args) for op, own in nodes.items() for args in own)
        forms = [f"{op.label}({', '.join(map(name, args))})" for op, args in rows]
        if forms:
            offers = "".join(f", or {name(other)}" for other in graph.offers.get(c, ()))
            yield f"{name(c)}: {graph.types[c]} = {' = '.join(forms)}{offers}"
