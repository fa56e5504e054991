"""The stack behind a log that comes with no target, as far as the log and the index tell it."""

from __future__ import annotations

from collections.abc import Sequence

from packaging.utils import canonicalize_name

from depcheck.diagnosis.code import Code, module_of
from depcheck.diagnosis.fingerprints import fitting_releases
from depcheck.diagnosis.history import Shelf
from depcheck.diagnosis.model import Inference
from depcheck.diagnosis.stack import Stack, spellings
from depcheck.index.installing import fetch, install, stand_in
from depcheck.index.releases import Release
from depcheck.index.requirements_environment import empty_environment
from depcheck.logs.model import Frame, Log
from depcheck.model import Package
from depcheck.repair.versions import readable
from depcheck.settings.package_rules import package_rules
from depcheck.settings.version_ranges import admits

_IDENTIFIED = 3  # distributions of one traceback, from the innermost frame outwards
_STAND_INS = 16  # distributions that are fetched only to see whether they define something


class InferredStack(Stack):
    """Its environment holds the releases that fit the frames, and the names and versions that the log states."""

    is_complete = False

    def __init__(self, log: Log, tracebacks: Sequence[Sequence[Frame]], shelf: Shelf) -> None:
        self.inferences: list[Inference] = []
        self.notices: list[str] = []
        self._log = log
        self._shelf = shelf
        self._codes: dict[str, Code | None] = {}
        self._alternatives: dict[str, Sequence[Release]] = {}
        self._by_letters = {name.replace("-", ""): name for name in log.versions}
        frames = [frame for traceback in tracebacks for frame in traceback]
        self._in_frames = {name for frame in frames if (name := self._name_at(frame.path))}
        stated = [stand_in(name, version, "the log only names it") for name, version in log.versions.items()]
        self.environment = install(empty_environment(shelf.catalogue.platform, "the log"), stated)
        for name in dict.fromkeys(name for traceback in tracebacks for name in self._innermost(traceback)):
            with shelf.tolerating():
                self._identify(name, [frame for frame in frames if self._name_at(frame.path) == name])

    def alternatives(self, name: str) -> Sequence[Release]:
        return self._alternatives.get(name, ())

    def package(self, name: str) -> Package:
        """Images lag behind the index, so of several releases the oldest is assumed. The newest lends its code."""
        releases = self.alternatives(name)
        return Package(name, releases[0].version) if releases else super().package(name)

    def others(self) -> Sequence[str]:
        return [name for name, one in self.environment.installed.items() if not one.unreadable]

    def place(self, path: str) -> tuple[str, Package] | None:
        name, files = self._name_at(path), spellings(path)
        if name is None:
            return None
        code = self.code(name) if name in self.others() else None
        return next((file for file in files if code and file in code.files), files[-1]), self.package(name)

    def owner(self, module: str, importer: str | None) -> Package | None:
        name = self._name_of(module)
        return self.package(name) if name in self._in_frames or name in self._log.versions else None

    def code(self, name: str, importer: str | None = None) -> Code | None:
        if name not in self._codes:
            if name in self.others():
                self._codes[name] = Code(self.package(name), lambda: self.environment)
            elif len(self._codes) < _STAND_INS:
                self._codes[name] = None
                with self._shelf.tolerating():
                    self._codes[name] = self._stand_in(name, importer)
        return self._codes.get(name)

    def _stand_in(self, name: str, importer: str | None) -> Code | None:
        ranges = [one.specifier for one in self.requirements(importer) if canonicalize_name(one.name) == name]
        releases = [] if self._shelf.problem else self._shelf.releases(name)
        allowed = [one for one in releases if all(admits(each, one.version) for each in ranges)] or releases
        if len({one.number.release[:2] for one in allowed}) == 1:
            allowed = releases  # so tight a pin would have prevented the failure, had it been kept
        code = self._shelf.code(self._stated_release(name) or allowed[-1]) if allowed else None
        return code if code and code.files else None

    def _identify(self, name: str, frames: Sequence[Frame]) -> None:
        if self._shelf.problem:
            return
        if release := self._stated_release(name):
            self.inferences.append(Inference(name, (self._log.versions[name],), "stated"))
        elif fitting := fitting_releases(self._shelf, name, frames):
            self.inferences.append(Inference(name, tuple(one.version for one in fitting), "frames"))
            self._alternatives[name] = fitting if len(fitting) > 1 else ()
            release = fitting[-1]
        else:
            self.notices.append(
                f"No release of {name} that was read fits the frames. It may be patched, or have another name."
            )
            return
        self.environment = install(self.environment, [fetch(readable(release), self._shelf.catalogue)])

    def _stated_release(self, name: str) -> Release | None:
        """A vendor's label is dropped: the index has the sources that the vendor built."""
        version = self._log.versions.get(name)
        return self._shelf.catalogue.release(name, version.partition("+")[0]) if version else None

    def _innermost(self, traceback: Sequence[Frame]) -> list[str]:
        names = (self._name_at(frame.path) for frame in reversed(traceback) if frame.text)
        return list(dict.fromkeys(filter(None, names)))[:_IDENTIFIED]

    def _name_at(self, path: str) -> str | None:
        files = spellings(path)
        return self._name_of(module_of(files[-1])) if files and files[-1].partition("/")[0][:1].isidentifier() else None

    def _name_of(self, module: str) -> str:
        """One name for each module. The index is not searched for others."""
        top = canonicalize_name(module.partition(".")[0].strip("_"))
        return package_rules().distribution_of(module) or self._by_letters.get(top.replace("-", ""), top)
