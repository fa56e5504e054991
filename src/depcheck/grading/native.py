"""The levels of faults in native code."""

from __future__ import annotations

from dataclasses import replace

from depcheck.graph.routes import Route
from depcheck.model import Finding, Severity
from depcheck.native.faults import AbsentLibrary, AbsentSymbol
from depcheck.settings.native import is_driver


def level_of_route(route: Route) -> Severity:
    """For a failure that is certain once the load runs."""
    if route.exposure == "open":
        return "error"
    return "warning" if route.exposure == "unsure" and route.when == "startup" else "note"


def graded(finding: Finding, route: Route, doubt: str | None = None, fails_on_import: bool = True) -> Finding:
    """With the level of a failed load, and the reason for it."""
    if (level := level_of_route(route)) != "error":
        return replace(finding, severity=level, reason=route.reason)
    if not fails_on_import:
        return replace(finding, severity="warning", when="first-use", reason="it may use that API only for some calls")
    return replace(finding, severity="warning" if doubt else "error", reason=doubt)


def of_library(fault: AbsentLibrary, route: Route) -> tuple[Severity, str | None]:
    if is_driver(fault.name):
        return "note", "it arrives with the device, when a container starts"
    if fault.load.name == fault.name and route.exposure != "open":
        return "note", route.reason
    level = level_of_route(route)
    if level != "error":
        return ("note" if fault.doubt else level), route.reason
    if fault.load.module.is_stdlib and route.when != "startup":
        return "warning", "slim images leave out the libraries of optional standard modules on purpose"
    return ("warning", fault.doubt) if fault.doubt else ("error", None)


def of_symbol(fault: AbsentSymbol, route: Route) -> tuple[Severity, str | None]:
    load = fault.load
    if len(load.paths) > 1 and load.is_conditional:
        return "note", "the code picks one of several libraries, and may pick none"
    if fault.doubt:
        return "warning", fault.doubt
    if fault.is_lazy:
        return "warning", "it is bound lazily, so the process ends only if it is called"
    if load.is_deferred or (load.name and route.exposure != "open"):
        return "warning", route.reason
    return "error", None


def of_label(is_unlinked: bool, in_use: bool) -> tuple[Severity, str | None]:
    """For a version such as `1.0+torch2.4`, beside another release of that package."""
    if is_unlinked:
        return "error", None
    return "warning" if in_use else "note", "its version says so, but no symbol is known to be missing"
