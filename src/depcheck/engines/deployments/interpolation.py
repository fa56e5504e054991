"""Compose's own small languages: `${NAME:-default}`, `.env` files, and a command written as one string."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from depcheck import limits
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.errors import CannotCheck

_REFERENCE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(:?[-+?]|(?=\})))", re.ASCII)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:'([^']*)'|"((?:\\.|[^"\\])*)"|([^\n]*))""",
    re.MULTILINE | re.DOTALL,
)
_PIECE = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|(\\.|[^ \t\r\n'"\\;&|<>()`]+)|([ \t\r\n]+)""", re.DOTALL)


@dataclass
class Interpolator:
    """A variable that nothing here sets has its default, or else is unknown: the real launch may have it."""

    variables: Mapping[str, str]
    used: dict[str, str] = field(default_factory=dict)

    def __call__(self, text: str) -> str:
        pieces, at, size = [], 0, 0
        while found := _REFERENCE.search(text, at):
            end = _closing_brace(text, found.end()) if found[2] else found.end()
            value = "$" if found[0] == "$$" else self._value(found[1] or found[2], found[3], text[found.end() : end])
            pieces += [text[at : found.start()], value]
            at, size = end + bool(found[2]), size + len(value)
            if size > limits.LAUNCH_FILE_BYTES:
                raise CannotCheck(f"a variable expands beyond the limit of {limits.LAUNCH_FILE_BYTES:,} characters")
        return "".join([*pieces, text[at:]])

    def _value(self, name: str, operator: str | None, other: str) -> str:
        value = self.variables.get(name)
        is_set = bool(value) if operator and operator[0] == ":" else value is not None
        if value:
            self.used[name] = value
        if operator and operator[-1] == "+":
            return self(other) if is_set else ""
        if value is not None and is_set:
            return value
        return self(other) if operator and operator[-1] == "-" else UNKNOWN


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return len(text)


def read_variables(text: str, outer: Mapping[str, str]) -> dict[str, str]:
    """Of a `.env` file. A line may refer to the lines above it."""
    found: dict[str, str] = {}
    for line in _ASSIGNMENT.finditer(text):
        name, single, double, bare = line.groups()
        if single is not None:
            found[name] = single
        else:
            value = _unescaped(double) if double is not None else bare.partition(" #")[0].strip()
            found[name] = Interpolator({**found, **outer})(value) if "$" in value else value
    return found


def split_command(text: str) -> Iterator[str]:
    """No shell is involved: Compose drops all that follows `&&`, `;` or `|`. Raises ValueError where it refuses."""
    word, at = None, 0
    while piece := _PIECE.match(text, at):
        single, double, bare, blank = piece.groups()
        if not blank:
            word = (word or "") + (single if single is not None else _unescaped(double or bare or ""))
        elif word is not None:
            yield word
            word = None
        at = piece.end()
    if text[at : at + 1] not in ("", *";&|<>"):
        raise ValueError(text[at])
    if word is not None and not (text[at : at + 1] == ">" and word.isdigit()):
        yield word


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text, flags=re.DOTALL)
