"""The control-flow graph of a function: order, dominators and loops.

Block A dominates block B if every path from the entry to B passes through A. The graph takes any
kind of block, so that it serves both IR and machine code.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Generic, TypeVar

from ..function import Block, Function

Node = TypeVar("Node", bound=Hashable)


@dataclass(eq=False)
class Loop(Generic[Node]):
    """A natural loop: the header, which dominates it, and the blocks that lead back there."""

    header: Node
    parent: Loop[Node] | None = None
    blocks: set[Node] = field(default_factory=set)
    """Its blocks, including those of inner loops."""

    @cached_property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 1


class Cfg(Generic[Node]):
    """A control-flow graph. It holds only the blocks that the entry reaches."""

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
    def order(self) -> list[Node]:
        """Reverse postorder: a block precedes its successors, except along an edge of a cycle."""
        done, seen = [], {self.entry}
        path = [(self.entry, reversed(self.successors[self.entry]))]
        while path:
            for block in path[-1][1]:
                if block not in seen:
                    seen.add(block)
                    path.append((block, reversed(self.successors[block])))
                    break
            else:
                done.append(path.pop()[0])
        return done[::-1]

    @cached_property
    def dominator(self) -> dict[Node, Node]:
        """The nearest other block that dominates each block but the entry.

        This is the iteration of Cooper, Harvey and Kennedy, on the blocks' numbers in `order`.
        networkx has it too, but takes longer to import than llc takes for a small program.
        """
        order = self.order
        number, above = {block: i for i, block in enumerate(order)}, {0: 0}

        def meet(a: int, b: int) -> int:
            while a != b:
                a, b = (above[a], b) if a > b else (a, above[b])
            return a

        before = None
        while above != before:
            before = above.copy()
            for i, block in enumerate(order[1:], 1):
                sources = map(number.__getitem__, self.predecessors[block])
                above[i] = reduce(meet, [source for source in sources if source in above])
        return {block: order[above[i]] for i, block in enumerate(order[1:], 1)}

    @cached_property
    def subtree(self) -> dict[Node, range]:
        """For each block, the range of the blocks it dominates, in a preorder of the dominator
        tree."""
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
