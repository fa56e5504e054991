"""A command as reports show it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable

from depcheck.engines.shell.expansion import UNKNOWN

# Reports end up in build logs.
_SECRET_FLAG = re.compile(r"--[\w.-]*?(?:key|keys|password|secret|[-_](?:hf|auth|access|api)[-_]token)|--(?:hf.)?token")


def display(words: Iterable[str]) -> str:
    shown, is_secret = [], False
    for word in words:
        if word.startswith("-"):
            name, sign, _ = word.partition("=")
            is_secret = len(name) < 100 and bool(_SECRET_FLAG.fullmatch(name))
            shown.append(f"{name}=***" if is_secret and sign else _quoted(word))
        else:
            shown.append("***" if is_secret else _quoted(word))
    return " ".join(shown)


def _quoted(word: str) -> str:
    plain = word.replace(UNKNOWN, "_")
    return (word if shlex.quote(plain) == plain else shlex.quote(word)).replace(UNKNOWN, "…")
