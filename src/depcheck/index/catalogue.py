"""The packages that can be had for one target: their releases, their metadata and their sources."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.environment.declared import Declared
from depcheck.environment.model import Environment
from depcheck.index import addresses
from depcheck.index.building import build
from depcheck.index.configuration import Sources
from depcheck.index.download_cache import DownloadCache
from depcheck.index.downloads import Downloads
from depcheck.index.finder import FileFinder
from depcheck.index.http import Client
from depcheck.index.installer import Installer, choose_installer
from depcheck.index.limited_releases import within_settings
from depcheck.index.platforms import Platform
from depcheck.index.releases import Release, group_releases, parse_version
from depcheck.index.remote_file import Unavailable
from depcheck.index.source_files import read_folder
from depcheck.index.source_metadata import headers_of
from depcheck.index.source_project import pack_of_sources
from depcheck.request import Request
from depcheck.settings.locations import cache_folder
from depcheck.trees.wheel import Pack, SparseWheel, WheelFile, WholeWheel, is_kept
from depcheck.trees.zip_directory import BadArchive


@dataclass(frozen=True)
class Metadata:
    name: str
    version: str
    requirements: Sequence[Requirement] = ()
    extras: tuple[str, ...] = ()
    requires_python: str | None = None


class Contents(NamedTuple):
    pack: Pack
    whole: WholeWheel | None = None
    sparse: SparseWheel | None = None


class Catalogue:
    """Safe to use from several threads. `metadata` and `contents` raise Unavailable for one bad package."""

    def __init__(self, request: Request, platform: Platform, installer: Installer) -> None:
        folder = cache_folder(request)
        self.platform = platform
        self.installer = installer
        self.sources = installer.sources
        self.built: set[str] = set()
        self.is_too_new: dict[Release, bool] = {}  # what uv has said of its cut-off date
        self._request = request
        self._connection = installer.connection
        self._cache = DownloadCache(folder / "index" if folder else None)
        self._client = Client(installer.connection, installer.logins, self.sources.trusted_hosts)
        self._finder = FileFinder(installer, self._client, self._cache, offline=request.offline)
        self._downloads = Downloads(self._client, self._cache, offline=request.offline)
        self._layers: dict[str, list[tuple[Release, ...]]] = {}
        self._releases: dict[str, tuple[Release, ...]] = {}
        self._metadata: dict[str, Metadata] = {}
        self._source_packs: dict[tuple[str, str | None], Pack] = {}

    def layers(self, name: str) -> list[tuple[Release, ...]]:
        """The releases of each index, or pool of indexes, that the installer draws on, in its order."""
        if name not in self._layers:
            self._layers.setdefault(name, self._grouped(name, None))
        return self._layers[name]

    def releases(self, name: str) -> tuple[Release, ...]:
        """Oldest first. Nothing for a project that no index has."""
        if name not in self._releases:
            self._releases[name] = _merged(self.layers(name))
        return self._releases[name]

    def matching(self, name: str, allowed: SpecifierSet) -> tuple[Release, ...]:
        """As `releases`, for one question: a large stack lists 150,000 files, too many to rank and keep."""
        return _merged(self._grouped(name, allowed))

    def release(self, name: str, version: str) -> Release | None:
        number = parse_version(version)
        return next((release for release in self.releases(name) if release.number == number), None)

    def metadata(self, release: Release) -> Metadata:
        if release.file is None:
            raise Unavailable(f"it {release.obstacle}")
        key = f"{release.file.identity}:{release.subdirectory}"
        if key not in self._metadata:
            data = self._downloads.metadata(release.file) if release.has_wheel else self._sources(release).metadata()
            self._metadata[key] = _checked(_parse(data), release)
        return self._metadata[key]

    def contents(self, release: Release, *, binaries: bool = False, sparse: bool = False) -> Contents:
        """`sparse` is for a look at a few source files."""
        if release.file is None:
            raise Unavailable(f"it {release.obstacle}")
        rest = None
        if release.has_wheel and sparse:
            pack, rest = self._downloads.sparse_wheel(release.file, limits.SPARSE_WHEEL_BYTES)
        else:
            pack = self._downloads.wheel(release.file) if release.has_wheel else self._sources(release)
        try:
            _checked(_parse(pack.metadata()), release)
        except BadArchive as problem:
            raise Unavailable(f"its wheel {problem}") from problem
        wants_whole = binaries and release.has_wheel and pack.has_binaries
        return Contents(pack, self._downloads.whole_wheel(release.file) if wants_whole else None, rest)

    def files(self, release: Release, paths: Collection[str]) -> dict[str, bytes]:
        """A few source files, by their paths in the archive. Those that the release lacks are left out."""
        if release.file and release.has_wheel:
            pack, sparse = self._downloads.sparse_wheel(release.file, small=0)
        else:
            pack, sparse = self.contents(release).pack, None
        wanted = (one for one in pack.members if one.path in paths and is_kept(one.path, one.size))
        try:
            return {one.path: WheelFile(one, sparse=sparse).open().read() for one in wanted}
        except OSError as problem:
            raise Unavailable(str(problem.strerror)) from problem

    def close(self) -> None:
        self._client.close()
        self._cache.trim()

    def _grouped(self, name: str, allowed: SpecifierSet | None) -> list[tuple[Release, ...]]:
        grouped = (group_releases(name, files, self.platform, allowed) for files in self._finder.layers(name))
        return [within_settings(releases, self.sources, self.platform) for releases in grouped]

    def _sources(self, release: Release) -> Pack:
        assert release.file is not None
        key = (release.file.identity, release.subdirectory)
        if key not in self._source_packs:
            self._source_packs[key] = self._read_sources(release)
        return self._source_packs[key]

    def _read_sources(self, release: Release) -> Pack:
        assert release.file is not None
        url = release.file.url
        path = addresses.local_path(url) if addresses.is_local(url) else None
        is_folder = path is not None and os.path.isdir(path)
        is_repository = "+" in url.partition(":")[0] or url.startswith("git:")
        if self._request.allow_build:
            return self._build(release, is_archive=not is_folder and not is_repository)
        if is_repository:
            raise Unavailable("it comes from a repository, which is not cloned without --allow-build")
        if path is None or not is_folder:
            return self._downloads.sdist(release.file, release.subdirectory)
        try:
            return pack_of_sources(read_folder(os.path.join(path, release.subdirectory or "")))
        except (BadArchive, OSError) as problem:
            raise Unavailable(f"its folder cannot be read: {problem}") from problem

    def _build(self, release: Release, *, is_archive: bool) -> Pack:
        assert release.file is not None
        offline = self._request.offline
        self.built.add(release.name or release.file.filename)
        if not is_archive:
            return build(release, None, self.sources, self._connection, offline=offline)
        with self._downloads.whole_sdist(release.file) as remote:
            return build(release, remote.download(limits.SDIST_BYTES), self.sources, self._connection, offline=offline)


@contextmanager
def open_catalogue(
    request: Request, platform: Platform, of_files: Sources | None = None, target: Environment | None = None
) -> Iterator[Catalogue]:
    """`of_files` holds the index options of the files of `-r`. `target` is what would be installed into."""
    installer = choose_installer(request, platform, of_files or Sources(), target)
    catalogue = Catalogue(request, replace(platform, heeds_python_caps=installer.name == "pip"), installer)
    try:
        yield catalogue
    finally:
        catalogue.close()


def _merged(layers: Sequence[tuple[Release, ...]]) -> tuple[Release, ...]:
    """Each version comes from the first layer that has a file of it for the target."""
    ranked = sorted((release for layer in layers for release in layer), key=lambda release: release.file is None)
    by_number = {release.number: release for release in reversed(ranked)}
    return tuple(by_number[number] for number in sorted(by_number))


def _parse(data: bytes) -> Metadata:
    headers = headers_of(data.decode("utf-8", "replace"))

    def values(key: str) -> list[str]:
        return [" ".join(str(value).split()) for value in headers.get_all(key, ())]

    name, version, requires_python = (next(iter(values(key)), "") for key in ("Name", "Version", "Requires-Python"))
    requirements = Declared(values("Requires-Dist"))
    extras = tuple(values("Provides-Extra"))
    return Metadata(canonicalize_name(name.replace(" ", "-")), version, requirements, extras, requires_python or None)


def _checked(metadata: Metadata, release: Release) -> Metadata:
    """An installer refuses a file whose metadata names something else. Local parts often differ, and harmlessly."""
    stated, listed = parse_version(metadata.version), parse_version(release.version)
    is_other_version = stated and listed and parse_version(stated.public) != parse_version(listed.public)
    if not metadata.name:
        raise Unavailable("only a build would tell its name; pass --allow-build to build it")
    if (release.name and metadata.name != release.name) or (is_other_version and release.has_wheel):
        raise Unavailable(f"its file holds {metadata.name[:100]} {metadata.version[:100]}")
    return metadata
