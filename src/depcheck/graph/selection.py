"""What the user means to run."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Selection:
    """With no packages, entries or `everything`, the default roots apply."""

    packages: tuple[str, ...] = ()  # distributions, every module of which is a root
    entries: tuple[str, ...] = ()  # modules that load at start-up; functions of their distributions are followed
    later_entries: tuple[str, ...] = ()  # the same, for modules that load on first use
    sources: tuple[str, ...] = ()  # folders of the user's own code, in the environment's tree
    everything: bool = False
    # Modules, and all below them, that an import in a function or a string does not lead to.
    ruled_out: frozenset[str] = frozenset()
    # The files and lines of imports in functions that a launch's options do not lead to.
    idle_imports: tuple[tuple[str, int], ...] = ()
    # Distributions that are default roots even when something requires them.
    always: tuple[str, ...] = ()
    startup_groups: tuple[str, ...] = ()  # of the entry points that an installed engine calls as it starts
