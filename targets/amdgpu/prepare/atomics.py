"""Atomic updates that no instruction does, as loops around a compare-and-swap.

Each becomes a call to a small function that is written here in IR, and which LLVM then inlines.
"""

import re
from dataclasses import dataclass, replace

from ..chips import Chip
from ..instructions.atomics import updates
from ..types import FLAT, GLOBAL, LOCAL, PRIVATE, REGION

_POINTER = r"ptr(?: addrspace\(\d+\))?"
_TYPE = rf"i\d+|half|float|double|{_POINTER}|<\d+ x (?:half|float|double)>"
_ATOMIC = re.compile(
    r"^(?P<start>  \S+ = )(?:atomicrmw|cmpxchg)(?: weak)? (?P<volatile>volatile )?"
    rf"(?:(?P<kind>(?!ptr )\w+) )?(?P<operands>(?P<pointer>{_POINTER}) .*, (?P<type>{_TYPE}) "
    r'(?:<[^>]*>|splat \(.*\)|[^ >]+)) (?P<scope>syncscope\("[^"]*"\) )?'
    r"(?P<order>[a-z_]+)(?: (?P<failure>[a-z_]+))?, align (?P<align>\d+)(?P<marks>.*)$",
    re.M,
)
_BITS = {"half": 16, "float": 32, "double": 64, "ptr": 64}
_SPACES = {space.space: space for space in (FLAT, GLOBAL, REGION, LOCAL, PRIVATE)}
_FAILURES = {"release": "monotonic", "acq_rel": "acquire"}
_CALLED = {
    "min": "smin",
    "max": "smax",
    "umin": "umin",
    "umax": "umax",
    "usub_sat": "usub.sat",
    "fmin": "minnum",
    "fmax": "maxnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
}
_UPDATES = {
    **{kind: f"%new = {kind} T %old, %a" for kind in "add sub and or xor fadd fsub".split()},
    **{kind: f"%new = call T @llvm.{name}(T %old, T %a)" for kind, name in _CALLED.items()},
    "xchg": "%new = bitcast T %a to T",
    "nand": "%both = and T %old, %a\n%new = xor T %both, -1",
    "uinc_wrap": "%next = add T %old, 1\n%wraps = icmp uge T %old, %a\n"
    "%new = select i1 %wraps, T 0, T %next",
    "udec_wrap": "%next = add T %old, -1\n%wraps = icmp uge T %next, %a\n"
    "%new = select i1 %wraps, T %a, T %next",
    "usub_cond": "%less = sub T %old, %a\n%fits = icmp uge T %old, %a\n"
    "%new = select i1 %fits, T %less, T %old",
    "": "%same = icmp eq T %old, %a\n%new = select i1 %same, T %b, T %old",
}
"""`%new` from `%old` and the operands, at type T. A compare-and-swap has no kind."""


def _bits(t: str) -> int:
    if vector := re.fullmatch(r"<(\d+) x (\w+)>", t):
        return int(vector[1]) * _bits(vector[2])
    if t.startswith("ptr "):
        return 32 if re.search(r"\([2356]\)", t) else 64
    return _BITS.get(t) or int(t[1:])


@dataclass(frozen=True)
class _Atomic:
    kind: str
    pointer: str
    space: int
    type: str
    volatile: str
    scope: str
    order: str
    failure: str
    align: int
    is_near: bool
    """Whether the memory is promised not to be behind a bus that has only a few atomics."""
    may_be_stack: bool
    """Whether it is 64 bits wide and flat. On the stack the hardware would drop it."""

    @property
    def result(self) -> str:
        return self.type if self.kind else f"{{ {self.type}, i1 }}"

    @property
    def operands(self) -> str:
        return "T %a" if self.kind else "T %a, T %b"

    def has_instruction(self, chip: Chip) -> bool:
        bits, space = _bits(self.type), _SPACES[self.space]
        if space is PRIVATE or self.may_be_stack or bits < 32 or "<" in self.type:
            return False
        exists = any(kind == self.kind and t.bits == bits for kind, t in updates(chip, space))
        is_near = self.is_near or space in (LOCAL, REGION)
        return self.kind in ("", "xchg", "add") or exists and is_near

    def _swap(self, t: str, address: str, expected: str, new: str, align: int) -> str:
        operands = f"{self.pointer} {address}, {t} {expected}, {t} {new}"
        order = f"{self.scope}{self.order} {self.failure}"
        return f"cmpxchg {self.volatile}{operands} {order}, align {align}"

    def _instruction(self) -> str:
        operands = f"{self.kind} {self.pointer} %p, T %a {self.scope}{self.order}"
        update = f"atomicrmw {self.volatile}{operands}, align {self.align}"
        line = update if self.kind else self._swap("T", "%p", "%a", "%b", self.align)
        return f"%old = {line}\nret {self.result} %old"

    def _return(self) -> str:
        if self.kind:
            return "ret T %old"
        return f"""%first = insertvalue {self.result} poison, T %old, 0
%pair = insertvalue {self.result} %first, i1 %same, 1
ret {self.result} %pair"""

    def _on_stack(self) -> str:
        """Nothing else can see the stack, so the access is a plain one."""
        place = f"{self.pointer} %p, align {self.align}"
        return f"""%old = load T, {place}
{_UPDATES[self.kind]}
store T %new, {place}
{self._return()}"""

    def _loop(self) -> str:
        """On the word that holds the value. A narrow swap that must fail writes what was there."""
        bits = _bits(self.type)
        part, word, index = f"i{bits}", f"i{max(bits, 32)}", f"i{_SPACES[self.space].width}"
        place = f"%word = bitcast {self.pointer} %p to {self.pointer}\n%shift = add {word} 0, 0"
        if self.align < 4:
            place = f"""%word = call {self.pointer} @llvm.ptrmask({self.pointer} %p, {index} -4)
%address = ptrtoint {self.pointer} %p to i32
%byte = and i32 %address, 3
%shift = shl i32 %byte, 3"""
        down, up = ("trunc", "zext") if bits < 32 else ("bitcast", "bitcast")
        align = max(bits // 8, 4)
        return f"""{place}
%field = shl {word} {(1 << bits) - 1}, %shift
%others = xor {word} %field, -1
%guess = load {word}, {self.pointer} %word, align {align}
br label %turn
turn:
%seen = phi {word} [ %guess, %start ], [ %found, %turn ]
%lowered = lshr {word} %seen, %shift
%old.bits = {down} {word} %lowered to {part}
%old = bitcast {part} %old.bits to T
{_UPDATES[self.kind]}
%new.bits = bitcast T %new to {part}
%widened = {up} {part} %new.bits to {word}
%raised = shl {word} %widened, %shift
%kept = and {word} %seen, %others
%wanted = or {word} %kept, %raised
%outcome = {self._swap(word, "%word", "%seen", "%wanted", align)}
%found = extractvalue {{ {word}, i1 }} %outcome, 0
%is.done = extractvalue {{ {word}, i1 }} %outcome, 1
br i1 %is.done, label %done, label %turn
done:
{self._return()}"""

    def _by_aperture(self, chip: Chip, helpers: dict[str, str]) -> str:
        elsewhere = replace(self, may_be_stack=False)
        stack = replace(elsewhere, pointer="ptr addrspace(5)", space=PRIVATE.space)
        return f"""%is.stack = call i1 @llvm.amdgcn.is.private(ptr %p)
br i1 %is.stack, label %stack, label %elsewhere
stack:
%address = ptrtoint ptr %p to i32
%q = inttoptr i32 %address to {stack.pointer}
%near = call {self.result} @{stack.helper(chip, helpers)}({stack.pointer} %q, {self.operands})
br label %done
elsewhere:
%far = call {self.result} @{elsewhere.helper(chip, helpers)}(ptr %p, {self.operands})
br label %done
done:
%old = phi {self.result} [ %near, %stack ], [ %far, %elsewhere ]
ret {self.result} %old"""

    def helper(self, chip: Chip, helpers: dict[str, str]) -> str:
        """The name of a new function that does this."""
        if self.may_be_stack:
            body = self._by_aperture(chip, helpers)
        elif self.space == PRIVATE.space:
            body = self._on_stack()
        else:
            body = self._instruction() if self.has_instruction(chip) else self._loop()
        name = f"egsel.atomic.{len(helpers)}"
        head = f"define internal {self.result} @{name}({self.pointer} %p, {self.operands})"
        helpers[name] = re.sub(r"\bT\b", self.type, f"{head} alwaysinline {{\nstart:\n{body}\n}}")
        return name


def _excludes_stack(text: str, marks: str) -> bool:
    node = re.search(r"!noalias\.addrspace (!\d+)", marks)
    ranges = re.search(rf"^{node[1]} = (.*)", text, re.M) if node else None
    pairs = re.findall(r"i32 (\d+), i32 (\d+)", ranges[1] if ranges else "")
    return any(int(low) <= PRIVATE.space < int(end) for low, end in pairs)


def expanded(chip: Chip, text: str, helpers: dict[str, str]) -> str:
    """The module with such calls. Their functions are added to `helpers`."""

    def call(found: re.Match[str]) -> str:
        part = found.groupdict("")
        kind, t, marks, align = part["kind"], part["type"], part["marks"], int(part["align"])
        space, bits = int(re.sub(r"\D", "", part["pointer"]) or 0), _bits(t)
        if space not in _SPACES or kind not in _UPDATES or bits > min(64, 8 * align):
            return found[0]  # Selection refuses it by name.
        atomic = _Atomic(
            kind, part["pointer"], space, t, part["volatile"], part["scope"], part["order"],
            part["failure"] or _FAILURES.get(part["order"], part["order"]), align,
            is_near="!amdgpu.no.fine.grained.memory" in marks
            or "!amdgpu.no.remote.memory" in marks and not kind.startswith("f"),
            may_be_stack=space == FLAT.space and bits == 64 and not _excludes_stack(text, marks),
        )  # fmt: skip
        if atomic.has_instruction(chip):
            return found[0]
        name = atomic.helper(chip, helpers)
        return f"{part['start']}call {atomic.result} @{name}({part['operands']})"

    return _ATOMIC.sub(call, text) if "atomicrmw" in text or "cmpxchg" in text else text
