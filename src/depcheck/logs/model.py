"""What is kept of a log. Its text is as the log has it: `secrets.hide` comes before any report."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_IN_SITE = re.compile(r".*/(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+)")
_IN_STANDARD_LIBRARY = re.compile(r"<frozen |.*/(?:lib(?:64)?/python\d\.\d+t?|Lib)/")


def file_in_site(path: str) -> str | None:
    """A path less its site-packages folder, which is how findings name a file."""
    found = _IN_SITE.fullmatch(path.replace("\\", "/"))
    return found[1] if found and ".." not in found[1].split("/") else None


def is_standard_path(path: str) -> bool:
    return not file_in_site(path) and _IN_STANDARD_LIBRARY.match(path.replace("\\", "/")) is not None


@dataclass(frozen=True)
class Frame:
    path: str
    line: int
    function: str = ""
    text: str = ""  # the source line, where the log quotes it


@dataclass(frozen=True)
class Raised:
    """One exception. A lone last line has no frames, and a message of a loader or a parser has no type."""

    exception: str
    message: str  # its first line
    frames: tuple[Frame, ...] = ()  # the outermost first
    more: str = ""  # the lines after it, which may belong to the message or not, and so are never shown
    is_from_previous: bool = False  # `raise … from`, and not merely raised while the one before was handled


@dataclass(frozen=True)
class Crash:
    chain: tuple[Raised, ...]  # the earliest first
    count: int = 1
    is_warning: bool = False  # the program logged it as a warning, and went on


@dataclass(frozen=True)
class Log:
    crashes: tuple[Crash, ...]  # in the order of their first appearance
    versions: Mapping[str, str] = field(default_factory=dict)  # as banners and listings state them
    python: str | None = None  # "3.12"
    dropped: int = 0  # failures beyond the bound on different ones
