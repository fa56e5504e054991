"""Frozen values: locations, findings and the report."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]
When = Literal["startup", "first-use"]
Verdict = Literal["confirmed", "refuted", "untestable"]
Area = Literal["files", "binaries", "packages", "launch", "model", "device", "installer"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
STDLIB = "python"
LOADER_RULES = ("missing-library", "missing-native-symbol", "native-abi", "damaged-binary")
NATIVE_RULES = (*LOADER_RULES, "missing-gpu-code", "old-driver")  # all that are read from binaries


@dataclass(frozen=True)
class Package:
    """A distribution by its canonical name, or `python`. An absent one has no version."""

    name: str
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


@dataclass(frozen=True)
class Location:
    """A line of a file, whose path is relative to its search-path entry."""

    file: str
    line: int
    function: str | None = None


@dataclass(frozen=True)
class Impact:
    """What cannot load because of one fault."""

    modules: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    entry_points: tuple[str, ...] = ()


@dataclass(frozen=True)
class Confirmation:
    """What the target's own interpreter said of a finding."""

    verdict: Verdict
    detail: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that will break, or may."""

    rule: str
    severity: Severity
    message: str
    when: When | None = None
    importer: Package | None = None
    provider: Package | None = None
    module: str | None = None
    symbol: str | None = None
    file: str | None = None
    line: int | None = None
    chain: tuple[Location, ...] = ()
    function: str | None = None  # the function that holds the line; None at module level
    source: str | None = None  # the text of the line
    raises: str | None = None  # "ImportError: cannot import name …"
    declared: str | None = None  # the requirement that bears on it: "vllm requires xgrammar>=0.2.1"
    reason: str | None = None  # why it is not an error
    hints: tuple[str, ...] = ()
    origin: str | None = None  # the requirement line or image layer that brought the provider in
    impact: Impact | None = None
    affects: tuple[str, ...] = ()  # of an engine: "--tool-call-parser hermes", "model LlavaForConditionalGeneration"
    confirmation: Confirmation | None = None

    @property
    def id(self) -> str:
        """The same across line moves, versions and machines."""
        importer, provider = (side.name if side else "" for side in (self.importer, self.provider))
        parts = (self.rule, importer, provider, self.module or "", self.symbol or "", self.file or "")
        return hashlib.sha256("\0".join(parts).encode("utf-8", "backslashreplace")).hexdigest()[:16]

    @property
    def cause(self) -> tuple[str, str]:
        """What findings are grouped by: the rule with its module, or else its file."""
        return self.rule, self.module or self.file or self.symbol or ""


@dataclass(frozen=True, order=True)
class Unchecked:
    """Something that the scan could not look at, and why."""

    subject: str
    reason: str
    essential: bool = False  # without it a pass means nothing, so by default the scan exits 2
    area: Area = "files"  # for the verdict's line, which says what was left out


@dataclass(frozen=True, kw_only=True)
class Target:
    """What was scanned."""

    kind: str  # "venv", "conda", "system", "site-packages", "image", "rootfs" or "requirements"
    path: str
    python: str
    platform: str
    interpreter: str | None = None
    search_path: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    launch: str | None = None
    launches: tuple[str, ...] = ()  # every command that was checked, after the name of its container
    notices: tuple[str, ...] = ()  # choices made for the user, such as which of several Pythons
    gpu_needs: str | None = None  # the one of them that says what its CUDA code asks of a node


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """How much was looked at."""

    distributions: int = 0
    source_files: int = 0
    modules_reached: int = 0
    names_checked: int = 0  # `from` imports across distributions
    names_unknown: int = 0
    names_checked_in_source: int = 0  # those of them whose provider is pure Python
    names_unknown_in_source: int = 0


@dataclass(frozen=True)
class Change:
    """A distribution's move between versions. None is "not installed"; equal versions are a reinstall."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class WhatIf:
    """What a planned install does. The report's own findings describe the environment after it."""

    changes: tuple[Change, ...]
    cured: tuple[Finding, ...]
    introduced: tuple[str, ...]  # ids of the findings that the changes bring


@dataclass(frozen=True)
class Suppressed:
    """A finding that the user has accepted. It does not fail the scan."""

    finding: Finding
    by: Literal["baseline", "ignore"]
    reason: str | None = None


@dataclass(frozen=True)
class Stale:
    """A baseline entry or an ignore that no longer does anything."""

    kind: Literal["baseline", "unused-ignore", "expired-ignore"]
    description: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of one scan."""

    target: Target
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...] = ()
    coverage: Coverage = Coverage()
    what_if: WhatIf | None = None
    suppressed: tuple[Suppressed, ...] = ()
    stale: tuple[Stale, ...] = ()

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "warning")
