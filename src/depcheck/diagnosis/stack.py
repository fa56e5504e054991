"""The packages that a log's program ran with, and the place of each frame among them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from depcheck.diagnosis.code import Code
from depcheck.environment.model import Environment
from depcheck.index.releases import Release
from depcheck.logs.model import Frame, file_in_site, is_standard_path
from depcheck.model import STDLIB, Package
from depcheck.modules.stdlib import is_standard
from depcheck.settings.engines import load_engines
from depcheck.settings.package_rules import package_rules


@dataclass(frozen=True)
class Site:
    """A frame, placed. One with no package is in the user's own code."""

    frame: Frame
    file: str | None = None
    package: Package | None = None

    @property
    def name(self) -> str | None:
        return self.package.name if self.package else None


NOWHERE = Site(Frame("", 0))  # for a last line that was pasted without its frames


def spellings(path: str) -> list[str]:
    """The names that findings may have for a frame's file. Nothing for the user's own."""
    file = file_in_site(path)
    if file is None:  # images install their engine from a checkout
        packages = "|".join(engine.package for engine in load_engines())
        found = re.fullmatch(rf".*/(?:{packages}|python)/((?:{packages})/.+)", path)
        file = found[1] if found else None
    if file is None:
        return []
    # Markdown takes the underscores of `__init__.py` for bold type.
    return list(dict.fromkeys([file, re.sub(r"(?<=/)\**(init|main)\**\.py$", r"__\1__.py", file)]))


def is_same_line(frame: Frame, source: bytes) -> bool:
    """Whether a file has the frame's text on its line, whatever a forum did to blanks and underscores."""
    lines = source.splitlines()
    return 0 < frame.line <= len(lines) and bare(lines[frame.line - 1].decode(errors="replace")).startswith(
        bare(frame.text)
    )


def bare(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9()=.,]|<\w+>", "", text)


class Stack(ABC):
    environment: Environment  # the distributions whose version is known
    is_complete = True  # whether those are all that were installed

    @abstractmethod
    def place(self, path: str) -> tuple[str, Package] | None:
        """A library file's name and owner."""

    @abstractmethod
    def code(self, name: str, importer: str | None = None) -> Code | None:
        """Where the version is not known, the newest release that the importer allows stands in for it."""

    @abstractmethod
    def owner(self, module: str, importer: str | None) -> Package | None:
        """Who provides a module that is not standard, as far as that shows."""

    def alternatives(self, name: str) -> Sequence[Release]:
        """Where a distribution may have been any of several releases, those. The first is assumed."""
        return ()

    def others(self) -> Sequence[str]:
        """All the distributions whose code costs no download."""
        return list(self.environment.installed)

    def sites(self, frames: Sequence[Frame]) -> list[Site]:
        """Those of the standard library and of compiled code say nothing of who is at fault, and are left out."""
        sites = []
        for frame in frames:
            if frame.path.endswith((".pyx", ".pxd", ".pxi")) or is_standard_path(frame.path):
                continue
            sites.append(Site(frame, *(self.place(frame.path) or ())))
        return sites

    def package(self, name: str) -> Package:
        known = self.environment.distribution(name)
        return known.package if known else Package(name)

    def provider(self, module: str, importer: str | None) -> Package | None:
        if is_standard(module.partition(".")[0]):
            return Package(STDLIB, self.environment.python.full_version)
        return self.owner(module, importer) or self.expected_owner(module, importer)

    def expected_owner(self, module: str, importer: str | None) -> Package | None:
        """By name alone: from the rules, or from what the importer declares."""
        top = canonicalize_name(module.partition(".")[0])
        declared = [name for name in self.declared(importer) if name in (top, f"py{top}", f"python-{top}")]
        name = next(iter(declared), None) or package_rules().distribution_of(module)
        return self.package(name) if name else None

    def requirements(self, name: str | None) -> Sequence[Requirement]:
        """With those of every extra."""
        known = self.environment.installed.get(name or "")
        return known.requirements if known else ()

    def declared(self, name: str | None) -> list[str]:
        return list(dict.fromkeys(canonicalize_name(one.name) for one in self.requirements(name)))

    def builds_on(self, name: str, file: str | None, other: str) -> bool:
        """Whether a distribution requires another, or imports it in this file. An extra may be only for its tests."""
        if any(canonicalize_name(one.name) == other for one in self.environment.requirements.get(name, ())):
            return True
        code = self.code(name)
        owners = (self.provider(one.module, name) for one in code.imports(file).values()) if code and file else ()
        return any(owner and owner.name == other for owner in owners)

    def code_at(self, site: Site) -> Code | None:
        """The very release that a frame ran in."""
        code = self.code(site.package.name) if site.package and site.package.version else None
        return code if code and site.file and is_same_line(site.frame, code.source(site.file)) else None

    def neighbours(self, site: Site, sites: Sequence[Site], *, anywhere: bool = True) -> Iterator[str]:
        """The distributions whose objects a frame may hold, the likeliest first."""
        code = self.code_at(site)
        modules = [origin.module for origin in code.imports(site.file).values()] if code and site.file else []
        imported = (self.provider(module, site.name) for module in dict.fromkeys(modules))
        names = [
            *(other.name for other in reversed(sites)),
            *(package.name for package in imported if package),
            *(canonicalize_name(one.name) for one in self.environment.requirements.get(site.name or "", ())),
        ]
        names += self.others() if anywhere else ()
        yield from (name for name in dict.fromkeys(names) if name and name != STDLIB)


class InstalledStack(Stack):
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._codes: dict[str, Code] = {}

    def place(self, path: str) -> tuple[str, Package] | None:
        entries = self.environment.search_path
        # An editable install is outside site-packages, at the same path in the log as in the target.
        editable = [path[len(entry) + 1 :] for entry in entries if path.startswith(f"{entry}/")]
        files = spellings(path) or editable
        for file in files:
            if owner := self._owner_of_file(file):
                return file, owner
        if not file_in_site(path):
            return None
        top = files[-1].partition("/")[0].partition(".")[0]
        return files[-1], self.owner(top, None) or self.expected_owner(top, None) or Package(canonicalize_name(top))

    def code(self, name: str, importer: str | None = None) -> Code | None:
        if name not in self._codes and name in self.environment.installed:
            self._codes[name] = Code(self.package(name), lambda: self.environment)
        return self._codes.get(name)

    def owner(self, module: str, importer: str | None) -> Package | None:
        while module:
            stem = module.replace(".", "/")
            if owner := self._owner_of_file(f"{stem}/__init__.py") or self._owner_of_file(f"{stem}.py"):
                return owner
            module = module.rpartition(".")[0]
        return None

    def _owner_of_file(self, file: str) -> Package | None:
        tree = self.environment.tree
        for path in (f"{entry}/{file}" for entry in self.environment.search_path):
            if (owners := self.environment.owners(path)) and (info := tree.info(path)):
                # Of two distributions that claim a file, the one that wrote it last has its size on record.
                return max(owners, key=lambda one: path in one.files and one.files[path].size == info.size).package
        return None
