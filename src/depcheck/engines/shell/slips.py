"""Places where bash reads a script in another way than its writer meant.

The reader goes on with what was meant, so that the rest of the command is still checked, and notes a `Slip`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

Kind = Literal[
    "encoding",
    "line-end",
    "space",
    "invisible",
    "prompt",
    "after-backslash",
    "no-backslash",
    "dash",
    "quote",
    "spaced-assignment",
    "near-name",
    "not-exported",
    "unquoted",
    "unset-reference",
]
# To the server's start. "unknown" is for a slip in another command, which the server may depend on.
Harm = Literal["fatal", "unknown", "none"]

SPACES = "\u00a0\u2002-\u200a\u202f\u3000"
INVISIBLE = "\ufeff\u200b\u2060"
DASHES = "\u2010-\u2015\u2212\uff0d"

_IN_ARGUMENT: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("dash", re.compile(rf"-?([{DASHES}])[-{DASHES}]?[A-Za-z]")),
    ("quote", re.compile(r"(?:--[\w.-]+=)?([\u2018\u2019\u201c\u201d])")),
    ("space", re.compile(rf"--?[A-Za-z][\w.-]*([{SPACES}])")),
)


@dataclass(frozen=True)
class Slip:
    kind: Kind
    file: str | None  # None in a command that was pasted
    line: int | None
    names: tuple[str, ...] = ()  # a character's code, as "U+00A0", or variables
    harm: Harm = "unknown"


def code_of(character: str) -> str:
    return f"U+{ord(character):04X}"


def in_argument(text: str) -> tuple[Kind, str] | None:
    """What a word processor or a web page put in the place of an argument's dash, quote or space."""
    return next(((kind, code_of(found[1])) for kind, pattern in _IN_ARGUMENT if (found := pattern.match(text))), None)


def near_name(name: str, assigned: Iterable[str]) -> str | None:
    """The variable that differs by case, underscores, one letter or one swap. `PORT1` and `DP_SIZE` are no typing
    errors for `PORT2` and `TP_SIZE`."""
    one = name.upper().replace("_", "")
    for candidate in assigned:
        other = candidate.upper().replace("_", "")
        longest = max(len(one), len(other))
        if one == other:
            return candidate
        if 4 <= longest <= 64 and one[:1] == other[:1] and re.findall(r"\d", one) == re.findall(r"\d", other):
            shared = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
            if shared == longest - 1:
                return candidate
    return None
