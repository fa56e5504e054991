"""Which package breaks which, as inline SVG: providers on the left, and the packages that fail on the right."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from depcheck.model import Finding, Package, Severity
from depcheck.reports import wording
from depcheck.reports.markup import Markup, tag

_WIDTH, _BOX, _ROW, _TOP = 900, 290, 40, 28
_LABEL = 36  # characters that fit a box
_ARROWS = 12  # every error is drawn, and warnings up to this many arrows in all


@dataclass(frozen=True)
class _Arrow:
    provider: Package
    importer: Package
    findings: list[Finding]  # worst first

    @property
    def severity(self) -> Severity:
        return self.findings[0].severity


def picture(findings: Iterable[Finding]) -> Markup | None:
    every = _arrows(findings)
    arrows = [arrow for number, arrow in enumerate(every) if arrow.severity == "error" or number < _ARROWS]
    if not arrows:
        return None
    providers = list(dict.fromkeys(arrow.provider for arrow in arrows))
    # In their providers' order, so that few arrows cross.
    importers = list(dict.fromkeys(arrow.importer for each in providers for arrow in arrows if arrow.provider == each))
    rows = max(len(providers), len(importers))
    left, right = _column(providers, rows), _column(importers, rows)
    shapes = [
        tag("text", "This package, as installed", x=0, y=14, class_="caption"),
        tag("text", "breaks this one", x=_WIDTH - _BOX, y=14, class_="caption"),
        *(_curve(arrow, left[arrow.provider], right[arrow.importer]) for arrow in reversed(arrows)),
        *(_box(each, 0, y, next(a for a in arrows if a.provider == each).severity) for each, y in left.items()),
        *(
            _box(each, _WIDTH - _BOX, y, next(a for a in arrows if a.importer == each).severity)
            for each, y in right.items()
        ),
    ]
    omitted = len(every) - len(arrows)
    return tag(
        "figure",
        tag(
            "svg",
            *shapes,
            viewBox=f"-2 0 {_WIDTH + 4} {_TOP + rows * _ROW}",
            role="img",
            aria_label="Which package breaks which",
        ),
        tag(
            "figcaption",
            "A solid arrow is an error, and a dashed one a warning. Click a package to see its findings.",
            f" Not drawn: {wording.counted(omitted, 'more pair')} with only warnings." if omitted else None,
        ),
    )


def _arrows(findings: Iterable[Finding]) -> list[_Arrow]:
    pairs: dict[tuple[Package, Package], list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: each.severity != "error"):
        between_two = finding.severity == "warning" and finding.importer != finding.provider
        if (finding.severity == "error" or between_two) and finding.importer and finding.provider:
            pairs.setdefault((finding.provider, finding.importer), []).append(finding)
    return [_Arrow(*pair, found) for pair, found in pairs.items()]


def _column(packages: list[Package], rows: int) -> dict[Package, int]:
    """The middle of each package's box, spread evenly over the picture's height."""
    return {each: round(_TOP + (index + 0.5) * rows * _ROW / len(packages)) for index, each in enumerate(packages)}


def _curve(arrow: _Arrow, start: int, end: int) -> Markup:
    middle, tip = _WIDTH // 2, _WIDTH - _BOX
    return tag(
        "g",
        tag("title", f"{arrow.provider} to {arrow.importer}: {wording.counted(len(arrow.findings), 'finding')}"),
        tag("path", d=f"M{_BOX} {start} C{middle} {start} {middle} {end} {tip - 10} {end}"),
        tag("polygon", points=f"{tip},{end} {tip - 11},{end - 5} {tip - 11},{end + 5}"),
        class_=f"arrow {arrow.severity}",
    )


def _box(package: Package, x: int, y: int, severity: Severity) -> Markup:
    label = str(package) if package.version else f"{package} (absent)"
    return tag(
        "g",
        tag("title", label),
        tag("rect", x=x, y=y - 15, width=_BOX, height=30, rx=6),
        tag("text", label if len(label) <= _LABEL else label[: _LABEL - 1] + "\u2026", x=x + 10, y=y + 5),
        class_=f"package {severity}",
        data_package=package.name,
    )
