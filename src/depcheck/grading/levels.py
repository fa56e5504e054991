"""Evidence about a line of code in, a finding with its level out."""

from __future__ import annotations

from dataclasses import replace

from depcheck.facts.model import is_main_test
from depcheck.grading import absence, doubts
from depcheck.grading.evidence import Absence, Evidence, OptionalImport, Refusal
from depcheck.graph.program import Program
from depcheck.graph.routes import Route
from depcheck.model import Finding, Severity
from depcheck.modules.module import Module
from depcheck.modules.requirements import violation

_DATA = "only code in a data folder leads here, and nothing is seen to import that"
_OWN = "it lies within one distribution"


def graded(program: Program, evidence: Evidence | OptionalImport) -> Finding | None:
    """None when the line cannot run here."""
    if isinstance(evidence, OptionalImport):
        return absence.optional_in_function(program, evidence)
    if isinstance(evidence, Absence):
        found = absence.level(program, evidence)
        return found and _finding(program, evidence, *found)
    route = program.route_to(evidence.site, evidence.failure)
    if route is None:
        return None
    if isinstance(evidence, Refusal):
        user = route.last_importer or evidence.site.frame.module
        evidence = replace(evidence, message=f"{user.package} {evidence.message}")
        return _finding(program, evidence, route, *_level_of_refusal(program, evidence, route, user))
    top = (evidence.module or "").partition(".")[0]
    if top and (program.linker.finders.intercept(top) or doubts.has_sibling(evidence)):
        return None
    severity, reason = _level(program, evidence, route)
    if evidence.matters_only_if_fatal and severity != "error":
        return None
    return _finding(program, evidence, route, severity, reason)


def _level(program: Program, evidence: Evidence, route: Route) -> tuple[Severity, str | None]:
    """An error is proven, unguarded, between packages, and in use. Lacking one it is a warning; lacking two, a note."""
    site, module = evidence.site, evidence.site.frame.module
    if route.exposure == "guarded":
        return "note", route.reason
    if program.usage.is_data(route.root):
        return "note", _DATA
    if evidence.only_with and route.when != "startup" and not _is_counted_on(program, evidence):
        return "note", f"it exists only with {evidence.only_with}"
    is_own = _is_own(evidence) and not _stops_a_root(program, evidence, route)
    if is_own and route.when != "startup" and _is_as_released(program, evidence):
        return "note", f"{_OWN}, in code that start-up does not run"
    lacks = [
        doubts.may_be_served(program, evidence),
        route.reason if route.exposure == "unsure" else None,
        _OWN if is_own else None,
    ]
    is_use_weighed = not (evidence.is_offered or (evidence.is_inferred and any(lacks)))
    if is_use_weighed and (site.runs_on_import or program.is_root(module)):
        lacks += program.usage.lacks(site)
    if not site.runs_on_import and not program.is_root(module):
        lacks.append("it is in a function outside the roots")
    if not site.runs_on_import and program.reach.is_ruled_out(module.name):
        lacks.append("the launch command does not select this module")
    is_a_feature = not site.runs_on_import or (route.root is module and program.starts.is_chosen_by_default(module))
    is_refusal = "only this feature is unavailable" if evidence.is_deliberate and is_a_feature else None
    reasons = [*filter(None, lacks)] or [*filter(None, [is_refusal or doubts.may_be_foreseen(program, evidence)])]
    severity: Severity = ("error", "warning", "note")[min(len(reasons), 2)]
    return severity, "; ".join(reasons) or None


def _level_of_refusal(program: Program, refusal: Refusal, route: Route, user: Module) -> tuple[Severity, str | None]:
    starts = route.when == "startup"
    crosses = user.dist_name != refusal.site.frame.module.dist_name or (
        starts and route.root in program.starts.asked_for
    )
    if route.exposure == "guarded" or (refusal.is_absence and not (crosses and starts)):
        return "note", route.reason or "it declines to load in this environment"
    if program.usage.is_data(route.root):
        return "note", _DATA
    unused = "; ".join(program.usage.lacks(refusal.site)) or None
    if route.exposure == "open" and crosses:
        return "warning" if unused else "error", unused
    is_imported = route.last_importer is not None and (crosses or (route.exposure == "open" and starts))
    return "warning" if is_imported and not unused else "note", route.reason or "no other distribution imports it"


def _is_own(evidence: Evidence) -> bool:
    """A file that was damaged after it was installed is no part of its release."""
    module, provider = evidence.site.frame.module, evidence.provider
    is_damaged = evidence.site.precedes_all and module.owner and not module.owner.editable and module.is_altered
    return provider is not None and provider.name == module.dist_name and not is_damaged


def _is_as_released(program: Program, evidence: Evidence) -> bool:
    """Whether both sides came from a wheel, and were not changed since. Otherwise the user can mend the quarrel."""
    sides = filter(None, (evidence.site.frame.module, program.linker.finder.find(evidence.module or "")))
    return all(side.owner and not side.owner.editable and not side.is_altered for side in sides)


def _stops_a_root(program: Program, evidence: Evidence, route: Route) -> bool:
    """Vendors patch packages in place, so a package may well disagree with itself."""
    site = evidence.site
    if not (route.is_eager and route.exposure != "unsure" and program.starts.is_run(route.root)):
        return False
    is_straight = not site.block and not site.deferred
    return site.runs_on_import or (
        is_straight and program.routes.runs_at_start(site.frame.module, site.frame.function_name)
    )


def _is_counted_on(program: Program, evidence: Evidence) -> bool:
    """A module that cannot load without a name from a package which it requires does not take that name as optional."""
    is_promised = program.linker.modules.is_promised(evidence.site.frame.module, evidence.module or "")
    return evidence.only_with == "an optional package" and evidence.site.runs_on_import and is_promised


def _finding(program: Program, evidence: Evidence, route: Route, severity: Severity, reason: str | None) -> Finding:
    site, module, provider = evidence.site, evidence.site.frame.module, evidence.provider
    exception, detail = route.rethrown or (next(iter(evidence.failure), None), evidence.detail)
    is_main = any(is_main_test(block) for _, block in site.frame.enclosing(site.block))
    spreads = severity == "error" and site.runs_on_import and not is_main
    return Finding(
        rule=evidence.rule,
        severity=severity,
        message=evidence.message,
        when="startup" if evidence.strikes_at_startup else route.when,
        importer=module.package,
        provider=provider,
        module=evidence.module,
        symbol=evidence.symbol,
        file=module.file,
        line=site.line,
        chain=route.chain,
        function=site.frame.function_name,
        source=program.linker.sources.file(module).quoted_line(site.line),
        raises=f"{exception}: {detail}" if detail else exception,
        declared=violation(program.linker.environment, module.dist_name, provider.name) if provider else None,
        reason=reason,
        hints=(*evidence.hints, *(evidence.more_hints() if severity != "note" else ())),
        impact=program.impact(module, evidence.failure) if spreads else None,
    )
