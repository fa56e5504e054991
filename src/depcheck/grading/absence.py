"""The level of an import whose package is not installed: an optional feature, as a rule."""

from __future__ import annotations

from depcheck.facts.model import line_of
from depcheck.grading.evidence import Absence, OptionalImport
from depcheck.graph.program import Program
from depcheck.graph.routes import Route
from depcheck.model import Finding, Severity
from depcheck.modules.module import Module
from depcheck.resolve.answers import Exposure

_OPTIONAL = "an optional feature"


def level(program: Program, absence: Absence) -> tuple[Route, Severity, str | None] | None:
    site, module = absence.site, absence.site.frame.module
    local = program.sites.verdict(site, absence.failure)
    if local.exposure is Exposure.DEAD:
        return None
    is_exposed = site.runs_on_import and local.exposure < Exposure.GUARDED
    if is_exposed and (program.routes.could_start(module) or program.has_named_entries()):
        route = program.route_to(site, absence.failure)
        if route is None:
            return None
        is_loaded = route.root in program.starts.asked_for or route.when == "startup"
        if route.exposure == "open" and route.is_direct and is_loaded:
            return route, *_level_at_startup(program, route.root, absence.wanted)
    if is_exposed and not absence.is_declared and not local.exposure and program.is_needed_by_roots(module):
        route = program.route_to(site, absence.failure)
        if route and route.exposure == "open" and program.usage.is_used(module.name):
            return route, "warning", "no distribution declares it, so it may be optional"
    return Route("first-use", "guarded", program.routes.sketch(module), None, module), "note", local.reason or _OPTIONAL


def optional_in_function(program: Program, optional: OptionalImport) -> Finding:
    sources, module, line = program.linker.sources, optional.importer, line_of(optional.step.at)
    function = sources.function_at(sources.frame(module), line)
    return Finding(
        rule="missing-module",
        severity="note",
        message=optional.message,
        when="first-use",
        importer=module.package,
        provider=optional.provider,
        module=optional.missing,
        file=module.file,
        line=line,
        chain=program.routes.sketch(module),
        function=function.name if function else None,
        raises=f"ModuleNotFoundError: No module named {optional.missing!r}",
        reason=_OPTIONAL,
    )


def _level_at_startup(program: Program, root: Module, wanted: str) -> tuple[Severity, str | None]:
    """A script, a side package or a plugin may need what only an extra brings. Naming it asks for that extra."""
    owner = root.owner
    if owner is None or program.starts.rank(root) == 0:
        return "error", None
    names_extras = any(point.extras for point in owner.entry_points if point.module == root.name)
    if names_extras or program.linker.modules.requirement_for(wanted, owner.requirements):
        return "note", "it serves an extra that nothing asks for"
    if root in program.starts.strays:
        return "note", f"only {root.name}, which is not the main package of {owner.name}, needs it"
    if root in program.starts.scripts:
        return "warning" if program.is_root(root) else "note", "only a console script needs it, and nothing declares it"
    return "error", None
