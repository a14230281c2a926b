"""Operations that need control flow of their own: very wide division, and masked accesses.

Each becomes a call to a small function that is written here in IR, and which LLVM then inlines.
"""

import re
from collections.abc import Callable, Iterator

_NAME = r'%(?:"[^"]*"|[-\w.$]+)'
_DIVISION = re.compile(
    rf"^(  {_NAME} = )([su](?:div|rem))(?: exact)? (<(\d+) x i(\d+)>|i(\d+)) "
    rf"(.+?), ({_NAME})(?:, !.*)?$",
    re.M,
)
_MASKED = re.compile(
    r"^declare (<\d+ x [^>]+>|void) @llvm\.(masked\.(load|store|gather|scatter)[\w.]*)\((.*)\).*$",
    re.M,
)
_VECTOR = re.compile(r"<(\d+) x ([^>]+)>")
_POINTER = re.compile(r"ptr(?: addrspace\(\d+\))?")
_HEAD = "define internal {} @{}({}) alwaysinline {{\n"


def with_control_flow(text: str, can_divide: Callable[[str, int], bool]) -> str | None:
    """The module with such calls and their functions, or None if it needs none."""
    helpers: dict[str, str] = {}

    def divide(found: re.Match[str]) -> str:
        start, opcode, t, count, lane, scalar, a, b = found.groups()
        width = int(lane or scalar)
        if can_divide(opcode, width):
            return found[0]
        name = f"egsel.{opcode}.i{width}"
        helpers[name] = _division(name, opcode, width)
        if count:
            each, name = name, f"{name}.{count}"
            helpers[name] = _in_each_lane(name, each, int(count), f"i{width}")
        return f"{start}call {t} @{name}({t} {a}, {t} {b})"

    text = _DIVISION.sub(divide, text)
    for result, name, verb, parameters in _MASKED.findall(text):
        helpers[name] = _masked(f"egsel.{name}", verb, result, parameters)
    text = _MASKED.sub("", text)
    text = re.sub(r"@llvm\.(masked\.(load|store|gather|scatter)\.)", r"@egsel.\1", text)
    return "\n".join([text, *helpers.values()]) if helpers else None


def _division(name: str, opcode: str, width: int) -> str:
    """Restoring division, a bit a turn. The quotient shifts in where the dividend shifts out."""
    t, top = f"i{width}", width - 1
    signs = "\n".join(
        f"  %{x}.sign = {f'ashr {t} %{x}, {top}' if opcode[0] == 's' else f'and {t} 0, 0'}\n"
        f"  %{x}.flipped = xor {t} %{x}, %{x}.sign\n"
        f"  %{x}.size = sub {t} %{x}.flipped, %{x}.sign"
        for x in "ab"
    )
    is_quotient = opcode.endswith("div")
    return f"""{_HEAD.format(t, name, f"{t} %a, {t} %b")}start:
{signs}
  br label %turn
turn:
  %count = phi i32 [{width}, %start], [%left, %turn]
  %bits = phi {t} [%a.size, %start], [%quotient, %turn]
  %rest = phi {t} [0, %start], [%remainder, %turn]
  %high = lshr {t} %bits, {top}
  %doubled = shl {t} %rest, 1
  %trial = or {t} %doubled, %high
  %fits = icmp uge {t} %trial, %b.size
  %less = sub {t} %trial, %b.size
  %remainder = select i1 %fits, {t} %less, {t} %trial
  %bit = zext i1 %fits to {t}
  %moved = shl {t} %bits, 1
  %quotient = or {t} %moved, %bit
  %left = add i32 %count, -1
  %more = icmp ne i32 %left, 0
  br i1 %more, label %turn, label %end
end:
  %sign = xor {t} %a.sign, {"%b.sign" if is_quotient else 0}
  %flipped = xor {t} %{"quotient" if is_quotient else "remainder"}, %sign
  %result = sub {t} %flipped, %sign
  ret {t} %result
}}"""


def _in_each_lane(name: str, scalar: str, count: int, lane: str) -> str:
    t = f"<{count} x {lane}>"
    body = "".join(
        f"  %a{i} = extractelement {t} %a, i32 {i}\n"
        f"  %b{i} = extractelement {t} %b, i32 {i}\n"
        f"  %c{i} = call {lane} @{scalar}({lane} %a{i}, {lane} %b{i})\n"
        f"  %v{i} = insertelement {t} {f'%v{i - 1}' if i else 'poison'}, {lane} %c{i}, i32 {i}\n"
        for i in range(count)
    )
    return f"{_HEAD.format(t, name, f'{t} %a, {t} %b')}{body}  ret {t} %v{count - 1}\n}}"


def _masked(name: str, verb: str, result: str, parameters: str) -> str:
    """A branch around each lane's access."""
    reads = verb in ("load", "gather")
    data = _VECTOR.search(result if reads else parameters)
    place = _POINTER.search(parameters, 0 if reads or not data else data.end())
    assert data and place
    t, count, lane, pointer = data[0], int(data[1]), data[2], place[0]
    pointers = pointer if verb in ("load", "store") else f"<{count} x {pointer}>"
    if re.fullmatch(r"i\d+", lane) and int(lane[1:]) % 8 and pointers is pointer:
        return f"declare {result} @{name}({parameters})"  # Such lanes have no address.
    order = [f"{pointers} %p", f"<{count} x i1> %mask"]
    order.insert(2 * reads, f"{t} %v")
    stride = f"[{int(lane[1:]) // 8} x i8]" if re.fullmatch(r"i\d+", lane) else lane

    def lines() -> Iterator[str]:
        for i in range(count):
            yield f"lane{i}:\n  %on{i} = extractelement <{count} x i1> %mask, i32 {i}"
            yield f"  %old{i} = extractelement {t} %v, i32 {i}"
            yield f"  br i1 %on{i}, label %access{i}, label %next{i}\naccess{i}:"
            if pointers is pointer:
                yield f"  %p{i} = getelementptr {stride}, {pointer} %p, i32 {i}"
            else:
                yield f"  %p{i} = extractelement {pointers} %p, i32 {i}"
            access = f"%new{i} = load {lane}" if reads else f"store {lane} %old{i}"
            yield f"  {access}, {pointer} %p{i}, align 1\n  br label %next{i}\nnext{i}:"
            if reads:
                yield f"  %x{i} = phi {lane} [%new{i}, %access{i}], [%old{i}, %lane{i}]"
            yield f"  br label %lane{i + 1}"
        yield f"lane{count}:"
        for i in range(count * reads):
            earlier = f"%v{i - 1}" if i else "poison"
            yield f"  %v{i} = insertelement {t} {earlier}, {lane} %x{i}, i32 {i}"
        yield f"  ret {t} %v{count - 1}\n}}" if reads else "  ret void\n}"

    return _HEAD.format(result, name, ", ".join(order)) + "\n".join(lines())
