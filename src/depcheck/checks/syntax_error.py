"""`syntax-error`: syntax that the target's Python does not have yet, or has no more."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.severity import graded
from depcheck.checks.unmet_requirement import installed_package
from depcheck.facts.model import position
from depcheck.facts.parsing import Unparsable
from depcheck.facts.syntax import first_too_new, outdated_syntax
from depcheck.linking.module import Module
from depcheck.linking.sites import Site
from depcheck.linking.values import lineage_of
from depcheck.model import STDLIB, Finding, Unchecked

RULE = "syntax-error"


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    linker, version = context.program.linker, context.environment.python.version
    facts = linker.sources.facts(module)
    if module.kind != "source" or (linker.sources.mentions(module).newest_syntax <= version and not facts.problem):
        return
    python = installed_package(context.environment, STDLIB)
    try:
        found = first_too_new(linker.sources.text(module), version) if not facts.problem else None
    except Unparsable as problem:
        linker.ledger.remark(Unchecked(module.file, str(problem)))
        return
    if found:
        needed = "{}.{}".format(*found.feature.since)
        what = f"{found.feature.description}, which needs Python {needed}, not {python.version}"
        yield from _finding(context, module, found.line, found.feature.symbol, what)
    elif outdated := facts.problem and outdated_syntax(linker.sources.text(module), version):
        what = f"{outdated.description}, which Python {python.version} does not accept"
        yield from _finding(context, module, outdated.line, outdated.symbol, what)


def _finding(context: ModuleContext, module: Module, line: int, symbol: str, what: str) -> Iterator[Finding]:
    fault = Fault(
        rule=RULE,
        site=Site(context.program.linker.sources.frame(module), 0, position(line), precedes_all=True),
        failure=lineage_of("SyntaxError"),
        detail="invalid syntax",
        message=f"{module.package} uses {what}",
        provider=installed_package(context.environment, STDLIB),
        symbol=symbol,
    )
    return filter(None, [graded(context, fault)])
