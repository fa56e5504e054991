"""A copy of an installed environment in which the Python files have another layout."""

from __future__ import annotations

import base64
import csv
import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.layouts.rewriting import DEFAULT_RATE, ChangedTree, Unparsable, rewrite


class Copied(NamedTuple):
    rewritten: int
    unparsable: list[str]  # left alone, since this Python cannot parse them
    failed: list[str]  # left alone, since the rewriter changed their tree

    def __str__(self) -> str:
        return (
            f"{self.rewritten} files rewritten; left alone: {len(self.unparsable)} that do not parse, "
            f"{len(self.failed)} whose tree would change"
        )


class _Stamp(NamedTuple):
    """A file as RECORD describes it."""

    digest: str
    size: str


def rewritten_copy(venv: Path, copy: Path, wanted: Iterable[Path], seed: int, rate: float = DEFAULT_RATE) -> Copied:
    """With the `wanted` files in another layout. `copy` must not exist.

    Its other files are hard links to the original's: never write into them.
    """
    shutil.copytree(venv, copy, symlinks=True, copy_function=_link, ignore=shutil.ignore_patterns("__pycache__"))
    files = [Path(folder, name) for folder, _, names in os.walk(copy) for name in names]
    inside = (copy / file.relative_to(venv) for file in wanted if file.is_relative_to(venv))
    sources = sorted(
        file for file in inside if file.suffix in (".py", ".pyi") and file.is_file() and not file.is_symlink()
    )
    results = [_rewrite_file(file, seed, rate) for file in sources]
    outcomes = dict(zip(sources, results, strict=True))
    changes = {os.path.normpath(file): result for file, result in outcomes.items() if isinstance(result, tuple)}
    for file in files:
        if file.name == "RECORD" and file.parent.suffix == ".dist-info":
            _update_record(file, changes)

    def left_alone(why: type[Exception]) -> list[str]:
        return sorted(str(file.relative_to(copy)) for file, result in outcomes.items() if result is why)

    return Copied(len(changes), left_alone(Unparsable), left_alone(ChangedTree))


def _link(original: str, copy: str) -> None:
    try:
        os.link(original, copy)
    except OSError:  # another file system
        shutil.copy2(original, copy)


def _rewrite_file(file: Path, seed: int, rate: float) -> tuple[_Stamp, _Stamp] | type[Exception]:
    old = file.read_bytes()
    try:
        new = rewrite(old, seed, rate)
    except (Unparsable, ChangedTree) as problem:
        return type(problem)
    file.unlink()
    file.write_bytes(new)
    return _stamp(old), _stamp(new)


def _stamp(content: bytes) -> _Stamp:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return _Stamp(f"sha256={digest}", str(len(content)))


def _update_record(record: Path, changes: dict[str, tuple[_Stamp, _Stamp]]) -> None:
    """Only what was true is brought up to date, so a file that another distribution overwrote still looks so."""
    with record.open(newline="", encoding="utf-8", errors="surrogateescape") as stream:
        rows = list(csv.reader(stream))
    for row in rows:
        if len(row) == 3 and (change := changes.get(os.path.normpath(record.parents[1] / row[0]))):
            row[1:] = [new if said == old else said for said, old, new in zip(row[1:], *change, strict=True)]
    record.unlink()
    with record.open("w", newline="", encoding="utf-8", errors="surrogateescape") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)
