"""The files of an sdist or of a project's folder. Nothing is extracted to disk."""

from __future__ import annotations

import lzma
import os
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from depcheck import limits
from depcheck.trees import zip_directory
from depcheck.trees.local import LocalTree
from depcheck.trees.zip_directory import BadArchive

SourceFiles = dict[str, bytes | None]  # by relative path; None for a file that is only listed

_Listed = tuple[str, int, Callable[[], bytes] | None]
_READ = re.compile(r"\.(py|pyi|pth|toml|cfg)$|(^|/)PKG-INFO$|\.egg-info/\w+\.txt$")
_NOT_SOURCES = ("__pycache__", "node_modules", "site-packages")


def read_archive(file: IO[bytes], subdirectory: str | None) -> SourceFiles:
    """Paths are relative to the project, which is inside the archive's one top folder."""
    file.seek(0)
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    try:
        files = _collect(_zip_members(file) if is_zip else _tar_members(file))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError) as problem:
        raise BadArchive(f"is not a valid archive ({str(problem).splitlines()[0]})") from problem
    except RecursionError as problem:
        raise BadArchive("has too long a chain of headers") from problem
    tops = {path.partition("/")[0] for path in files}
    top = tops.pop() if len(tops) == 1 and all("/" in path for path in files) else ""
    prefix = "".join(f"{part.strip('/')}/" for part in (top, subdirectory) if part)
    return {path.removeprefix(prefix): data for path, data in files.items() if path.startswith(prefix)}


def read_folder(folder: str, *, is_installed: bool = False) -> SourceFiles:
    """A checkout also holds what no package comes from, such as hidden folders and virtual environments."""
    return _collect(_folder_members(folder, is_installed))


def _collect(members: Iterable[_Listed]) -> SourceFiles:
    files: SourceFiles = {}
    kept = 0
    for count, (name, size, read) in enumerate(members):
        path = posixpath.normpath(name)
        if count >= limits.SDIST_MEMBERS:
            raise BadArchive(f"has more than {limits.SDIST_MEMBERS:,} members")
        if path.startswith(("/", "../")):
            raise BadArchive(f"holds the unsafe path {path[:200]!r}")
        files[path] = None
        if read and size <= limits.SOURCE_FILE_BYTES and (_READ.search(path) or ".dist-info/" in path):
            kept += size
            if kept > limits.WHEEL_SOURCES_BYTES:
                raise BadArchive(f"holds more than {limits.WHEEL_SOURCES_BYTES // limits.MEBIBYTE} MiB of sources")
            files[path] = read()
    return files


class _BoundedHeaders(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        # tarfile reads a long name or a pax header into memory, whatever its size.
        if self.size < 0 or (not self.isreg() and self.size > limits.MEBIBYTE):
            raise BadArchive("has a header of an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def _tar_members(file: IO[bytes]) -> Iterator[_Listed]:
    with tarfile.open(fileobj=file, mode="r:*", tarinfo=_BoundedHeaders) as archive:
        for count, member in enumerate(archive):
            if member.offset_data + member.size > limits.SDIST_EXPANDED_BYTES or count > 2 * limits.SDIST_MEMBERS:
                raise BadArchive(f"expands to more than {limits.SDIST_EXPANDED_BYTES // limits.MEBIBYTE} MiB")
            if not member.isdir():
                data = archive.extractfile(member) if member.isreg() else None
                yield member.name, member.size, data.read if data else None


def _zip_members(file: IO[bytes]) -> Iterator[_Listed]:
    def read(start: int, end: int) -> bytes:
        file.seek(start)
        return file.read(end - start)

    def content(entry: zip_directory.Entry) -> bytes:
        chunks = zip_directory.packed_chunks(read, entry)
        return b"".join(zip_directory.expand(chunks, entry.method, entry.size, entry.crc))

    for entry in zip_directory.read_directory(read, file.seek(0, os.SEEK_END)).entries:
        yield entry.path, entry.size, partial(content, entry)


def _folder_members(folder: str, is_installed: bool) -> Iterator[_Listed]:
    tree = LocalTree()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if is_installed or _may_hold_sources(parent, name))
        # os.walk does not enter a linked folder. Listing it as an unread source keeps the project from looking whole.
        links = [f"{name}/__init__.py" for name in folders if os.path.islink(os.path.join(parent, name))]
        yield from ((os.path.relpath(os.path.join(parent, name), folder), 0, None) for name in links)
        for path in (os.path.join(parent, name) for name in sorted(names)):
            if info := tree.info(path):
                read = partial(tree.read, path) if os.access(path, os.R_OK) else None
                yield os.path.relpath(path, folder), info.size, read


def _may_hold_sources(parent: str, name: str) -> bool:
    is_environment = any(os.path.exists(os.path.join(parent, name, sign)) for sign in ("pyvenv.cfg", "conda-meta"))
    return not name.startswith(".") and name not in _NOT_SOURCES and not is_environment
