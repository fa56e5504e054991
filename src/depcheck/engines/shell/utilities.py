"""The few utilities whose result can be told without running them."""

from __future__ import annotations

import operator
import posixpath
import re
from collections.abc import Sequence

from depcheck.engines.shell.expansion import UNKNOWN, matches

_NUMERIC = {name: getattr(operator, name[1:]) for name in ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")}


def decide(words: Sequence[str]) -> bool | None:
    """Whether a command succeeds. None when that depends on something that is not known."""
    program, *operands = words
    if program in ("true", ":", "false"):
        return program != "false"
    if program not in ("[", "[[", "test") or any(UNKNOWN in word for word in operands):
        return None
    if program == "[":
        operands = operands[:-1]
    if len(operands) > 1 and operands[0] == "!":
        result = _test(operands[1:], patterns=program == "[[")
        return None if result is None else not result
    return _test(operands, patterns=program == "[[")


def _test(operands: Sequence[str], patterns: bool) -> bool | None:
    match operands:
        case [text] | ["-n", text]:
            return bool(text)
        case ["-z", text]:
            return not text
        case [left, "=" | "==" | "!=" as sign, right]:
            is_same = left == right or (patterns and matches(left, right))
            return None if is_same is None else is_same != (sign == "!=")
        case [left, sign, right] if sign in _NUMERIC and re.fullmatch(r"-?\d{1,18} -?\d{1,18}", f"{left} {right}"):
            return bool(_NUMERIC[sign](int(left), int(right)))
    return None


def output_of(words: Sequence[str], folder: str) -> str | None:
    """What a command prints, for those with which scripts find their own folder."""
    match words:
        case ["pwd", *_]:
            return folder
        case ["dirname", path] | ["dirname", "--", path] if UNKNOWN not in path:
            return posixpath.dirname(path) or "."
        case ["basename", path] if UNKNOWN not in path:
            return posixpath.basename(path.rstrip("/"))
        case ["realpath", path] | ["readlink", "-f", path]:
            return posixpath.normpath(posixpath.join(folder, path))
        case ["which", program] | ["command", "-v", program]:
            return program
    return None
