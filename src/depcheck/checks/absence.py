"""An import of a whole package that is not installed: an optional feature, as a rule."""

from __future__ import annotations

import re

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.imports import Import, after_attempt
from depcheck.checks.severity import finding, graded, package_of
from depcheck.checks.unmet_requirement import installed_package
from depcheck.facts.model import line_of
from depcheck.graph.program import Route
from depcheck.model import STDLIB, Finding, Package, Severity
from depcheck.modules import stdlib
from depcheck.modules.module import Module
from depcheck.resolve.answers import Exposure, Failure
from depcheck.resolve.failures import NO_MODULE
from depcheck.settings.package_rules import package_rules

RULE = "missing-module"
_OPTIONAL = "an optional feature"


def finding_for(context: ModuleContext, statement: Import, wanted: str) -> Finding | None:
    program, importer = context.program, statement.importer
    missing = program.linker.modules.first_missing(wanted)
    active = context.environment.requirements.get(importer.dist_name, []) if importer.owner else []
    required = context.program.linker.modules.requirement_for(wanted, active)
    declared = required or context.program.linker.modules.requirement_for(
        wanted, importer.owner.requirements if importer.owner else ()
    )
    known_as = canonicalize_name(declared.name) if declared else package_rules().distribution_of(wanted)
    is_standard = stdlib.is_standard(missing)
    known_as = STDLIB if is_standard else known_as
    provider = installed_package(context.environment, known_as) if known_as else None
    state = f"{provider} does not have on this platform" if is_standard else "is not installed"
    is_needed = required is not None or _is_damaged(provider) or _is_the_users(context, importer)
    message = f"{importer.package} imports {wanted}, which {state}"
    if statement.is_string or (statement.in_function and not is_needed and not _may_be_a_fallback(context, statement)):
        return None if statement.is_string else _optional_in_function(context, statement, message, provider, missing)
    site = statement.site(context.program)
    if site is None:
        return None
    attempt, addition = after_attempt(context.program, site)
    broke = attempt if attempt and not attempt.is_absence else None
    fault = Fault(
        rule=RULE,
        site=site,
        failure=NO_MODULE,
        detail=f"No module named {missing!r}",
        message=message + addition,
        provider=provider or _provider_of(context, broke),
        module=missing,
        hints=_hints(importer, declared, required),
    )
    if is_needed or broke:
        return graded(context, fault)
    return _graded_by_route(context, fault, is_declared=declared is not None or is_standard, wanted=wanted)


def _graded_by_route(context: ModuleContext, fault: Fault, is_declared: bool, wanted: str) -> Finding | None:
    program, site = context.program, fault.site
    module = site.frame.module
    local = program.sites.verdict(site, NO_MODULE)
    if local.exposure is Exposure.DEAD:
        return None
    is_exposed = site.runs_on_import and local.exposure < Exposure.GUARDED
    if is_exposed and (program.routes.could_start(module) or program.has_named_entries()):
        route = program.route_to(site, NO_MODULE)
        if route is None:
            return None
        if (
            route.exposure == "open"
            and route.is_direct
            and (route.root in program.starts.asked_for or route.when == "startup")
        ):
            return finding(context, fault, route, *_level_at_startup(context, route.root, wanted))
    if is_exposed and not is_declared and not local.exposure and program.is_needed_by_roots(module):
        route = program.route_to(site, NO_MODULE)
        if route and route.exposure == "open":
            return finding(context, fault, route, "warning", "no distribution declares it, so it may be optional")
    route = Route("first-use", "guarded", program.routes.sketch(module), None, module)
    return finding(context, fault, route, "note", local.reason or _OPTIONAL)


def _optional_in_function(
    context: ModuleContext, statement: Import, message: str, provider: Package | None, missing: str
) -> Finding:
    """There are thousands of these, and no guard could lower them further, so their functions are not parsed."""
    program, module, line = context.program, statement.importer, line_of(statement.step.at)
    sources = program.linker.sources
    function = sources.function_at(sources.frame(module), line)
    return Finding(
        rule=RULE,
        severity="note",
        message=message,
        when="first-use",
        importer=module.package,
        provider=provider,
        module=missing,
        file=module.file,
        line=line,
        chain=program.routes.sketch(module),
        function=function.name if function else None,
        raises=f"ModuleNotFoundError: No module named {missing!r}",
        reason=_OPTIONAL,
    )


def _may_be_a_fallback(context: ModuleContext, statement: Import) -> bool:
    """Whether an import just before it, in the same file's functions, fails for more than an absent package."""
    linker, line = context.program.linker, line_of(statement.step.at)
    for step in linker.sources.facts(statement.importer).inner_imports:
        if line - 6 <= line_of(step.at) < line and not linker.modules.is_absence(step.text):
            result = linker.failures.importing(statement.importer, step.text, step.names, 0)
            if isinstance(result, Failure) and not result.is_absence:
                return True
    return False


def _is_damaged(provider: Package | None) -> bool:
    """Whether the package that is known to provide the module is installed, and has it no more."""
    return provider is not None and provider.name != STDLIB and provider.version is not None


def _is_the_users(context: ModuleContext, importer: Module) -> bool:
    starts = context.program.starts
    return importer.owner is None and importer in starts.modules and importer not in starts.side


def _level_at_startup(context: ModuleContext, root: Module, wanted: str) -> tuple[Severity, str | None]:
    """A script, a side package or a plugin may need what only an extra brings. Naming it asks for that extra."""
    program, owner = context.program, root.owner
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


def _provider_of(context: ModuleContext, attempt: Failure | None) -> Package | None:
    if attempt is None or attempt.module is None:
        return None
    if stdlib.is_standard(attempt.module.partition(".")[0]):
        return installed_package(context.environment, STDLIB)
    module = context.program.linker.finder.find(attempt.module.partition(".")[0])
    return package_of(context, module) if module else None


def _hints(importer: Module, declared: Requirement | None, required: Requirement | None) -> tuple[str, ...]:
    extra = re.search(r"""extra == ["']([^"']+)""", str(declared.marker)) if declared and not required else None
    return (f"it comes with {importer.dist_name}[{extra[1]}]",) if extra else ()
