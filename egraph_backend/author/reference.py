"""The reference pages, generated from the definitions of operations, instructions and rules."""

import importlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import find_spec
from itertools import chain, groupby

from ..explain.formulas import formula, rewrite_text
from ..ir.operation import Operation, Operator
from ..ir.term import OPERATIONS, postorder
from ..ir.types import f32, f64, i32, i64, i128
from ..machine.instruction import Instruction
from ..machine.target import Target, find, generic_rules
from ..rewrite import Rule
from .api_page import api_page
from .display import sample_members

_GENERIC = "egraph_backend.ir"
_NOTICE = "Written by `egsel reference docs` from the definitions. Change those, not this page."
_LONGEST = 160


def _code(text: str) -> str:
    return f"`{text if len(text) <= _LONGEST else text[:_LONGEST] + ' ...'}`"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    every = [head, ["---"] * len(head), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in every)
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _home(operation: Operation) -> str:
    return operation.meaning.__module__ if operation.meaning else _GENERIC


def _operation(operation: Operation, used: Sequence[Operator]) -> list[str]:
    """Its meaning at the first usual type that fits, or else as an instruction uses it."""
    types = (i32, f32, i64, f64, i128, i32.with_lanes(4), f32.with_lanes(4))
    samples = (op for t in types for op in operation.samples(t))
    for op in chain(samples, (op for op in used if op.operation is operation)):
        with suppress(TypeError):
            meaning = "primitive" if op.meaning is None else _code(formula(op.meaning, depth=5))
            return [_code(op.name), meaning, operation.doc]
    return [_code(operation.name), "" if operation.meaning else "primitive", operation.doc]


def _operations(operations: Iterable[Operation], used: Sequence[Operator] = ()) -> str:
    rows = (_operation(each, used) for each in sorted(operations, key=lambda each: each.name))
    return _table(["Operation, at one type", "Meaning, over operands `x0`, `x1`", "Note"], rows)


def _rule(rule: Rule) -> list[str]:
    example = ""
    for rewrite in sample_members(rule)[:1]:
        guards = f" when {' and '.join(map(formula, rewrite.when))}" if rewrite.when else ""
        example = _code(rewrite_text(rewrite) + guards)
    marks = (["Required."] if rule.required else []) + (["Runs once."] if rule.once else [])
    if rule.needs:
        marks.append(f"Needs {rule.needs}.")
    if rule.unproved:
        marks.append(f"Only tested: {rule.unproved}.")
    return [_code(rule.name), example, " ".join([rule.doc, *marks])]


def _rules(rules: Iterable[Rule]) -> str:
    return "\n".join(
        f"### {group}\n\n{_table(['Rule', 'One member', 'Note'], map(_rule, own))}"
        for group, own in groupby(rules, lambda rule: rule.group)
    )


def _instructions(package: str, targets: Sequence[Target]) -> str:
    """A target says what tests each meaning with the function `oracle` of its module `oracle`."""
    name = f"{package}.oracle"
    has_oracle = hasattr(importlib.import_module(package), "__path__") and find_spec(name)
    oracle = importlib.import_module(name).oracle if has_oracle else lambda instruction: None
    forms: dict[str, list[tuple[Target, Instruction]]] = defaultdict(list)
    for target in targets:
        for instruction in target.instructions:
            if target.has(instruction.needs) and not instruction.is_inline:
                forms[instruction.opcode].append((target, instruction))
    rows = []
    for opcode, own in sorted(forms.items()):
        first, cpus = own[0][1], dict.fromkeys(target.name for target, _ in own)
        places = ", ".join("/".join(map(str, operand.kinds)) for operand in first.operands)
        meaning = _code("; ".join(formula(term, depth=5) for term in first.meanings))
        oracles = sorted({oracle(instruction) or "none" for _, instruction in own})
        where = ", ".join(cpus) if len(cpus) < len(targets) else "all"
        rows.append([_code(opcode), places, meaning, where, "; ".join(oracles)])
    return _table(["Opcode", "Operands", "Meaning", "CPUs", "Oracle"], rows)


def _target_page(package: str, targets: Sequence[Target]) -> str:
    rules = {rule: None for target in targets for rule in target.patterns}
    terms = [m for target in targets for i in target.instructions for m in i.meanings]
    used = list(dict.fromkeys(term.op for term in postorder(terms)))
    own = (op for op in OPERATIONS.values() if f"{_home(op)}.".startswith(f"{package}."))
    nodes = {
        op
        for op in (*(each.operation for each in used), *own)
        if not _home(op).startswith(_GENERIC)
    }
    return (
        f"# Reference: {', '.join(target.name for target in targets)}\n\n{_NOTICE}\n\n"
        f"## Nodes\n\n{_operations(nodes, used)}\n"
        f"## Rules\n\n{_rules(rules)}\n"
        "## Instructions\n\nEach opcode is shown in its first form. The oracle is the independent"
        " reference that tests hold its forms\nagainst; with `none`, a meaning rests on our reading"
        " of the manual and on tests of whole programs.\n\n"
        f"{_instructions(package, targets)}"
    )


def pages() -> dict[str, str]:
    """By file name: the API, what all targets share, and one for each package of targets."""
    packages: dict[str, list[Target]] = defaultdict(list)
    for point in sorted(entry_points(group="egsel.cpus"), key=lambda point: point.name):
        packages[point.module].append(find(point.name))
    names = {package: f"reference-{package.rpartition('.')[2]}.md" for package in packages}
    links = ", ".join(f"[{name[10:-3]}]({name})" for name in sorted(names.values()))
    generic = (op for op in OPERATIONS.values() if _home(op).startswith(_GENERIC) and op.arity != 0)
    shared = (
        f"# Reference: generic operations and rules\n\n{_NOTICE}\nThe targets: {links}.\n\n"
        "`=>` is a `Rewrite` and `~>` a `Refine`. `<u` and `<s` compare unsigned and signed.\n\n"
        f"## Operations\n\n{_operations(generic)}\n## Rules\n\n{_rules(generic_rules())}"
    )
    targets = {names[p]: _target_page(p, packages[p]) for p in packages}
    return {"api.md": api_page(_NOTICE), "reference.md": shared, **targets}
