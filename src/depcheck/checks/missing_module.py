"""`missing-module`: an import of a module that is not there, or that exists only to raise."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks import absence, version_guard
from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.hints import with_module_hints
from depcheck.checks.imports import Import, after_attempt, imports_of
from depcheck.checks.severity import finding, graded, is_newer, package_of
from depcheck.checks.unmet_requirement import installed_package
from depcheck.graph.sites import Site
from depcheck.model import STDLIB, Finding
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer
from depcheck.resolve.failures import IMPORT_ERROR, NO_MODULE

RULE = "missing-module"


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    linker = context.program.linker
    for statement in imports_of(context, module):
        name = statement.step.text
        if linker.finder.find(name) is None:
            answer = linker.modules.status(name, statement.importer)
            if answer.status == "missing":
                yield from filter(None, [_missing(context, statement, answer)])
    yield from filter(None, [_refusal(context, module)])


def _missing(context: ModuleContext, statement: Import, answer: Answer) -> Finding | None:
    linker, wanted = context.program.linker, statement.step.text
    is_relative = wanted.startswith(".")
    if not is_relative and linker.modules.is_absence(wanted):
        return absence.finding_for(context, statement, wanted)
    site = statement.site(context.program)
    if site is None or (is_relative and statement.importer.owner is None):  # the user may import it from further up
        return None
    missing = wanted if is_relative else linker.modules.first_missing(wanted)
    parent = statement.importer if is_relative else linker.finder.find(missing.rpartition(".")[0])
    if parent and linker.modules.first_missing(wanted) != wanted and linker.modules.status(missing).status != "missing":
        missing = wanted
    owner = linker.modules.owning_module(parent) if parent else None
    provider = package_of(context, owner) if owner else installed_package(context.environment, STDLIB)
    if answer.reason and "Python" in answer.reason:
        provider = installed_package(context.environment, STDLIB)
    lack = f"cannot be imported on {provider}" if answer.reason else f"{provider} does not have"
    addition = after_attempt(context.program, site)[1]
    fault = Fault(
        rule=RULE,
        site=site,
        failure=IMPORT_ERROR if is_relative else NO_MODULE,
        detail="attempted relative import beyond top-level package" if is_relative else f"No module named {missing!r}",
        message=f"{statement.importer.package} imports {wanted}, which {lack}{addition}",
        provider=provider,
        module=missing,
        doubt=statement.doubt(context.program),
        is_deliberate=not site.runs_on_import and is_newer(context, missing),
        hints=(answer.reason,) if answer.reason else (),
    )
    return with_module_hints(context, graded(context, fault))


def _refusal(context: ModuleContext, module: Module) -> Finding | None:
    """A module whose own `raise` stops it from loading. One that compares versions is left to `version-guard`."""
    program = context.program
    frame = program.linker.sources.frame(module)
    raises = [step for step in frame.scope.steps if step.kind == "raise" and not frame.scope.blocks[step.block].inert]
    failure = program.linker.failures.load_failure(module.name) if raises else None
    if failure is None or failure.file != module.file or failure.module != module.name:
        return None
    if any(version_guard.check(context, module)):
        return None
    step = next((step for step in raises if Site(frame, 0, step.at).line == failure.line), None)
    site = Site(frame, step.block, step.at) if step else None
    route = program.route_to(site, failure.lineage) if site else None
    if site is None or route is None:
        return None
    said = program.linker.evaluator.evaluate(frame, step.text if step else "", site.block, site.at)
    detail = " ".join(getattr(said, "message", "").split())[:300]
    user = route.last_importer.package if route.last_importer else module.package
    fault = Fault(
        rule=RULE,
        site=site,
        failure=failure.lineage,
        detail=detail,
        message=f"{user} imports {module.name}, which in {module.package} only raises {failure.exception}",
        provider=module.package,
        module=module.name,
    )
    crosses = user.name != module.dist_name or (route.when == "startup" and route.root in program.starts.asked_for)
    if route.exposure == "guarded" or (failure.is_absence and not (crosses and route.when == "startup")):
        return finding(context, fault, route, "note", route.reason or "it declines to load in this environment")
    if route.exposure == "open" and crosses:
        return finding(context, fault, route, "error", None)
    is_imported = route.last_importer is not None and (crosses or route.exposure == "open")
    return finding(
        context, fault, route, "warning" if is_imported else "note", route.reason or "no other distribution imports it"
    )
