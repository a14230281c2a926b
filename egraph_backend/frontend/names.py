"""Names, as LLVM prints them."""

import re

from ..ir.function import Symbol

NAME = r'(?:"[^"]*"|[-\w.$]+)'
BLOCK_ADDRESS = re.compile(rf"blockaddress\((@{NAME}), (%{NAME})\)")
_SYMBOL = re.compile(rf'(?:"[^"]*"|[^@"])*(@{NAME})')


def display_name(symbol: str) -> str:
    """A symbol as users type it: no @, quotes or escapes."""
    return _raw(symbol).decode(errors="backslashreplace")


def has_plain_name(symbol: str) -> bool:
    """Whether it has a name at all, and one that is text."""
    is_text = _raw(symbol).decode(errors="ignore").encode() == _raw(symbol)
    return is_text and not symbol[1:].isdigit()


def _raw(symbol: str) -> bytes:
    return re.sub(rb"\\([0-9A-F]{2}|\\)", _unescape, symbol[1:].strip('"').encode())


def _unescape(match: re.Match[bytes]) -> bytes:
    return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])


def symbol_in(line: str) -> str:
    """The symbol that a line declares or defines."""
    found = _SYMBOL.match(line)
    return found[1] if found else "@"


def addressed(block: str) -> str:
    """The name of a block whose address is taken. No pass gives a new block a name like it."""
    return f"{block}&"


def block_label(block: str) -> str:
    """The label that stands for a block in a function without code, where numbers would shift."""
    return '"at.' + block[1:].removesuffix("&").strip('"') + '"'


def block_address(function: str, block: str) -> Symbol:
    """Its name is the operand that MIR has for it."""
    return Symbol(f"blockaddress({function}, %ir-block.{block_label(block)})", local=True, align=2)
