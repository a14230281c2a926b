"""The values between the stages as text, for `select --stop-after`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ..extract import Choice
from ..frontend.llvm.module import Module
from ..ir.printer import Names
from ..ir.term import const_bits, postorder, show
from ..isel.choices import label
from ..isel.joining import Scheduled
from ..isel.places import Placed
from ..lower.region import Region
from ..machine.code import Pseudo, Register, Value
from ..machine.instruction import BRANCH, EFFECT
from ..machine.plan import Barrier, Held, Plan
from ..rewrite.egraph.graph import Graph


def ir_text(place: tuple[Module, str]) -> str:
    module, symbol = place
    return module.definition(symbol)


def plan_text(regions: Sequence[Region]) -> str:
    planned = regions[0].function
    names, lines = Names(), [f"plan {planned.code.source.symbol}"]
    for plan in planned.plans:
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


def _by_region(title: str, parts: Sequence[tuple[Region, Iterable[str]]]) -> str:
    lines = [f"{title} {parts[0][0].function.code.source.symbol}"]
    for region, own in parts:
        if len(parts) > 1:
            lines.append(f"{region.plans[0].block.name}:")
        lines += (f"  {line}" for line in own)
    return "\n".join(lines) + "\n"


def egraph_text(graphs: Sequence[tuple[Region, Graph]]) -> str:
    """A line for each class, with its equal nodes. `or` marks what it may be refined to."""
    return _by_region("e-graph", [(region, _classes(graph)) for region, graph in graphs])


def problem_text(problems: Sequence[Placed]) -> str:
    """A line for each goal: its class, bank and block, and then its choices with their costs."""
    parts = [(each.region, _goals(each, enumerate(each.problem.choices))) for each in problems]
    return _by_region("problem", parts)


def picks_text(regions: Sequence[Scheduled]) -> str:
    """As `problem_text`, with only the choices that were taken. The e-graphs must be kept."""
    parts = []
    for placed, extraction, _ in filter(None, (region.kept for region in regions)):
        picks = ((goal, [choice]) for goal, choice in extraction.picks.items())
        parts.append((placed.region, _goals(placed, picks)))
    return _by_region("picks", parts)


def _goals(placed: Placed, choices: Iterable[tuple[int, list[Choice]]]) -> Iterator[str]:
    for goal, own in choices:
        (c, bank), block = placed.goals[goal], placed.blocks[goal].block.name
        forms = (
            f"{label(action)}({', '.join(f'g{operand}' for operand in operands)}) {cost:.2f}"
            for cost, operands, action in own
        )
        place = f"{_name(placed.graph, c)} in {bank or 'several banks'}, {block}"
        yield f"g{goal}: {place} = {' | '.join(forms) or 'nothing'}"


def _name(graph: Graph, c: int) -> str:
    if c in graph.constants:
        return show(const_bits(graph.constants[c], graph.types[c]))
    return str(graph.leaves[c]) if c in graph.leaves else f"c{c}"


def _classes(graph: Graph) -> Iterator[str]:
    name = partial(_name, graph)
    for c, nodes in enumerate(graph.nodes):
        rows = ((op, args) for op, own in nodes.items() for args in own)
        forms = [f"{op.label}({', '.join(map(name, args))})" for op, args in rows]
        if forms:
            offers = "".join(f", or {name(other)}" for other in graph.offers.get(c, ()))
            yield f"{name(c)}: {graph.types[c]} = {' = '.join(forms)}{offers}"
