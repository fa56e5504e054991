"""The libraries that each distribution ships, and which of them a string in its code can mean."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property

from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.facts.digests import is_library

_SHORTEST_FIXED_PART = 3  # of a pattern; "lib*.so" says nothing about which library is meant


class Shipped:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.by = cache(self._libraries)

    def _libraries(self, distribution: Distribution) -> list[str]:
        """As recorded, so a file may be gone."""
        walked = (path for folder in distribution.owned_paths for path in self._environment.tree.walk(folder))
        return sorted(filter(is_library, {*distribution.files, *walked}))

    def named(self, name: str) -> list[tuple[Distribution, str]]:
        return self._by_name.get(name, [])

    def other_versions(self, name: str) -> list[tuple[Distribution, str]]:
        """For libcudart.so.12, the shipped libcudart.so.13."""
        stem = name.partition(".so")[0] + ".so."
        return [found[0] for other, found in self._by_name.items() if other.startswith(stem) and other != name]

    def meant_by(self, distribution: Distribution, words: Iterable[str]) -> tuple[str, ...]:
        stems = set(_stems(words))
        suffixes = self._environment.python.extension_suffixes
        return tuple(
            path
            for path in (self.by(distribution) if stems else ())
            if (".cpython-" not in path or path.endswith(suffixes[0])) and _answers_to(posixpath.basename(path), stems)
        )

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Distribution, str]]]:
        index: dict[str, list[tuple[Distribution, str]]] = {}
        for distribution in self._environment.installed.values():
            for path in self.by(distribution):
                index.setdefault(posixpath.basename(path), []).append((distribution, path))
        return index


def _stems(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        stem, _, suffix = posixpath.basename(word).partition(".")
        is_telling = "*" not in stem or len(stem.removeprefix("lib").replace("*", "")) >= _SHORTEST_FIXED_PART
        if stem and is_telling and (not suffix or {"so", "*"} & set(suffix.split(".")) or suffix.endswith("*")):
            yield stem


def _answers_to(file_name: str, stems: set[str]) -> bool:
    stem = file_name.partition(".")[0]
    names = (stem, stem.removeprefix("lib"))
    return not stems.isdisjoint(names) or any(
        fnmatchcase(name, glob) for glob in stems if "*" in glob for name in names
    )
