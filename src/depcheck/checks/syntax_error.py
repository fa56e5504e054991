"""`syntax-error`: syntax that is newer than the target's Python."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.checks.severity import Fault, graded
from depcheck.checks.unmet_requirement import installed_package
from depcheck.facts.model import position
from depcheck.facts.parsing import Unparsable
from depcheck.facts.syntax import first_too_new
from depcheck.linking.sites import Site
from depcheck.linking.values import lineage_of
from depcheck.model import STDLIB, Finding, Unchecked

RULE = "syntax-error"


def check(context: Context) -> Iterator[Finding]:
    sources, version = context.program.linker.sources, context.environment.python.version
    python = installed_package(context.environment, STDLIB)
    for module in context.program.checked_modules():
        if module.kind != "source" or sources.facts(module).newest_syntax <= version:
            continue
        try:
            found = first_too_new(sources.text(module), version)
        except Unparsable as problem:
            context.unchecked.append(Unchecked(module.file, str(problem)))
            continue
        if found:
            needed = "{}.{}".format(*found.feature.since)
            fault = Fault(
                rule=RULE,
                site=Site(sources.frame(module), 0, position(found.line), precedes_all=True),
                failure=lineage_of("SyntaxError"),
                detail="invalid syntax",
                message=f"{module.package} uses {found.feature.description}, which needs Python {needed}, not {python.version}",
                provider=python,
                symbol=found.feature.symbol,
            )
            yield from filter(None, [graded(context, fault)])
