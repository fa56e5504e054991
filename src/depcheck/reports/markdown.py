"""The report for a pull request or a job summary, in GitHub's Markdown. Scanned text never becomes markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from depcheck.model import Finding, Report, Unchecked
from depcheck.reports import wording
from depcheck.reports.lines import Line, plain_text, visible
from depcheck.reports.view import View

# GitHub refuses a comment of more than 65,536 characters.
_IN_FULL = 10
_ROWS = 30
_CELL = 300


def render(report: Report, view: View) -> str:
    blocks = [f"## depcheck: {wording.verdict(report, view)}", f"{wording.tally(report)}."]
    if report.what_if:
        blocks += ["### What this install would do"]
        blocks += [bullets(map(wording.change, report.what_if.changes)) or "Nothing: the requirements are met."]
        blocks += section("It cures", findings_table(report.what_if.cured))
    blocks += findings(view.shown(report), view.verbose)
    if command := view.fix_for(filter(view.fails, report.findings)):
        blocks.append(f"For a cure, run {code(command)}")
    blocks += unchecked(report.unchecked)
    blocks += section("Stale", bullets(map(wording.stale, report.stale)))
    accepted = f" Accepted: {wording.counted(len(report.suppressed), 'finding')}." if report.suppressed else ""
    blocks.append(f"Scanned {code(wording.described(report.target))}: {wording.coverage(report)}.{accepted}")
    return document([*blocks, bullets(report.target.notices)])


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(block.rstrip("\n") for block in blocks if block) + "\n"


def section(title: str, body: str) -> list[str]:
    return [f"### {title}", body] if body else []


def findings(found: Iterable[Finding], verbose: bool) -> Iterator[str]:
    """The first errors in full, and a table of the rest."""
    groups = wording.by_cause(found)
    in_full = groups if verbose else [group for group in groups if group[0].severity == "error"][:_IN_FULL]
    for first, *others in in_full:
        yield f"**{first.severity}** {code(first.rule)}: {code(first.message)}"
        also = [f"also: {wording.place(other) or other.message}" for other in others[:5]]
        more = [f"and {len(others) - 5:,} more"] if len(others) > 5 else []
        yield fenced(Line(text=row[:_CELL]) for row in (*wording.account(first), *also, *more))
    yield findings_table([finding for group in groups[len(in_full) :] for finding in group])


def findings_table(found: Iterable[Finding]) -> str:
    rows = [
        (first.severity, first.rule, first.message, wording.place(first) + (f" (+{len(others)})" if others else ""))
        for first, *others in wording.by_cause(found)
    ]
    return table(("Level", "Rule", "Finding", "Where"), rows)


def unchecked(items: Sequence[Unchecked]) -> list[str]:
    essential, others = ([wording.gap(one) for one in items if one.essential == kind] for kind in (True, False))
    return [*section("Not checked, and essential", bullets(essential)), folded("Not checked", bullets(others))]


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    cells = [[code(cell).replace("|", "\\|") for cell in row] for row in rows[:_ROWS]]
    body = "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *cells))
    return body + (f"\n\nAnd {len(rows) - _ROWS:,} more." if len(rows) > _ROWS else "")


def bullets(texts: Iterable[str]) -> str:
    rows = [f"- {code(text)}" for text in texts]
    return "\n".join([*rows[:_ROWS], *([f"- and {len(rows) - _ROWS:,} more"] if len(rows) > _ROWS else [])])


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def code(text: str) -> str:
    """Outside a code span, GitHub makes links of addresses and notifies `@names`, whatever is escaped."""
    shown = visible(text).strip()[:_CELL]
    ticks = "`" * (_longest_ticks(shown) + 1)
    return f"{ticks} {shown} {ticks}" if "`" in shown else f"`{shown}`" if shown else ""


def fenced(lines: Iterable[Line]) -> str:
    body = plain_text(lines)
    fence = "`" * max(3, _longest_ticks(body) + 1)
    return f"{fence}text\n{body}{fence}\n" if body else ""


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
