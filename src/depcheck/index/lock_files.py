"""pylock.toml, uv.lock and poetry.lock: the packages that each would install on the target."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from depcheck.errors import CannotCheck
from depcheck.index import addresses
from depcheck.index.configuration import Sources
from depcheck.index.pages import IndexFile, file_at
from depcheck.index.platforms import Platform
from depcheck.index.project_file import poetry_marker, poetry_range
from depcheck.index.wanted import Line, RequirementSet, Wanted, applies

Table = Mapping[str, Any]


@dataclass(frozen=True)
class LockFile:
    """Each reader takes the main dependencies: no extras and no development groups."""

    path: str
    text: str
    document: Table
    platform: Platform

    def read_pylock(self) -> RequirementSet:
        self._require(self.document["lock-version"], "1", self.document.get("requires-python"))
        if (environments := self.document.get("environments")) and not any(map(self._holds, environments)):
            raise CannotCheck(f"{self.path} was not locked for {self.platform}")
        locked = []
        for package, line in self._numbered("packages"):
            if not self._holds(package.get("marker")):
                continue
            direct = package.get("archive") or package.get("directory") or package.get("vcs")
            listed = [*package.get("wheels", ()), *filter(None, [package.get("sdist")])]
            wanted = self._wanted(
                package, line, [self._file(one, one.get("hashes", {}).get("sha256")) for one in listed]
            )
            if direct:
                location = self._url(direct.get("url") or direct["path"])
                url = f"{direct['type']}+{location}@{direct['commit-id']}" if "vcs" in package else location
                wanted = replace(wanted, url=url, subdirectory=direct.get("subdirectory"))
            locked.append(wanted)
        return RequirementSet(locked=tuple(locked))

    def read_uv_lock(self) -> RequirementSet:
        self._require(self.document["version"], "1", self.document.get("requires-python"))
        numbered = self._numbered("package")
        by_name: dict[str, list[Table]] = {}
        for package, _ in numbered:
            by_name.setdefault(package["name"], []).append(package)
        projects = [one for one, _ in numbered if "." in (one["source"].get("editable"), one["source"].get("virtual"))]
        manifest = self.document.get("manifest", {})
        named = [*manifest.get("members", ()), *(one["name"] for one in manifest.get("requirements", ()))]
        pending = [(one, "") for one in projects or [one for name in named for one in by_name.get(name, ())]]
        reached: set[tuple[int, str]] = set()
        while pending:
            package, extra = pending.pop()
            if (id(package), extra) in reached:
                continue
            reached.add((id(package), extra))
            edges = (
                package.get("optional-dependencies", {}).get(extra, ()) if extra else package.get("dependencies", ())
            )
            for edge in filter(lambda edge: self._holds(edge.get("marker")), edges):
                # An edge names a version and a source only where the lock holds several of one name.
                for one in by_name[edge["name"]]:
                    if all(edge[key] == one.get(key) for key in ("version", "source") if key in edge):
                        pending += [(one, asked) for asked in ("", *edge.get("extra", ()))]
        own = {id(one) for one in projects}
        return RequirementSet(
            locked=tuple(
                self._from_uv(package, line)
                for package, line in numbered
                if (id(package), "") in reached and id(package) not in own and "virtual" not in package["source"]
            )
        )

    def read_poetry_lock(self) -> RequirementSet:
        numbered = self._numbered("package")
        needed = self._needed_in_poetry([package for package, _ in numbered])
        locked, indexes = [], {}
        for package, line in numbered:
            if id(package) not in needed:
                continue
            wanted, source = self._wanted(package, line, ()), package.get("source", {})
            hashes = {one["hash"][7:] for one in package.get("files", ()) if one["hash"].startswith("sha256:")}
            if source.get("type") == "legacy":
                indexes[wanted.name] = source["url"]
            elif source:
                reference = source.get("resolved_reference")
                url = f"git+{source['url']}@{reference}" if source["type"] == "git" else self._url(source["url"])
                wanted = replace(wanted, url=url, subdirectory=source.get("subdirectory"))
            locked.append(replace(wanted, hashes=frozenset(hashes)))
        return RequirementSet(locked=tuple(locked), sources=Sources(project_urls=indexes))

    def _needed_in_poetry(self, packages: list[Table]) -> set[int]:
        main = [one for one in packages if "main" in one.get("groups", [one.get("category", "main")])]
        if any("groups" in one for one in packages):
            markers = ((one, one.get("markers")) for one in main)
            return {
                id(one)
                for one, marker in markers
                if self._holds(marker.get("main") if isinstance(marker, dict) else marker)
            }
        # Before lock version 2.1, markers stand on the edges alone.
        main = [one for one in main if not one.get("optional") and self._suits(one.get("python-versions", "*"))]
        by_name: dict[str, list[Table]] = {}
        for package in main:
            by_name.setdefault(canonicalize_name(package["name"]), []).append(package)
        required = {canonicalize_name(name) for one in main for name in one.get("dependencies", {})}
        pending = [name for name in by_name if name not in required]
        needed: dict[str, Table] = {}
        while pending:
            name = pending.pop()
            if name in by_name and name not in needed:
                needed[name] = by_name[name][-1]
                edges = needed[name].get("dependencies", {}).items()
                pending += [canonicalize_name(other) for other, edge in edges if self._edge_holds(edge)]
        return set(map(id, needed.values()))

    def _edge_holds(self, edge: Any) -> bool:
        if isinstance(edge, list):
            return any(map(self._edge_holds, edge))
        # A package that only an extra needs is in the lock because something asked for that extra.
        return isinstance(edge, str) or self._holds(re.sub(r'extra == "[^"]*"', 'os_name != ""', poetry_marker(edge)))

    def _suits(self, pythons: str) -> bool:
        return any(self.platform.meets(",".join(poetry_range(option))) for option in pythons.split("||"))

    def _from_uv(self, package: Table, line: int | None) -> Wanted:
        source = package["source"]
        if "registry" not in source:
            location = source.get("url") or source.get("path") or source.get("directory") or source.get("editable")
            url = self._url(location) if location else "git+" + source["git"].partition("?")[0].partition("#")[0]
            url += "" if location else "@" + source["git"].rpartition("#")[2]
            return replace(self._wanted(package, line, ()), url=url, subdirectory=source.get("subdirectory"))
        listed = [*package.get("wheels", ()), *filter(None, [package.get("sdist")])]
        # The files of a registry that is a folder are given relative to it.
        placed = [{**one, "path": os.path.join(source["registry"], one.get("path", ""))} for one in listed]
        return self._wanted(
            package, line, [self._file(one, one.get("hash", "").partition("sha256:")[2]) for one in placed]
        )

    def _wanted(self, package: Table, line: int | None, files: Iterable[IndexFile]) -> Wanted:
        name, version = canonicalize_name(package["name"], validate=True), package.get("version")
        pin = f"=={version}" if version else ""
        return Wanted(
            name=name, line=Line(self.path, line, name + pin), specifier=SpecifierSet(pin), files=tuple(files)
        )

    def _file(self, table: Table, sha256: str | None) -> IndexFile:
        size = table.get("size")
        file = file_at(self._url(table.get("url") or table["path"]), sha256, size if isinstance(size, int) else None)
        return msgspec.structs.replace(file, filename=str(table.get("name") or table.get("filename") or file.filename))

    def _url(self, location: str) -> str:
        return addresses.as_url(location, os.path.dirname(self.path))

    def _numbered(self, key: str) -> list[tuple[Table, int | None]]:
        packages = self.document.get(key, [])
        lines = [number + 1 for number, line in enumerate(self.text.split("\n"), 1) if line.strip() == f"[[{key}]]"]
        return [(one, lines[place] if len(lines) == len(packages) else None) for place, one in enumerate(packages)]

    def _holds(self, marker: str | None) -> bool:
        # pylock.toml tests sets, which `packaging` takes only in recent releases.
        def member(match: re.Match[str]) -> str:
            chosen = self.document.get("default-groups", ()) if match[3] == "dependency_groups" else ()
            is_in = canonicalize_name(match[1]) in map(canonicalize_name, chosen)
            return 'os_name != ""' if is_in != bool(match[2]) else 'os_name == ""'

        text = re.sub(r"""["']([^"']*)["']\s*(not\s+)?in\s+(extras|dependency_groups)""", member, marker or "")
        return not text or applies(Marker(text), self.platform)

    def _require(self, version: object, major: str, pythons: str | None) -> None:
        if str(version).partition(".")[0] != major:
            raise CannotCheck(f"{self.path} has the lock version {version}, and only {major} is understood")
        self.platform.require(pythons, self.path)
