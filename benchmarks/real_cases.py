"""The real breakages in fixtures/cases. Its README describes their keys."""

from __future__ import annotations

import re
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.environments import FIXTURES, environment
from depcheck.model import Finding


class Case(msgspec.Struct, frozen=True, kw_only=True):
    name: str = ""
    kind: str
    python: str
    install: list[str]
    then: list[str] = []
    heal: list[str] = []
    heal_remove: list[str] = []
    heal_python: str | None = None
    trigger: str
    error: str
    importer: str
    file: str
    line: int
    provider: str
    symbol: str
    deferred: bool
    must_gate: bool = False
    may_warn: bool = False

    @property
    def steps(self) -> tuple[list[str], list[str]]:
        return _without(self.install, self.then), self.then

    @property
    def healed_pins(self) -> list[str]:
        return _without(self.install, self.heal + self.heal_remove) + self.heal

    @property
    def warning_is_enough(self) -> bool:
        return self.may_warn or (self.deferred and not self.must_gate)

    def broken(self) -> Path:
        return environment(self.python, *self.steps)

    def healed(self) -> Path:
        return environment(self.heal_python or self.python, self.healed_pins)

    def is_shown_by(self, finding: Finding) -> bool:
        """Whether a finding points at this fault: the right place and thing, or the right two packages."""
        importer, provider = (side.name if side else "" for side in (finding.importer, finding.provider))
        ours = canonicalize_name(self.importer), canonicalize_name(self.provider)
        said = f"{finding.module} {finding.symbol} {finding.message}"
        named = re.search(rf"(?<!\w){re.escape(self.symbol)}(?!\w)", said) is not None
        match self.kind:
            case "version-guard" | "native-abi":
                return finding.rule in (self.kind, "known-issue") and {importer, provider} == set(ours)
            case "native-symbol":
                return finding.rule == "missing-native-symbol" and finding.file == self.file and named
            case "native-library":
                return finding.rule == "missing-library" and importer == ours[0] and named
            case "syntax":
                return finding.rule == "syntax-error" and finding.file == self.file
            case "file-clobber" if finding.rule == "clobbered-file":
                return ours[1] in (importer, provider)
        # A provider that exists only to raise is reported inside it, one step past the case's line.
        reached_from_here = any((hop.file, hop.line) == (self.file, self.line) for hop in finding.chain[-1:])
        return (finding.file == self.file and named) or (reached_from_here and importer == ours[1])


def load_case(name: str) -> Case:
    case = msgspec.toml.decode((FIXTURES / "cases" / f"{name}.toml").read_bytes(), type=Case)
    return msgspec.structs.replace(case, name=name)


def case_names() -> list[str]:
    return sorted(file.stem for file in (FIXTURES / "cases").glob("*.toml"))


def _without(pins: list[str], others: list[str]) -> list[str]:
    gone = {canonicalize_name(Requirement(pin).name) for pin in others}
    return [pin for pin in pins if canonicalize_name(Requirement(pin).name) not in gone]
