"""The phrases that every format shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from depcheck.model import SEVERITIES, Area, Change, Finding, Impact, Location, Report, Stale, Target, Unchecked
from depcheck.reports.view import View

_WHEN = {"startup": "at start-up", "first-use": "on first use, after start-up has succeeded"}
_AREAS: dict[Area, str] = {
    "binaries": "binaries",
    "model": "the model",
    "device": "the device",
    "launch": "parts of the launch",
    "installer": "some installer settings",
    "packages": "some packages",
    "files": "some files",
}
_SHORT_CHAIN = 4
_LONGEST_QUOTE = 200


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int | None) -> str:
    if most is None or len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def place(finding: Finding) -> str:
    if not finding.file:
        return ""
    return _place(finding.file, finding.line, finding.function)


def source_line(finding: Finding) -> str:
    return cut((finding.source or "").strip())


def cut(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def step(location: Location) -> str:
    return _place(location.file, location.line, location.function)


def change(move: Change) -> str:
    if move.before is None:
        return f"{move.name} {move.after} (add)"
    if move.after is None:
        return f"{move.name} {move.before} (remove)"
    return f"{move.name} {move.before} " + ("(reinstall)" if move.before == move.after else f"-> {move.after}")


def described(target: Target) -> str:
    return f"{target.path} ({target.kind}, Python {target.python}, {target.platform})"


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings of one level and cause together. The worst group is first, and so is the worst of each group."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.when != "startup")):
        # With no module and no file, the message is all that there is to show.
        alone = "" if finding.module or finding.file else finding.message
        groups.setdefault((finding.severity, *finding.cause, alone), []).append(finding)
    return list(groups.values())


def details(finding: Finding, *, full: bool) -> Iterator[tuple[str, str]]:
    """Labelled facts that follow the message and the place. An empty label continues the one before."""
    if finding.when:
        yield "when", _WHEN[finding.when]
    for number, text in enumerate(_chain(finding.chain, full)):
        yield "" if number else "via", text
    facts = (
        ("raises", finding.raises),
        ("breaks", _impact(finding.impact, None if full else 3)),
        ("affects", features(finding.affects, None if full else 3)),
        ("declared", finding.declared if finding.declared not in (None, finding.message) else None),
        ("from", finding.origin),
        ("but" if finding.severity != "error" else "why", finding.reason),
        *(("hint", hint) for hint in finding.hints),
    )
    yield from ((label, text) for label, text in facts if text)
    if finding.confirmation:
        yield "tried", f"{finding.confirmation.verdict}: {finding.confirmation.detail}"


def features(affected: tuple[str, ...], limit: int | None) -> str:
    """`model A, B and 3 more; --quantization awq`."""
    kinds: dict[str, list[str]] = {}
    for kind, _, name in (each.partition(" ") for each in affected):
        kinds.setdefault(kind, []).append(name)
    return "; ".join(f"{kind} {some(names, limit)}".strip() for kind, names in kinds.items())


def account(finding: Finding) -> list[str]:
    """All that follows a finding's message, as rows of plain text."""
    opening = (("at", place(finding)), ("code", source_line(finding)))
    return [f"{label or 'then'}: {text}" for label, text in (*opening, *details(finding, full=False)) if text]


def stale(entry: Stale) -> str:
    if entry.kind == "baseline":
        return f"the baseline's {entry.description} is gone"
    return f"the ignore {entry.description}"


def tally(report: Report) -> str:
    levels = Counter(finding.severity for finding in report.findings)
    return ", ".join(counted(levels[level], level) for level in SEVERITIES if levels[level] or level != "note")


def verdict(report: Report, view: View) -> str:
    if code := view.exit_code(report):
        return "Failed" if code == 1 else "Could not check"
    return "Not gated" if report.errors or any(each.essential for each in report.unchecked) else "Passed"


def left_out(unchecked: Iterable[Unchecked]) -> str:
    """What a verdict does not cover, in a few words."""
    areas = {each.area for each in unchecked}
    names = [name for area, name in _AREAS.items() if area in areas]
    if not names:
        return ""
    listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
    return f"{listed} {'was' if areas in ({'model'}, {'device'}) else 'were'} not checked"


def gap(unchecked: Unchecked) -> str:
    return f"{unchecked.subject}: {unchecked.reason}"


def meaning(report: Report) -> str | None:
    """What the absence of errors does and does not promise."""
    if report.errors or not report.target.launch or any(each.essential for each in report.unchecked):
        return None
    accepted = any(each.finding.severity == "error" for each in report.suppressed)
    subject = "Apart from the accepted errors, nothing" if accepted else "Nothing"
    return f"{subject} is known to stop this launch. GPU memory and kernels are not checked."


def coverage(report: Report) -> str:
    seen = report.coverage
    return (
        f"{counted(seen.distributions, 'distribution')} with {counted(seen.source_files, 'source file')}; "
        f"{counted(seen.modules_reached, 'module')} reached; "
        f"{counted(seen.names_checked, 'imported name')}, {seen.names_unknown:,} of them unknown"
    )


def _place(file: str, line: int | None, function: str | None) -> str:
    return file + (f":{line}" if line else "") + (f", in {function}()" if function else "")


def _chain(chain: tuple[Location, ...], full: bool) -> list[str]:
    if full or len(chain) <= _SHORT_CHAIN:
        return [step(hop) for hop in chain]
    # The ends say where it starts and lands, and the last call says why start-up does not show it.
    calls = [index for index, hop in enumerate(chain) if hop.function]
    kept = sorted({0, *calls[-1:], len(chain) - 1})
    skipped = [after - before - 1 for before, after in zip([-1, *kept], kept, strict=False)]
    return [
        (f"({counted(steps, 'step')} on) " if steps else "") + step(chain[index])
        for index, steps in zip(kept, skipped, strict=True)
    ]


def _impact(impact: Impact | None, most: int | None) -> str | None:
    # A lone module is the one whose line is shown above.
    if impact is None or (most and not impact.scripts and not impact.entry_points and len(impact.modules) < 2):
        return None
    kinds = (("command", impact.scripts), ("entry point", impact.entry_points), ("module", impact.modules))
    parts = [f"{counted(len(names), noun)}: {some(names, most)}" for noun, names in kinds if names]
    if most and len(impact.modules) > most + 1:
        packages = Counter(module.partition(".")[0] for module in impact.modules)
        parts[-1] = (
            f"{counted(len(impact.modules), 'module')} in {some([name for name, _ in packages.most_common()], most)}"
        )
    return "; ".join(parts)
