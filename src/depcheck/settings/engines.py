"""Engine rules: where each engine keeps its registries, and in what shape."""

from __future__ import annotations

import sys
from functools import cache
from typing import Literal

import msgspec

from depcheck.errors import CannotCheck
from depcheck.settings.locations import shipped_rules

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Engine(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab", kw_only=True):
    schema: Literal[1]
    distribution: str
    plugin_groups: tuple[str, ...] = ()


@cache
def load_engines() -> tuple[Engine, ...]:
    engines = []
    for path in sorted((shipped_rules() / "engines").glob("*.toml")):
        try:
            engines.append(msgspec.convert(tomllib.loads(path.read_text("utf-8")), Engine))
        except (OSError, ValueError, msgspec.ValidationError) as problem:
            raise CannotCheck(f"{path}: {problem}") from problem
    return tuple(engines)
