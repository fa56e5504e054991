"""The result of `depcheck versions`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from depcheck.repair.plan import NameHistory, ReleaseRange
from depcheck.reports.json_report import SCHEMA, dump
from depcheck.reports.lines import Line, field, heading
from depcheck.reports.plan import rejections

_COLOURS = {"present": "green", "missing": "red", "unknown": "yellow"}


def lines(history: NameHistory, verbose: bool) -> Iterator[Line]:
    yield heading(f"{history.name} in {history.distribution}, for Python {history.python} on {history.platform}")
    for releases in history.ranges:
        text = ", ".join(releases.versions) if verbose else _span(releases)
        reason = f": {releases.reason}" if releases.reason else ""
        yield Line(field(releases.status, "").lead, text + reason, _COLOURS[releases.status])
    yield from (field("not read", row, "dim") for row in rejections(history.skipped, verbose))
    yield Line(text=_story(history.ranges), text_style="bold")


def render(history: NameHistory) -> str:
    return dump(
        {
            "schema": SCHEMA,
            "distribution": history.distribution,
            "name": history.name,
            "python": history.python,
            "platform": history.platform,
            "ranges": [{"first": each.first, "last": each.last, **vars(each)} for each in history.ranges],
            "skipped": [{"version": each.version, "reason": each.reason} for each in history.skipped],
        }
    )


def _span(releases: ReleaseRange) -> str:
    if len(releases.versions) == 1:
        return releases.first
    return f"{releases.first} to {releases.last} ({len(releases.versions)} releases)"


def _story(ranges: tuple[ReleaseRange, ...]) -> str:
    """Only a step straight from missing to present, or back, dates a change: an unknown release may hide one."""
    statuses = {each.status for each in ranges}
    if "present" not in statuses:
        return "No release has it." if statuses == {"missing"} else "No release is known to have it."
    verbs = {("missing", "present"): "arrives in", ("present", "missing"): "is gone in"}
    events = [
        f"{verb} {after.first}"
        for before, after in pairwise(ranges)
        if (verb := verbs.get((before.status, after.status)))
    ]
    if events:
        return f"It {', then '.join(events)}."
    if len(ranges) == 1:
        return "Every release that was read has it."
    return f"It is first seen in {next(each.first for each in ranges if each.status == 'present')}."
