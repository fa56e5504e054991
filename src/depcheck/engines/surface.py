"""All the names that an engine accepts, for comparing two of its releases."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch
from depcheck.engines.reading.code import Unreadable
from depcheck.facts.summary import last_name, string_of
from depcheck.settings.engines import RegistryRule

FLAG, VARIABLE = "flag", "variable"


class Names(NamedTuple):
    known: frozenset[str]
    gap: str | None = None  # why there may be more, so that a name's absence proves nothing


def surface(engine: InstalledEngine) -> dict[str, Names]:
    """By kind: flags, variables, and each registry under its own name."""
    readers: dict[str, Callable[[], Names]] = {FLAG: partial(_flags, engine), VARIABLE: partial(_variables, engine)}
    readers |= {rule.name: partial(_entries, engine, rule) for rule in _registries(engine)}
    return {kind: _read(reader) for kind, reader in readers.items()}


def used_by(launch: Launch, engine: InstalledEngine) -> dict[str, set[str]]:
    """The names of each kind that a launch spells. Values are in lower case, as some registries ignore case."""
    used: dict[str, set[str]] = {kind: set() for kind in (FLAG, VARIABLE, *(one.name for one in _registries(engine)))}
    for one in (launch, *launch.others):
        used[FLAG] |= {name for option in one.options for name in (option.flag, option.written.replace("_", "-"))}
        used[VARIABLE] |= set(one.variables)
        used[engine.rules.models.registry.name] |= {name for model in one.models for name in model.architectures}
        for rule in engine.rules.registries:
            setting = one.setting(rule.flags)
            used[rule.name] |= set(filter(None, [setting and setting[1]]))
            used[rule.name] |= {model.quantization or "" for model in one.models if rule.quantizes}
    return {kind: {name.lower() for name in names} for kind, names in used.items()}


def _registries(engine: InstalledEngine) -> Iterable[RegistryRule]:
    return (engine.rules.models.registry, *engine.rules.registries)


def _read(reader: Callable[[], Names]) -> Names:
    try:
        return reader()
    except (Unreadable, RecursionError) as problem:
        return Names(frozenset(), str(problem) or "it is nested too deeply")


def _flags(engine: InstalledEngine) -> Names:
    """A flag that is kept only to be refused has gone."""
    flags = engine.options.flags
    return Names(frozenset(name for name, flag in flags.items() if not flag.refusal), engine.options.gap)


def _entries(engine: InstalledEngine, rule: RegistryRule) -> Names:
    flag = next((flag for flag in rule.flags if flag in engine.options.flags), None)
    if flag and engine.options.flags[flag].choices:
        return Names(frozenset(engine.accepted_values(flag) or ()) - set(rule.also))
    registry = engine.registry(rule)
    return Names(frozenset(registry.modules), registry.gap)


def _variables(engine: InstalledEngine) -> Names:
    """Those with the engine's prefix that it spells as a string, or declares as a field of a class."""
    if engine.rules.variables is None:
        return Names(frozenset())
    prefix, found = engine.rules.variables.prefix, set[str | None]()
    for module in engine.code.nominated([engine.rules.package], prefix):
        for node in ast.walk(engine.code.tree(module)):
            if isinstance(node, ast.Constant):
                found.add(string_of(node))
            elif isinstance(node, ast.ClassDef):
                found |= {last_name(one.targets[0]) for one in node.body if isinstance(one, ast.Assign)}
    return Names(
        frozenset(name for name in found if name and re.fullmatch(rf"{re.escape(prefix)}[A-Z0-9_]*[A-Z0-9]", name))
    )
