"""`depcheck versions`: which releases of a distribution provide a name."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby

from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.index.catalogue import Catalogue, open_catalogue
from depcheck.index.installing import Arrival, fetch, install
from depcheck.index.parallel import in_parallel
from depcheck.index.platforms import choose_platform
from depcheck.index.releases import Release
from depcheck.index.requirements_environment import empty_environment
from depcheck.progress import Progress, silent
from depcheck.queries.store import Store
from depcheck.repair.plan import NameHistory, Rejection, ReleaseRange
from depcheck.request import Request
from depcheck.resolve.linker import Linker
from depcheck.settings.locations import cache_folder
from depcheck.trees.wheel import SparseWheel

_AT_ONCE = 12


def provider_ranges(distribution: str, dotted_name: str, request: Request, progress: Progress = silent) -> NameHistory:
    """Every release is read, since a name can come, go and come back."""
    name, dotted = canonicalize_name(distribution.strip()), dotted_name.strip().replace(":", ".")
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise CannotCheck(f"{distribution!r} is not the name of a distribution")
    if not all(part.isidentifier() for part in dotted.split(".")):
        raise CannotCheck(f"{dotted_name!r} is not a dotted name, such as package.module.function")
    platform, _ = choose_platform(request, None)
    with open_catalogue(request, platform) as catalogue, closing(Store(cache_folder(request))) as store:
        releases = catalogue.releases(name)
        if not releases:
            raise CannotCheck(f"the index has no distribution named {name}")
        skipped = _skipped(releases)
        wanted = [readable(release) for release in releases if release not in skipped]
        answers: list[ReleaseRange] = []
        for release, arrival in _fetched(wanted, catalogue, request):
            progress(f"Reading {name}", len(answers), len(wanted))
            answers.append(_answer(release, arrival, dotted, catalogue, store))
    runs = groupby(answers, key=lambda answer: (answer.status, answer.reason))
    return NameHistory(
        distribution=name,
        name=dotted,
        python="{}.{}".format(*platform.python.version),
        platform=f"{platform.python.platform}-{platform.python.machine}",
        ranges=tuple(ReleaseRange(status, tuple(one.first for one in run), reason) for (status, reason), run in runs),
        skipped=tuple(Rejection(name, release.version, skipped[release]) for release in releases if release in skipped),
    )


def has_name(environment: Environment, dotted: str, store: Store) -> bool | None:
    """None when that cannot be told."""
    return {"present": True, "missing": False}.get(Linker(environment, store).resolve_dotted(dotted).status)


def _skipped(releases: Sequence[Release]) -> dict[Release, str]:
    has_final = any(not release.number.is_prerelease for release in releases)
    skipped = {one: "is a pre-release" for one in releases if one.number.is_prerelease and has_final}
    skipped |= {one: "is yanked" for one in releases if all(file.yanked for file in one.files)}
    too_old = [release for release in releases if release not in skipped][: -limits.HISTORY_RELEASES]
    return skipped | dict.fromkeys(too_old, f"is older than the {limits.HISTORY_RELEASES} releases that are read")


def readable(release: Release) -> Release:
    """Where the target has no wheel, one for another Python or platform holds the same sources."""
    wheels = [file for file in release.files if file.is_wheel]
    if release.has_wheel or (release.file and not wheels):
        return release
    return replace(
        release, file=max(wheels or release.files, key=lambda file: ("linux" in file.filename, file.filename))
    )


def _fetched(releases: Sequence[Release], catalogue: Catalogue, request: Request) -> Iterator[tuple[Release, Arrival]]:
    """A look-up waits for one file after another. So those that the last one read are fetched ahead, side by side."""

    def fetch_with(likely: Collection[str], release: Release) -> Arrival:
        arrival = fetch(release, catalogue, binaries=request.fetch_native, sparse=not request.fetch_native)
        if arrival.contents.sparse:
            arrival.contents.sparse.fetch_ahead(likely)
        return arrival

    last: SparseWheel | None = None
    for start in range(0, len(releases), _AT_ONCE):
        batch = releases[start : start + _AT_ONCE]
        arrivals = in_parallel(partial(fetch_with, last.paths_read if last else ()), batch)
        yield from zip(batch, arrivals, strict=True)
        last = arrivals[-1].contents.sparse


def _answer(release: Release, arrival: Arrival, dotted: str, catalogue: Catalogue, store: Store) -> ReleaseRange:
    versions = (release.version,)
    if reason := arrival.contents.pack.unreadable:
        return ReleaseRange("unknown", versions, reason)
    environment = install(empty_environment(catalogue.platform, str(release)), [arrival])
    answer = Linker(environment, store).resolve_dotted(dotted)
    has_foreign_binaries = arrival.contents.pack.has_binaries and release not in catalogue.releases(release.name)
    if answer.status == "missing" and has_foreign_binaries and _may_be_compiled(arrival, dotted):
        return ReleaseRange("unknown", versions, "it may be in a binary, and there is no wheel for the target")
    return ReleaseRange(answer.status, versions, answer.reason if answer.status == "unknown" else None)


def _may_be_compiled(arrival: Arrival, dotted: str) -> bool:
    modules = (
        one.path.partition(".")[0] for one in arrival.contents.pack.members if one.path.endswith((".so", ".pyd"))
    )
    return any(f"{dotted}.".startswith(module.replace("/", ".") + ".") for module in modules)
