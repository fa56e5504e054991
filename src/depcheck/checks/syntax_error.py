"""`syntax-error`: a file that the target's Python cannot compile."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.facts.features import Occurrence
from depcheck.facts.model import position
from depcheck.facts.parsing import Unparsable
from depcheck.grading.evidence import Evidence
from depcheck.graph.sites import Site
from depcheck.graph.view import View
from depcheck.model import STDLIB, Unchecked
from depcheck.modules.module import Module
from depcheck.modules.requirements import installed_package
from depcheck.resolve.values import lineage_of

RULE = "syntax-error"


def check(view: View, module: Module) -> Iterator[Evidence | None]:
    """To compile every reached file would double a scan's time, so this takes those that give a reason to."""
    if module.kind == "source":
        may_be_too_new = view.mentions(module).newest_syntax > view.environment.python.version
        if may_be_too_new or view.facts(module).problem or module.is_altered:
            yield compiled(view, module, may_be_too_new)


def compiled(view: View, module: Module, may_be_too_new: bool = False) -> Evidence | None:
    python, refusal = view.environment.python, view.refusal(module)
    if not refusal and not may_be_too_new:
        return None
    problem = None
    try:
        found = view.file(module).foreign_syntax(python.version)
    except Unparsable as unparsable:
        found, problem = None, str(unparsable)
    if isinstance(found, Occurrence):
        what = "{}, which needs Python {}.{}".format(found.feature.description, *found.feature.since)
        return _of_version(view, module, found.line, found.feature.symbol, f"{what}, not {python.full_version}")
    if found:
        what = f"{found.description}, which Python {python.full_version} does not accept"
        return _of_version(view, module, found.line, found.symbol, what)
    if refusal and refusal.holds_for(python.version):
        return Evidence(
            rule=RULE,
            site=_site(view, module, refusal.line),
            failure=lineage_of(refusal.exception(python.version)),
            detail=refusal.message,
            message=f"{module.file} of {module.package} cannot be compiled: {refusal.cause}",
            provider=module.package,
        )
    if problem:
        view.cannot_check(Unchecked(module.file, problem))
    return None


def _of_version(view: View, module: Module, line: int, symbol: str, what: str) -> Evidence:
    return Evidence(
        rule=RULE,
        site=_site(view, module, line),
        failure=lineage_of("SyntaxError"),
        detail="invalid syntax",
        message=f"{module.package} uses {what}",
        provider=installed_package(view.environment, STDLIB),
        symbol=symbol,
    )


def _site(view: View, module: Module, line: int) -> Site:
    return Site(view.frame(module), 0, position(line), precedes_all=True)
