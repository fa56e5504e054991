"""Signs around a line that it may not fail after all, though what it asks for is missing."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from depcheck.facts.source_file import holds_word
from depcheck.facts.summary import MUTATORS, last_name
from depcheck.grading.evidence import Evidence
from depcheck.graph.program import Program
from depcheck.resolve.answers import Exposure, State
from depcheck.resolve.values import IMPORT_ERROR


def has_sibling(evidence: Evidence) -> bool:
    """A script's own folder comes first on sys.path, before anything installed."""
    importer = evidence.site.frame.module
    folder, top = importer.path.rpartition("/")[0], (evidence.module or "").partition(".")[0]
    if importer.owner or not top or not evidence.provider or evidence.provider.name == importer.dist_name:
        return False
    kind = importer.tree.kind
    return not kind(f"{folder}/__init__.py") and bool(kind(f"{folder}/{top}.py") or kind(f"{folder}/{top}/__init__.py"))


def may_be_served(program: Program, evidence: Evidence) -> str | None:
    doubt = evidence.doubt or _bundled(program, evidence)
    if doubt or evidence.rule not in ("missing-name", "missing-attribute") or not evidence.symbol:
        return doubt
    setters = (_set_nearby, _set_by_provider, _set_by_an_add_on)
    return next(filter(None, (setter(program, evidence, evidence.symbol) for setter in setters)), None)


def may_be_foreseen(program: Program, evidence: Evidence) -> str | None:
    """A branch that turns on its function's data may be for data that only the guarded feature makes."""
    site = evidence.site
    if evidence.rule not in ("missing-module", "missing-name") or site.frame.function is None:
        return None
    if program.linker.guards.state(site.frame, site.block, site.at) is not State.ON_INPUT:
        return None
    guard = next(_guarded_imports(program, evidence), None)
    return guard and f"only some arguments lead here, and {guard} allows for its absence"


def _guarded_imports(program: Program, evidence: Evidence) -> Iterator[str]:
    names = program.reach.names_in(evidence.site.frame.module.dist_name)
    for module in filter(None, map(program.linker.finder.find, names)):
        for statement in program.imports(module) if not module.is_stubbed else ():
            step = statement.step
            is_same = (
                (step.module == evidence.module and evidence.symbol in step.names)
                if evidence.symbol
                else f"{step.module}.".startswith(f"{evidence.module}.")
            )
            site = program.sites.of_import(statement) if is_same and statement.place != "string" else None
            if site and program.sites.verdict(site, IMPORT_ERROR).exposure >= Exposure.GUARDED:
                yield f"{module.file}:{site.line}"


def _set_nearby(program: Program, evidence: Evidence, symbol: str) -> str | None:
    """A store on the very module has been weighed already. One on anything else may be on that module too."""
    sources, module, name = program.linker.sources, evidence.site.frame.module, symbol.rpartition(".")[2]
    if f"{evidence.module}.{symbol}" in sources.facts(module).tampering.patches:
        return None
    file = sources.file(module)
    items = (item for key in file.spelling(name) if isinstance(item := file.parent(key), ast.Subscript))
    is_set = any(last_name(store.value) not in ("self", "cls") for store in file.stores(name)) or any(
        isinstance(item.value, ast.Call) and isinstance(item.ctx, ast.Store) for item in items
    )
    holders = (file.parent(node) for node in file.spelling(name) if isinstance(node, ast.Constant | ast.keyword))
    is_set |= any(isinstance(call, ast.Call) and _adds_a_name(call) for call in holders)
    return "its own file sets that name on something" if is_set else None


def _adds_a_name(call: ast.Call) -> bool:
    """As `vars(x).update(…)` and `mock.patch.object(…, create=True)` do."""
    owner = getattr(call.func, "value", None)
    is_namespace = isinstance(owner, ast.Call) and last_name(owner.func) == "vars"
    return (is_namespace and last_name(call.func) in MUTATORS) or any(one.arg == "create" for one in call.keywords)


def _set_by_provider(program: Program, evidence: Evidence, name: str) -> str | None:
    """A package may load its own parts in ways that are not followed: by a computed name, or in a function."""
    linker = program.linker
    provider = linker.finder.find(evidence.module or "")
    if provider is None or provider.kind != "source" or "/" not in provider.file:
        return None
    folder = provider.path.rpartition("/")[0]
    package = provider.name if provider.locations else provider.name.rpartition(".")[0]
    for path in provider.owner.files if provider.owner else ():
        parent, _, file = path.rpartition("/")
        if parent == folder and file.endswith(".py") and holds_word(provider.tree, path, name):
            module = linker.finder.find(f"{package}.{file.removesuffix('.py')}")
            if module and f"{provider.name}.{name}" in linker.sources.facts(module).tampering.patches:
                return f"{module.file} sets that name, and may have been loaded"
    return None


def _set_by_an_add_on(program: Program, evidence: Evidence, name: str) -> str | None:
    """A package such as `torch_npu` adds names to the one that it is named after, and cannot be read while absent."""
    prefix = f"{(evidence.module or '').partition('.')[0]}_"
    absent = next((top for top in program.absent_packages(evidence.site.frame.module) if top.startswith(prefix)), None)
    return absent and f"{absent}, which its file imports and which is not installed, may add {name}"


def _bundled(program: Program, evidence: Evidence) -> str | None:
    importer, linker = evidence.site.frame.module, program.linker
    top = (evidence.module or "").partition(".")[0]
    installed = linker.finder.find(top)
    is_foreign = installed and not installed.is_stdlib and installed.dist_name != importer.dist_name
    is_shadowed = is_foreign and importer.owner and linker.modules.may_be_bundled(top, importer)
    return f"{importer.dist_name} edits sys.path, and has a {top} of its own" if is_shadowed else None
