"""`missing-name`: `from module import name`, where the module has no such name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from depcheck.checks import absence
from depcheck.checks.hints import name_hints
from depcheck.checks.import_wording import doubt_about, fallback_clause
from depcheck.grading.evidence import Evidence, OptionalImport
from depcheck.graph.imports import Import
from depcheck.graph.view import View
from depcheck.modules import stdlib
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import Answer
from depcheck.resolve.values import IMPORT_ERROR, ModuleValue, lineage_of

RULE = "missing-name"


def check(view: View, module: Module) -> Iterator[Evidence | OptionalImport | None]:
    user = module if view.is_root(module) else None
    for statement in view.imports(module):
        for name in statement.step.names:
            if name != "*" and (answer := view.lookup(statement.step.module, name, user)).status == "missing":
                yield _evidence(view, statement, name, answer)


def _evidence(view: View, statement: Import, name: str, answer: Answer) -> Evidence | OptionalImport | None:
    source = statement.step.module
    provider, dotted = view.module(source), f"{source}.{name}"
    if provider and provider.locations and view.is_absence(dotted):  # `from google import auth`
        is_missing = view.module_status(dotted, statement.importer).status == "missing"
        return absence.evidence_of(view, statement, dotted) if is_missing else None
    site = view.site_of(statement)
    aliased = () if provider else (view.alias_target(source) or "", *_tails(source), *ancestors(source))
    provider = provider or next(filter(None, map(view.module, aliased)), None)
    package = view.package_of(provider) if provider else None
    failure = answer.raises if answer.raises and "AttributeError" not in answer.raises else IMPORT_ERROR
    lack = f"{package or source} does not have{fallback_clause(view, site)}"
    return Evidence(
        rule=RULE,
        site=site,
        failure=lineage_of("AttributeError") if statement.place == "string" else failure,
        detail=f"cannot import name {name!r} from {source!r}",
        message=f"{statement.importer.package} needs {dotted}, which {lack}",
        provider=package,
        module=source,
        symbol=name,
        doubt=doubt_about(view, statement) if answer.certain else answer.reason,
        is_deliberate=not site.runs_on_import and stdlib.is_newer(dotted, view.environment.python.version),
        only_with=answer.only_with,
        more_hints=partial(name_hints, view, package, ModuleValue(source), name, answer),
    )


def _tails(alias: str) -> Iterator[str]:
    """An alias such as `vendor.lib.util` ends, as a rule, in the name of the module that it stands for."""
    while alias := alias.partition(".")[2]:
        yield alias
