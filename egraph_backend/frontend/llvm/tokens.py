"""A cursor over the tokens of one line of IR, as LLVM prints it."""

import re
from collections.abc import Iterator

from ...errors import Unsupported

_TOKEN = re.compile(r'[%@!$c]?"[^"]*"|[%@!#$]?[-\w.$+]+|<\{|\}>|\S')
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">", "<{": "}>"}


def spans(line: str) -> Iterator[re.Match[str]]:
    """The tokens of a line, with their places in it."""
    return _TOKEN.finditer(line)


class Tokens:
    def __init__(self, line: str) -> None:
        self.items: list[str] = [*_TOKEN.findall(line), ""]
        self.at = 0

    def peek(self) -> str:
        """The next token; empty at the end."""
        return self.items[self.at]

    def take(self) -> str:
        token = self.items[self.at]
        if not token:
            raise Unsupported(f"IR that ends early: {' '.join(self.items)}")
        self.at += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.items[self.at] == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Unsupported(f"`{self.peek()}` where `{token}` was expected")

    def take_while(self, words: frozenset[str]) -> frozenset[str]:
        start = self.at
        while self.peek() in words:
            self.at += 1
        return frozenset(self.items[start : self.at])

    def group(self) -> list[str]:
        """The tokens inside the bracket that opens here."""
        start, closers = self.at + 1, [_CLOSERS[self.take()]]
        while closers:
            token = self.take()
            if token == closers[-1]:
                closers.pop()
            elif token in _CLOSERS:
                closers.append(_CLOSERS[token])
        return self.items[start : self.at - 1]

    def rest(self) -> list[str]:
        return self.items[self.at : -1]

    def after(self, word: str, skip: int = 0) -> str | None:
        """The token that follows `word` in the rest of the line."""
        rest = self.rest()
        return rest[rest.index(word) + 1 + skip] if word in rest else None
