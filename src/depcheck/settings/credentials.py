"""Keep passwords and tokens out of the commands that reports quote, since reports get passed on."""

from __future__ import annotations

import re

_FLAG = r"--[\w.-]{0,80}?(?:key|keys|password|secret|[-_](?:hf|auth|access|api)[-_]token)|--(?:hf.)?token"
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


def hide_credentials(text: str) -> str:
    """Those in URLs and headers, and the values of variables, JSON keys and options that are named like secrets."""
    for pattern in _SECRETS:
        text = re.sub(pattern, r"\1***", text, flags=re.IGNORECASE)
    return text


def is_secret_flag(name: str) -> bool:
    spelling = name.replace("_", "-")
    is_abbreviation = len(name) > len("--hf") and any(flag.startswith(spelling) for flag in _ABBREVIATED)
    return is_abbreviation or re.fullmatch(_FLAG, name) is not None
