"""How each command's `--help` ends."""

from __future__ import annotations

_GATE = "0 clean, 1 findings at or above --fail-on, 2 could not check"
_EXIT_CODES = {
    "depcheck": _GATE,
    "scan": _GATE,
    "hook": _GATE,
    "diff": "0 nothing new, 1 a new finding at or above --fail-on, 2 could not check",
    "why": "0 not a dependency fault, 1 a dependency is the cause, 2 no failure to explain",
}
_EXAMPLES = {
    "depcheck": ("scan /opt/conda", "fix /opt/conda", "why crash.log /opt/conda", "diff old.tar new.tar"),
    "scan": ("scan /opt/conda", "scan /opt/conda --launch-file start.sh", "scan -r requirements.txt -o report.html"),
    "fix": ("fix /opt/conda", "fix -r requirements.txt --format constraints"),
    "why": ("why crash.log /opt/conda", "why crash.log", "why - --format markdown"),
    "diff": ("diff old.tar new.tar", "diff old.tar new.tar --launch-file start.sh", "diff a.txt b.txt -o diff.md"),
    "versions": ("versions werkzeug werkzeug.urls.url_quote",),
    "explain": ("explain", "explain missing-name"),
    "hook": ("hook", "hook requirements.txt uv.lock"),
    "cache": ("cache", "cache clear"),
    "schema": ("schema",),
}


def epilog(command: str) -> str:
    codes = [f"Exit codes: {_EXIT_CODES[command]}.", ""] if command in _EXIT_CODES else []
    return "\n".join([*codes, "examples:", *(f"  depcheck {words}" for words in _EXAMPLES[command])])
