"""The modules that an engine command loads, and those that it rules out."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Roots
from depcheck.engines.plugins import plugged_in
from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.engines.reading.registries import Registry, modules_of, named_modules
from depcheck.facts.flow import inner_statements
from depcheck.facts.summary import string_of
from depcheck.settings.engines import CommandRule, RegistryRule


def command_roots(engine: InstalledEngine, command: CommandRule, variables: Mapping[str, str]) -> Roots:
    """The entry point, and the plugins that the engine loads as it starts."""
    rules, code = engine.rules, engine.code
    allowed = variables.get(rules.plugins_variable or "")
    plugins = [
        entry_point
        for _, entry_point in plugged_in(code.environment, rules.startup_groups)
        if allowed is None or entry_point.name in allowed.replace(" ", "").split(",")
    ]
    platform_plugins = [plugin.module for plugin in plugins if plugin.group == rules.platform_group]
    platforms = [module for plugin in platform_plugins for module in _named_by_strings(code, plugin)]
    workers = [module for platform in platforms for module in _named_by_strings(code, platform, default_only=True)]
    entries = (command.module, *command.loads, *(plugin.module for plugin in plugins), *platforms)
    return Roots(
        entries=tuple(filter(code.exists, entries)),
        later_entries=tuple(filter(code.exists, workers if platform_plugins else rules.built_in_platform)),
        ruled_out=frozenset((*rules.unrelated, *(rules.built_in_platform if platform_plugins else ()))),
    )


def _named_by_strings(code: InstalledCode, module: str, default_only: bool = False) -> Iterator[str]:
    """A plugin hands the engine its platform, and that its worker, as "package.module.Class".

    A class that is named in the body of an `if`, or in a table, is one alternative, and may never be loaded.
    """
    prefix = module.partition(".")[0] + "."
    with suppress(Unreadable):
        pending = [(statement, False) for statement in reversed(code.tree(module).body)]
        while pending:
            statement, is_alternative = pending.pop()
            alternatives = statement.body if isinstance(statement, ast.If) else []
            pending += [(inner, inner in alternatives) for inner in reversed(inner_statements(statement))]
            value = getattr(statement, "value", None)
            if value is None or (default_only and is_alternative):
                continue
            for text in filter(None, map(string_of, [value] if default_only else ast.walk(value))):
                if text.startswith(prefix) and text.rpartition(".")[2][:1].isupper():
                    yield from modules_of(code, text)


def model_roots(registry: Registry, architectures: Iterable[str]) -> Roots:
    chosen = tuple(module for name in architectures for module in registry.modules.get(name, ()))
    return Roots(entries=chosen, ruled_out=frozenset(_all_modules(registry)) - set(chosen))


def registry_roots(engine: InstalledEngine, rule: RegistryRule, launch: Launch, extra: Iterable[str]) -> Roots:
    if not (rule.tables or rule.calls or rule.modules):
        return Roots()
    values = [setting[1] for flag in rule.flags if (setting := launch.setting([flag]))]
    values += [model.quantization for model in launch.models if rule.quantizes and model.quantization]
    chosen = [value for value in values if value and value not in rule.also]
    if None in values or (not chosen and rule.unset == "any") or (values and not rule.exclusive):
        return Roots()
    registry = engine.registry(rule, extra)
    declared = (engine.options.flags.get(flag) for flag in rule.flags)
    listed = {name: named_modules(engine.code, rule, name) for flag in declared if flag for name in flag.choices or ()}
    table = {_key(rule, name): modules for name, modules in {**listed, **registry.modules}.items()}
    kept = tuple(module for name in chosen or rule.unset for module in table.get(_key(rule, name), ()))
    return Roots(
        entries=kept if chosen and rule.loads == "startup" else (),
        later_entries=kept if chosen and rule.loads == "first-use" else (),
        ruled_out=frozenset([*registry.replaced, *(module for each in table.values() for module in each)]) - set(kept),
    )


def settled(roots: Roots) -> Roots:
    """A module is ruled out with all below it, so none may stay that holds something chosen."""
    chosen = (*roots.entries, *roots.later_entries)
    holders = {".".join(module.split(".")[: depth + 1]) for module in chosen for depth in range(module.count(".") + 1)}
    return Roots(
        entries=roots.entries,
        later_entries=tuple(module for module in roots.later_entries if module not in roots.entries),
        sources=roots.sources,
        ruled_out=roots.ruled_out - holders,
        idle_imports=roots.idle_imports,
    )


def _all_modules(registry: Registry) -> list[str]:
    return [*registry.replaced, *(module for modules in registry.modules.values() for module in modules)]


def _key(rule: RegistryRule, name: str) -> str:
    return name.lower() if rule.any_case else name
