"""The lines of a SelectionDAG dump, as LLVM's releases have spelled them."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ...errors import InputError

_ID = r"(?:t\d+|0x[0-9a-fA-F]+)"
_START = re.compile(rf"{_ID} ?:")
_DEFINITION = re.compile(rf"(?<![\w%@.$]){_ID} ?: ?[a-zA-Z][\w, ]*? ?= ")
_ERROR = re.compile(r"Cannot (?:yet )?select ?:", re.I)
_FUNCTION = re.compile(r"In function ?: ?([^ `]+)")
_REPLACING = re.compile(r"Replacing|With:|\binto:|\bwith:|Morphed|ISEL:|Created node")
"""Chatter about nodes that take the place of others, and so belong to no one DAG."""
_UNSEEN = re.compile(r"\x1b\[[\d;]*[mK]|[\u200b\ufeff]")
"""A terminal's colours, and characters of no width."""
_MARGIN = re.compile(r"(?:(?:[>|]+|\[?[\d:.]+\]?) )*")
"""Quotation marks, line numbers and times."""
_REMARK = re.compile(r" (?:;|//|<-+ ).*")
"""What somebody has written after a node."""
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
    r"(Target)?(Constant(FP|Pool)?|Global(TLS)?Address|FrameIndex|ExternalSymbol|JumpTable)"
    r"|Register(Mask)?|ValueType|BasicBlock|undef|poison|set(?!cc)[a-z]+"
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
    root: str | None = None
    """The node that LLVM could not select, if this is its error."""
    margin: str = ""
    """What stands in front of its title, without digits. Its own lines have that too."""
    mentions: list[tuple[int, str, str]] = field(default_factory=list)
    """The nodes behind other text: the number of each line, that text, and the node's."""

    def add(self, text: str, number: int, file: str) -> str:
        try:
            if not (parts := _NODE.fullmatch(text)):
                raise ValueError("expected `tN: TYPES = NODE OPERANDS`")
            node = _node(parts[3], parts[2], parts[4])
            node.line, node.text = number, text
            if (first := self.nodes.setdefault(parts[1].lower(), node)).text != text:
                raise ValueError(f"line {first.line} defines {parts[1]} differently")
        except ValueError as error:
            raise InputError(f"{file}:{number}: {error}") from None
        return parts[1].lower()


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
    elif spaces := re.fullmatch(r"\[(\d+ ?-> ?\d+)\](.*)", rest):  # Those of an `addrspacecast`.
        node.detail, rest = spaces.groups()
    elif late := re.fullmatch(r"(.*?)<((?:Volatile ?)?(?:LD|ST)\d.*)>", rest):
        rest, node.detail = late.groups()  # Before release 3.8 it followed the operands.
    cuts = [-1, *(i for i in _outside_brackets(rest) if rest[i] == ","), len(rest)]
    parts = (rest[a + 1 : b].strip() for a, b in pairwise(cuts))
    node.operands = list(map(_operand, parts)) if rest.strip() else []
    return node


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """With the marks of mail and web pages gone, and one node a line however it was wrapped."""
    joined: list[tuple[int, str]] = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        raw = html.unescape(raw) if "&lt;" in raw or "&gt;" in raw else raw
        line = _MARGIN.sub("", " ".join(_UNSEEN.sub("", raw).split()), count=1)
        if _DEFINITION.search(bare := _REMARK.sub("", line)):
            line = bare
        if joined and line and _goes_on(joined[-1][1], line):
            joined[-1] = joined[-1][0], f"{joined[-1][1]} {line}"
        else:
            joined.append((number, line))
    for number, line in joined:
        starts = [found.start() for found in _DEFINITION.finditer(line)]
        cuts = [0, *starts[1:], *(x.start() for x in _FUNCTION.finditer(line) if starts), len(line)]
        for start, end in pairwise(sorted(cuts)):
            yield number, line[start:end].strip("` ")


def _goes_on(before: str, line: str) -> bool:
    if not _DEFINITION.search(before) or _DEFINITION.search(line) or _START.match(line):
        return False
    is_open = before.endswith((",", "=")) or before.count("<") > before.count(">")
    return is_open or bool(re.match(rf"{_ID}\b|[A-Z]\w+:[ifv]\d|[<#] ?(\(|D:)", line))


def _shape(margin: str) -> str:
    return re.sub(r"[\d ]", "", margin)


def _split(text: str, name: str) -> list[Dump]:
    found = [Dump()]
    for number, line in _lines(text):
        dump, node = found[-1], _DEFINITION.search(line)
        front, rest = (line[: node.start()], line[node.start() :]) if node else (line, "")
        if node and _ERROR.search(front):
            found.append(dump := Dump())
            dump.root = dump.add(rest, number, name)
        elif (function := _FUNCTION.search(front)) and dump.root:
            dump.function = function[1]
            found.append(Dump())
        elif title := _TITLE.match(front):
            function_name = (title[3] or "fragment").rsplit(":", 1)[0] or "fragment"
            stage = "Selected" if title[1].endswith("Selected") else title[1]
            found.append(Dump(function_name, title[2], stage, is_whole=True))
        elif count := _COUNT.search(front):
            if dump.nodes or not dump.is_whole:
                found.append(dump := Dump(block=str(len(found) - 1), is_whole=True))
            dump.margin = _shape(front[: count.start()])
            if node and dump.stage != "Selected":
                dump.add(rest, number, name)
        elif dump.stage == "Selected" or "<multiple use>" in line:
            continue
        elif _START.match(line):
            dump.add(line, number, name)
        elif node and dump.margin and _shape(front) == dump.margin:
            dump.add(rest, number, name)
        elif node:
            dump.mentions.append((number, front, rest))
    return found


def dumps(text: str, name: str) -> list[Dump]:
    """Every DAG before selection.

    A node behind other text is chatter if a whole dump is there to be read. In a fragment or an
    error it is a node like any other, and the text is a margin, as is `Creating new node:`.
    """
    found = _split(text, name)
    has_more = any(dump.is_whole or dump.root for dump in found)
    for dump in found:
        if dump.root or not dump.is_whole and (dump.nodes or not has_more):
            for number, front, node in dump.mentions:
                if _REPLACING.search(front):
                    raise InputError(f"{name}:{number}: this logs a change to a DAG; paste a dump")
                dump.add(node, number, name)
        lines = {re.split(" ?:", node)[0].lower(): number for number, _, node in dump.mentions}
        used = (x[0] for node in dump.nodes.values() for x in node.operands if isinstance(x, tuple))
        if lost := next((x for x in used if x in lines and x not in dump.nodes), None):
            raise InputError(f"{name}:{lines[lost]}: remove the text in front of {lost}")
    if not (found := [dump for dump in found if dump.nodes]):
        raise InputError(f"{name}: no DAG from before instruction selection is in this dump")
    return found
