"""Read .pth files as site.py does, running none of their lines."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass

from depcheck import limits
from depcheck.environment.python import Python
from depcheck.trees.base import Tree


@dataclass(frozen=True)
class PthFile:
    path: str
    entries: tuple[str, ...] = ()  # absolute, whether they exist or not
    code: tuple[str, ...] = ()
    problem: str | None = None


def read_pth_files(tree: Tree, folder: str, python: Python) -> list[PthFile]:
    return [
        _read(tree, folder, name, python)
        for name, kind in sorted(tree.listing(folder).items())
        if name.endswith(".pth") and kind == "file" and not (name.startswith(".") and _skips_hidden(python))
    ]


def _read(tree: Tree, folder: str, name: str, python: Python) -> PthFile:
    path = posixpath.join(folder, name)
    encoding = "utf-8-sig" if _is_at_least(python, {12: 4}, 13) else "utf-8"
    try:
        text = tree.read(path, limits.METADATA_LIST_BYTES).decode(encoding, "surrogateescape")
    except OSError as problem:
        return PthFile(path, problem=f"cannot be read: {problem.strerror or problem}")
    entries, code = [], []
    for line in text.replace("\r", "\n").split("\n"):
        if line.startswith(("import ", "import\t")):
            code.append(line.rstrip())
        elif line.strip() and not line.startswith("#"):
            entries.append(posixpath.normpath(posixpath.join(folder, line.rstrip())))
    return PthFile(path, tuple(entries), tuple(code))


def _skips_hidden(python: Python) -> bool:
    return _is_at_least(python, {8: 19, 9: 19, 10: 14, 11: 8, 12: 2}, 13)


def _is_at_least(python: Python, backports: dict[int, int], minor: int) -> bool:
    """Whether it has a change of 3.`minor` that went back to these micro releases of earlier lines."""
    first = backports.get(python.version[1])
    return python.version >= (3, minor) or (first is not None and (python.micro is None or python.micro >= first))
