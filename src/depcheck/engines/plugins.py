"""The distributions that plug into an engine through entry points."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from depcheck.environment.distribution import Distribution, EntryPoint
from depcheck.environment.model import Environment


def plugged_in(environment: Environment, groups: Iterable[str]) -> list[tuple[Distribution, EntryPoint]]:
    """The entry points in groups that match any of these patterns."""
    patterns = tuple(groups)
    return [
        (distribution, entry_point)
        for distribution in environment.installed.values()
        for entry_point in distribution.entry_points
        if any(fnmatchcase(entry_point.group, pattern) for pattern in patterns)
    ]
