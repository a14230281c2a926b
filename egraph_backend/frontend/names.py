"""Names, as LLVM prints them."""

import re

NAME = r'(?:"[^"]*"|[-\w.$]+)'
_SYMBOL = re.compile(rf'(?:"[^"]*"|[^@"])*(@{NAME})')


def display_name(symbol: str) -> str:
    """A symbol as users type it: no @, quotes or escapes."""
    raw = re.sub(rb"\\([0-9A-F]{2}|\\)", _unescape, symbol[1:].strip('"').encode())
    return raw.decode(errors="backslashreplace")


def _unescape(match: re.Match[bytes]) -> bytes:
    return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])


def symbol_in(line: str) -> str:
    """The symbol that a line declares or defines."""
    found = _SYMBOL.match(line)
    return found[1] if found else "@"
