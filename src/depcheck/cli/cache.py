"""`depcheck cache`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from depcheck.cli.invocation import request_from
from depcheck.cli.outputs import outputs_from
from depcheck.errors import CannotCheck
from depcheck.limits import MEBIBYTE
from depcheck.queries import store
from depcheck.reports.json_report import SCHEMA, dump
from depcheck.reports.lines import Line
from depcheck.settings.locations import cache_folder

_DOWNLOADS = "index"


def run(arguments: Namespace) -> int:
    outputs = outputs_from(arguments, ("json",))
    folder = cache_folder(request_from(arguments))
    assert folder is not None  # this command has no --no-cache
    before = store.usage(folder)
    if arguments.action == "clear":
        _clear(folder)
    size = store.usage(folder)
    downloads = store.usage(folder / _DOWNLOADS)
    cleared = f"Cleared {_size(before - size)}. " if arguments.action == "clear" else ""
    sentence = f"{cleared}{folder} holds {_size(size)}" + (
        f", {_size(downloads)} of it downloads." if downloads else "."
    )
    document = {"schema": SCHEMA, "folder": str(folder), "bytes": size, "download_bytes": downloads}
    outputs.deliver(lambda: [Line(text=sentence)], lambda _: dump(document))
    return 0


def _clear(folder: Path) -> None:
    # --cache-dir can name any folder, and a subfolder with no tag is the user's own.
    ours = [_DOWNLOADS] if (folder / _DOWNLOADS / "CACHEDIR.TAG").is_file() else []
    try:
        store.clear(folder, *ours)
    except OSError as problem:
        raise CannotCheck(f"cannot clear {folder}: {problem.strerror}") from problem


def _size(number: int) -> str:
    return f"{number / MEBIBYTE:,.1f} MiB"
