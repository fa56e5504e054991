"""rules/symptoms.toml: the messages that `why` knows."""

from __future__ import annotations

from functools import cache
from typing import Literal

import msgspec

from depcheck.settings.locations import shipped_rules
from depcheck.settings.toml import tomllib

Kind = Literal[
    "other",
    "aftermath",
    "missing-name",
    "missing-module",
    "refusal",
    "missing-member",
    "call",
    "returned-value",
    "class-definition",
    "registration",
    "version-guard",
    "syntax",
    "native-symbol",
    "native-library",
    "native-abi",
    "operator",
    "gpu",
    "architecture",
    "model-type",
    "flag",
]


class SymptomRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    kind: Kind
    pattern: str
    spans_lines: bool = False
    provider: str | None = None
    says: str = ""
    advice: str = ""


class Banner(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    distribution: str
    pattern: str


class SymptomRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    schema: Literal[1]
    symptoms: tuple[SymptomRule, ...]
    banners: tuple[Banner, ...]
    native_providers: dict[str, str]


@cache
def symptom_rules() -> SymptomRules:
    return msgspec.convert(tomllib.loads((shipped_rules() / "symptoms.toml").read_text("utf-8")), SymptomRules)
