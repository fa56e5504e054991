"""The report for programs. `schema.json`, beside this file, is its contract."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any

import msgspec

from depcheck.model import Change, Finding, Package, Report, Target, Unchecked
from depcheck.reports.view import View
from depcheck.version import __version__

SCHEMA = 1
Json = dict[str, Any]


def render(report: Report, view: View) -> str:
    levels = Counter(finding.severity for finding in report.findings)
    what_if = report.what_if
    return dump(
        {
            "schema": SCHEMA,
            "depcheck": __version__,
            "target": target_json(report.target),
            "summary": {
                "passed": view.passes(report),
                "fail_on": view.fail_on,
                "fail_on_unchecked": view.fail_on_unchecked,
                "errors": levels["error"],
                "warnings": levels["warning"],
                "notes": levels["note"],
                **vars(report.coverage),
            },
            "unchecked": unchecked_json(report.unchecked),
            "findings": [finding_json(finding) for finding in report.findings],
            "what_if": what_if
            and {
                "changes": [change_json(change) for change in what_if.changes],
                "cured": [finding_json(finding) for finding in what_if.cured],
                "introduced": what_if.introduced,
            },
            "suppressed": [
                {"by": each.by, "reason": each.reason, "finding": finding_json(each.finding)}
                for each in report.suppressed
            ],
            "stale": [vars(each) for each in report.stale],
        }
    )


def dump(document: Json) -> str:
    """Indented JSON in plain ASCII, which every parser and terminal takes."""
    # The standard encoder is fast only when it does not indent.
    compact = re.sub("[^ -~]", _escaped, json.dumps(document, ensure_ascii=False))
    return msgspec.json.format(compact, indent=2) + "\n"


def finding_json(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "rule": finding.rule,
        "severity": finding.severity,
        "when": finding.when,
        "message": finding.message,
        "importer": package_json(finding.importer),
        "provider": package_json(finding.provider),
        "module": finding.module,
        "symbol": finding.symbol,
        "file": finding.file,
        "line": finding.line,
        "chain": [{"file": hop.file, "line": hop.line, "function": hop.function} for hop in finding.chain],
        "function": finding.function,
        "source": finding.source,
        "raises": finding.raises,
        "declared": finding.declared,
        "reason": finding.reason,
        "hints": finding.hints,
        "origin": finding.origin,
        "affects": finding.affects,
        "impact": finding.impact and vars(finding.impact),
        "confirmation": finding.confirmation and vars(finding.confirmation),
    }


def package_json(package: Package | None) -> Json | None:
    return {"name": package.name, "version": package.version} if package else None


def target_json(target: Target) -> Json:
    return vars(target)


def change_json(change: Change) -> Json:
    return {"name": change.name, "from": change.before, "to": change.after}


def unchecked_json(unchecked: tuple[Unchecked, ...]) -> list[Json]:
    return [{"subject": each.subject, "reason": each.reason, "essential": each.essential} for each in unchecked]


def _escaped(match: re.Match[str]) -> str:
    # A lone surrogate, from a name that is not UTF-8, is refused by strict parsers even when escaped.
    return json.dumps(match[0].encode("utf-8", "backslashreplace").decode())[1:-1]
