"""The result of `depcheck diff`, in each of its formats."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from depcheck.comparison.model import Difference, PackageChange
from depcheck.model import Finding, Unchecked
from depcheck.reports import markdown, text, wording
from depcheck.reports.json_report import SCHEMA, dump, finding_json, target_json, unchecked_json
from depcheck.reports.lines import Line, field, heading
from depcheck.reports.view import View

_PACKAGES = 20  # besides those that cause a finding
_NAMES = 12
_NO_GPU_CODE = "no CUDA code was read"


def exit_code(difference: Difference, view: View) -> int:
    return view.exit_code(replace(difference.new, findings=difference.introduced, unchecked=difference.unchecked))


def render(name: str, difference: Difference, view: View) -> str:
    return {"json": _json, "markdown": _markdown}[name](difference, view)


def lines(difference: Difference, view: View) -> Iterator[Line]:
    if difference.introduced:
        yield heading("New")
        yield from text.finding_lines(replace(difference.new, findings=difference.introduced), view)
    for title, findings in (("Cured", difference.cured), ("Unchanged", difference.unchanged if view.verbose else ())):
        if findings:
            yield heading(title)
            for level in ("error", "warning"):
                yield from text.brief(level, (one for one in findings if one.severity == level))
            yield Line()
    if packages := difference.packages:
        shown = packages if view.verbose else packages[: _PACKAGES + sum(bool(one.causes) for one in packages)]
        yield heading("Packages")
        for change in shown:
            cause = f"  ({_causes(change)})" if change.causes else ""
            yield Line("  ", f"{change.name} {_move(change)}{cause}", text_style="red" if cause else "")
        if len(shown) < len(packages):
            yield Line("  ", f"and {len(packages) - len(shown):,} more (--verbose shows them)")
        yield Line()
    if difference.engines:
        yield heading("Engine")
        for engine, kind, verb, names in _engine_rows(difference, None if view.verbose else _NAMES):
            yield field(verb, f"{engine} {kind}: {names}")
        yield Line()
    if rows := _gpu_rows(difference):
        yield heading("GPU and driver")
        yield from (field(*row) for row in rows)
        yield Line()
    yield from text.unchecked_lines(_gaps(difference, view), view)
    yield Line("From ", wording.described(difference.old.target), "bold", hang=4)
    yield Line("  to ", wording.described(difference.new.target), "bold", hang=4)
    if launch := difference.new.target.launch:
        yield field("launch", wording.cut(launch))
    yield from (field("notice", notice) for notice in _notices(difference))
    colour = "bold red" if exit_code(difference, view) else "bold green"
    yield Line(f"{_verdict(difference, view)}: ", _counts(difference), colour, hang=4)


def _markdown(difference: Difference, view: View) -> str:
    old, new = (markdown.code(wording.described(report.target)) for report in (difference.old, difference.new))
    packages = [(one.name, _move(one), _causes(one)) for one in difference.packages]
    return markdown.document(
        [
            f"## depcheck diff: {_verdict(difference, view)}",
            f"From {old} to {new}: {_counts(difference)}.",
            *markdown.section("New", markdown.document(markdown.findings(difference.introduced, view.verbose)).strip()),
            *markdown.section("Cured", markdown.findings_table(difference.cured)),
            *markdown.section("Packages", markdown.table(("Package", "Change", "Effect"), packages)),
            *markdown.section(
                "Engine", markdown.table(("Engine", "Kind", "Change", "Names"), list(_engine_rows(difference, _NAMES)))
            ),
            *markdown.section("GPU and driver", markdown.table(("When", "Needs"), _gpu_rows(difference))),
            markdown.folded("Unchanged", markdown.findings_table(difference.unchanged)),
            *markdown.unchecked(_gaps(difference, view)),
            markdown.bullets(_notices(difference)),
        ]
    )


def _json(difference: Difference, view: View) -> str:
    findings = {"new": difference.introduced, "cured": difference.cured, "unchanged": difference.unchanged}
    return dump(
        {
            "schema": SCHEMA,
            "old": target_json(difference.old.target),
            "new": target_json(difference.new.target),
            "passed": exit_code(difference, view) == 0,
            "findings": {name: [finding_json(one) for one in some] for name, some in findings.items()},
            "packages": [
                {"name": one.name, "from": one.before, "to": one.after, "causes": one.causes}
                for one in difference.packages
            ],
            "engines": [vars(one) for one in difference.engines],
            "unchecked": unchecked_json(difference.unchecked),
        }
    )


def _gaps(difference: Difference, view: View) -> list[Unchecked]:
    """What both scans left out is no news, unless it decides the exit code."""
    old = set(difference.old.unchecked)
    return [one for one in difference.unchecked if view.verbose or one not in old or view.blocks(one)]


def _notices(difference: Difference) -> list[str]:
    blind = [one for one in difference.old.unchecked if one.essential and one not in difference.unchecked]
    doubts = [f"a new finding may be old, as the old target's {wording.gap(one)}" for one in blind[:3]]
    targets = (difference.old.target, difference.new.target)
    return list(dict.fromkeys([*(one for side in targets for one in side.notices if one != side.gpu_needs), *doubts]))


def _gpu_rows(difference: Difference) -> list[tuple[str, str]]:
    old, new = difference.old.target.gpu_needs, difference.new.target.gpu_needs
    return [] if old == new else [("before", old or _NO_GPU_CODE), ("after", new or _NO_GPU_CODE)]


def _engine_rows(difference: Difference, most: int | None) -> Iterator[tuple[str, str, str, str]]:
    """What went comes first, since that is what breaks a deployment."""
    for verb in ("went", "came"):
        for change in difference.engines:
            if names := getattr(change, verb):
                yield change.engine, change.kind, verb, wording.some(names, most)


def _move(change: PackageChange) -> str:
    if change.before is None or change.after is None:
        return f"{change.after} (added)" if change.after else f"{change.before} (removed)"
    return f"{change.after} (other files)" if change.before == change.after else f"{change.before} -> {change.after}"


def _causes(change: PackageChange) -> str:
    return f"in {wording.counted(len(change.causes), 'new finding')}" if change.causes else ""


def _verdict(difference: Difference, view: View) -> str:
    return ("Passed", "Failed", "Could not check")[exit_code(difference, view)]


def _counts(difference: Difference) -> str:
    def tally(findings: Sequence[Finding]) -> str:
        levels = Counter(finding.severity for finding in findings)
        return " and ".join(wording.counted(levels[one], one) for one in ("error", "warning") if levels[one]) or "none"

    parts = (("new", difference.introduced), ("cured", difference.cured), ("unchanged", difference.unchanged))
    changed = wording.counted(len(difference.packages), "package")
    return "; ".join([*(f"{tally(findings)} {label}" for label, findings in parts), f"{changed} changed"])
