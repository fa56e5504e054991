"""Undo what copying from a terminal or a web page does to a command. Line numbers are kept."""

from __future__ import annotations

import re

_PROMPT = re.compile(
    r"""^[ \t]{0,16}(?:\([\w.-]{1,64}\)\ )?
    (?:[$%]|[\w.-]{1,64}@[\w.-]{1,64}:[^\s\#$]{0,256}[\#$]|\[[\w.-]{1,64}@[^\]\n]{1,256}\][\#$])[ \t]
    |^>[ \t]+(?=-)
    |^[ \t]{0,16}```\w*[ \t]*$""",
    re.MULTILINE | re.VERBOSE,
)
_ODD_SPACE = re.compile("[\u00a0\u2002-\u200a\u202f\u3000]")
_SPOILT_CONTINUATION = re.compile(r"(?<!\\)\\(?:[ \t]+(?:#[^\n]*)?)(?=\n|\Z)")


def clean(text: str) -> tuple[str, list[str]]:
    """The text as it was meant, and a remark on each repair that a real shell would not make."""
    text = _PROMPT.sub("", re.sub(r"\r\n?", "\n", text))
    remarks = []
    for pattern, repair, remark in (
        (_ODD_SPACE, " ", "has a space that is not ASCII, which a shell does not split at; it was read as a space"),
        (
            _SPOILT_CONTINUATION,
            r"\\",
            "goes on after its backslash, so a shell ends the command there; it was read as continued",
        ),
    ):
        if first := pattern.search(text):
            line = text.count("\n", 0, first.start()) + 1
            remarks.append(f"line {line} {remark}")
            text = pattern.sub(repair, text)
    return text, remarks
