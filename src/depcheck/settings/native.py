"""rules/native.toml: what the native checks cannot see in the files themselves."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

import msgspec

from depcheck.settings.locations import shipped_rules
from depcheck.settings.rule_files import read_rule_file


class BuildLabel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    provider: str
    patterns: tuple[str, ...]


class Fingerprint(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    provider: str
    versions: str  # the provider's releases that such a module cannot run with
    built_for: str
    symbol: str
    has: tuple[str, ...]
    lacks: tuple[str, ...]
    raises: str
    fails_on_import: bool = True

    @property
    def exception(self) -> str:
        return self.raises.partition(":")[0] if self.fails_on_import else "ImportError"

    def matches(self, data: bytes) -> bool:
        return all(text.encode() in data for text in self.has) and not any(text.encode() in data for text in self.lacks)


class NativeRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    driver_libraries: tuple[str, ...]
    toolkit_folders: tuple[str, ...]
    base_libraries: tuple[str, ...]
    build_labels: tuple[BuildLabel, ...]
    fingerprints: tuple[Fingerprint, ...]


@cache
def native_rules() -> NativeRules:
    return read_rule_file(shipped_rules() / "native.toml", NativeRules)


@cache
def is_driver(library: str) -> bool:
    return _matches(library, native_rules().driver_libraries)


@cache
def is_base_library(library: str) -> bool:
    return _matches(library, native_rules().base_libraries)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
