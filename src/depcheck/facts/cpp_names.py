"""Mangled C++ symbols, as people can read them."""

from __future__ import annotations

import re

_QUALIFIED_NAME = re.compile(r"_Z(?:T[VISTHW]|GV)?(N[rVKRO]*)?(?=[1-9])")
_LENGTH = re.compile(r"[1-9]\d{0,3}")
_SUBSTITUTION = re.compile(r"[ST][0-9A-Z]*_")
# Each substitution can double the readable name, so a hostile symbol would never finish printing.
_MOST_SUBSTITUTIONS = 20
_LONGEST_SYMBOL = 1000


def readable(symbol: str) -> str | None:
    """None for a name that is not C++."""
    if not symbol.startswith("_Z"):
        return None
    if len(symbol) <= _LONGEST_SYMBOL and len(_SUBSTITUTION.findall(symbol)) <= _MOST_SUBSTITUTIONS:
        import itanium_demangler  # type: ignore[import-untyped]

        try:
            if (parsed := itanium_demangler.parse(symbol)) is not None:
                return str(parsed)
        except Exception:  # it has no error type of its own, and knows only part of the grammar
            pass
    return "::".join(qualified_name(symbol)) or None


def qualified_name(symbol: str) -> list[str]:
    """The leading namespaces, classes and name. Empty for C, and for the standard library, which is abbreviated."""
    start = _QUALIFIED_NAME.match(symbol)
    parts: list[str] = []
    position = start.end() if start else len(symbol)
    while start and (length := _LENGTH.match(symbol, position)) and (start[1] or not parts):
        position = length.end() + int(length[0])
        parts.append(symbol[length.end() : position])
    return parts
