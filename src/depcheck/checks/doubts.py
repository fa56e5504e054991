"""Signs around a line that it may not fail after all, though what it asks for is missing."""

from __future__ import annotations

import re
from collections.abc import Iterator

from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.imports import imports_of
from depcheck.checks.unheard_of import holds
from depcheck.modules.module import Module
from depcheck.resolve.answers import Exposure, State
from depcheck.resolve.failures import IMPORT_ERROR


def has_sibling(fault: Fault) -> bool:
    """A script's own folder comes first on sys.path, before anything installed."""
    importer = fault.site.frame.module
    folder, top = importer.path.rpartition("/")[0], (fault.module or "").partition(".")[0]
    if importer.owner or not top or not fault.provider or fault.provider.name == importer.dist_name:
        return False
    kind = importer.tree.kind
    return not kind(f"{folder}/__init__.py") and bool(kind(f"{folder}/{top}.py") or kind(f"{folder}/{top}/__init__.py"))


def may_be_served(context: ModuleContext, fault: Fault) -> str | None:
    return fault.doubt or _bundled(context, fault) or _set_nearby(context, fault) or _set_by_provider(context, fault)


def may_be_foreseen(context: ModuleContext, fault: Fault) -> str | None:
    """A branch that turns on its function's data may be for data that only the guarded feature makes."""
    site, linker = fault.site, context.program.linker
    if fault.rule not in ("missing-module", "missing-name") or site.frame.function is None:
        return None
    if linker.guards.state(site.frame, site.block, site.at) is not State.ON_INPUT:
        return None
    guard = next(_guarded_imports(context, fault), None)
    return guard and f"only some arguments lead here, and {guard} allows for its absence"


def _guarded_imports(context: ModuleContext, fault: Fault) -> Iterator[str]:
    program, wanted = context.program, f"{fault.module}."
    for module in filter(
        None, map(program.linker.finder.find, program.reach.names_in(fault.site.frame.module.dist_name))
    ):
        for statement in imports_of(context, module) if not module.is_stubbed else ():
            step = statement.step
            is_same = (
                (step.text == fault.module and fault.symbol in step.names)
                if fault.symbol
                else f"{step.text}.".startswith(wanted)
            )
            site = statement.site(program) if is_same and not statement.is_string else None
            if site and program.sites.verdict(site, IMPORT_ERROR).exposure >= Exposure.GUARDED:
                yield f"{module.file}:{site.line}"


def _set_nearby(context: ModuleContext, fault: Fault) -> str | None:
    if fault.rule not in ("missing-name", "missing-attribute") or not fault.symbol:
        return None
    name, text = (
        re.escape(fault.symbol.rpartition(".")[2]),
        context.program.linker.sources.text(fault.site.frame.module),
    )
    is_set = re.search(rf"""(?:\.(?<!self\.)(?<!cls\.){name}|\)\[["']{name}["']\]) *=(?!=)""", text)
    return "its own file sets that name on something" if is_set else None


def _set_by_provider(context: ModuleContext, fault: Fault) -> str | None:
    """A package may load its own parts in ways that are not followed: by a computed name, or in a function."""
    if fault.rule not in ("missing-name", "missing-attribute") or not fault.symbol or not fault.module:
        return None
    provider = context.program.linker.finder.find(fault.module)
    if provider is None or provider.kind != "source" or "/" not in provider.file:
        return None
    setter = context.once(_setter_beside, provider, fault.symbol)
    return setter and f"{setter} sets that name, and may have been loaded"


def _setter_beside(context: ModuleContext, provider: Module, name: str) -> str | None:
    linker, folder = context.program.linker, provider.path.rpartition("/")[0]
    package = provider.name if provider.locations else provider.name.rpartition(".")[0]
    for path in provider.owner.files if provider.owner else ():
        parent, _, file = path.rpartition("/")
        if parent == folder and file.endswith(".py") and holds(provider, [path], name):
            module = linker.finder.find(f"{package}.{file.removesuffix('.py')}")
            if module and f"{provider.name}.{name}" in linker.sources.facts(module).tampering.patches:
                return module.file
    return None


def _bundled(context: ModuleContext, fault: Fault) -> str | None:
    importer, linker = fault.site.frame.module, context.program.linker
    top = (fault.module or "").partition(".")[0]
    installed = linker.finder.find(top)
    is_shadowed = (
        installed
        and not installed.is_stdlib
        and installed.dist_name != importer.dist_name
        and importer.owner
        and linker.modules.may_be_bundled(top, importer)
    )
    return f"{importer.dist_name} edits sys.path, and has a {top} of its own" if is_shadowed else None
