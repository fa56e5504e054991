"""An import of a whole package that is not installed."""

from __future__ import annotations

import re
from typing import Any

from packaging.utils import canonicalize_name

from depcheck.checks.import_wording import fallback_clause
from depcheck.facts.model import line_of
from depcheck.grading.evidence import Absence, Evidence, OptionalImport
from depcheck.graph.imports import Import
from depcheck.graph.view import View
from depcheck.model import STDLIB, Package
from depcheck.modules import stdlib
from depcheck.modules.module import Module
from depcheck.modules.requirements import installed_package
from depcheck.resolve.answers import Failure
from depcheck.resolve.values import NO_MODULE
from depcheck.settings.package_rules import package_rules

_EXTRA = re.compile(r"""extra == ["']([^"']+)""")


def evidence_of(view: View, statement: Import, wanted: str) -> Evidence | OptionalImport | None:
    if statement.place == "string":
        return None
    importer, missing = statement.importer, view.first_missing(wanted)
    active = view.environment.requirements.get(importer.dist_name, []) if importer.owner else []
    required = view.requirement_for(wanted, active)
    declared = required or view.requirement_for(wanted, importer.owner.requirements if importer.owner else ())
    known_as = canonicalize_name(declared.name) if declared else package_rules().distribution_of(wanted)
    is_standard = stdlib.is_standard(missing)
    known_as = STDLIB if is_standard else known_as
    provider = installed_package(view.environment, known_as) if known_as else None
    state = f"{provider} does not have on this platform" if is_standard else "is not installed"
    message = f"{importer.package} imports {wanted}, which {state}"
    # The package that is known to provide the module may be installed, and have it no more.
    is_needed = required or (provider and not is_standard and provider.version) or view.is_the_users(importer)
    if statement.place == "function" and not is_needed and not _follows_a_failure(view, statement):
        return OptionalImport(
            importer=importer, step=statement.step, message=message, provider=provider, missing=missing
        )
    site = view.site_of(statement)
    attempt = view.first_attempt(site)
    broke = attempt if attempt and not attempt.is_absence else None
    extra = _EXTRA.search(str(declared.marker)) if declared and not required else None
    shared: dict[str, Any] = {
        "rule": "missing-module",
        "site": site,
        "failure": NO_MODULE,
        "detail": f"No module named {missing!r}",
        "message": message + fallback_clause(view, site),
        "provider": provider or _provider_of(view, broke),
        "module": missing,
        "hints": (f"it comes with {importer.dist_name}[{extra[1]}]",) if extra else (),
    }
    if is_needed or broke:
        return Evidence(**shared)
    return Absence(
        **shared, wanted=wanted, is_declared=declared is not None or is_standard or _serves_an_extra(importer, missing)
    )


def _serves_an_extra(importer: Module, missing: str) -> bool:
    """Whether an extra bears its name, or asks for another part of its namespace, such as `azure.`."""
    top = canonicalize_name(missing.partition(".")[0])
    optional = [one for one in importer.owner.requirements if "extra" in str(one.marker)] if importer.owner else []
    extras = {extra for one in optional for extra in (*one.extras, *_EXTRA.findall(str(one.marker)))}
    return top in map(canonicalize_name, extras) or any(
        canonicalize_name(one.name).startswith(f"{top}-") for one in optional
    )


def _follows_a_failure(view: View, statement: Import) -> bool:
    """Whether an earlier import in its function fails for more than an absent package. It may be the fallback."""
    module = statement.importer
    function = view.function_at(view.frame(module), line_of(statement.step.at))
    first = function.binding.at if function and function.binding else 0
    for step in view.facts(module).inner_imports:
        if first <= step.at < statement.step.at and not view.is_absence(step.module):
            result = view.import_failure(module, step.module, step.names)
            if isinstance(result, Failure) and not result.is_absence:
                return True
    return False


def _provider_of(view: View, attempt: Failure | None) -> Package | None:
    top = ((attempt and attempt.module) or "").partition(".")[0]
    if stdlib.is_standard(top):
        return installed_package(view.environment, STDLIB)
    return view.package_of(module) if top and (module := view.module(top)) else None
