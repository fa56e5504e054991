"""`native-abi`: a binary that was built for another Python, machine, or release of a neighbour."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.checks.native import declared, finding_for, once_each
from depcheck.environment.distribution import Distribution
from depcheck.grading.native import graded, of_label
from depcheck.graph.routes import Route
from depcheck.model import STDLIB, Finding, Package
from depcheck.modules.module import Module
from depcheck.modules.requirements import installed_package
from depcheck.native.faults import ExecutableStack, ForeignBinary, OldHeaders
from depcheck.native.loads import trace_import
from depcheck.settings.native import BuildLabel, native_rules

RULE = "native-abi"

_PYTHON_TAG = re.compile(r"\.(?:cpython-|cp)(\d)(\d+)([a-z]*)(?:-([\w-]+))?\.(?:so|pyd)$")


def check(context: Context) -> Iterator[Finding]:
    for module in context.program.reached.values():
        if module.kind == "foreign" and (route := trace_import(context.program, module, "ModuleNotFoundError")):
            yield _wrong_tag(context, module, route)
    yield from once_each(_of_faults(context))
    for label in native_rules().build_labels:
        for distribution in context.environment.installed.values():
            yield from _wrong_label(context, distribution, label)


def _of_faults(context: Context) -> Iterator[Finding]:
    for fault, route in context.native.faults:
        if isinstance(fault, ForeignBinary):
            yield _wrong_machine(context, fault, route)
        elif isinstance(fault, OldHeaders):
            yield _old_headers(context, fault, route)
        elif isinstance(fault, ExecutableStack):
            yield _executable_stack(context, fault, route)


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
    raises = f"ModuleNotFoundError: No module named '{module.name}'"
    common = Finding(rule=RULE, severity="note", message="", when=route.when, chain=route.chain)
    common = replace(common, importer=module.package, file=module.file)
    return graded(_built(common, module, provider, problem, raises), route)


def _wrong_machine(context: Context, fault: ForeignBinary, route: Route) -> Finding:
    common, provider = finding_for(context, fault, route, RULE), installed_package(context.environment, STDLIB)
    problem = f"for {fault.built_for}, and {provider} runs on Linux {context.environment.python.machine}"
    raises = f"{fault.load.exception}: {common.file}: cannot open shared object file"
    return graded(_built(common, fault.load.module, provider, problem, raises), route)


def _executable_stack(context: Context, fault: ExecutableStack, route: Route) -> Finding:
    common = graded(finding_for(context, fault, route, RULE), route, fault.doubt)
    file = posixpath.basename(common.file or "")
    return replace(
        common,
        message=f"{file} of {common.importer} needs an executable stack, which glibc refuses since 2.41",
        provider=common.importer,
        symbol="GNU_STACK",
        raises=f"{fault.load.exception}: {file}: cannot enable executable stack as shared object requires",
        hints=(f"use a newer build, or run `patchelf --clear-execstack` on {file}",),
    )


def _old_headers(context: Context, fault: OldHeaders, route: Route) -> Finding:
    environment, fingerprint = context.environment, fault.fingerprint
    common, provider = finding_for(context, fault, route, RULE), installed_package(environment, fingerprint.provider)
    problem = f"for {fingerprint.built_for}, and {provider} is installed"
    finding = _built(common, fault.load.module, provider, problem, fingerprint.raises)
    finding = replace(finding, symbol=fingerprint.symbol, declared=declared(environment, finding.importer, provider))
    return graded(finding, route, fails_on_import=fingerprint.fails_on_import)


def _built(common: Finding, module: Module, provider: Package, problem: str, raises: str) -> Finding:
    return replace(
        common,
        message=f"{posixpath.basename(common.file or '')} of {common.importer or module.package} was built {problem}",
        provider=provider,
        module=module.name.partition(".")[0],  # the whole package was built alike, so its modules share one cause
        raises=raises,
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
    severity, reason = of_label(bool(unlinked), context.in_use(distribution.name))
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
        reason=reason,
    )
