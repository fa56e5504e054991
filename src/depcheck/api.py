"""The functions of the public API."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from depcheck.model import Report
from depcheck.progress import silent
from depcheck.request import Request
from depcheck.settings.text import with_pipes_read

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from depcheck.comparison.model import Difference
    from depcheck.diagnosis.model import Diagnosis
    from depcheck.repair.plan import Plan

_Path = str | os.PathLike[str]


class _Options(TypedDict, total=False):
    requirements: _Path | Iterable[_Path]
    extras: str | Iterable[str]
    all_extras: bool
    groups: str | Iterable[str]
    packages: str | Iterable[str]
    entries: str | Iterable[str]
    sources: _Path | Iterable[_Path]
    all: bool
    with_requirements: str | Iterable[str]
    no_deps: bool
    launch: str | None
    launch_file: _Path | None
    service: str | None
    model: _Path | None
    gpu: str | None
    driver: str | None
    python: str | None
    python_version: str | None
    python_platform: str | None
    index_url: str | None
    installer: str | None
    offline: bool
    allow_build: bool
    fetch_native: bool
    allow_change: str | Iterable[str]
    rules: _Path | Iterable[_Path]
    confirm: bool
    no_cache: bool
    cache_dir: _Path | None
    jobs: int | None


def scan(target: _Path | None = None, **options: Unpack[_Options]) -> Report:
    """What is broken in an environment, an image or a requirements set.

    The options are those of `depcheck scan`. No config file is read. Raises `CannotCheck` if there is no verdict.
    """
    from depcheck import pipeline

    return pipeline.scan(_request(target, options))


def fix(
    target: _Path | None = None, *, fail_on: Literal["error", "warning"] = "error", **options: Unpack[_Options]
) -> Plan:
    """The smallest change that cures the findings at or above `fail_on`. Nothing is installed."""
    from depcheck.repair import search

    return search.fix(_request(target, options), silent, fail_on)


def why(
    log: _Path | None = None,
    target: _Path | None = None,
    *,
    text: str | None = None,
    plan: bool = True,
    **options: Unpack[_Options],
) -> Diagnosis:
    """What caused the failures in a log, and what cures them. Give the log's path, or its `text`.

    Raises `CannotCheck` if it holds no failure.
    """
    from depcheck.diagnosis import why as diagnosis
    from depcheck.logs import lines, reader

    if (log is None) == (text is None):
        raise TypeError("give either the path of a log or text=")
    rows = lines.read_lines(os.fspath(log)) if log is not None else lines.split_lines(text or "")
    return diagnosis.why(reader.read_log(rows), _request(target, options), wants_plan=plan)


def diff(old: _Path, new: _Path, **options: Unpack[_Options]) -> Difference:
    """What changes between two environments, images or requirements files. The options hold for both."""
    from depcheck.comparison import diff as comparison

    return comparison.diff(os.fspath(old), os.fspath(new), _request(None, options))


def _request(target: _Path | None, options: _Options) -> Request:
    values = {"target": target, **options}
    return with_pipes_read(Request(**{name: _frozen(name, value) for name, value in values.items()}))


def _frozen(name: str, value: Any) -> Any:
    if getattr(Request, name, None) == ():
        many = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(_frozen("", each) for each in (value if many else [value]))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
