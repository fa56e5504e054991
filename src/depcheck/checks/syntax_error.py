"""`syntax-error`: a file that the target's Python cannot compile."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context, ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.severity import graded
from depcheck.checks.unmet_requirement import installed_package
from depcheck.facts.model import position
from depcheck.facts.parsing import Unparsable
from depcheck.facts.syntax import first_too_new, outdated_syntax
from depcheck.graph.sites import Site
from depcheck.model import STDLIB, Finding, Unchecked
from depcheck.modules.module import Module
from depcheck.resolve.values import lineage_of

RULE = "syntax-error"


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    """To compile every reached file would double a scan's time, so this takes those that give a reason to."""
    sources = context.program.linker.sources
    if module.kind != "source":
        return
    may_be_too_new = sources.mentions(module).newest_syntax > context.environment.python.version
    if may_be_too_new or sources.facts(module).problem or module.is_altered:
        yield from _findings(context, module, may_be_too_new)


def start_compiling(context: Context) -> None:
    """The workers compile the start-up path while the other checks run."""
    for module in _startup_sources(context):
        context.program.linker.sources.request_refusal(module)


def check_startup(context: Context) -> Iterator[Finding]:
    for_modules = ModuleContext(context.program)
    for module in _startup_sources(context):
        yield from _findings(for_modules, module, may_be_too_new=False)


def _startup_sources(context: Context) -> Iterator[Module]:
    path = context.program.startup_path
    return (module for module in context.program.checked_modules() if module.kind == "source" and module in path)


def _findings(context: ModuleContext, module: Module, may_be_too_new: bool) -> Iterator[Finding]:
    fault = _fault(context, module, may_be_too_new)
    return filter(None, [graded(context, fault)] if fault else [])


def _fault(context: ModuleContext, module: Module, may_be_too_new: bool) -> Fault | None:
    linker, python = context.program.linker, context.environment.python.version
    refusal = linker.sources.refusal(module)
    if not refusal and not may_be_too_new:
        return None
    version = context.environment.python.full_version
    text, problem = linker.sources.text(module), None
    try:
        if found := first_too_new(text, python):
            what = "{}, which needs Python {}.{}, not {}".format(
                found.feature.description, *found.feature.since, version
            )
            return _of_version(context, module, found.line, found.feature.symbol, what)
    except Unparsable as unparsable:
        problem = str(unparsable)
        if outdated := outdated_syntax(text, python):
            what = f"{outdated.description}, which Python {version} does not accept"
            return _of_version(context, module, outdated.line, outdated.symbol, what)
    if refusal and refusal.holds_for(python):
        return Fault(
            rule=RULE,
            site=_site(context, module, refusal.line),
            failure=lineage_of(refusal.exception(python)),
            detail=refusal.message,
            message=f"{module.file} of {module.package} cannot be compiled: {refusal.cause}",
            provider=module.package,
        )
    if problem:
        linker.ledger.remark(Unchecked(module.file, problem))
    return None


def _of_version(context: ModuleContext, module: Module, line: int, symbol: str, what: str) -> Fault:
    return Fault(
        rule=RULE,
        site=_site(context, module, line),
        failure=lineage_of("SyntaxError"),
        detail="invalid syntax",
        message=f"{module.package} uses {what}",
        provider=installed_package(context.environment, STDLIB),
        symbol=symbol,
    )


def _site(context: ModuleContext, module: Module, line: int) -> Site:
    return Site(context.program.linker.sources.frame(module), 0, position(line), precedes_all=True)
