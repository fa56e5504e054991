"""What the native checks share: naming the packages behind a fault, and reporting each fault once."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.environment.model import Environment
from depcheck.graph.routes import Route
from depcheck.model import SEVERITIES, STDLIB, Finding, Package
from depcheck.modules.requirements import installed_package, violation
from depcheck.native.binaries import Binary
from depcheck.native.faults import Fault


def finding_for(context: Context, fault: Fault, route: Route, rule: str) -> Finding:
    """Who fails, where and when. The caller adds what is wrong, and the level."""
    environment, module = context.environment, fault.load.module
    importer = (
        module.owner.package if module.owner else installed_package(environment, STDLIB) if module.is_stdlib else None
    )
    common = Finding(rule=rule, severity="note", message="", when=route.when, importer=importer, chain=route.chain)
    if fault.binary is None:
        call = route.chain[-1]
        return replace(common, file=call.file, line=call.line, function=call.function, chain=route.chain[:-1])
    return replace(
        common,
        importer=owner_of(environment, fault.binary) or importer,
        module=module.name if fault.binary.path == module.path else None,
        file=shown_path(environment, fault.binary.path),
    )


def owner_of(environment: Environment, binary: Binary) -> Package | None:
    owner = environment.owner_of(binary.path) or environment.owner_of(environment.tree.resolve(binary.path))
    return owner.package if owner else None


def mismatched_neighbour(environment: Environment, importer: Package | None, fault: Fault) -> Package | None:
    """A package whose libraries the load uses, at a version that the importer rules out."""
    owners = (owner_of(environment, binary) for binary in fault.link_map.binaries)
    return next((owner for owner in owners if declared(environment, importer, owner)), None)


def declared(environment: Environment, importer: Package | None, provider: Package | None) -> str | None:
    return violation(environment, importer.name, provider.name) if importer and provider else None


def once_each(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Many loads meet one fault. Keep the gravest, then the earliest, then the one with the shortest chain."""

    def rank(finding: Finding) -> tuple[int, bool, int]:
        return SEVERITIES.index(finding.severity), finding.when != "startup", len(finding.chain)

    best: dict[tuple[str | None, str | None], Finding] = {}
    for finding in sorted(findings, key=rank):
        best.setdefault((finding.file, finding.symbol), finding)
    return iter(best.values())


def shown_path(environment: Environment, path: str) -> str:
    """Relative to its search-path entry; absolute for a library of the system."""
    entries = [entry for entry in environment.search_path if path.startswith(entry.rstrip("/") + "/")]
    return posixpath.relpath(path, max(entries, key=len)) if entries else path
