"""Where depcheck keeps its own data."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from depcheck.request import Request


def shipped_rules() -> Path:
    """The `rules/` folder: inside the package in a wheel, at the top level in a checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "rules"
    return packaged if packaged.is_dir() else package.parents[1] / "rules"


def cache_folder(request: Request) -> Path | None:
    """The root of every cache, or None when none may be read or written."""
    if request.no_cache:
        return None
    if chosen := request.cache_dir or os.environ.get("DEPCHECK_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("depcheck")


@contextmanager
def cache_for_one_run(request: Request) -> Iterator[Request]:
    """Under `no_cache`, the scans of one command still share their work, in a temporary folder."""
    import tempfile

    with ExitStack() as stack:
        if request.no_cache:
            with suppress(OSError):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="depcheck-"))
                request = replace(request, no_cache=False, cache_dir=folder)
        yield request
