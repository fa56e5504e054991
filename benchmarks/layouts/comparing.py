"""How the findings of two scans differ, as lines to print. No lines means no difference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import fields
from typing import NamedTuple

from depcheck.model import Finding


class Verdict(NamedTuple):
    """What is left of a finding without its line numbers and quoted source."""

    id: str
    level: str
    when: str | None
    function: str | None


def verdict(finding: Finding) -> Verdict:
    return Verdict(finding.id, finding.severity, finding.when, finding.function)


def layout_differences(original: Iterable[Finding], rewritten: Iterable[Finding]) -> list[str]:
    before, after = ({verdict(finding): finding for finding in side} for side in (original, rewritten))
    return _lines(
        ("original only ", [finding for key, finding in before.items() if key not in after]),
        ("rewritten only", [finding for key, finding in after.items() if key not in before]),
    )


def sieve_differences(sieved: Iterable[Finding], unsieved: Iterable[Finding]) -> list[str]:
    """The files are the same, so whole findings must be."""
    on, off = Counter(sieved), Counter(unsieved)
    only_on, only_off = list((on - off).elements()), list((off - on).elements())
    lines = _lines(("sieve on only ", only_on), ("sieve off only", only_off))
    twins = {(verdict(finding), finding.line): finding for finding in only_off}
    for finding in only_on:
        if twin := twins.get((verdict(finding), finding.line)):
            values = [(field.name, getattr(finding, field.name), getattr(twin, field.name)) for field in fields(twin)]
            lines += [f"{finding.id} {name}: on {one!r}, off {other!r}" for name, one, other in values if one != other]
    return lines


def describe(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" + (f" in {finding.function}" if finding.function else "")
    why = f" ({finding.reason})" if finding.reason else ""
    return f"{finding.severity} {finding.rule} {finding.when} {finding.id} {place}: {finding.message}{why}"


def _lines(*sides: tuple[str, list[Finding]]) -> list[str]:
    """The two sides of one finding come out next to each other."""
    rows = [(finding.file or "", finding.id, label, describe(finding)) for label, side in sides for finding in side]
    return [f"{label} {text}" for _, _, label, text in sorted(rows)]
