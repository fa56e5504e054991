"""A command as reports show it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator

from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.settings.credentials import cut_at_secret, hide_credentials, is_secret_flag

_HIDDEN = "***"


def display(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, without_secrets(words)))


def without_secrets(words: Iterable[str]) -> Iterator[str]:
    """Word for word. The shell splits a JSON argument that lacks its quotes, so a secret may lie in a later word."""
    is_secret, open_braces = False, 0
    for word in words:
        if word.startswith("-"):
            name, sign, _ = word.partition("=")
            is_secret, open_braces = is_secret_flag(name), 0
            if is_secret or not sign:
                yield f"{name}={_HIDDEN}" if sign else hide_credentials(word)
                continue
        elif is_secret:
            yield _HIDDEN
            continue
        shown = cut_at_secret(word) if open_braces > 0 else value_without_secrets(word)
        open_braces += word.count("{") - word.count("}")
        is_secret = shown != word and (open_braces > 0 or word.endswith(":"))
        yield shown


def value_without_secrets(value: str) -> str:
    is_like_json = "{" in value or re.match(r"""["']?[\w-]+["']?:(?!//)""", value)
    return cut_at_secret(value) if is_like_json else hide_credentials(value)


def _quoted(word: str) -> str:
    plain = word.replace(UNKNOWN, "_").replace(_HIDDEN, "_")
    return (word if shlex.quote(plain) == plain else shlex.quote(word)).replace(UNKNOWN, "…")
