"""Keep passwords and tokens out of the commands that reports quote, since reports get passed on."""

from __future__ import annotations

import re
from difflib import get_close_matches
from itertools import pairwise

_FLAG = (
    r"--[\w.-]{0,80}?(?:key|keys|password|secret|[-_](?:hf|auth|access|api)[-_]token)|--(?:hf.|[\w.-]{1,80}\.)?token"
)
_ABBREVIATED = ("--api-key", "--hf-token")
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s"']+)"""
_SECRET_NAME = r"(?:token|secret|password|passwd|[-_]pass|[-_]pat|[-_]key|apikey|credentials?)"
# Group 1 of each is what stands before the secret.
_SECRETS = (
    r"(://)[^/\s]*(?=@)",
    r"""(://[^\s?#"']{0,500}\?)[^\s"']+""",
    rf"({_SECRET_NAME}=)(?!=){_VALUE}",
    rf"""({_SECRET_NAME}["']: ?){_VALUE}""",
    rf"((?<!\S)(?:{_FLAG}) ){_VALUE}",
    r"""((?:authorization|-token|-key): (?:bearer |basic |token )?)[^\s"']+""",
    r"""((?<!\S)(?:-u|--user)[ =]["']?[^\s:]{1,100}:)[^\s"']+""",
)
# In text that is not valid JSON, nothing shows where a value ends.
_SECRET_KEY = re.compile(
    r"(?:token(?!s|iz|_ids?|_type|_index)|secret|passw(?:or)?d|credential|authorization|api.?key|(?<![a-z])keys?(?!_value|[a-z])"
    r"""|(?<![a-z])(?:auth|pass|pat)(?![a-z_]))[\w-]{0,80}["'\u2019\u201d]?:?""",
    re.IGNORECASE,
)
_URL_PATH = re.compile(r"""((?<![\w+])https?://[^\s/"']{1,500})(/[^\s?#"']*)""", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z]?[a-z]{0,11}\d{0,4}|\w{1,3}|\d{1,8}|\$\{\w+\}")
_PUBLIC_FILE = re.compile(r".+\.(whl|zip|tgz|tar|gz|bz2|xz|txt|sh|git|json|html)[,.:;)]?")


def hide_credentials(text: str) -> str:
    """Those in URLs and headers, and the values of variables, JSON keys and options that are named like secrets."""
    for pattern in _SECRETS:
        text = re.sub(pattern, r"\1***", text, flags=re.IGNORECASE)
    return hide_path_tokens(text)


def hide_path_tokens(text: str) -> str:
    """Some indexes keep their token in the path, so a part of a URL's path is shown only if it reads as words."""

    def hidden(url: re.Match[str]) -> str:
        parts = url[2].split("/")
        shown = ("***" if _may_be_token(part, before) else part for before, part in pairwise(parts))
        return "/".join([url[1], *shown])

    return _URL_PATH.sub(hidden, text)


def _may_be_token(part: str, before: str) -> bool:
    if _PUBLIC_FILE.fullmatch(part) or (_WORD.fullmatch(part) and part.startswith("$")):
        return False
    is_named = before.lower() in ("t", "token", "key") or re.search(r"tok(?!eniz)|secret|passw", part, re.IGNORECASE)
    return bool(part and is_named) or not all(map(_WORD.fullmatch, re.split(r"[-_.+,:;)*]", part)))


def cut_at_secret(text: str) -> str:
    """What was meant as JSON, up to its first key that is named like a secret."""
    text = hide_credentials(text)
    found = _SECRET_KEY.search(text)
    return f"{text[: found.end()]}***" if found else text


def is_secret_flag(name: str) -> bool:
    spelling = name.replace("_", "-")
    is_abbreviation = len(name) > len("--hf") and any(flag.startswith(spelling) for flag in _ABBREVIATED)
    is_mistyped = bool(get_close_matches(spelling[:40].lower(), _ABBREVIATED, cutoff=0.88))
    return is_abbreviation or is_mistyped or re.fullmatch(_FLAG, name) is not None
