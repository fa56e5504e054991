"""The result of `depcheck why`, short enough to paste into an issue."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.diagnosis.model import Diagnosis, Failure, Inference
from depcheck.repair.plan import Plan
from depcheck.reports import wording
from depcheck.reports.json_report import SCHEMA, Json, dump, finding_json, package_json, target_json
from depcheck.reports.lines import Line, field, heading
from depcheck.reports.markdown import fenced
from depcheck.reports.plan import plan_json, rejections, violation

_SHOWN = 3  # of the failures of each cause


def render(name: str, diagnosis: Diagnosis, verbose: bool = False) -> str:
    if name == "markdown":
        return fenced(lines(diagnosis, verbose))
    return dump(
        {
            "schema": SCHEMA,
            "target": diagnosis.target and target_json(diagnosis.target),
            "python": diagnosis.python,
            "failures": [_failure_json(failure) for failure in diagnosis.failures],
            "inferred": [vars(each) for each in diagnosis.inferred],
            "plan": diagnosis.plan and plan_json(diagnosis.plan),
            "notices": diagnosis.notices,
        }
    )


def lines(diagnosis: Diagnosis, verbose: bool = False) -> Iterator[Line]:
    faults = diagnosis.dependency_faults
    others = [failure for failure in diagnosis.failures if failure.cause == "other"]
    aftermath = [failure for failure in diagnosis.failures if failure.cause == "aftermath"]
    most = None if verbose else _SHOWN
    in_full = [*faults[:most], *(others[:most] if verbose or not faults else ())] or aftermath[:most]
    for failure in in_full:
        yield from _failure(failure)
    rest = [failure for failure in diagnosis.failures if failure not in in_full]
    if rest:
        yield heading("Also in the log")
        labels = {"dependency": "conflict", "other": "other", "aftermath": "follows"}
        yield from (field(labels[each.cause], wording.cut(_raised(each))) for each in rest[:most])
        if len(rest) > len(rest[:most]):
            yield field("", f"and {len(rest) - _SHOWN} more (--verbose shows them)")
        yield Line()
    if diagnosis.plan:
        yield from _plan(diagnosis.plan, verbose)
    if diagnosis.target:
        yield Line("Checked against ", wording.described(diagnosis.target), "bold", hang=4)
    else:
        yield heading("From the log alone" + (f" (Python {diagnosis.python})" if diagnosis.python else ""))
    yield from (_inference(each, verbose) for each in diagnosis.inferred)
    yield from (field("notice", notice) for notice in diagnosis.notices)
    if faults:
        names = dict.fromkeys(str(each.provider or each.importer or "a native library") for each in faults)
        yield Line("Dependency fault: ", wording.some(list(names), most), "bold red", hang=4)
    elif others:
        yield Line(text="No dependency fault was found.", text_style="bold green")
    else:
        yield Line(text="The cause is not in this log. Look further up, or in the workers' logs.", text_style="bold")


def _failure(failure: Failure) -> Iterator[Line]:
    if failure.cause == "dependency":
        yield Line(f"cause[{failure.certainty}] ", failure.explanation, "bold red", "bold", 4)
    else:
        yield heading(failure.explanation[0].upper() + failure.explanation[1:])
    if failure.file:
        place = f"{failure.file}:{failure.line}" if failure.line else failure.file
        yield Line("  --> ", place + (f", in {failure.function}()" if failure.function else ""), "blue")
    if failure.source:
        yield Line("   |  ", wording.cut(failure.source), "blue", hang=0)
    yield field("raised", _raised(failure))
    yield from (field("" if number else "evidence", text) for number, text in enumerate(failure.evidence))
    yield from (field("advice", text) for text in failure.advice)
    yield Line()


def _raised(failure: Failure) -> str:
    times = f" ({failure.count:,} times)" if failure.count > 1 else ""
    return ": ".join(filter(None, (failure.exception, failure.message))) + times


def _plan(plan: Plan, verbose: bool) -> Iterator[Line]:
    yield heading("Cure" if plan.changes else "No change was found that cures it")
    for number, change in enumerate(plan.changes):
        is_unknown = change.before is None and plan.target.kind == "log"
        text = f"{change.name} -> {change.after}" if is_unknown else wording.change(change)
        yield field("" if number else "change", text, "green")
    if plan.command:
        yield Line(field("run", "").lead, plan.command, "cyan", "bold green", hang=0)
    for edit in plan.edits:
        yield field("edit", f"{edit.file}{f':{edit.line}' if edit.line else ''}: {edit.after or 'delete the line'}")
    yield from (field("violates", violation(each)) for each in plan.violates if each.new)
    rows = rejections(plan.rejected, verbose)
    yield from (field("" if number else "not", row) for number, row in enumerate(rows if verbose else rows[:5]))
    yield from (field("advice", sentence) for sentence in (*plan.advice, *filter(None, [plan.gave_up])))
    yield Line()


def _inference(inference: Inference, verbose: bool) -> Line:
    versions = inference.versions
    if inference.basis == "stated":
        return field("stated", f"{inference.name} {versions[0]}")
    if len(versions) > 10 and not verbose:
        fitting = f"{len(versions)} releases from {versions[0]} to {versions[-1]}"
    else:
        fitting = ", ".join(versions)
    assumed = f"; {versions[0]} is assumed" if len(versions) > 1 else ""
    return field("inferred", f"the frames fit {inference.name} {fitting}{assumed}")


def _failure_json(failure: Failure) -> Json:
    return vars(failure) | {
        "importer": package_json(failure.importer),
        "provider": package_json(failure.provider),
        "finding": failure.finding and finding_json(failure.finding),
    }
