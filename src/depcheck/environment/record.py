"""The files that a distribution installed, as its RECORD lists them."""

from __future__ import annotations

import csv
import posixpath
from collections.abc import Iterator, KeysView, Mapping
from functools import cached_property

from depcheck.environment.distribution import RecordedFile


class Record(Mapping[str, RecordedFile]):
    """By absolute path. Parsed on first use, since a large stack records 70,000 files."""

    def __init__(self, folder: str, text: str) -> None:
        self._folder = folder.rstrip("/")
        self._text = text

    def __getitem__(self, path: str) -> RecordedFile:
        digest, _, size = self._rows[path].partition(",")
        return RecordedFile(digest, int(size) if size.isdecimal() and len(size) < 20 else None)

    def __contains__(self, path: object) -> bool:
        return path in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def keys(self) -> KeysView[str]:
        return self._rows.keys()

    @cached_property
    def _rows(self) -> dict[str, str]:
        """Each path with its "digest,size"."""
        rows = {}
        text = self._text.replace("\\", "/") if ".dist-info\\" in self._text else self._text  # as written on Windows
        for line in text.replace("\r", "\n").split("\n"):
            path, _, rest = _unquoted(line) if '"' in line else line.partition(",")
            if "," not in rest:
                continue
            if path.startswith((".", "/")) or "/." in path or "//" in path:
                rows[posixpath.normpath(posixpath.join(self._folder or "/", path))] = rest
            else:
                rows[f"{self._folder}/{path}"] = rest
        return rows


def looks_whole(text: str) -> bool:
    """Whether the text has the shape of a RECORD: three fields a row, to the last row."""
    last_row = text[-4096:].rstrip().rpartition("\n")[2]
    return "\0" not in text and last_row.count(",") >= 2


def _unquoted(line: str) -> tuple[str, str, str]:
    try:
        path, *rest = next(csv.reader([line]))
    except csv.Error:
        return "", "", ""
    return path, ",", ",".join(rest)
