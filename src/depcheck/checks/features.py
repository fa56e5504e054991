"""What an engine's options make of the findings in its code."""

from __future__ import annotations

from depcheck.checks.context import Context
from depcheck.grading.launch import as_selected
from depcheck.model import Finding
from depcheck.settings.engines import load_engines


def by_features(context: Context, findings: list[Finding]) -> list[Finding]:
    """With a launch, those that it is sure to meet are graded so. With none, each names what it affects."""
    if context.launch and context.launch.engine:
        return [as_selected(each, context.launch) for each in findings]
    for rules in () if context.request.focus else load_engines():
        own = [at for at, each in enumerate(findings) if _lies_behind(each, rules.package)]
        if own:
            from depcheck.engines.features import with_features  # most scans have no engine

            store = context.program.linker.store
            named = dict(
                zip(own, with_features(context.environment, store, rules, [findings[at] for at in own]), strict=True)
            )
            findings = [named.get(at, each) for at, each in enumerate(findings)]
    return findings


def _lies_behind(finding: Finding, package: str) -> bool:
    """A failure at start-up affects every launch."""
    files = (finding.file or "", *(each.file for each in finding.chain))
    is_shown = finding.severity != "note" and finding.when == "first-use"
    return is_shown and any(file.startswith(f"{package}/") for file in files)
