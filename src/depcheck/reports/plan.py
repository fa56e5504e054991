"""The result of `depcheck fix`, in each of its formats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from depcheck.repair.plan import LineEdit, Plan, Rejection, Violation
from depcheck.reports import wording
from depcheck.reports.json_report import (
    SCHEMA,
    Json,
    change_json,
    dump,
    finding_json,
    package_json,
    target_json,
    unchecked_json,
)
from depcheck.reports.lines import Line, field, heading, plain_text, visible
from depcheck.reports.text import brief, unchecked_lines
from depcheck.reports.view import View


def render(name: str, plan: Plan) -> str:
    return {"json": _json, "constraints": _constraints, "dockerfile": _dockerfile}[name](plan)


def lines(plan: Plan, view: View) -> Iterator[Line]:
    verbose = view.verbose
    if plan.changes:
        yield heading(f"Change {wording.counted(len(plan.changes), 'package')}")
        yield from (Line("  ", wording.change(change), text_style="green") for change in plan.changes)
        yield from brief("cures", plan.fixed)
        yield from (field("violates", violation(each)) for each in plan.violates if each.new or verbose)
        if not verbose and (old := sum(not each.new for each in plan.violates)):
            yield field("as before", f"{wording.counted(old, 'declared range')} not met (--verbose shows them)")
        yield Line()
    if plan.rejected:
        yield heading("Rejected")
        yield from (Line("  ", row, hang=4) for row in rejections(plan.rejected, verbose))
        yield Line()
    if plan.remaining or plan.advice or plan.gave_up:
        yield heading("Not cured" if plan.remaining else "Mind")
        for level in ("error", "warning"):
            yield from brief(level, (each for each in plan.remaining if each.severity == level))
        yield from (field("advice", sentence) for sentence in plan.advice)
        if plan.gave_up:
            yield field("gave up", plan.gave_up)
        yield Line()
    yield from unchecked_lines(plan.unchecked, view)
    if plan.edits:
        yield heading("Edit")
        for edit in plan.edits:
            yield from _edit(edit)
        yield Line()
    if plan.command:
        otherwise = "where this set is installed" if plan.target.kind == "requirements" else "until the next sync"
        yield heading(f"Or, {otherwise}, run" if plan.edits else "Run")
        yield Line("  ", plan.command, text_style="bold green", hang=0)
        yield Line()
    yield Line("Planned for ", wording.described(plan.target), "bold", hang=4)
    yield from (field("notice", notice) for notice in plan.target.notices)
    gaps = wording.left_out(view.blocking(plan.unchecked))
    outcome = _outcome(plan) + (f" But {gaps}, so this is no pass." if gaps and not plan.remaining else "")
    yield Line(text=outcome, text_style="bold red" if plan.remaining or gaps else "bold green", hang=2)


def rejections(rejected: Iterable[Rejection], verbose: bool) -> list[str]:
    """A row for each package and reason."""
    versions: dict[tuple[str, str], list[str]] = {}
    for each in rejected:
        versions.setdefault((each.name, each.reason), []).append(each.version)
    return [f"{name} {wording.some(some, None if verbose else 6)}: {why}" for (name, why), some in versions.items()]


def _outcome(plan: Plan) -> str:
    left = wording.counted(len(plan.remaining), "finding")
    if not plan.changes:
        return f"No change was found that cures the {left}." if plan.remaining else "There is nothing to cure."
    cured = wording.counted(len(plan.fixed), "finding")
    return f"The plan cures {cured} and leaves {len(plan.remaining) or 'none'}. Nothing has been installed."


def violation(unmet: Violation) -> str:
    provider = unmet.provider
    state = f"the plan has {provider}" if provider.version else f"{provider} is absent"
    return f"{unmet.requirer} requires {unmet.requirement}, and {state}" + ("" if unmet.new else ", as before")


def _edit(edit: LineEdit) -> Iterator[Line]:
    yield Line("  ", edit.file + (f":{edit.line}" if edit.line else ""))
    for mark, text, colour in (("-", edit.before, "red"), ("+", edit.after, "green")):
        if text is not None:
            yield Line(f"    {mark} ", text, colour, colour, hang=0)


def _json(plan: Plan) -> str:
    return dump(plan_json(plan))


def plan_json(plan: Plan) -> Json:
    return {
        "schema": SCHEMA,
        "target": target_json(plan.target),
        "changes": [change_json(change) for change in plan.changes],
        "command": plan.command,
        "fixed": [finding_json(finding) for finding in plan.fixed],
        "remaining": [finding_json(finding) for finding in plan.remaining],
        "violates": [
            {
                "requirer": package_json(each.requirer),
                "requirement": each.requirement,
                "provider": package_json(each.provider),
                "new": each.new,
            }
            for each in plan.violates
        ],
        "rejected": [vars(each) for each in plan.rejected],
        "edits": [vars(each) for each in plan.edits],
        "advice": plan.advice,
        "gave_up": plan.gave_up,
        "unchecked": unchecked_json(plan.unchecked),
    }


def _constraints(plan: Plan) -> str:
    removals = [f"Also uninstall {change.name}." for change in plan.changes if change.after is None]
    return _comments(plan, *removals) + "".join(f"{visible(pin)}\n" for pin in plan.constraints)


def _dockerfile(plan: Plan) -> str:
    return _comments(plan) + (f"{visible(plan.dockerfile_line)}\n" if plan.dockerfile_line else "")


def _comments(plan: Plan, *more: str) -> str:
    """A file that does not cure everything must say so itself."""
    remarks = [*(f"Not cured: {group[0].message}" for group in wording.by_cause(plan.remaining)), *more]
    if not plan.changes and not remarks:
        remarks = ["There is nothing to cure."]
    return plain_text(Line("# ", remark.rstrip("\\")) for remark in remarks)
