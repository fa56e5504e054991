"""A plan as the lines to change in requirements files."""

from __future__ import annotations

import re
from collections.abc import Sequence

from depcheck.index import addresses
from depcheck.index.wanted import RequirementSet, Wanted
from depcheck.model import Change
from depcheck.repair.plan import LineEdit
from depcheck.settings.text import read_text
from depcheck.settings.version_ranges import admits

_RANGE = re.compile(r"([\w.-]+(?:\s*\[[^\]]*\])?)[^;#\\]*?(?=\s*[;#\\]|\s+--|$)")


def line_edits(changes: Sequence[Change], given: RequirementSet) -> tuple[tuple[LineEdit, ...], tuple[str, ...]]:
    """The edits, and sentences on what must be done otherwise."""
    if not changes or not (given.wanted or given.locked):
        return (), ()
    pins = " ".join(f"{change.name}=={change.after}" for change in changes if change.after)
    if not given.wanted:
        return (), (f"A lock file is not edited by hand: require {pins} in the project, and lock it again.",)
    edits: list[LineEdit] = []
    advice = []
    for change in changes:
        listed = [wanted for wanted in given.wanted if wanted.name == change.name]
        opposed = [
            one
            for one in (*given.constraints, *given.overrides)
            if one.name == change.name and not admits(one.specifier, change.after or "")
        ]
        edits += [_edit(wanted, change.after) for wanted in (*listed, *(opposed if change.after else ()))]
        if change.after and not listed:
            edits.append(LineEdit(str(given.wanted[0].line.file), None, None, f"{change.name}=={change.after}"))
        if change.after and any(wanted.hashes for wanted in given.wanted):
            advice.append("The file holds hashes: generate them again for the lines that change.")
    return tuple(edit for edit in edits if edit.before != edit.after), tuple(dict.fromkeys(advice))


def _edit(wanted: Wanted, version: str | None) -> LineEdit:
    """The line keeps its extras, its marker and its comment."""
    line = wanted.line
    before = line.text
    if line.number and not line.file.endswith(".toml"):
        before = addresses.redact(read_text(line.file).split("\n")[line.number - 1].strip())
    if version is None:
        return LineEdit(str(line.file), line.number, before, None)
    named = None if wanted.url else _RANGE.match(before)
    after = f"{named[1]}=={version}{before[named.end() :]}" if named else f"{wanted.name}=={version}"
    return LineEdit(str(line.file), line.number, before, after)
