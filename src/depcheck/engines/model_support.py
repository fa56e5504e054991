"""What an engine, its plugins and transformers know of an architecture or a model type.

A question whose answer cannot be proven raises `Unreadable`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from depcheck.engines.installed import InstalledEngine
from depcheck.engines.reading.constants import Constants
from depcheck.engines.reading.registries import Registry
from depcheck.engines.reading.sources import Sources, Unreadable
from depcheck.settings.engines import LibraryRule


def registered_name(engine: InstalledEngine, registry: Registry, architecture: str) -> str | None:
    """The entry that serves it: its own, or that of the same model with another head."""
    if architecture in registry.modules:
        return architecture
    listed = engine.constants.first(engine.rules.models.suffixes)
    suffixes = [str(row[0]) for row in listed if isinstance(row, tuple) and row] if isinstance(listed, tuple) else []
    others = (architecture.replace(own, other) for own in suffixes if architecture.endswith(own) for other in suffixes)
    return next((name for name in others if name in registry.modules), None)


def require_unregistered(engine: InstalledEngine, registry: Registry, architecture: str, extra: Iterable[str]) -> None:
    if registry.gap:
        raise Unreadable(registry.gap)
    plugins = (*engine.plugins, *extra)
    engine.require_unmentioned(architecture, plugins)
    if module := next(engine.sources.containing(plugins, f"class {architecture}("), None):
        raise Unreadable(f"{module} defines it, and may register it")
    for call in engine.rules.models.registry.calls:
        in_engine = engine.sources.containing(
            [engine.rules.package], f".{call}(", f"[\"']{re.escape(architecture)}[\"']"
        )
        if module := next((module for module in in_engine if module not in registry.homes), None):
            raise Unreadable(f"{module} may register it")


def history(engine: InstalledEngine, architecture: str) -> tuple[str, ...]:
    """What the engine's source says of an architecture that it no longer has."""
    rules, remarks = engine.rules.models, []
    for places, wording in ((rules.dropped, "it was dropped after {}"), (rules.moved_to_plugins, "it moved to {}")):
        table = engine.constants.first(places)
        if isinstance(table, dict) and isinstance(table.get(architecture), str):
            remarks.append(wording.format(table[architecture]))
    return tuple(remarks)


def library_module(sources: Sources, library: LibraryRule, architecture: str) -> str | None:
    """The module in which the library defines a class of this name."""
    if not sources.exists(library.package):
        return None
    if not sources.modules(library.classes):
        raise Unreadable(f"{library.classes} is not installed as source")
    defines = rf"^(class )?{re.escape(architecture)}(\(| =)"
    return next(sources.containing([library.classes], architecture, defines), None)


def library_has_type(constants: Constants, library: LibraryRule, model_type: str) -> bool:
    if not constants.sources.exists(library.package):
        raise Unreadable(f"{library.package} is not installed, so the model type was not looked up")
    table = constants.first([library.model_types])
    if not isinstance(table, dict) or not table:
        raise Unreadable(f"the model types of {library.package} were not recognised")
    return model_type in table


def engine_has_type(engine: InstalledEngine, model_type: str, extra: Iterable[str] = ()) -> bool:
    """Whether the engine or a plugin brings a config class for it."""
    name = re.escape(model_type)
    declares = rf"""(model_type(: \w+)? = |register\(\s*|\[)["']{name}["']|["']{name}["']:|^\s+{name}="\w+Config\""""
    packages = (*engine.rules.models.renamed_in, *engine.plugins, *extra)
    if any(engine.sources.containing(packages, model_type, declares)):
        return True
    registers = rf"""(model_type(: \w+)? = |register\(\s*)["']{name}["']"""
    return any(engine.sources.containing([engine.rules.package], model_type, registers))
