"""`missing-native-symbol`: a symbol or a symbol version that no library of a reached load defines."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.checks.native import declared, finding_for, mismatched_neighbour, once_each, owner_of
from depcheck.facts.cpp_names import qualified_name, readable
from depcheck.grading.native import of_symbol
from depcheck.graph.routes import Route
from depcheck.model import STDLIB, Finding, Package
from depcheck.modules.requirements import installed_package
from depcheck.native.faults import AbsentSymbol

RULE = "missing-native-symbol"

_LONGEST_SIGNATURE = 160


def check(context: Context) -> Iterator[Finding]:
    faults = context.native.faults
    return once_each(_finding(context, fault, route) for fault, route in faults if isinstance(fault, AbsentSymbol))


def _finding(context: Context, fault: AbsentSymbol, route: Route) -> Finding:
    finding = finding_for(context, fault, route, RULE)
    severity, reason = of_symbol(fault, route)
    provider = _provider(context, finding.importer, fault)
    file = posixpath.basename(finding.file or "")
    user = finding.importer or fault.load.module.name
    swallowed = severity == "error" and route.exposure == "guarded" and not fault.aborts
    return replace(
        finding,
        severity=severity,
        reason=reason,
        when="first-use" if fault.is_lazy else finding.when,
        message=f"{user} needs {_needed(fault)} for {file}, which {_lacking(fault, provider)}",
        provider=provider,
        symbol=fault.name,
        raises=_raised(fault, file),
        declared=declared(context.environment, finding.importer, provider),
        hints=("Python code catches the failed load, so the package runs on without this library",) * swallowed,
    )


def _provider(context: Context, importer: Package | None, fault: AbsentSymbol) -> Package | None:
    if fault.is_pythons:
        return installed_package(context.environment, STDLIB)
    if fault.provider:
        return owner_of(context.environment, fault.provider)
    return mismatched_neighbour(context.environment, importer, fault)


def _needed(fault: AbsentSymbol) -> str:
    if fault.is_version:
        return f"the symbol version {fault.name}"
    mangled = f"{fault.name}@{fault.version}" if fault.version else fault.name
    name = readable(fault.name)
    if name and len(name) > _LONGEST_SIGNATURE:  # the mangled name is then left to `symbol` and `raises`
        return f"{'::'.join(qualified_name(fault.name)) or name[:_LONGEST_SIGNATURE]}(…)"
    return f"{name} ({mangled})" if name else mangled


def _lacking(fault: AbsentSymbol, provider: Package | None) -> str:
    if fault.is_pythons:
        return f"{provider} does not have"
    if fault.provider is None:
        return "none of its libraries defines"
    library = f"{fault.provider.name} of {provider}" if provider else fault.provider.path
    return f"{library} " + ("has with no version" if fault.aborts else "does not define")


def _raised(fault: AbsentSymbol, file: str) -> str:
    if fault.aborts:
        return "Inconsistency detected by ld.so: check_match: Assertion `version->filename == NULL || …' failed!"
    if fault.is_version and fault.provider:
        return f"{fault.load.exception}: {fault.provider.path}: version `{fault.name}' not found (required by {file})"
    version = f", version {fault.version}" if fault.version else ""
    kind = "symbol lookup error" if fault.is_lazy else fault.load.exception
    return f"{kind}: {file}: undefined symbol: {fault.name}{version}"
