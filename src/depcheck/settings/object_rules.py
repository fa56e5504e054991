"""rules/objects.toml: what the rules on objects must know of particular libraries."""

from __future__ import annotations

from functools import cache
from typing import Literal

import msgspec

from depcheck.settings.locations import shipped_rules
from depcheck.settings.toml import tomllib


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class ExtraFields(_Table, frozen=True):
    word: str
    members: tuple[str, ...]


class Patcher(_Table, frozen=True):
    callees: tuple[str, ...]
    target: int
    name: int | None = None
    target_keywords: tuple[str, ...] = ()
    name_keywords: tuple[str, ...] = ()
    is_lazy: bool = False
    unless: str | None = None  # a keyword that lets the attribute be absent


class Hooks(_Table, frozen=True):
    group: str
    prefix: str
    specifications: str
    raises: str


class Operators(_Table, frozen=True):
    root: str


class Generated(_Table, frozen=True):
    module: str
    check: str
    compiled: str
    variable: str
    raises: str
    cure: str


class ObjectRules(_Table, frozen=True):
    schema: Literal[1]
    record_makers: frozenset[str]
    plain_makers: frozenset[str]
    wrappers: frozenset[str]
    extra_fields: ExtraFields
    patchers: tuple[Patcher, ...]
    hooks: tuple[Hooks, ...]
    operators: tuple[Operators, ...]
    generated: tuple[Generated, ...]


@cache
def object_rules() -> ObjectRules:
    return msgspec.convert(tomllib.loads((shipped_rules() / "objects.toml").read_text("utf-8")), ObjectRules)
