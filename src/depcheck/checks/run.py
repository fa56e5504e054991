"""Run every check on a linked program, and put the findings in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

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
from depcheck.resolve.processes import share_out


class _Checked(Fact):
    findings: list[Finding]
    edges: Edges


def run_checks(context: Context, progress: Progress) -> tuple[tuple[Finding, ...], Coverage]:
    edges = []
    for checked in _check_modules(context, progress):
        context.found.extend(checked.findings)
        edges.append(checked.edges)
    for check in () if context.is_code_only else CHECKS:
        context.found.extend(list(check(context)))
    context.found[:] = by_features(context, context.found)
    explained = {finding.declared for finding in context.found if finding.severity == "error"}
    kept = (
        _with_origin(context, finding)
        for finding in context.found
        if finding.rule != "unmet-requirement" or finding.declared not in explained
    )
    return _once_each(kept), coverage(context, edges)


def _check_modules(context: Context, progress: Progress) -> list[_Checked]:
    program, focus = context.program, context.request.focus
    wanted = (one for one in program.checked if not focus or one.name in focus.modules)
    modules = sorted(wanted, key=lambda module: module.name)  # neighbours need the same answers
    starting = {module for module in program.startup_path if module.kind == "source"}
    results: Kept[_Checked] = program.linker.archive.kept("findings", _Checked)
    refusals: Kept[list[Finding]] = program.linker.archive.kept("refusals", list[Finding])

    def check(module: Module) -> _Checked:
        checked = results.get(module.name, lambda: _check_module(context, module))
        refused = refusals.get(module.name, lambda: _compile(context, module)) if module in starting else []
        return _Checked([*checked.findings, *refused], checked.edges)

    _ = context.objects  # it answers some of the questions that earlier results rest on
    stale = sum(results.is_stale(module.name) for module in modules)
    share_out(program.linker, modules, stale, check, lambda: context.native, partial(progress, "Checking"))
    return list(map(check, modules))


def _compile(context: Context, module: Module) -> list[Finding]:
    context.program.linker.finder.note(module)
    if module.is_known_to_compile(context.environment.python.version):
        return []
    evidence = syntax_error.compiled(context.view, module)
    finding = graded(context.program, evidence) if evidence else None
    return [finding] if finding else []


def _check_module(context: Context, module: Module) -> _Checked:
    context.program.linker.finder.note(module)
    found = [evidence for check in MODULE_CHECKS for evidence in check(context.view, module) if evidence]
    try:
        found += [replace(one, is_inferred=True) for check in OBJECT_CHECKS for one in check(context.objects, module)]
    except RecursionError:
        context.view.cannot_check(Unchecked(module.file, "its objects are nested too deeply to be checked"))
    findings = [*filter(None, (graded(context.program, evidence) for evidence in found))]
    context.objects.linked.limit_memory()
    return _Checked(findings, edges_of(context.view, module))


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
