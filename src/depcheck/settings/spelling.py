"""What to say of a name that is not among the known ones."""

from __future__ import annotations

from collections.abc import Collection


def unknown_name(name: str, known: Collection[str]) -> str:
    """The name in quotes, with the nearest right one or else all of them."""
    from difflib import get_close_matches

    if nearest := get_close_matches(name.lower().replace("_", "-"), known, n=1):
        return f"{name!r}; did you mean {nearest[0]!r}?"
    return f"{name!r}; the choices are {', '.join(known)}"
