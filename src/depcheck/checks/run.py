"""Run every check on a linked program, and put the findings in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.checks.registry import CHECKS
from depcheck.model import SEVERITIES, Finding, Unchecked
from depcheck.progress import Progress


def run_checks(context: Context, progress: Progress) -> tuple[Finding, ...]:
    for done, check in enumerate(CHECKS):
        progress("Checking", done, len(CHECKS))
        context.found.extend(list(check(context)))
    explained = {finding.declared for finding in context.found if finding.severity == "error"}
    kept = (
        _with_origin(context, finding)
        for finding in context.found
        if finding.rule != "unmet-requirement" or finding.declared not in explained
    )
    return _once_each(kept)


def unchecked(context: Context) -> tuple[Unchecked, ...]:
    linker = context.program.linker
    return tuple(
        sorted(
            {
                *context.environment.unchecked,
                *(context.launch.unchecked if context.launch else ()),
                *context.unchecked,
                *(Unchecked(name, "no module of it was found") for name in context.program.starts.empty),
                *(Unchecked(module.file, problem) for module, problem in linker.sources.problems()),
                *(Unchecked(folder, f"cannot be listed: {why}") for folder, why in linker.finder.unlistable.items()),
            }
        )
    )


def _with_origin(context: Context, finding: Finding) -> Finding:
    provider = context.environment.installed.get(finding.provider.name) if finding.provider else None
    return replace(finding, origin=provider.origin) if provider and provider.origin and not finding.origin else finding


def _once_each(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for each missing thing in a file: the gravest, and of those the first."""

    def order(finding: Finding) -> tuple[object, ...]:
        level, late = SEVERITIES.index(finding.severity), finding.when != "startup"
        return level, late, finding.cause, finding.file or "", finding.line or 0, finding.symbol or "", finding.message

    first: dict[str, Finding] = {}
    for finding in sorted(findings, key=order):
        first.setdefault(finding.id, finding)
    return tuple(first.values())
