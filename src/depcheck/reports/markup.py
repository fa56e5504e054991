"""HTML elements whose content is text unless it was made here."""

from __future__ import annotations

from html import escape

from depcheck.reports.lines import visible

_VOID = ("meta", "input")


class Markup(str):
    """HTML that is safe as it stands."""


def tag(element: str, /, *children: str | None, **attributes: str | float | None) -> Markup:
    """`class_` and `data_rule` become `class` and `data-rule`. A child or an attribute that is None is left out."""
    opening = element + "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    if element in _VOID:
        return Markup(f"<{opening}>")
    content = "".join(child if isinstance(child, Markup) else _escaped(child) for child in children if child)
    return Markup(f"<{opening}>{content}</{element}>")


def _escaped(text: str) -> str:
    return escape(visible(text)).encode("ascii", "xmlcharrefreplace").decode()
