"""Run every check on a linked program, and put the findings in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from depcheck.checks import syntax_error
from depcheck.checks.context import Context
from depcheck.checks.coverage import Edges, coverage, edges_of
from depcheck.checks.features import by_features
from depcheck.checks.registry import CHECKS, MODULE_CHECKS, OBJECT_CHECKS
from depcheck.facts.model import Fact
from depcheck.grading.levels import graded
from depcheck.model import SEVERITIES, Coverage, Finding, Unchecked
from depcheck.modules.module import Module
from depcheck.progress import Progress
from depcheck.queries.results import Kept


class _Checked(Fact):
    findings: list[Finding]
    edges: Edges


def run_checks(context: Context, progress: Progress) -> tuple[tuple[Finding, ...], Coverage]:
    program, edges = context.program, []
    modules = program.checked_modules()
    results: Kept[_Checked] = program.linker.archive.kept("findings", _Checked)
    starting = [module for module in modules if module.kind == "source" and module in program.startup_path]
    for module in starting:  # the workers compile these while the other checks run
        program.linker.sources.request_refusal(module)
    for done, module in enumerate(modules):
        if done % 64 == 0:
            progress("Checking", done, len(modules))
        checked = results.get(module.name, _check_module, context, module)
        context.found.extend(checked.findings)
        edges.append(checked.edges)
    refused = filter(None, (syntax_error.compiled(context.view, module) for module in starting))
    context.found.extend(filter(None, (graded(program, evidence) for evidence in refused)))
    for check in CHECKS:
        context.found.extend(list(check(context)))
    context.found[:] = by_features(context, context.found)
    explained = {finding.declared for finding in context.found if finding.severity == "error"}
    kept = (
        _with_origin(context, finding)
        for finding in context.found
        if finding.rule != "unmet-requirement" or finding.declared not in explained
    )
    return _once_each(kept), coverage(context, edges)


def _check_module(context: Context, module: Module) -> _Checked:
    context.program.linker.finder.note(module)
    found = [evidence for check in MODULE_CHECKS for evidence in check(context.view, module) if evidence]
    try:
        found += [replace(one, is_inferred=True) for check in OBJECT_CHECKS for one in check(context.objects, module)]
    except RecursionError:
        context.view.cannot_check(Unchecked(module.file, "its objects are nested too deeply to be checked"))
    findings = filter(None, (graded(context.program, evidence) for evidence in found))
    return _Checked(list(findings), edges_of(context.view, module))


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
