"""The requirements that a distribution declares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import overload

from packaging.requirements import InvalidRequirement, Requirement

from depcheck import limits

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_CLAUSE = r"(?:(?:[<>]=?|[=!]=) ?\d+(?:\.\d+)*|[=!]=\d+(?:\.\d+)*\.\*|~=\d+(?:\.\d+)+)"
_RANGE = rf"{_CLAUSE}(?:, ?{_CLAUSE})*"
_TEST = (
    r"(?:extra|python_version|python_full_version|sys_platform|platform_system|platform_machine)"
    r""" ?(?:[<>]=?|[=!]=) ?(?:"[\w.-]*"|'[\w.-]*')"""
)
# The common shapes, which are known to be valid without the cost of a parse.
_PLAIN = re.compile(
    rf"{_NAME}(?:\[{_NAME}(?:,{_NAME})*\])?(?: ?{_RANGE}| ?\({_RANGE}\))?(?: ?; ?{_TEST}(?: (?:and|or) {_TEST})*)?",
    re.ASCII,
)
_NAME_AND_EXTRAS = re.compile(rf"{_NAME}(?:\s*\[[^\]]*\])?")


class Declared(Sequence[Requirement]):
    """Requirement lines, parsed on first use: a large stack declares thousands."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = tuple(lines)

    @property
    def invalid(self) -> list[str]:
        return [line for line in self.lines if not _is_plain(line) and _parse(line) is None]

    @overload
    def __getitem__(self, index: int) -> Requirement: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Requirement]: ...
    def __getitem__(self, index: int | slice) -> Requirement | Sequence[Requirement]:
        return self._parsed[index]

    def __iter__(self) -> Iterator[Requirement]:
        return iter(self._parsed)

    def __len__(self) -> int:
        return len(self._parsed)

    @cached_property
    def _parsed(self) -> tuple[Requirement, ...]:
        return tuple(found for line in self.lines if (found := _parse(line) or _without_range(line)))


def from_requires_txt(text: str) -> list[str]:
    """An egg's requires.txt as Requires-Dist lines. A section is `[extra]`, `[:marker]` or `[extra:marker]`."""
    lines = []
    conditions: list[str] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("[") and line.endswith("]"):
            extra, _, marker = line[1:-1].partition(":")
            conditions = [f"({marker})"] * bool(marker) + [f'extra == "{extra}"'] * bool(extra)
        elif line and not line.startswith("#"):
            requirement, _, own = line.partition(";")
            marker = " and ".join([f"({own})"] * bool(own) + conditions)
            lines.append(f"{requirement.strip()} ; {marker}" if marker else requirement)
    return lines


def _is_plain(line: str) -> bool:
    return len(line) <= limits.REQUIREMENT_CHARACTERS and _PLAIN.fullmatch(line) is not None


def _parse(line: str) -> Requirement | None:
    try:
        return Requirement(line) if len(line) <= limits.REQUIREMENT_CHARACTERS else None
    except (InvalidRequirement, RecursionError, SyntaxError, ValueError):  # marker strings go through literal_eval
        return None


def _without_range(line: str) -> Requirement | None:
    """Old installers took ranges such as `>=3.6.*` and `>dev`. The dependency is real, though its range is not."""
    requirement, separator, marker = line.partition(";")
    name = _NAME_AND_EXTRAS.match(requirement)
    if name is None or not requirement[name.end() :].lstrip(" (").startswith(("<", ">", "=", "!", "~")):
        return None
    return _parse(name[0] + separator + marker)
