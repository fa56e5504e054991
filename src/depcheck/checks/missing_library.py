"""`missing-library`: a shared library that a reached load needs, and the loader will not find."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from depcheck.checks.context import Context
from depcheck.checks.native import declared, finding_for, mismatched_neighbour, once_each
from depcheck.grading.native import of_library
from depcheck.graph.routes import Route
from depcheck.model import Finding, Package
from depcheck.native.faults import AbsentLibrary
from depcheck.settings.native import is_driver

RULE = "missing-library"


def check(context: Context) -> Iterator[Finding]:
    context.unchecked.extend(context.native.unchecked)
    faults = context.native.faults
    return once_each(_finding(context, fault, route) for fault, route in faults if isinstance(fault, AbsentLibrary))


def _finding(context: Context, fault: AbsentLibrary, route: Route) -> Finding:
    finding = finding_for(context, fault, route, RULE)
    severity, reason = of_library(fault, route)
    provider = None if is_driver(fault.name) else _provider(context, finding.importer, fault)
    user = f" for {fault.binary.name}" if fault.binary else ""
    state = "is a driver library" if is_driver(fault.name) else "the loader does not find"
    others = context.native.shipped.other_versions(fault.name)[:1]
    return replace(
        finding,
        severity=severity,
        reason=reason,
        message=f"{finding.importer or fault.load.module.name} needs {fault.name}{user}, which {state}",
        provider=provider,
        symbol=fault.name,
        raises=f"{fault.load.exception}: {fault.name}: cannot open shared object file: No such file or directory",
        declared=declared(context.environment, finding.importer, provider),
        hints=tuple(f"{owner.package} has {posixpath.basename(path)} instead" for owner, path in others),
    )


def _provider(context: Context, importer: Package | None, fault: AbsentLibrary) -> Package | None:
    """The package that lost the file, or an absent requirement that is named for it, or a mismatched neighbour."""
    environment = context.environment
    if shipped := context.native.shipped.named(fault.name):
        return shipped[0][0].package
    word = canonicalize_name(fault.name.removeprefix("lib").partition(".")[0])
    for requirement in environment.requirements.get(importer.name, ()) if importer else ():
        name = canonicalize_name(requirement.name)
        if f"-{word}-" in f"-{name}-":
            installed = environment.distribution(name)
            return installed.package if installed else Package(name)
    return mismatched_neighbour(environment, importer, fault)
