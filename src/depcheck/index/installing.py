"""Lay releases over an environment as an installer would, writing nothing."""

from __future__ import annotations

import csv
import io
import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from depcheck.environment.distribution import Distribution
from depcheck.environment.layout import assemble
from depcheck.environment.metadata import read_distributions
from depcheck.environment.model import Environment
from depcheck.index.catalogue import Catalogue, Contents
from depcheck.index.releases import Release
from depcheck.index.remote_file import NotServed, Unavailable
from depcheck.index.source_project import metadata_members
from depcheck.model import Unchecked
from depcheck.trees.overlay import OverlayTree
from depcheck.trees.wheel import Pack, WheelFile, member_of, metadata_path


@dataclass(frozen=True, eq=False)
class Arrival:
    """A release with its files."""

    name: str
    contents: Contents
    origin: str | None = None
    is_essential: bool = False  # whether a pass means nothing if it cannot be read

    @property
    def lacks_binaries(self) -> bool:
        return self.contents.whole is None and self.contents.pack.has_binaries


def fetch(
    release: Release, catalogue: Catalogue, *, binaries: bool = False, sparse: bool = False, is_listed: bool = False
) -> Arrival:
    """A release that cannot be had or read arrives as a name and a version alone.

    That is essential for one that the user listed, and for a file on which the installer would fail too.
    """
    is_essential = is_listed and not release.is_local_build
    try:
        arrival = Arrival(release.name, catalogue.contents(release, binaries=binaries, sparse=sparse))
    except Unavailable as problem:
        arrival = stand_in(release.name, release.version, str(problem))
        is_essential |= release.has_wheel or isinstance(problem, NotServed)
    return replace(arrival, is_essential=is_essential)


def stand_in(name: str, version: str, reason: str, modules: Sequence[str] = ()) -> Arrival:
    members = metadata_members(name, version, more={"top_level.txt": "\n".join(modules)})
    return Arrival(name, Contents(Pack(tuple(members), unreadable=reason)))


def install(environment: Environment, arrivals: Sequence[Arrival], removed: Collection[str] = ()) -> Environment:
    """Each arrival replaces the installed distribution of its name. Of two files at one path, the later stays."""
    site = _writable_site(environment)
    names = {*removed, *(arrival.name for arrival in arrivals)}
    leaving = [one for name, one in environment.installed.items() if name in names]
    gone = [path for one in leaving for path in _paths(one)]
    files = {path: file for arrival in arrivals for path, file in _placed(arrival, site, environment)}
    tree = OverlayTree(environment.tree, files, gone, site)
    alone = OverlayTree(environment.tree, files, [site], site)
    read = {one.metadata_path: one for one in read_distributions(alone, site)}
    arrived = [_annotated(read[f"{site}/{_metadata_folder(arrival)}"], arrival, alone) for arrival in arrivals]
    subjects = {str(one.package) for one in leaving}
    unchecked = [one for one in environment.unchecked if one.subject not in subjects]
    for one, arrival in zip(arrived, arrivals, strict=True):
        if one.unreadable:
            unchecked.append(Unchecked(str(one.package), one.unreadable, arrival.is_essential, "packages"))
        unchecked += [Unchecked(str(one.package), flaw) for flaw in one.flaws]
    after = replace(
        environment,
        tree=tree,
        distributions=(*arrived, *(one for one in environment.distributions if one not in leaving)),
        unchecked=tuple(unchecked),
        base=environment.base or environment,
    )
    changes_startup = any(path.endswith((".pth", ".egg-link")) for path in (*files, *gone))
    return _with_startup_read(after, environment) if changes_startup else after


def _writable_site(environment: Environment) -> str:
    """The prefix's own folder: a user's site folder comes earlier on the path, but pip does not write there."""
    own = (site for site in environment.site_folders if site.startswith(f"{environment.prefix}/"))
    return next(own, environment.site_folders[0])


def _paths(distribution: Distribution) -> list[str]:
    return [*distribution.files, *distribution.owned_paths, distribution.metadata_path]


def _placed(arrival: Arrival, site: str, environment: Environment) -> Iterator[tuple[str, WheelFile]]:
    """Each member at its installed path, and a RECORD of those paths."""
    pack, whole, sparse = arrival.contents
    record = f"{site}/{_metadata_folder(arrival)}/RECORD"
    prefix = environment.prefix or posixpath.normpath(f"{site}/../../..")
    schemes = {"purelib": site, "platlib": site, "data": prefix, "scripts": f"{prefix}/bin"}
    rows = io.StringIO()
    writer = csv.writer(rows, lineterminator="\n")
    for member in pack.members:
        top, _, rest = member.path.partition("/")
        path = f"{site}/{member.path}"
        if top.endswith(".data") and "/" in rest:
            scheme, _, rest = rest.partition("/")
            path = posixpath.normpath(f"{schemes.get(scheme, f'{prefix}/include/{arrival.name}')}/{rest}")
        if path != record:
            writer.writerow([path.removeprefix(f"{site}/"), member.digest, member.size if member.digest else ""])
            yield path, WheelFile(member, whole, sparse)
    writer.writerow([record.removeprefix(f"{site}/"), "", ""])
    yield record, WheelFile(member_of(record, rows.getvalue().encode("utf-8", "surrogateescape")))


def _metadata_folder(arrival: Arrival) -> str:
    return posixpath.dirname(metadata_path(member.path for member in arrival.contents.pack.members))


def _annotated(found: Distribution, arrival: Arrival, tree: OverlayTree) -> Distribution:
    pack, site = arrival.contents.pack, found.location
    found = replace(found, origin=arrival.origin)
    if pack.unreadable is None:
        return replace(found, flaws=(*found.flaws, *filter(None, [pack.caveat])))
    modules = tree.text(f"{found.metadata_path}/top_level.txt").split()
    return replace(found, unreadable=pack.unreadable, files={}, owned_paths=tuple(f"{site}/{one}" for one in modules))


def _with_startup_read(after: Environment, before: Environment) -> Environment:
    """A `.pth` file came or went, so the search path is worked out again."""
    first_site = min(
        (before.search_path.index(site) for site in before.site_folders if site in before.search_path), default=0
    )
    stdlib = before.python.stdlib or "\0"
    python_path = [entry for entry in before.search_path[:first_site] if not entry.startswith(stdlib)]
    read = assemble(
        after.tree, after.python, after.site_folders, kind=after.kind, path=after.path, python_path=python_path
    )
    return replace(
        after,
        tree=read.tree,
        search_path=read.search_path,
        mapped_modules=read.mapped_modules,
        startup_lines=read.startup_lines,
    )
