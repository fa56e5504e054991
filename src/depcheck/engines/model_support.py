"""What an engine, its plugins and transformers know of an architecture or a model type.

A question whose answer cannot be proven raises `Unreadable`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from depcheck.engines.installed import InstalledEngine
from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.engines.reading.constants import Constants
from depcheck.engines.reading.nodes import assigned
from depcheck.engines.reading.registries import Registry
from depcheck.facts.summary import last_name, string_of
from depcheck.settings.engines import LibraryRule


def registered_name(engine: InstalledEngine, registry: Registry, architecture: str) -> str | None:
    """The entry that serves it: its own, or that of the same model with another head."""
    if architecture in registry.modules:
        return architecture
    listed = engine.constants.first(engine.rules.models.suffixes)
    rows = listed if isinstance(listed, list | tuple) else ()
    suffixes = [str(row[0]) for row in rows if isinstance(row, tuple) and row]
    others = (architecture.replace(own, other) for own in suffixes if architecture.endswith(own) for other in suffixes)
    return next((name for name in others if name in registry.modules), None)


def require_unregistered(engine: InstalledEngine, registry: Registry, architecture: str, extra: Iterable[str]) -> None:
    if registry.gap:
        raise Unreadable(registry.gap)
    plugins = (*engine.plugins, *extra)
    engine.require_unmentioned(architecture, plugins)
    if module := _definer(engine.code, plugins, architecture):
        raise Unreadable(f"{module} defines it, and may register it")
    for call in engine.rules.models.registry.calls:
        for module, node in engine.code.nodes([engine.rules.package], call, architecture):
            is_call = isinstance(node, ast.Call) and last_name(node.func) == call.rpartition(".")[2]
            if is_call and module not in registry.homes and engine.code.mentions([module], architecture):
                raise Unreadable(f"{module} may register it")


def _definer(code: InstalledCode, packages: Iterable[str], name: str) -> str | None:
    """The first module that has a class or a variable of this name."""
    for module in code.nominated(packages, name):
        bindings = code.linker.sources.facts(code.module(module)).scope.bindings.get(name, ())
        if any(binding.kind in ("class", "assign") for binding in bindings):
            return module
    return None


def history(engine: InstalledEngine, architecture: str) -> tuple[str, ...]:
    """What the engine's source says of an architecture that it no longer has."""
    rules, remarks = engine.rules.models, []
    for places, wording in ((rules.dropped, "it was dropped after {}"), (rules.moved_to_plugins, "it moved to {}")):
        table = engine.constants.first(places)
        if isinstance(table, dict) and isinstance(table.get(architecture), str):
            remarks.append(wording.format(table[architecture]))
    return tuple(remarks)


def library_module(code: InstalledCode, library: LibraryRule, architecture: str) -> str | None:
    """The module in which the library defines a class of this name."""
    if not code.exists(library.package):
        return None
    if not code.modules(library.classes):
        raise Unreadable(f"{library.classes} is not installed as source")
    return _definer(code, [library.classes], architecture)


def is_suitable(code: InstalledCode, library: LibraryRule, module: str) -> bool:
    """Whether the module has the statement with which the library marks the classes that engines can run."""
    statements = (node for node in ast.walk(code.tree(module)) if isinstance(node, ast.Assign))
    return not library.suitable_mark or library.suitable_mark in map(ast.unparse, statements)


def library_has_type(constants: Constants, library: LibraryRule, model_type: str) -> bool:
    if not constants.code.exists(library.package):
        raise Unreadable(f"{library.package} is not installed, so the model type was not looked up")
    table = constants.first([library.model_types])
    if not isinstance(table, dict) or not table:
        raise Unreadable(f"the model types of {library.package} were not recognised")
    return model_type in table


def engine_has_type(engine: InstalledEngine, model_type: str, extra: Iterable[str] = ()) -> bool:
    """Whether the engine or a plugin brings a config class for it."""
    packages = (*engine.rules.models.renamed_in, *engine.plugins, *extra)
    nodes = engine.code.nodes(packages, model_type)
    if any(_registers(node, model_type) or _is_key(node, model_type) for _, node in nodes):
        return True
    quoted = (f"{quote}{model_type}{quote}" for quote in "\"'")
    return any(
        _registers(node, model_type) for text in quoted for _, node in engine.code.nodes([engine.rules.package], text)
    )


def _registers(node: ast.AST, model_type: str) -> bool:
    """`model_type = "x"`, or `AutoConfig.register("x", …)`."""
    if isinstance(node, ast.Call) and last_name(node.func).endswith("register") and node.args:
        return string_of(node.args[0]) == model_type
    return string_of(assigned(node, "model_type")) == model_type


def _is_key(node: ast.AST, model_type: str) -> bool:
    """`table["x"]`, `["x", …]`, `{"x": …}` or `x="XConfig"`."""
    match node:
        case ast.Subscript(slice=key) | ast.List(elts=[key, *_]):
            return string_of(key) == model_type
        case ast.Dict(keys=keys):
            return model_type in map(string_of, keys)
        case ast.keyword(arg=name, value=value):
            return name == model_type and (string_of(value) or "").endswith("Config")
    return False
