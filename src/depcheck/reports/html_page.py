"""One self-contained page, to attach to a build or send to a vendor. It reads the same with scripts off."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files

from depcheck.model import SEVERITIES, Finding, Report
from depcheck.reports import wording
from depcheck.reports.html_picture import picture
from depcheck.reports.markup import Markup, tag
from depcheck.reports.view import View
from depcheck.settings.catalogue import catalogue
from depcheck.version import __version__


def render(report: Report, view: View) -> str:
    style, script = (files(__package__).joinpath(f"html_page.{kind}").read_text("ascii") for kind in ("css", "js"))
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"depcheck: {wording.verdict(report, view)}, {report.target.path}"),
        tag("style", Markup(style)),
    )
    shown = view.shown(report)
    body = tag(
        "body",
        _verdict(report, view),
        _what_if(report),
        _section("Which package breaks which", picture(shown)),
        _section("Findings", *_findings(report, view)) if shown else None,
        _listing("Not checked, and essential", (wording.gap(each) for each in report.unchecked if each.essential)),
        _listing("Not checked", (wording.gap(each) for each in report.unchecked if not each.essential)),
        _listing("Accepted", (f"{each.finding.message} ({each.reason or each.by})" for each in report.suppressed)),
        _listing("Stale", map(wording.stale, report.stale)),
        _section("What was scanned", _scanned(report)),
        tag("footer", f"depcheck {__version__}"),
        tag("script", Markup(script)),
    )
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _verdict(report: Report, view: View) -> Markup:
    good = view.passes(report) and not report.errors
    unchecked = f"; {wording.left_out(report.unchecked)}" if report.unchecked else ""
    accepted = f"; {len(report.suppressed):,} accepted" if report.suppressed else ""
    meaning, command = wording.meaning(report), view.fix_for(report.errors)
    return tag(
        "header",
        tag("h1", wording.verdict(report, view), " ", tag("small", wording.tally(report) + accepted + unchecked)),
        tag("p", wording.described(report.target)),
        tag("p", meaning) if meaning else None,
        tag("p", "Next: ", tag("code", command)) if command else None,
        class_="passed" if good else "failed",
    )


def _what_if(report: Report) -> Markup | None:
    if not report.what_if:
        return None
    introduced = set(report.what_if.introduced)
    rows = [("changes", wording.change(change)) for change in report.what_if.changes]
    rows += [("cures", each.message) for each in report.what_if.cured if each.severity != "note"]
    rows += [("brings", each.message) for each in (*report.errors, *report.warnings) if each.id in introduced]
    return _section("What this install would do", _facts(rows or [("changes", "nothing")]))


def _findings(report: Report, view: View) -> list[Markup]:
    shown = view.shown(report)
    levels = [level for level in SEVERITIES if any(each.severity == level for each in shown)]
    packages = {side.name for each in shown for side in (each.importer, each.provider) if side}
    filters = tag(
        "form",
        _choice("severity", "Every level", levels),
        _choice("rule", "Every rule", sorted({each.rule for each in shown})),
        _choice("package", "Every package", sorted(packages)),
        _choice("when", "Any time", sorted({each.when for each in shown if each.when})),
        tag("input", type="search", name="text", placeholder="Search", aria_label="Search"),
        tag("output", id="count"),
        id="filters",
        hidden="",
    )
    cards = [
        _card(finding, is_open=finding is group[0] and finding.severity == "error")
        for group in wording.by_cause(shown)
        for finding in group
    ]
    return [filters, *cards]


def _choice(name: str, everything: str, values: Iterable[str]) -> Markup:
    options = (tag("option", value, value=value) for value in values)
    return tag("select", tag("option", everything, value=""), *options, name=name, aria_label=name)


def _card(finding: Finding, is_open: bool) -> Markup:
    facts = [(label, text) for label, text in wording.details(finding, full=False) if label not in ("via", "")]
    steps = [*map(wording.step, finding.chain), wording.place(finding)]
    chain = tag("ol", *(tag("li", tag("code", step)) for step in steps if step))
    modules = finding.impact.modules if finding.impact else ()
    lost = tag("details", tag("summary", "Every module that cannot load"), ", ".join(modules), class_="more")
    facts += [("chain", chain if finding.chain else ""), ("modules", lost if len(modules) > 1 else "")]
    rule = catalogue().get(finding.rule)
    source = wording.source_line(finding)
    return tag(
        "details",
        tag(
            "summary",
            tag("b", finding.severity, class_="level"),
            tag("span", finding.message, tag("small", " ".join((finding.rule, wording.place(finding))))),
        ),
        tag("pre", source) if source else None,
        _facts(
            [
                *facts,
                ("to do", rule.advice if rule else ""),
                ("id", finding.id),
            ]
        ),
        class_=f"finding {finding.severity}",
        open="" if is_open else None,
        data_severity=finding.severity,
        data_rule=finding.rule,
        data_when=finding.when,
        data_importer=finding.importer.name if finding.importer else None,
        data_provider=finding.provider.name if finding.provider else None,
    )


def _scanned(report: Report) -> Markup:
    target = report.target
    return _facts(
        [
            ("target", wording.described(target)),
            *(("launch", command) for command in target.launches or [target.launch or ""]),
            ("roots", ", ".join(target.roots)),
            ("path", ", ".join(target.search_path)),
            ("read", wording.coverage(report)),
            *(("notice", notice) for notice in target.notices),
        ]
    )


def _facts(rows: Iterable[tuple[str, str]]) -> Markup:
    return tag("dl", *(cell for label, text in rows if text for cell in (tag("dt", label), tag("dd", text))))


def _listing(title: str, rows: Iterable[str]) -> Markup | None:
    items = [tag("li", row) for row in rows]
    return _section(title, tag("ul", *items) if items else None)


def _section(title: str, *content: Markup | None) -> Markup | None:
    return tag("section", tag("h2", title), *content) if any(content) else None


def _digest(asset: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset.encode()).digest()).decode()}'"
