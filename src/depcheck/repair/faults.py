"""Findings, grouped into what one move might cure."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from depcheck.model import LOADER_RULES, NATIVE_RULES, STDLIB, Finding

NAME_RULES = ("missing-module", "missing-name", "missing-attribute")
LAUNCH_RULES = ("unknown-architecture", "unknown-option", "invalid-option-value")
DAMAGE_RULES = ("clobbered-file", "missing-file", "damaged-binary")
_FALLBACK_LINES = 5


class Signature(NamedTuple):
    """A finding less its file, which another release of the importer may have renamed."""

    rule: str
    importer: str
    provider: str
    module: str
    symbol: str


def signature(finding: Finding) -> Signature:
    importer, provider = (side.name if side else "" for side in (finding.importer, finding.provider))
    return Signature(finding.rule, importer, provider, finding.module or "", finding.symbol or "")


def signatures(findings: Iterable[Finding]) -> set[Signature]:
    """Of those that are more than notes."""
    return {signature(finding) for finding in findings if finding.severity != "note"}


def dotted_name(finding: Finding) -> str | None:
    """What a finding about a Python name says is missing."""
    if finding.rule not in NAME_RULES or not finding.module:
        return None
    return (
        f"{finding.module}.{finding.symbol}" if finding.symbol and finding.rule != "missing-module" else finding.module
    )


def first_choice(finding: Finding, findings: Iterable[Finding]) -> Finding:
    """A missing module that is blamed on Python may be only the fallback for a guarded import just above it."""
    if finding.rule != "missing-module" or signature(finding).provider != STDLIB or finding.line is None:
        return finding
    guarded = [
        other
        for other in findings
        if (other.severity, other.file, signature(other)[:3]) == ("note", finding.file, signature(finding)[:3])
        and 0 < finding.line - (other.line or 0) <= _FALLBACK_LINES
    ]
    return max(guarded, key=lambda other: other.line or 0, default=finding)


def subject(finding: Finding) -> str:
    """A few words for it."""
    if name := dotted_name(finding) or (finding.rule in (*LAUNCH_RULES, *LOADER_RULES) and finding.symbol):
        return name
    return f"the {finding.rule} fault of {(finding.importer or finding.provider or '')}".rstrip()


@dataclass(frozen=True)
class Fault:
    findings: tuple[Finding, ...]

    @property
    def provider(self) -> str | None:
        return _only(signature(finding).provider for finding in self.findings)

    @property
    def importer(self) -> str | None:
        return _only(signature(finding).importer for finding in self.findings)

    @property
    def is_native(self) -> bool:
        return any(finding.rule in NATIVE_RULES for finding in self.findings)

    @property
    def is_damage(self) -> bool:
        return all(finding.rule in DAMAGE_RULES for finding in self.findings)

    @property
    def is_mere_warning(self) -> bool:
        return all(finding.severity == "warning" for finding in self.findings)

    def parts(self) -> list[Fault]:
        """The next finer grouping, for when no one move cures it all."""
        if self.provider is None and self.importer is not None:
            return []  # each finding is in its provider's fault too
        keys: tuple[Callable[[Finding], Hashable], ...] = (
            lambda finding: signature(finding).importer,
            lambda finding: finding.cause,
            signature,
        )
        return next((parts for key in keys if len(parts := _grouped(self.findings, key)) > 1), [])


class Breakage(NamedTuple):
    """The errors that a cure brings."""

    errors: list[Finding]
    were_warnings: bool = False


def faults_in(findings: Sequence[Finding]) -> list[Fault]:
    """Errors before warnings. An importer at odds with several providers comes early, as one move may do for all."""
    faults = []
    for severity in ("error", "warning"):
        level = [finding for finding in findings if finding.severity == severity]
        damage = [finding for finding in level if finding.rule in DAMAGE_RULES]
        others = [finding for finding in level if finding.rule not in DAMAGE_RULES]
        by_importer = _grouped(others, lambda finding: signature(finding).importer)
        by_provider = _grouped(others, lambda finding: signature(finding).provider or signature(finding))
        faults += _grouped(damage, lambda finding: signature(finding)[1:3])
        faults += [fault for fault in by_importer if fault.importer and _providers(fault) > 1]
        faults += sorted(by_provider, key=lambda fault: (_is_internal(fault), len(fault.findings)))
    return faults


def _providers(fault: Fault) -> int:
    return len({signature(finding).provider for finding in fault.findings})


def _is_internal(fault: Fault) -> bool:
    return fault.provider in (fault.importer, STDLIB)


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[Fault]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return [Fault(tuple(group)) for group in groups.values()]


def _only(names: Iterable[str]) -> str | None:
    distinct = set(names)
    return (distinct.pop() or None) if len(distinct) == 1 else None
