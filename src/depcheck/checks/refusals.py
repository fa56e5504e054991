"""What the three checks of a launch command share: a refusal as a finding."""

from __future__ import annotations

from difflib import get_close_matches

from depcheck.engines.launch import Refusal
from depcheck.grading.launch import refusal_level
from depcheck.model import Finding


def finding(rule: str, refusal: Refusal, message: str, symbol: str | None, hints: tuple[str, ...] = ()) -> Finding:
    return Finding(
        rule=rule,
        severity=refusal_level(refusal),
        when="startup",
        message=message,
        importer=refusal.engine if refusal.library else None,
        provider=refusal.library or refusal.engine,
        symbol=symbol,
        file=refusal.file,
        line=refusal.line if refusal.file else None,
        reason=refusal.doubt,
        hints=(*refusal.remarks, *hints),
    )


def nearest(text: str, accepted: tuple[str, ...], cutoff: float = 0.6) -> str | None:
    by_key = {_key(name): name for name in reversed(accepted)}
    close = get_close_matches(_key(text[:200]), by_key, n=1, cutoff=cutoff)
    return by_key[close[0]] if close else None


def suggestion(text: str, accepted: tuple[str, ...], cutoff: float = 0.6) -> str:
    """The end of a message that names the nearest valid spelling, or nothing."""
    name = nearest(text, accepted, cutoff)
    return f"; did you mean {name}?" if name else ""


def _key(name: str) -> str:
    return name.lower().replace("_", "-").lstrip("-\u2013\u2014")
