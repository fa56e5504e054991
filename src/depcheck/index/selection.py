"""From what is wanted to the releases that an installer would take."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from depcheck.errors import CannotCheck
from depcheck.index import addresses
from depcheck.index.catalogue import Catalogue, Metadata
from depcheck.index.pages import file_at
from depcheck.index.parallel import in_parallel
from depcheck.index.releases import Release, parse_version, release_of, wheel_identity
from depcheck.index.remote_file import Unavailable
from depcheck.index.resolver import Problem, resolve
from depcheck.index.source_project import UNKNOWN_VERSION
from depcheck.index.wanted import Wanted, applies
from depcheck.progress import Progress
from depcheck.settings.version_ranges import admits


def with_names(listed: Sequence[Wanted], catalogue: Catalogue) -> list[Wanted]:
    """A bare path or URL gets the name of its project, or failing that, of its last part."""
    return [wanted if wanted.name else replace(wanted, name=_direct(wanted, catalogue).name) for wanted in listed]


def take(
    listed: Sequence[Wanted],
    catalogue: Catalogue,
    progress: Progress,
    *,
    no_deps: bool,
    installed: Mapping[str, Metadata] = MappingProxyType({}),
    constraints: Sequence[Wanted] = (),
    overrides: Sequence[Wanted] = (),
) -> list[Release]:
    """One release for each project that is named, and for all that they require, unless the installed one will do."""
    groups = _by_project(listed, constraints)
    if no_deps:
        due = [group for name, group in groups.items() if not _satisfies(installed.get(name), group)]
        return in_parallel(lambda group: _take(group, catalogue), due, "Reading the index", progress)
    special = [group for name, group in groups.items() if _needs_settling(group, installed.get(name))]
    settled = {one.name: one for one in in_parallel(lambda group: _take(group, catalogue), special)}
    versions = {name: one.version for name, one in installed.items() if name not in groups}
    versions |= {name: one.version for name, one in settled.items()}
    ignored = {name for name, version in versions.items() if parse_version(version) is None}
    problem = Problem(
        requirements=[wanted.requirement for wanted in listed],
        constraints=[replace(one, extras=frozenset()).requirement for one in constraints if one.name not in ignored],
        overrides=[one.requirement for one in overrides if one.name not in ignored],
        settled=settled,
        installed={name: one for name, one in installed.items() if parse_version(one.version) and name not in settled},
        ignored=ignored,
    )
    problem = replace(problem, requirements=[*problem.requirements, *_needs_of_unversioned(settled, groups, catalogue)])
    solution = resolve(problem, catalogue, progress)
    chosen = dict(settled)
    for name, version in solution.versions.items():
        is_kept = name in installed and parse_version(installed[name].version) == parse_version(version)
        if name not in settled and not is_kept and (release := catalogue.release(name, version)):
            chosen[name] = _with_hashes(release, groups.get(name, ()), catalogue)
    for name, requirer in solution.by_url.items():
        if name not in installed:
            chosen.setdefault(name, _absent(name, None, f"is required by {requirer} from a URL, which is not followed"))
    return list(chosen.values())


def _needs_of_unversioned(
    settled: Mapping[str, Release], groups: Mapping[str, Sequence[Wanted]], catalogue: Catalogue
) -> list[Requirement]:
    """uv cannot be offered a project whose version only a build would tell, so its needs are listed in its place."""
    needs = []
    for name, release in settled.items():
        if parse_version(release.version) is None and release.file is not None:
            extras = {"", *(extra for wanted in groups[name] for extra in wanted.extras)}
            try:
                declared = catalogue.metadata(release).requirements
            except Unavailable:
                continue
            needs += [
                Requirement(f"{canonicalize_name(one.name)}[{','.join(one.extras)}]{one.specifier}")
                for one in declared
                if not one.url and any(applies(one.marker, catalogue.platform, extra) for extra in extras)
            ]
    return needs


def _by_project(listed: Sequence[Wanted], constraints: Sequence[Wanted]) -> dict[str, list[Wanted]]:
    groups: dict[str, list[Wanted]] = {}
    for wanted in listed:
        groups.setdefault(wanted.name, []).append(wanted)
    for constraint in constraints:
        groups.get(constraint.name, []).append(constraint)
    return groups


def _satisfies(installed: Metadata | None, group: Sequence[Wanted]) -> bool:
    return installed is not None and all(not one.url and admits(one.specifier, installed.version) for one in group)


def _needs_settling(group: Sequence[Wanted], installed: Metadata | None) -> bool:
    """Whether the project comes from somewhere other than an index, or may be a vendor's build that none has."""
    return not _satisfies(installed, group) and any(one.url or one.files or "+" in (one.pinned or "") for one in group)


def _take(group: Sequence[Wanted], catalogue: Catalogue) -> Release:
    name = group[0].name
    pinned = next((one.pinned for one in group if one.pinned), None)
    if direct := next((one for one in group if one.url), None):
        return _direct(direct, catalogue)
    pins = [one.pinned for one in group if one.pinned]
    if pins and all(any(admits(one.specifier, pin) is False for one in group) for pin in pins):
        raise CannotCheck("these requirements contradict each other:\n" + "\n".join(str(one.line) for one in group))
    if pinned and (locked := next((one for one in group if one.files), None)):
        return release_of(name, pinned, locked.files, catalogue.platform)
    allowed = SpecifierSet(",".join(str(one.specifier) for one in group))
    matching = catalogue.matching(name, allowed)
    if not matching:
        in_range = f" in the range {allowed}" if allowed and not pinned else ""
        return _absent(name, pinned, f"is not on the index{in_range}")
    takes_prereleases = catalogue.sources.prereleases or bool(allowed.prereleases)
    best = max(
        matching,
        key=lambda one: (
            one.file is not None,
            not one.is_yanked,
            takes_prereleases or not one.number.is_prerelease,
            one.number,
        ),
    )
    return _with_hashes(best, group, catalogue)


def _with_hashes(release: Release, group: Sequence[Wanted], catalogue: Catalogue) -> Release:
    hashed = [wanted for wanted in group if wanted.hashes]
    if not hashed or release.file is None:
        return release
    hashes = frozenset.intersection(*(wanted.hashes for wanted in hashed)) or frozenset([""])
    narrowed = release_of(release.name, release.version, release.files, catalogue.platform, hashes)
    if narrowed.file is None:
        raise CannotCheck(f"{hashed[0].line}: no file for {catalogue.platform} has one of the hashes that it lists")
    return narrowed


def _direct(wanted: Wanted, catalogue: Catalogue) -> Release:
    assert wanted.url is not None
    try:
        file = file_at(wanted.url, next(iter(wanted.hashes)) if len(wanted.hashes) == 1 else None)
    except ValueError:
        raise CannotCheck(f"{wanted.line}: not a valid URL") from None
    wheel = wheel_identity(file.filename)
    version = wheel[1] if wheel else wanted.pinned or UNKNOWN_VERSION
    if addresses.is_local(file.url) and not os.path.exists(addresses.local_path(file.url)):
        # conda records where each package was built, and `pip freeze` prints that.
        if wanted.name and (wanted.is_frozen or "file:" in wanted.line.text):
            return _absent(wanted.name, version, "was built elsewhere, at a path that this machine lacks")
        raise CannotCheck(f"{wanted.line}: there is no such file or folder")
    if wheel:
        return release_of(wanted.name, version, [file], catalogue.platform)
    release = Release(name=wanted.name, version=version, file=file, subdirectory=wanted.subdirectory)
    try:
        metadata = catalogue.metadata(release)
    except Unavailable:
        last_part = re.findall(r"[A-Za-z0-9]+", file.filename.partition("@")[0].removesuffix(".git"))
        return replace(release, name=wanted.name or canonicalize_name("-".join(last_part) or "unnamed"))
    return replace(release, name=metadata.name, version=wanted.pinned or metadata.version)


def _absent(name: str, version: str | None, obstacle: str) -> Release:
    return Release(name=name, version=version or UNKNOWN_VERSION, obstacle=obstacle)
