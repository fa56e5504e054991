"""`native-abi`: a binary that was built for another Python, machine, or release of a neighbour."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from depcheck.checks.context import Context
from depcheck.checks.native import declared, finding_for, level_of_route, once_each
from depcheck.checks.unmet_requirement import installed_package
from depcheck.environment.distribution import Distribution
from depcheck.facts.binary_names import constant_data
from depcheck.linking.finder import Module
from depcheck.linking.native.faults import ForeignBinary
from depcheck.linking.native.memo import remembered
from depcheck.linking.program import Route
from depcheck.model import STDLIB, Finding, Package, Severity
from depcheck.settings.native import BuildLabel, Fingerprint, native_rules
from depcheck.settings.version_ranges import admits

RULE = "native-abi"

_PYTHON_TAG = re.compile(r"\.(?:cpython-|cp)(\d)(\d+)([a-z]*)(?:-([\w-]+))?\.(?:so|pyd)$")


def check(context: Context) -> Iterator[Finding]:
    environment = context.environment
    fingerprints = [
        fingerprint
        for fingerprint in native_rules().fingerprints
        if (provider := environment.distribution(fingerprint.provider))
        and admits(SpecifierSet(fingerprint.versions), provider.version)
    ]
    for name, module in sorted(context.program.reached.items()):
        if module.kind == "foreign" and (route := context.program.route(name, "ModuleNotFoundError")):
            yield _wrong_tag(context, module, route)
        elif module.kind == "extension" and module.owner and environment.has_binaries:
            yield from _wrong_headers(context, module, fingerprints)
    foreign = ((fault, route) for fault, route in context.native.faults if isinstance(fault, ForeignBinary))
    yield from once_each(_wrong_machine(context, fault, route) for fault, route in foreign)
    for label in native_rules().build_labels:
        for distribution in environment.installed.values():
            yield from _wrong_label(context, distribution, label)


def _wrong_tag(context: Context, module: Module, route: Route) -> Finding:
    python = context.environment.python
    file = posixpath.basename(module.file)
    if tag := _PYTHON_TAG.search(file):
        threading = " (free-threaded)" if "t" in tag[3] else ""
        built_for = f"Python {tag[1]}.{tag[2]}{threading}" + (f" on {tag[4]}" if tag[4] else "")
    else:
        built_for = file.partition(".")[2]
    provider = installed_package(context.environment, STDLIB)
    problem = f"for {built_for}, and {provider} loads only *{python.extension_suffixes[0]}"
    return _of_module(module, route, provider, problem, f"ModuleNotFoundError: No module named '{module.name}'")


def _wrong_headers(context: Context, module: Module, fingerprints: list[Fingerprint]) -> Iterator[Finding]:
    tree, path = context.environment.tree, module.path
    foreign = [
        fingerprint for fingerprint in fingerprints if module.owner and fingerprint.provider != module.owner.name
    ]
    if not foreign or not (info := tree.info(path)):
        return

    def match() -> list[bool]:
        data = constant_data(tree, path)
        return [fingerprint.matches(data) for fingerprint in foreign]

    matched = remembered(context.program.linker.store, "fingerprints", (info.stamp, repr(foreign)), list[bool], match)
    if True not in matched:
        return
    fingerprint = foreign[matched.index(True)]
    if route := context.program.route(module.name, fingerprint.raises.partition(":")[0]):
        provider = installed_package(context.environment, fingerprint.provider)
        finding = _of_module(
            module, route, provider, f"for {fingerprint.built_for}, and {provider} is installed", fingerprint.raises
        )
        finding = replace(
            finding, symbol=fingerprint.symbol, declared=declared(context.environment, finding.importer, provider)
        )
        if finding.severity == "error" and not fingerprint.fails_on_import:
            finding = replace(
                finding, severity="warning", when="first-use", reason="it may use that API only for some calls"
            )
        yield finding


def _of_module(module: Module, route: Route, provider: Package, problem: str, raises: str) -> Finding:
    importer = module.owner.package if module.owner else None
    severity = level_of_route(route)
    return Finding(
        rule=RULE,
        severity=severity,
        message=f"{module.name}{f' of {importer}' if importer else ''} was built {problem}",
        when=route.when,
        importer=importer,
        provider=provider,
        # The whole package was built alike, so its modules share one cause.
        module=module.name.partition(".")[0],
        file=module.file,
        chain=route.chain,
        raises=raises,
        reason=None if severity == "error" else route.reason,
    )


def _wrong_machine(context: Context, fault: ForeignBinary, route: Route) -> Finding:
    finding = finding_for(context, fault, route, RULE)
    provider = installed_package(context.environment, STDLIB)
    file, severity = posixpath.basename(finding.file or ""), level_of_route(route)
    machine = context.environment.python.machine
    return replace(
        finding,
        severity=severity,
        message=f"{file} of {finding.importer} was built for {fault.built_for}, and {provider} runs on Linux {machine}",
        provider=provider,
        module=fault.load.module.name.partition(".")[0],
        raises=f"{fault.load.exception}: {file}: cannot open shared object file",
        reason=None if severity == "error" else route.reason,
    )


def _wrong_label(context: Context, distribution: Distribution, label: BuildLabel) -> Iterator[Finding]:
    local = distribution.version.partition("+")[2].lower()
    provider = context.environment.distribution(label.provider)
    built = next(filter(None, (re.search(pattern, local) for pattern in label.patterns)), None)
    if not built or provider is None or provider is distribution:
        return
    release = ".".join(built.groups())
    if not provider.version[:1].isdigit() or re.match(rf"{re.escape(release)}(?!\d)", provider.version):
        return
    unlinked = [
        finding
        for finding in context.found
        if (finding.rule, finding.severity, finding.importer)
        == ("missing-native-symbol", "error", distribution.package)
    ]
    severity: Severity = "error" if unlinked else "warning" if context.in_use(distribution.name) else "note"
    yield Finding(
        rule=RULE,
        severity=severity,
        message=f"{distribution.package} was built for {provider.name} {release}, and {provider.package} is installed",
        when=unlinked[0].when if unlinked else None,
        importer=distribution.package,
        provider=provider.package,
        symbol=distribution.name,
        raises=unlinked[0].raises if unlinked else None,
        declared=declared(context.environment, distribution.package, provider.package),
        reason=None if unlinked else "its version says so, but no symbol is known to be missing",
    )
