"""One installed distribution."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from packaging.requirements import Requirement

from depcheck.model import Package

Result = TypeVar("Result")


@dataclass(frozen=True)
class EntryPoint:
    group: str
    name: str
    module: str
    attribute: str | None = None
    extras: tuple[str, ...] = ()


class RecordedFile(NamedTuple):
    digest: str  # as RECORD has it ("sha256=…"), or empty
    size: int | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Distribution:
    name: str  # canonical
    version: str  # as written, valid or not
    location: str  # the search-path entry that holds its metadata
    metadata_path: str
    requirements: Sequence[Requirement] = ()  # all that it declares, markers unevaluated
    extras: tuple[str, ...] = ()
    requires_python: str | None = None
    entry_points: tuple[EntryPoint, ...] = ()
    files: Mapping[str, RecordedFile] = field(default_factory=dict)  # by absolute path; empty with no record
    owned_paths: tuple[str, ...] = ()  # packages and modules that it owns with no record: editable, egg, Debian
    installer: str | None = None
    origin: str | None = None  # the requirement line or image layer that brought it in
    unreadable: str | None = None  # why its code is not at hand; imports from it are then unknown
    editable: bool = False
    flaws: tuple[str, ...] = ()  # what of its metadata could not be read
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def package(self) -> Package:
        return Package(self.name, self.version)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """For what is slow to derive from it. The environments that `fix` tries share nearly all distributions."""
        if key not in self._derived:
            self._derived[key] = work()
        result: Result = self._derived[key]
        return result
