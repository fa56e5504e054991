"""A source project as the wheel that it would build, where that can be told without building it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from packaging.utils import canonicalize_name

from depcheck.index.source_files import SourceFiles
from depcheck.index.source_metadata import Statement, statements
from depcheck.trees.wheel import Member, Pack, member_of

Value = TypeVar("Value")

UNKNOWN_VERSION = "unknown"

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".proto", ".py.in")
_NOT_PACKAGES = {"test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "scripts", "tools"}
_BUILD = "; pass --allow-build to build it"


def pack_of_sources(files: SourceFiles) -> Pack:
    said = statements(files)
    name = _first(one.name for one in said) or ""
    requirements = _first(one.requirements for one in said)
    folder, tops = _layout(files, said, name)
    shipped = {
        path.removeprefix(folder): data
        for path, data in files.items()
        if path.startswith(folder) and re.split(r"[./]", path.removeprefix(folder))[0] in tops
    }
    unreadable = _why_unsound(said, shipped, tops)
    described = metadata_members(
        name,
        _first(one.version for one in said) or UNKNOWN_VERSION,
        requirements or (),
        _first(one.requires_python for one in said),
        {
            "entry_points.txt": "" if unreadable else _first(one.entry_points for one in said) or "",
            "top_level.txt": "\n".join(tops),
        },
    )
    return Pack(
        (*described, *(() if unreadable else members_of(shipped))),
        unreadable=unreadable and unreadable + _BUILD,
        caveat=f"only a build would tell what it requires{_BUILD}" if requirements is None and not unreadable else None,
    )


def members_of(files: SourceFiles) -> list[Member]:
    return [Member(path, 0, 0) if data is None else member_of(path, data) for path, data in files.items()]


def metadata_members(
    name: str,
    version: str,
    requirements: Sequence[str] = (),
    requires_python: str | None = None,
    more: dict[str, str] | None = None,
) -> list[Member]:
    """The dist-info folder of a distribution that came in no wheel."""
    extras = sorted({extra for line in requirements for extra in re.findall(r"""extra *== *['"]([\w.-]+)""", line)})
    headers = [
        ("Metadata-Version", "2.1"),
        ("Name", name),
        ("Version", version),
        *([("Requires-Python", requires_python)] if requires_python else []),
        *(("Provides-Extra", extra) for extra in extras),
        *(("Requires-Dist", line) for line in requirements),
    ]
    texts = {"METADATA": "".join(f"{key}: {' '.join(value.split())}\n" for key, value in headers), **(more or {})}
    folder = "-".join(re.sub(r"[^A-Za-z0-9.+]+", "_", part) for part in (canonicalize_name(name), version))
    return [member_of(f"{folder}.dist-info/{file}", text.encode(errors="replace")) for file, text in texts.items()]


def _first(values: Iterable[Value | None]) -> Value | None:
    return next((value for value in values if value is not None), None)


def _layout(files: SourceFiles, said: Sequence[Statement], name: str) -> tuple[str, tuple[str, ...]]:
    """The folder that holds what gets installed, and the top-level names in it."""
    stated = _first(one.package_folder for one in said)
    folders = ["src/", ""] if stated is None else [f"{stated}/".lstrip("./")]
    tops = _first(one.top_level or None for one in said)
    for folder in folders:
        below = [path.removeprefix(folder) for path in files if path.startswith(folder) and path.endswith(".py")]
        present = {path.partition("/")[0].removesuffix(".py") for path in below}
        packages = {path.partition("/")[0] for path in below if path.count("/") == 1 and path.endswith("/__init__.py")}
        named = {top for top in present if canonicalize_name(top) == canonicalize_name(name)}
        # Where nothing is stated, build back ends take a folder's packages, or the one named after the project.
        found = tops or tuple(sorted(named | (packages - _NOT_PACKAGES)))
        if present.intersection(found):
            return folder, found
    return "", tops or ()


def _why_unsound(said: Sequence[Statement], shipped: SourceFiles, tops: Sequence[str]) -> str | None:
    if any(one.customised for one in said) or any(path.endswith(_COMPILED) for path in shipped):
        return "it has no wheel for the target, and its build compiles or generates code"
    present = {re.split(r"[./]", path)[0] for path in shipped}
    if not tops or not present.issuperset(tops):
        return "it has no wheel for the target, and only a build would tell which modules it installs"
    if any(data is None and path.endswith(".py") for path, data in shipped.items()):
        return "some of its sources are links, or cannot be read"
    return None
