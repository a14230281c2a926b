"""Legal generic DAGs as text, in the notation of LLVM's dumps."""

from ..frontend.dumps.writer import Writer
from ..legalization import Legalized
from ..selection import Selection


def legal_dags(selection: Selection) -> str:
    """For a selection that a `Legalizer` made."""
    texts = []
    for function in selection.functions:
        assert isinstance(function, Legalized)
        for number, (block, roots) in enumerate(function.roots.items()):
            writer = Writer()
            writer.effects(roots)
            for i, root in enumerate(root for root in roots if not root.type.is_memory):
                writer.write(root, f"$result{i}")
            texts.append(writer.text("Legalized", number, function.name, block))
    return "\n".join(texts)
