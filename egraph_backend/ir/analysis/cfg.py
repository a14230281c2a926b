"""The control-flow graph of a function: order, dominators and loops.

Block A dominates block B if every path from the entry to B passes through A. The graph takes any
kind of block, so that it serves both IR and machine code.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from ..function import Block, Function

if TYPE_CHECKING:
    import networkx as nx

Node = TypeVar("Node", bound=Hashable)


@dataclass(eq=False)
class Loop(Generic[Node]):
    """A natural loop: the header, which dominates it, and the blocks that lead back there."""

    header: Node
    parent: Loop[Node] | None = None
    blocks: set[Node] = field(default_factory=set)
    """With those of the loops inside it."""

    @cached_property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 1


class Cfg(Generic[Node]):
    """It holds only the blocks that the entry reaches."""

    def __init__(self, entry: Node, successors: Callable[[Node], Sequence[Node]]) -> None:
        self.entry = entry
        self.successors: dict[Node, list[Node]] = {}
        self.predecessors: dict[Node, list[Node]] = {entry: []}
        reached = [entry]
        for block in reached:
            self.successors[block] = list(dict.fromkeys(successors(block)))
            for successor in self.successors[block]:
                if successor not in self.predecessors:
                    reached.append(successor)
                self.predecessors.setdefault(successor, []).append(block)

    @cached_property
    def _graph(self) -> nx.DiGraph[Node]:
        import networkx as nx  # It is slow to import, and most small inputs have one block.

        return nx.DiGraph((a, b) for a, after in self.successors.items() for b in reversed(after))

    @cached_property
    def order(self) -> list[Node]:
        """Reverse postorder: a block precedes its successors, except along an edge of a cycle."""
        if len(self.successors) == 1:
            return [self.entry]
        import networkx as nx

        return list(nx.dfs_postorder_nodes(self._graph, self.entry))[::-1]

    @cached_property
    def dominator(self) -> dict[Node, Node]:
        """The nearest other block that dominates each block but the entry."""
        if len(self.successors) == 1:
            return {}
        import networkx as nx

        nearest = nx.immediate_dominators(self._graph, self.entry)
        return {block: nearest[block] for block in self.order[1:]}

    @cached_property
    def subtree(self) -> dict[Node, range]:
        """The numbers of the blocks that each dominates, its own first, in a walk of that tree."""
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.dominator):
            size[self.dominator[block]] += size[block]
        found, free = {self.entry: range(len(size))}, {self.entry: 1}
        for block, above in self.dominator.items():
            found[block] = range(free[above], free[above] + size[block])
            free[block], free[above] = found[block].start + 1, found[block].stop
        return found

    def dominates(self, above: Node, below: Node) -> bool:
        return self.subtree[below].start in self.subtree[above]

    def common_dominator(self, first: Node, second: Node) -> Node:
        while not self.dominates(first, second):
            first = self.dominator[first]
        return first

    @cached_property
    def loop_of(self) -> dict[Node, Loop[Node]]:
        """The innermost loop of each block that is in one. A cycle with two entries is no loop."""
        innermost: dict[Node, Loop[Node]] = {}
        for header in self.order:
            pending = [p for p in self.predecessors[header] if self.dominates(header, p)]
            if not pending:
                continue
            loop = Loop(header, innermost.get(header), {header})
            while pending:
                if (block := pending.pop()) not in loop.blocks:
                    loop.blocks.add(block)
                    pending += self.predecessors[block]
            innermost.update(dict.fromkeys(loop.blocks, loop))
        return innermost

    def depth(self, block: Node) -> int:
        """How many loops hold a block."""
        return self.loop_of[block].depth if block in self.loop_of else 0


def cfg_of(function: Function) -> Cfg[Block]:
    return Cfg(function.blocks[0], lambda block: block.terminator.successors)
