"""In which release of the provider the trouble began, or ended."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from depcheck.diagnosis.code import Code
from depcheck.diagnosis.suspicion import Probe
from depcheck.errors import CannotCheck
from depcheck.index.catalogue import Catalogue
from depcheck.index.installing import fetch, install
from depcheck.index.releases import Release, parse_version
from depcheck.index.requirements_environment import empty_environment
from depcheck.model import Package
from depcheck.progress import Progress
from depcheck.repair.ladder import first_passing
from depcheck.repair.versions import readable
from depcheck.settings.engines import load_engines


class Shelf:
    """The index's releases, as code to read."""

    def __init__(self, catalogue: Catalogue, progress: Progress) -> None:
        self.catalogue = catalogue
        self.progress = progress
        self.problem: str | None = None  # why the index could not be asked

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        """Much can be said of a log with no index at all."""
        try:
            yield
        except CannotCheck as problem:
            self.problem = self.problem or str(problem)

    def releases(self, name: str) -> list[Release]:
        """The final ones, oldest first. Where there are wheels, old sdists are not worth their download."""
        listed = [one for one in self.catalogue.releases(name) if not all(file.yanked for file in one.files)]
        final = [one for one in listed if not one.number.is_prerelease] or listed
        # What needs a newer Python is neither the culprit nor a cure. But a newer engine comes in a whole new image.
        while len(final) > 1 and final[-1].unmet_python and name not in (one.distribution for one in load_engines()):
            final.pop()
        return [one for one in final if any(file.is_wheel for file in one.files)] or final

    def code(self, release: Release) -> Code:
        empty = empty_environment(self.catalogue.platform, str(release))
        return Code(
            Package(release.name, release.version), lambda: install(empty, [fetch(readable(release), self.catalogue)])
        )

    def test(self, probe: Probe) -> Callable[[Release], bool | None]:
        """Only the verdicts are kept, as a release's sources may take a hundred megabytes."""
        verdicts: dict[Release, bool | None] = {}

        def verdict(release: Release) -> bool | None:
            if release not in verdicts:
                self.progress(f"Reading {release}", len(verdicts), None)
                verdicts[release] = probe(self.code(release))
            return verdicts[release]

        return verdict


@dataclass(frozen=True)
class History:
    releases: Sequence[Release]  # from the one that was seen to pass next to one that fails, away from that one
    passes: Callable[[Release], bool]
    edge: str  # "first" or "last"; empty when no release was seen to fail

    def sentence(self, quality: str) -> str:
        if not self.edge:
            return f"{self.releases[0]} {quality}"
        return f"{self.releases[0]} is the {self.edge} release that {quality}"


def search(shelf: Shelf, provider: Package, probe: Probe) -> History | None:
    """Strides grow, so a release that passes between two that fail can be missed. None when none was seen to pass."""
    releases, verdict = shelf.releases(provider.name), shelf.test(probe)

    def passes(release: Release) -> bool:
        return verdict(release) is True

    current = parse_version(provider.version or "")
    newer = [one for one in releases if current is not None and one.number > current]
    older = [one for one in reversed(releases) if current is None or one.number < current]
    if newer and passes(newer[-1]):
        return History(newer[first_passing(newer, passes) or 0 :], passes, "first")
    place = first_passing(older, passes)
    if place is None and older and verdict(older[-1]) is None:
        # The oldest releases lack the function altogether. Its first form, just after them, may be the one that passes.
        end = first_passing(older, lambda release: verdict(release) is None)
        place = first_passing(older[:end], passes)
    if place is None:
        return None
    if place or current:
        return History(older[place:], passes, "last")
    end = first_passing(older, lambda release: not passes(release))
    return History(older, passes, "") if end is None else History(older[:end][::-1], passes, "first")
