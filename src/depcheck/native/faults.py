"""What stops a load."""

from __future__ import annotations

from dataclasses import dataclass

from depcheck.native.binaries import Binary, Damage
from depcheck.native.loader import LinkMap
from depcheck.native.loads import Load
from depcheck.settings.native import Fingerprint


@dataclass(frozen=True, kw_only=True)
class Fault:
    load: Load
    binary: Binary | None  # the one that is at fault or in need; None when Python code asks for a bare name
    link_map: LinkMap
    doubt: str | None = None  # why the load may succeed after all


@dataclass(frozen=True, kw_only=True)
class AbsentLibrary(Fault):
    name: str


@dataclass(frozen=True, kw_only=True)
class AbsentSymbol(Fault):
    name: str
    version: str | None = None
    is_version: bool = False  # `name` is itself a version, such as GLIBCXX_3.4.30
    provider: Binary | None = None  # the library that should have had it
    is_lazy: bool = False
    aborts: bool = False  # the provider has no table of versions, and the loader ends the process
    is_pythons: bool = False  # part of the interpreter's C API


@dataclass(frozen=True, kw_only=True)
class ForeignBinary(Fault):
    built_for: str


@dataclass(frozen=True, kw_only=True)
class DamagedBinary(Fault):
    damage: Damage


@dataclass(frozen=True, kw_only=True)
class ExecutableStack(Fault):
    pass


@dataclass(frozen=True, kw_only=True)
class OldHeaders(Fault):
    fingerprint: Fingerprint
