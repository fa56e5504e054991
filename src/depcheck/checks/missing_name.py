"""`missing-name`: `from module import name`, where the module has no such name."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks import absence
from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.hints import with_name_hints
from depcheck.checks.imports import Import, after_attempt, imports_of
from depcheck.checks.severity import graded, is_newer, package_of
from depcheck.checks.unheard_of import is_unheard_of
from depcheck.model import Finding
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import PRESENT, Answer
from depcheck.resolve.failures import IMPORT_ERROR
from depcheck.resolve.values import ModuleValue, lineage_of

RULE = "missing-name"


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    lookup = context.program.linker.names.lookup
    for statement in imports_of(context, module):
        for name in statement.step.names:
            answer = lookup(statement.step.text, name) if name != "*" else PRESENT
            if answer.status == "unknown" and is_unheard_of(context, statement, name, answer):
                answer = Answer("missing", f"{answer.reason}, but the name stands nowhere in its files", False)
            if answer.status == "missing":
                yield from filter(None, [_finding(context, statement, name, answer)])


def _finding(context: ModuleContext, statement: Import, name: str, answer: Answer) -> Finding | None:
    linker, source = context.program.linker, statement.step.text
    provider = linker.finder.find(source)
    if provider and provider.locations and linker.modules.is_absence(f"{source}.{name}"):
        if linker.modules.status(f"{source}.{name}", statement.importer).status != "missing":
            return None
        return absence.finding_for(context, statement, f"{source}.{name}")  # `from google import auth`
    site = statement.site(context.program)
    if site is None:
        return None
    aliased = () if provider else (linker.replacements.alias_target(source) or "", *_tails(source), *ancestors(source))
    provider = provider or next(filter(None, map(linker.finder.find, aliased)), None)
    package = package_of(context, linker.modules.owning_module(provider)) if provider else None
    importer, lacking = statement.importer.package, package or source
    failure = answer.raises if answer.raises and "AttributeError" not in answer.raises else IMPORT_ERROR
    addition = after_attempt(context.program, site)[1]
    fault = Fault(
        rule=RULE,
        site=site,
        failure=lineage_of("AttributeError") if statement.is_string else failure,
        detail=f"cannot import name {name!r} from {source!r}",
        message=f"{importer} needs {source}.{name}, which {lacking} does not have{addition}",
        provider=package,
        module=source,
        symbol=name,
        doubt=statement.doubt(context.program) if answer.certain else answer.reason,
        is_deliberate=not site.runs_on_import and is_newer(context, f"{source}.{name}"),
        only_with=answer.only_with,
    )
    return with_name_hints(context, graded(context, fault), ModuleValue(source), answer)


def _tails(alias: str) -> Iterator[str]:
    """An alias such as `vendor.lib.util` ends, as a rule, in the name of the module that it stands for."""
    while alias := alias.partition(".")[2]:
        yield alias
