"""`missing-module`: an import of a module that is not there, or that exists only to raise."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from depcheck.checks import absence, version_guard
from depcheck.checks.hints import module_hints
from depcheck.checks.import_wording import doubt_about, fallback_clause
from depcheck.grading.evidence import Evidence, OptionalImport, Refusal
from depcheck.graph.imports import Import
from depcheck.graph.sites import Site
from depcheck.graph.view import View
from depcheck.model import STDLIB
from depcheck.modules import stdlib
from depcheck.modules.module import Module
from depcheck.modules.requirements import installed_package
from depcheck.resolve.answers import Answer, Cause
from depcheck.resolve.values import IMPORT_ERROR, NO_MODULE, one_line

RULE = "missing-module"


def check(view: View, module: Module) -> Iterator[Evidence | OptionalImport | None]:
    for statement in view.imports(module):
        name = statement.step.module
        if view.module(name) is None and (answer := view.module_status(name, module)).status == "missing":
            is_absence = not name.startswith(".") and view.is_absence(name)
            yield absence.evidence_of(view, statement, name) if is_absence else _missing(view, statement, answer)
    yield _refusal(view, module)


def _missing(view: View, statement: Import, answer: Answer) -> Evidence | None:
    wanted, site = statement.step.module, view.site_of(statement)
    is_relative = wanted.startswith(".")
    if is_relative and statement.importer.owner is None:  # the user may import it from further up
        return None
    missing = wanted if is_relative else view.first_missing(wanted)
    parent = statement.importer if is_relative else view.module(missing.rpartition(".")[0])
    if parent and missing != wanted and view.module_status(missing).status != "missing":
        missing = wanted
    is_pythons = parent is None or answer.cause is Cause.OLD_FINDER
    provider = view.package_of(parent) if parent and not is_pythons else installed_package(view.environment, STDLIB)
    lack = f"cannot be imported on {provider}" if answer.reason else f"{provider} does not have"
    return Evidence(
        rule=RULE,
        site=site,
        failure=IMPORT_ERROR if is_relative else NO_MODULE,
        detail="attempted relative import beyond top-level package" if is_relative else f"No module named {missing!r}",
        message=f"{statement.importer.package} imports {wanted}, which {lack}{fallback_clause(view, site)}",
        provider=provider,
        module=missing,
        doubt=doubt_about(view, statement),
        is_deliberate=not site.runs_on_import and stdlib.is_newer(missing, view.environment.python.version),
        hints=(answer.reason,) if answer.reason else (),
        more_hints=partial(module_hints, view, missing),
    )


def _refusal(view: View, module: Module) -> Refusal | None:
    """One that compares versions is left to `version-guard`."""
    frame = view.frame(module)
    raises = [step for step in frame.scope.steps if step.kind == "raise" and not frame.scope.blocks[step.block].inert]
    failure = view.load_failure(module.name) if raises else None
    if failure is None or failure.file != module.file or failure.module != module.name:
        return None
    step = next((step for step in raises if step.at == failure.at), None)
    if step is None or any(version_guard.on_import(view, module)):
        return None
    said = view.evaluator.evaluate(frame, step.code, step.block, step.at)
    return Refusal(
        rule=RULE,
        site=Site(frame, step.block, step.at),
        failure=failure.lineage,
        detail=one_line(getattr(said, "message", "")),
        message=f"imports {module.name}, which in {module.package} only raises {failure.exception}",
        provider=module.package,
        module=module.name,
        is_absence=failure.is_absence,
    )
