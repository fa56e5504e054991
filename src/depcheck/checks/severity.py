"""The one place that turns evidence about a line of code into a level."""

from __future__ import annotations

from dataclasses import replace

from depcheck.checks import doubts
from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.unmet_requirement import installed_package, violation
from depcheck.facts.model import is_main_test
from depcheck.graph.program import Route
from depcheck.model import STDLIB, Finding, Package, Severity
from depcheck.modules import stdlib
from depcheck.modules.module import Module


def package_of(context: ModuleContext, module: Module) -> Package:
    return installed_package(context.environment, STDLIB) if module.is_stdlib else module.package


def is_newer(context: ModuleContext, module: str) -> bool:
    """Whether a standard module comes only with a later Python. A function that imports it serves that one."""
    span = stdlib.lifetime(module)
    return span is not None and span[0] > context.environment.python.version


def graded(context: ModuleContext, fault: Fault) -> Finding | None:
    """An error needs proof, a boundary, a root and no guard. Lacking one it is a warning; lacking two, a note."""
    route = context.program.route_to(fault.site, fault.failure)
    if route is None or context.program.linker.finders.intercept((fault.module or "").partition(".")[0]):
        return None
    module = fault.site.frame.module
    if doubts.has_sibling(fault):
        return None
    lacks = [
        doubts.may_be_served(context, fault),
        route.reason if route.exposure == "unsure" else None,
        "it lies within one distribution" if _is_own(fault) and not _stops_a_root(context, fault, route) else None,
        "it is in a function outside the roots"
        if not (fault.site.runs_on_import or context.program.is_root(module))
        else None,
    ]
    if not fault.site.runs_on_import and context.program.reach.is_ruled_out(module.name):
        lacks.append("the launch command does not select this module")
    reasons = list(filter(None, lacks))
    if route.exposure == "guarded":
        return finding(context, fault, route, "note", route.reason)
    if fault.only_with and route.when != "startup" and not _is_counted_on(context, fault):
        return finding(context, fault, route, "note", f"it exists only with {fault.only_with}")
    if not reasons:
        last = "only this feature is unavailable" if fault.is_deliberate else doubts.may_be_foreseen(context, fault)
        reasons = [last] if last else []
    severity: Severity = ("error", "warning", "note")[min(len(reasons), 2)]
    return finding(context, fault, route, severity, "; ".join(reasons) or None)


def _is_own(fault: Fault) -> bool:
    """A file that was damaged after it was installed is no part of its release."""
    module = fault.site.frame.module
    is_damaged = fault.rule == "syntax-error" and module.owner and not module.owner.editable and module.is_altered
    return fault.provider is not None and fault.provider.name == module.dist_name and not is_damaged


def _stops_a_root(context: ModuleContext, fault: Fault, route: Route) -> bool:
    """Vendors patch packages in place, so a package may well disagree with itself."""
    program, site = context.program, fault.site
    if not (route.is_eager and route.exposure != "unsure" and program.starts.is_run(route.root)):
        return False
    is_straight = not site.block and not site.deferred
    return site.runs_on_import or (
        is_straight and program.routes.runs_at_start(site.frame.module, site.frame.function_name)
    )


def _is_counted_on(context: ModuleContext, fault: Fault) -> bool:
    """A module that cannot load without a name from a package which it requires does not take that name as optional."""
    is_promised = context.program.linker.modules.is_promised(fault.site.frame.module, fault.module or "")
    return fault.only_with == "an optional package" and fault.site.runs_on_import and is_promised


def finding(context: ModuleContext, fault: Fault, route: Route, severity: Severity, reason: str | None) -> Finding:
    program, site = context.program, fault.site
    module = site.frame.module
    found = Finding(
        rule=fault.rule,
        severity=severity,
        message=fault.message,
        when=route.when,
        importer=module.package,
        provider=fault.provider,
        module=fault.module,
        symbol=fault.symbol,
        file=module.file,
        line=site.line,
        chain=route.chain,
        function=site.frame.function_name,
        source=program.linker.sources.line(module, site.line),
        raises=f"{fault.failure[0]}: {fault.detail}" if fault.detail else fault.failure[0],
        declared=violation(context.environment, module.dist_name, fault.provider.name) if fault.provider else None,
        reason=reason,
        hints=fault.hints,
    )
    is_main = any(is_main_test(block) for _, block in site.frame.enclosing(site.block))
    spreads = severity == "error" and site.runs_on_import and not is_main
    return replace(found, impact=program.impact(module, fault.failure)) if spreads else found
