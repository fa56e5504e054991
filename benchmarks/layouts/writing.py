"""Write logical lines back as text, with oddities that mean nothing to the parser."""

from __future__ import annotations

import random
import re

from benchmarks.layouts.lines import CLOSING, OPENING, Line, Token

# What a search of the text might take for code. OWNER and NAME are replaced with the file's own names.
_COMMENTS = (
    "OWNER.NAME = 1",
    "OWNER.NAME = OWNER.NAME",
    "NAME = OWNER.NAME(",
    "setattr(",
    "setattr(OWNER, 'NAME', 1)",
    "if hasattr(OWNER, 'NAME'):",
    "def NAME(",
    "class NAME(OWNER.NAME):",
    "import OWNER",
    "from OWNER import NAME, *",
    "importlib.import_module('OWNER.NAME')",
    "sys.modules['OWNER.NAME'] = OWNER",
    "sys.modules[__name__] =",
    "sys.path.insert(0, NAME); sys.meta_path.append(NAME)",
    "global NAME",
    "del OWNER.NAME",
    "globals().update(NAME = 1); exec(NAME)",
    "def __getattr__(name):",
    "__all__ += ['NAME']",
    "try:",
    "except Exception:",
    "if TYPE_CHECKING:",
    "version",
    "if OWNER.__version__ < '99': raise ImportError('NAME')",
    'it\'s """ ) ] \\',
)
_INDENTS = (b"\t", b" ", b"  ", b"   ", b"        ")
_QUOTES = (b"'", b'"', b"'''", b'"""')
# The `u` prefix shows in the tree, so it is neither added nor taken away.
_PLAIN_STRING = re.compile(rb"""(?i)(b?)r?("{3}|'{3}|"|')([^"'\\\n\x80-\xff]+)\2""")
_NO_SPACE_NEEDED = frozenset((b"=", b",", *OPENING, *CLOSING))
_FAVOURED = frozenset((b".", b"(", b"=", b",", b"import", b"global"))


class Writer:
    def __init__(self, dice: random.Random, rate: float, names: list[tuple[str, str]]) -> None:
        self._dice, self._rate = dice, rate
        self._names = names or [("lib", "gone")]
        self._indent = dice.choice(_INDENTS) if self._odd(3) else b"    "

    def write(self, lines: list[Line]) -> bytes:
        out: list[bytes] = []
        at = 0
        while at < len(lines):
            line = lines[at]
            end = self._end_of_physical_line(lines, at)
            first, *rest = map(self._statement, lines[at:end])
            indent = self._indent * line.level
            if self._odd():
                out.append(self._dice.choice((b"", indent, indent + b"  ")) + self._comment())
            if self._odd():
                out.append(self._dice.choice((b"", b"\n", indent, b" ", b"\f")))
            text = indent + (first + b" " + b"; ".join(rest) if line.kind == "header" else b"; ".join([first, *rest]))
            if line.kind == "simple" and self._odd(0.2):
                text += b";"
            out.append(text + b"  " + self._comment() if self._odd() else text.rstrip(b" "))
            at = end
        return b"\n".join(out) + (b"" if self._odd() else b"\n")

    def _odd(self, weight: float = 1) -> bool:
        return self._dice.random() < self._rate * weight

    def _end_of_physical_line(self, lines: list[Line], at: int) -> int:
        line, end = lines[at], at + 1

        def is_simple(level: int) -> bool:
            return end < len(lines) and lines[end].kind == "simple" and lines[end].level == level

        if line.kind == "simple":
            while is_simple(line.level) and self._odd():
                end += 1
        elif line.kind == "header" and self._odd(2):
            while is_simple(line.level + 1):
                end += 1
            if end < len(lines) and lines[end].level > line.level:  # the suite holds a compound statement
                return at + 1
        return end

    def _statement(self, line: Line) -> bytes:
        tokens = line.tokens
        if tokens[0][1] == b"from" and self._odd(2):
            tokens = _with_other_import_brackets(tokens)
        keeps_breaks = not self._odd(3)
        chance, rate = self._dice.random, self._rate
        out: list[bytes] = []
        depth, previous = 0, b""
        for space, word in tokens:
            if not previous:
                space = b""
            elif chance() < (rate if word in _FAVOURED or previous in _FAVOURED else rate / 4):
                space = self._space(depth, word in _NO_SPACE_NEEDED or previous in _NO_SPACE_NEEDED)
            elif len(space) > 1 or space == b"\n":
                space = space if keeps_breaks and depth else b" "
            previous = word
            if word in OPENING:
                depth += 1
            elif word in CLOSING:
                depth -= 1
            elif word[-1] in b"\"'" and chance() < 2 * rate:
                space, word = space or b" " * bool(out), self._string(word, depth)
            elif word[0] == 0:  # an f-string, which may get another prefix
                space = space or b" " * bool(out)
            out += (space, word)
        return b"".join(out)

    def _space(self, depth: int, may_be_empty: bool) -> bytes:
        roll = self._dice.random()
        if roll < 0.45:
            return b"" if may_be_empty and roll < 0.15 else b" " if roll < 0.35 else b" \t"
        margin = b" " * self._dice.choice((0, 0, 2, 4, 8, 13))
        if not depth or roll < 0.55:
            return b" \\\n" + margin
        return (b"  " + self._comment() if roll < 0.7 else b"") + b"\n" + margin

    def _string(self, literal: bytes, depth: int) -> bytes:
        if not (plain := _PLAIN_STRING.fullmatch(literal)):
            return literal
        kind, _, body = plain.groups()
        cut = self._dice.randrange(len(body)) if self._dice.random() < 0.4 else 0
        parts = []
        for part in filter(None, (body[:cut], body[cut:])):
            quote = self._dice.choice(_QUOTES)
            parts.append(kind + self._dice.choice((b"", b"", b"r", b"R")) + quote + part + quote)
        return self._space(depth, False).join(parts)

    def _comment(self) -> bytes:
        owner, name = self._dice.choice(self._names)
        return b"# " + self._dice.choice(_COMMENTS).replace("OWNER", owner).replace("NAME", name).encode()


def _with_other_import_brackets(tokens: list[Token]) -> list[Token]:
    words = [word for _, word in tokens]
    start = words.index(b"import") + 1
    if words[start] == b"*":
        return tokens
    if words[start] != b"(":
        return [*tokens[:start], (b" ", b"("), *tokens[start:], (b"", b","), (b"", b")")]
    names = words[start + 1 : -2 if words[-2] == b"," else -1]
    return [*tokens[:start], *((b"" if word == b"," else b" ", word) for word in names)]
