"""Styled lines, and the one place where scanned text is made safe to show."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_NARROWEST = 30


@dataclass(frozen=True)
class Line:
    """A styled lead, then text that wraps. Styles are rich's."""

    lead: str = ""
    text: str = ""
    lead_style: str = ""
    text_style: str = ""
    hang: int | None = None  # the indent of continuation lines, where it is not the width of the lead


def field(label: str, text: str, style: str = "") -> Line:
    return Line(f"  {label:<9} ", text, "cyan", style)


def heading(text: str) -> Line:
    return Line(text=text, text_style="bold")


def visible(text: str) -> str:
    """One line with no escape code, control character or undecodable byte: each is spelt out instead."""
    if not text.isprintable():
        text = "".join(map(_visible_character, re.sub(r"\s*[\t\r\n]\s*", " ", text)))
    # CI runners obey these wherever they stand in a log.
    return re.sub(r"##(vso)?\[", r"##\1\\[", text)


def wrapped(lines: Iterable[Line], width: int | None) -> Iterator[Line]:
    """Safe lines no wider than `width`, except that a path or a name is never split."""
    for line in lines:
        lead, text = visible(line.lead), visible(line.text)
        hang = len(lead) if line.hang is None else line.hang
        if width and width - hang < _NARROWEST:
            hang = min(hang, 4)
        rows = _rows(text, width - len(lead), width - hang) if width and line.hang != 0 else [text]
        for number, row in enumerate(rows):
            start = lead if number == 0 else " " * hang
            if not start.strip() and row.lstrip().startswith("::"):  # GitHub would take the line for a command
                row = "\\" + row.lstrip()
            yield Line(start, row, line.lead_style, line.text_style)


def plain_text(lines: Iterable[Line], width: int | None = None) -> str:
    return "".join(f"{line.lead}{line.text}".rstrip() + "\n" for line in wrapped(lines, width))


def _rows(text: str, first_room: int, room: int) -> list[str]:
    rows: list[str] = []
    for word in text.split(" "):
        if rows and _cells(rows[-1]) + 1 + _cells(word) <= (first_room if len(rows) == 1 else room):
            rows[-1] += f" {word}"
        else:
            rows.append(word)
    return rows


def _cells(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _visible_character(character: str) -> str:
    if character.isprintable():
        return character
    if "\udc80" <= character <= "\udcff":  # how Python holds a byte of a name that is not UTF-8
        return f"\\x{ord(character) - 0xDC00:02x}"
    return " " if unicodedata.category(character) == "Zs" else character.encode("unicode_escape").decode()
