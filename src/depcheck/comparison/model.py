"""The result of `diff`, as frozen values."""

from __future__ import annotations

from dataclasses import dataclass

from depcheck.model import Finding, Report, Unchecked


@dataclass(frozen=True)
class PackageChange:
    """None is "not installed". Equal versions mean that the files differ, as after a vendor's patch."""

    name: str
    before: str | None
    after: str | None
    causes: tuple[str, ...] = ()  # ids of the new findings in which it has a part


@dataclass(frozen=True)
class EngineChange:
    engine: str
    kind: str  # "flag", "variable", or a registry such as "tool parser"
    went: tuple[str, ...]
    came: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Notes are in none of the three lists of findings."""

    old: Report
    new: Report
    introduced: tuple[Finding, ...]  # and those that became errors, or moved to start-up
    cured: tuple[Finding, ...]
    unchanged: tuple[Finding, ...]
    packages: tuple[PackageChange, ...]  # those that cause a new finding first
    engines: tuple[EngineChange, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()  # of the new target, and what could not be compared
