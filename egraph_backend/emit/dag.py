"""Generic DAGs as text, a node a line."""

from collections.abc import Sequence

from ..ir.term import Term, postorder, show
from ..legalization import Legalized
from ..selection import Selection


def dag_text(roots: Sequence[Term]) -> str:
    names: dict[Term, str] = {}
    lines: list[str] = []
    for term in postorder(roots):
        names[term] = (
            f"t{len(lines)}" if term.value is None else f"Constant:{term.type}<{show(term)}>"
        )
        if term.value is None:
            operands = ", ".join(names[a] for a in term.args)
            node = f"{term.op.label} {operands}" if term.args else str(term.data)
            lines.append(
                f"  {names[term]}: {'ch' if term.type.is_memory else term.type} = {node}\n"
            )
    return "".join(lines) + f"  roots: {', '.join(names[root] for root in roots)}\n"


def legal_dags(selection: Selection) -> str:
    """For a selection that a `Legalizer` made."""
    return "\n".join(
        f"{function.name}:{block}\n{dag_text(roots)}"
        for function in selection.functions
        if isinstance(function, Legalized)
        for block, roots in function.roots.items()
    )
