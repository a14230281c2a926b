"""Cutting a large function into pieces, so that no e-graph has to hold all of it.

A *piece* is a set of blocks that is entered only at the first. It holds each loop that fits whole,
and it does not reach over the edge of a loop that is too large.
"""

from collections.abc import Callable

from .cfg import Cfg, Loop, Node


def pieces(cfg: Cfg[Node], size: Callable[[Node], int], most: int) -> dict[Node, Node]:
    """For each block, the first of its piece. Only a single block may be larger than `most`."""
    if sum(map(size, cfg.successors)) <= most:
        return dict.fromkeys(cfg.successors, cfg.entry)
    fits = {loop for loop in set(cfg.loop_of.values()) if sum(map(size, loop.blocks)) <= most}

    def around(block: Node) -> tuple[set[Node], Loop[Node] | None]:
        """The blocks that must share this one's piece, and the innermost loop too large for a
        piece."""
        together, loop = {block}, cfg.loop_of.get(block)
        while loop and loop in fits:
            together, loop = loop.blocks, loop.parent
        return together, loop

    first: dict[Node, Node] = {}
    filled: dict[Node, int] = {}
    for block in cfg.order:
        if block in first:
            continue
        together, loop = around(block)
        added = sum(map(size, together))
        before = {first.get(p) for p in cfg.predecessors[block] if p not in together}
        piece = before.pop() if len(before) == 1 else None
        if piece is None or around(piece)[1] is not loop or filled[piece] + added > most:
            piece = block
        filled[piece] = filled.get(piece, 0) + added
        first |= dict.fromkeys(together, piece)
    return first
