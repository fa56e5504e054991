"""A whole scan's report, kept with all that the scan looked at, and given back only while none of that has changed."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from dataclasses import fields, replace

import msgspec

from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.model import Report
from depcheck.native.toolchain import TOOL_VARIABLES
from depcheck.queries.store import Store, whole_code_version
from depcheck.request import Request
from depcheck.trees.watched import Observations, WatchedTree

_METADATA_FILES = (
    "",
    "/METADATA",
    "/PKG-INFO",
    "/RECORD",
    "/entry_points.txt",
    "/requires.txt",
    "/installed-files.txt",
)
_NOT_DESCRIBED = ("tree", "distributions", "base")
_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class _Entry(msgspec.Struct, array_like=True):
    seen: Observations
    report: msgspec.Raw


class RememberedScan:
    def __init__(self, store: Store, environment: Environment, request: Request, choices: object) -> None:
        self._store, self._environment = store, environment
        self._tree = WatchedTree(environment.tree)
        self._key = _key(environment, request, choices) if store.is_open else ""

    @property
    def watched_environment(self) -> Environment:
        if not self._store.is_writable:
            return self._environment
        for distribution in self._environment.distributions:
            for name in _METADATA_FILES:
                self._tree.info(distribution.metadata_path + name)
        return replace(self._environment, tree=self._tree)

    @property
    def seen(self) -> Observations:
        return self._tree.seen

    def report(self) -> Report | None:
        entry = self._store.decoded(self._key, _Entry)
        if entry and entry.seen.still_hold(self._environment.tree):
            with suppress(msgspec.DecodeError):
                return msgspec.msgpack.decode(entry.report, type=Report)
        return None

    def keep(self, report: Report) -> None:
        if self._store.is_writable and not self.seen.met_trouble:
            with suppress(UnicodeEncodeError):  # a file name that is not UTF-8
                self._store.encode(self._key, _Entry(self.seen, msgspec.Raw(msgspec.msgpack.encode(report))))


def _key(environment: Environment, request: Request, choices: object) -> str:
    described = [getattr(environment, field.name) for field in fields(environment) if field.name not in _NOT_DESCRIBED]
    installed = [
        (one.name, one.version, one.metadata_path, one.owned_paths, one.origin, one.installer, one.unreadable)
        for one in environment.distributions
    ]
    code, rules = whole_code_version(), request.rules and _rules(request.rules)
    asked = replace(request, jobs=None, confirm=False, cache_dir=None)
    names = (*_VARIABLES, *(TOOL_VARIABLES if request.launch or request.launch_file else ()))
    everything = (code, rules, asked, choices, described, installed, [os.environ.get(name) for name in names])
    return f"report {hashlib.sha256(ascii(everything).encode()).hexdigest()}"


def _rules(folders: tuple[str, ...]) -> object:
    from depcheck.settings.known_issues import load_known_issues  # few scans add rules, and the import takes time

    try:
        return load_known_issues(folders)
    except CannotCheck as problem:  # for the check that reads them to raise, if it runs
        return problem
