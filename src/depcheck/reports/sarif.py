"""SARIF 2.1.0, for code scanning services and editors. Section numbers are those of the OASIS standard."""

from __future__ import annotations

import os
import re
from collections import Counter
from urllib.parse import quote

from depcheck.model import Finding, Location, Report, Suppressed
from depcheck.reports import wording
from depcheck.reports.json_report import Json, dump, package_json
from depcheck.reports.lines import visible
from depcheck.reports.view import View
from depcheck.settings.catalogue import Rule, catalogue
from depcheck.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_BASES = {
    "SITEPACKAGES": "The entry of the target's search path that holds the file.",
    "SRCROOT": "The folder in which depcheck ran.",
}


def render(report: Report, view: View) -> str:
    rules = list(catalogue())
    findings: list[tuple[Finding, Suppressed | None]] = [(finding, None) for finding in view.shown(report)]
    findings += [(each.finding, each) for each in report.suppressed if view.notes or each.finding.severity != "note"]
    seen: Counter[str] = Counter()
    results = []
    for finding, suppressed in findings:
        seen[finding.id] += 1
        result = _result(finding, view) | {
            "ruleIndex": rules.index(finding.rule),
            "fingerprints": {"depcheck/v1": finding.id},
            # GitHub tracks an alert by this key alone, and would otherwise make it from the anchor's line.
            "partialFingerprints": {"primaryLocationLineHash": f"{finding.id}:{seen[finding.id]}"},
        }
        if report.suppressed:  # 3.27.23: every result has the property, or none has
            result["suppressions"] = [_suppression(suppressed)] if suppressed else []
        results.append(result)
    run = {
        "tool": {
            "driver": {"name": "depcheck", "version": __version__, "rules": list(map(_rule, catalogue().values()))}
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": _notifications(report)}],
        "originalUriBaseIds": {name: {"description": _message(text)} for name, text in _BASES.items()},
        "columnKind": "unicodeCodePoints",  # 3.14.27: required beside results, though we give no columns
        "results": results,
        "properties": {"target": wording.described(report.target)},
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": _message(rule.summary),
        "fullDescription": _message(rule.meaning),
        "help": _message(f"{rule.levels} {rule.advice}"),
    }


def _result(finding: Finding, view: View) -> Json:
    here = Location(finding.file, finding.line or 0, finding.function) if finding.file else None
    result: Json = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(finding.message, *wording.account(finding)),
        "properties": {
            "when": finding.when,
            "importer": package_json(finding.importer),
            "provider": package_json(finding.provider),
        },
    }
    # A service shows only results in files of the repository, so one in a dependency is pinned to the anchor.
    if view.anchor and finding.file not in view.project_files:
        file, line = view.project_place(finding)
        result["locations"] = [_physical(file or view.anchor, "SRCROOT", line or 1)]
        if here:
            result["relatedLocations"] = [{"id": 1, **_location(here, view)}]
    elif here:
        result["locations"] = [_location(here, view)]
    if finding.chain:
        hops = [{"location": _location(hop, view)} for hop in (*finding.chain, here) if hop]
        result["codeFlows"] = [{"threadFlows": [{"locations": hops}]}]
    return result


def _location(location: Location, view: View) -> Json:
    own = view.project_files.get(location.file)
    physical = _physical(own or location.file, "SRCROOT" if own else "SITEPACKAGES", location.line)
    return physical | {"message": _message(wording.step(location))}


def _physical(path: str, base: str, line: int) -> Json:
    uri = quote(os.fsencode(path.replace(os.sep, "/")))
    # 3.4.4: an absolute URI has no base. 3.30.5: lines start at 1.
    artifact = {"uri": f"file://{uri}"} if uri.startswith("/") else {"uri": uri, "uriBaseId": base}
    return {"physicalLocation": {"artifactLocation": artifact} | ({"region": {"startLine": line}} if line > 0 else {})}


def _suppression(suppressed: Suppressed) -> Json:
    return {"kind": "external", "status": "accepted", "justification": visible(suppressed.reason or "in the baseline")}


def _notifications(report: Report) -> list[Json]:
    unchecked = [("warning", f"Not checked: {each.subject}: {each.reason}") for each in report.unchecked]
    notices = [("note", text) for text in (*report.target.notices, *map(wording.stale, report.stale))]
    return [{"level": level, "message": _message(text)} for level, text in (*unchecked, *notices)]


def _message(*rows: str) -> Json:
    """3.11.5 doubles braces, which mark placeholders; 3.11.6 makes `[text](target)` a link even in plain text."""
    text = "\n".join(map(visible, rows))
    if "](" in text:
        text = re.sub(r"[][\\]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
