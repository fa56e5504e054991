"""A command as reports show it."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.settings.credentials import hide_credentials, is_secret_flag


def display(words: Iterable[str]) -> str:
    shown, is_secret = [], False
    for word in words:
        if word.startswith("-"):
            name, sign, _ = word.partition("=")
            is_secret = is_secret_flag(name)
            shown.append(f"{name}=***" if is_secret and sign else _quoted(word))
        else:
            shown.append("***" if is_secret else _quoted(word))
    return " ".join(shown)


def _quoted(word: str) -> str:
    word = hide_credentials(word)
    plain = word.replace(UNKNOWN, "_")
    return (word if shlex.quote(plain) == plain else shlex.quote(word)).replace(UNKNOWN, "…")
