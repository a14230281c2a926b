"""The lines of a SelectionDAG dump, as LLVM's releases have spelled them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...errors import InputError

_ID = r"(?:t\d+|0x[0-9a-fA-F]+)"
_START = re.compile(rf"{_ID} ?:")
_UNSEEN = re.compile(r"\x1b\[[\d;]*[mK]|[\u200b\ufeff]")
"""A terminal's colours, and characters of no width."""
_MARGIN = re.compile(r"(?:(?:[>|]+|\[?[\d:.]+\]?) )*")
"""Quotation marks, line numbers and times."""
_NODE = re.compile(rf"({_ID}) ?: ?([\w, ]+?) ?= ?([\w.]+(?:::\w+)?) ?(.*)")
_REFERENCE = re.compile(rf"({_ID})(?: ?: ?(\d+))?")
_LEAF = re.compile(r"(\w+) ?: ?(\w+) ?(.*)")
_TITLE = re.compile(r"(.*?) ?selection DAG ?: ?(?:%bb\.|BB#)(\d+)(?: '(.*)')?", re.I)
_COUNT = re.compile(r"SelectionDAG has \d+ nodes")
_DIVERGENCE = re.compile(r"# ?D ?: ?([01])")
_NOISE = re.compile(
    r" ?\[(?:ORD|ID|TF|NoOfDbgValues) ?=[^\]]*\]|(?:,| dbg:) ?[^ ,]+:\d+:\d+( @\[.*)?$"
)
_FLAGS = re.compile(
    r"(?:(?:nuw|nsw|nusw|exact|disjoint|nneg|samesign|inbounds|nnan|ninf|nsz|arcp|contract|afn"
    r"|reassoc|nofpexcept|unpredictable|vector-reduction)\b ?)*"
)
"""Each only permits something, so all may be dropped."""
_LEAVES = re.compile(
    r"(Target)?(Constant(FP|Pool)?|Global(TLS)?Address|FrameIndex|ExternalSymbol)"
    r"|Register|ValueType|BasicBlock|undef|poison|set(?!cc)[a-z]+"
)


@dataclass(eq=False)
class Node:
    """A line, or a leaf that is written among the operands of one."""

    opcode: str
    types: list[str]
    detail: str = ""
    """What stands in angle brackets, or after a leaf's type."""
    operands: "list[Node | tuple[str, int]]" = field(default_factory=list)
    """Leaves, and results of other nodes by id."""
    divergent: bool | None = None
    line: int = 0
    text: str = ""

    @property
    def is_leaf(self) -> bool:
        return bool(_LEAVES.fullmatch(self.opcode))


@dataclass
class Dump:
    function: str = "fragment"
    block: str = "0"
    stage: str = ""
    is_whole: bool = False
    nodes: dict[str, Node] = field(default_factory=dict)
    mentions: dict[str, int] = field(default_factory=dict)
    """The line of each node that chatter spells out. It must not pass for a free operand."""


def _outside_brackets(text: str) -> Iterator[int]:
    depth = 0
    for found in re.finditer(r'"[^"]*"|.', text):
        depth += (found[0] in "<([") - (found[0] in ">)]")
        if not depth:
            yield found.start()


def _operand(text: str) -> Node | tuple[str, int]:
    if found := _REFERENCE.fullmatch(text):
        return found[1].lower(), int(found[2] or 0)
    if found := _LEAF.fullmatch(text):
        return Node(found[1], [found[2]], found[3].strip("<>: "))
    raise ValueError(f"cannot read the operand `{text}`")


def _node(opcode: str, types: str, rest: str) -> Node:
    node = Node(opcode, re.findall(r"\w+", types))
    if mark := _DIVERGENCE.search(rest):
        node.divergent = mark[1] == "1"
    rest = _NOISE.sub("", _DIVERGENCE.sub("", rest)).strip()
    rest = rest[flags.end() :] if (flags := _FLAGS.match(rest)) else rest
    if node.is_leaf:
        node.detail = rest.strip("<>: ")
        return node
    if rest.startswith("<"):
        end = next(_outside_brackets(rest), None)
        if end is None:
            raise ValueError("a `<` is not closed; was the line wrapped?")
        node.detail, rest = rest[1:end], rest[end + 1 :]
    elif late := re.fullmatch(r"(.*?)<((?:Volatile ?)?(?:LD|ST)\d.*)>", rest):
        rest, node.detail = late.groups()  # Before release 3.8 it followed the operands.
    cuts = [-1, *(i for i in _outside_brackets(rest) if rest[i] == ","), len(rest)]
    parts = (rest[a + 1 : b].strip() for a, b in zip(cuts, cuts[1:], strict=False))
    node.operands = list(map(_operand, parts)) if rest.strip() else []
    return node


def dumps(text: str, name: str) -> list[Dump]:
    """Every DAG before selection. Lines that are neither a node nor a title are chatter."""
    found = [Dump()]
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line, dump = " ".join(_UNSEEN.sub("", raw).split()), found[-1]
        line = _MARGIN.sub("", line, count=1)
        if title := _TITLE.match(line):
            function = (title[3] or "fragment").rsplit(":", 1)[0]
            found.append(Dump(function or "fragment", title[2], title[1], is_whole=True))
        elif _COUNT.match(line) and (dump.nodes or not dump.is_whole):
            found.append(Dump(block=str(len(found) - 1), is_whole=True))
        elif _START.match(line) and dump.stage != "Selected" and "<multiple use>" not in line:
            try:
                if not (parts := _NODE.fullmatch(line)):
                    raise ValueError("expected `tN: TYPES = NODE OPERANDS`")
                node = _node(parts[3], parts[2], parts[4])
                node.line, node.text = number, line
                if (first := dump.nodes.setdefault(parts[1].lower(), node)).text != line:
                    raise ValueError(f"line {first.line} defines {parts[1]} differently")
            except ValueError as error:
                raise InputError(f"{name}:{number}: {error}") from None
        elif (inner := _NODE.search(line)) and inner.start():
            dump.mentions.setdefault(inner[1].lower(), number)
    for dump in found:
        used = (x[0] for node in dump.nodes.values() for x in node.operands if isinstance(x, tuple))
        if lost := next((x for x in used if x in dump.mentions and x not in dump.nodes), None):
            raise InputError(f"{name}:{dump.mentions[lost]}: remove the text in front of {lost}")
    if not (found := [dump for dump in found if dump.nodes]):
        raise InputError(f"{name}: no DAG from before instruction selection is in this dump")
    return found
