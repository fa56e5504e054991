"""A plan as something to paste: one shell line, or the lines to change in requirements files."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence

from depcheck.environment.model import Environment
from depcheck.index import addresses
from depcheck.index.catalogue import Catalogue
from depcheck.index.inputs import read_inputs
from depcheck.index.wanted import Wanted
from depcheck.model import Change
from depcheck.repair.plan import LineEdit
from depcheck.request import Request
from depcheck.settings.text import read_text
from depcheck.settings.version_ranges import admits

_RANGE = re.compile(r"([\w.-]+(?:\s*\[[^\]]*\])?)[^;#\\]*?(?=\s*[;#\\]|\s+--|$)")


def install_command(changes: Sequence[Change], environment: Environment, request: Request) -> str | None:
    """With `--no-deps` and every pin, so that the installer adds no ideas of its own."""
    python = environment.python.executable or "python{}.{}".format(*environment.python.version)
    is_pinned_set = environment.kind == "requirements"
    has_pip = is_pinned_set or "pip" in environment.installed
    tool, where = ([python, "-m", "pip"], []) if has_pip else (["uv", "pip"], ["--python", python])
    if environment.python.executable is None and not is_pinned_set:
        where += ["--target", environment.site_folders[0]]
    if environment.kind != "venv" and environment.tree.kind(f"{environment.python.stdlib}/EXTERNALLY-MANAGED"):
        where += ["--break-system-packages"]
    steps = []
    if removed := [change.name for change in changes if change.after is None]:
        removal = [*tool, "uninstall", *(["-y"] if has_pip else []), *where]
        steps.append(["uv", "pip", "uninstall", *where, *removed] if "--target" in where else [*removal, *removed])
    if pins := [f"{change.name}=={change.after}" for change in changes if change.after]:
        options = ["--no-deps"]
        if any(change.before == change.after for change in changes):
            options.append("--force-reinstall")
        if request.index_url:
            options += ["--index-url", addresses.redact(addresses.as_url(request.index_url))]
        # pip's --target leaves the old release's metadata behind, and uv's does not.
        steps.append([*(["uv", "pip"] if "--target" in where else tool), "install", *where, *options, *pins])
    return " && ".join(map(shlex.join, steps)) or None


def line_edits(
    changes: Sequence[Change], request: Request, catalogue: Catalogue
) -> tuple[tuple[LineEdit, ...], tuple[str, ...]]:
    """The edits, and sentences on what must be done otherwise."""
    files = [path for path in request.requirements if os.path.isfile(path)]
    if not files or not changes:
        return (), ()
    given = read_inputs(files, catalogue.platform)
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
            edits.append(LineEdit(given.wanted[0].line.file, None, None, f"{change.name}=={change.after}"))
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
        return LineEdit(line.file, line.number, before, None)
    named = None if wanted.url else _RANGE.match(before)
    after = f"{named[1]}=={version}{before[named.end() :]}" if named else f"{wanted.name}=={version}"
    return LineEdit(line.file, line.number, before, after)
