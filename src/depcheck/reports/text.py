"""The report for people: grouped by cause, worst first, with the verdict last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from depcheck.model import Finding, Report, Unchecked, WhatIf
from depcheck.reports import wording
from depcheck.reports.lines import Line, field, heading, plain_text
from depcheck.reports.view import View

_COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold blue"}
_WARNINGS_IN_FULL = 3  # more causes than this, and each gets two lines
_ROWS = 5  # of a list that only gives context


def render(report: Report, view: View) -> str:
    return plain_text(lines(report, view))


def lines(report: Report, view: View) -> Iterator[Line]:
    if report.what_if:
        yield from _what_if(report.what_if, report, view)
    yield from finding_lines(report, view)
    yield from unchecked_lines(report.unchecked, view)
    yield from _accepted(report, view)
    yield from _summary(report, view)


def title(finding: Finding, mark: str = "") -> Line:
    style = "bold" if finding.severity == "error" else ""
    return Line(f"{finding.severity}[{finding.rule}] ", mark + finding.message, _COLOURS[finding.severity], style, 4)


def brief(label: str, findings: Iterable[Finding]) -> Iterator[Line]:
    """A line for each cause."""
    for first, *others in wording.by_cause(findings):
        yield field(label, first.message + (f" (and {len(others):,} more)" if others else ""))


def unchecked_lines(unchecked: Sequence[Unchecked], view: View) -> Iterator[Line]:
    yield from _gaps("Not checked, and essential", [each for each in unchecked if each.essential], view.verbose)
    yield from _gaps("Not checked", [each for each in unchecked if not each.essential], view.verbose)


def _gaps(title: str, unchecked: Sequence[Unchecked], verbose: bool) -> Iterator[Line]:
    if not unchecked:
        return
    subjects: dict[str, list[str]] = {}
    for item in unchecked:
        subjects.setdefault(item.reason, []).append(item.subject)
    rows = [f"{wording.some(names, None if verbose else 3)}: {reason}" for reason, names in subjects.items()]
    yield heading(title)
    yield from (Line("  - ", row) for row in _first(rows, 2 * _ROWS, verbose))
    yield Line()


def finding_lines(report: Report, view: View) -> Iterator[Line]:
    groups = wording.by_cause(view.shown(report))
    few_warnings = sum(group[0].severity == "warning" for group in groups) <= _WARNINGS_IN_FULL
    introduced = set(report.what_if.introduced if report.what_if else ())
    compact = has_next = False
    for group in groups:
        group.sort(key=lambda finding: finding.id not in introduced)
        level = group[0].severity
        compact = not (view.verbose or level == "error" or (level == "warning" and few_warnings))
        yield title(group[0], "(new) " if group[0].id in introduced else "")
        if compact:
            yield from _compact(group)
            continue
        yield from _full(group, view.verbose)
        if not has_next and (command := view.fix_for(group)):
            has_next = True
            yield Line(field("next", "").lead, command, "cyan", "green", hang=0)
        yield Line()
    if compact:
        yield Line()
    yield from _by_feature([finding for group in groups for finding in group], view.verbose)


def _by_feature(findings: list[Finding], verbose: bool) -> Iterator[Line]:
    """So that a reader can pass over what they do not use."""
    levels: dict[str, Counter[str]] = {}
    for finding in findings:
        if finding.affects and finding.when != "startup":
            levels.setdefault(wording.features(finding.affects, None if verbose else 3), Counter())[
                finding.severity
            ] += 1
    if levels:
        yield heading("By what they affect")
        counts = {
            name: ", ".join(wording.counted(count, level) for level, count in each.items())
            for name, each in levels.items()
        }
        yield from (
            Line("  - ", row)
            for row in _first([f"{name}: {count}" for name, count in counts.items()], 2 * _ROWS, verbose)
        )
        yield Line()


def _full(group: list[Finding], verbose: bool) -> Iterator[Line]:
    first, *others = group
    if first.file:
        yield Line("  --> ", wording.place(first), "blue")
    if source := wording.source_line(first):
        yield Line("   |  ", source, "blue", hang=0)
    for label, text in wording.details(first, full=verbose):
        yield field(label, text)
    if verbose:
        yield field("id", first.id)
    rows = [_sibling(other, first) + (f" ({other.id})" if verbose else "") for other in others]
    for number, row in enumerate(_first(rows, _ROWS, verbose)):
        yield field("" if number else "also", row)


def _sibling(finding: Finding, first: Finding) -> str:
    if finding.message == first.message and finding.file:
        return wording.place(finding)
    if finding.symbol and finding.file and finding.raises:
        return f"{finding.symbol}, at {wording.place(finding)}"
    return finding.message + (f", at {wording.place(finding)}" if finding.file else "")


def _compact(group: list[Finding]) -> Iterator[Line]:
    first, *others = group
    where = wording.place(first) + (f" (and {len(others):,} more)" if others else "")
    tried = first.confirmation.verdict if first.confirmation else None
    if first.file:
        yield Line("  --> ", "; ".join(filter(None, (where, first.reason, tried))), "blue", "dim")
    else:
        yield from (field("also", other.message) for other in others if other.message != first.message)
        yield from (field("hint", hint) for hint in first.hints[:1])


def _what_if(what_if: WhatIf, report: Report, view: View) -> Iterator[Line]:
    yield heading("What this install would do")
    moves = [wording.change(move) for move in what_if.changes] or ["nothing: the requirements are met already"]
    yield from (field("" if number else "changes", move) for number, move in enumerate(moves))
    yield from brief("cures", (each for each in what_if.cured if view.notes or each.severity != "note"))
    introduced = set(what_if.introduced)
    yield from brief("brings", (each for each in view.shown(report) if each.id in introduced))
    staying = Counter(each.severity for each in report.findings if each.id not in introduced)
    yield field("leaves", ", ".join(wording.counted(staying[level], level) for level in ("error", "warning")))
    yield Line()


def _accepted(report: Report, view: View) -> Iterator[Line]:
    if view.verbose and report.suppressed:
        yield heading("Accepted")
        for each in report.suppressed:
            yield field(each.by, each.finding.message + (f" ({each.reason})" if each.reason else ""))
        yield Line()
    if report.stale:
        yield heading("Stale")
        rows = [wording.stale(each) for each in report.stale]
        yield from (Line("  - ", row) for row in _first(rows, 2 * _ROWS, view.verbose))
        if any(each.kind == "baseline" for each in report.stale):
            yield Line("  ", "--update-baseline drops the baseline's stale entries")
        yield Line()


def _summary(report: Report, view: View) -> Iterator[Line]:
    target = report.target
    yield Line("Scanned ", wording.described(target), "bold", hang=4)
    for command in target.launches or filter(None, [target.launch]):
        yield field("launch", command if view.verbose else wording.cut(command))
    if target.roots:
        yield field("roots", wording.some(target.roots, None if view.verbose else 8))
    if view.verbose:
        yield from (field("" if number else "path", entry) for number, entry in enumerate(target.search_path))
    yield field("read", wording.coverage(report))
    yield from (field("notice", notice) for notice in target.notices)
    accepted = Counter(each.by for each in report.suppressed)
    asides = (
        "--notes shows them" if len(view.shown(report)) < len(report.findings) else "",
        f"{accepted['baseline']:,} in the baseline" if accepted["baseline"] else "",
        f"{accepted['ignore']:,} ignored" if accepted["ignore"] else "",
        wording.left_out(report.unchecked),
    )
    counts = wording.tally(report) + (f" ({asides[0]})" if asides[0] else "")
    colour = "bold green" if view.passes(report) and not report.errors else "bold red"
    if meaning := wording.meaning(report):
        yield Line(text=meaning, hang=2)
    yield Line(f"{wording.verdict(report, view)}: ", "; ".join(filter(None, (counts, *asides[1:]))), colour, hang=4)


def _first(rows: list[str], most: int, verbose: bool) -> list[str]:
    if verbose or len(rows) <= most + 1:
        return rows
    return [*rows[:most], f"and {len(rows) - most:,} more (--verbose shows them)"]
