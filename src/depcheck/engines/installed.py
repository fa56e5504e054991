"""One engine as an environment has it: what it and its plugins accept. Each table is read when first needed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cached_property

from depcheck.engines.plugins import plugged_in
from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.engines.reading.constants import Constants
from depcheck.engines.reading.file_reader import FileReader, read_file_reader
from depcheck.engines.reading.options import OptionTable, read_options
from depcheck.engines.reading.registries import Registry, read_registry, registered
from depcheck.engines.reading.rewrites import rewritten_options
from depcheck.facts.summary import last_name, string_of
from depcheck.model import Package
from depcheck.settings.engines import Engine, RegistryRule


class InstalledEngine:
    """A question about a name that is in no table raises `Unreadable` when its absence cannot be proven."""

    def __init__(self, code: InstalledCode, rules: Engine) -> None:
        self.code = code
        self.rules = rules
        self.constants = Constants(code)
        self._registries: dict[tuple[str, tuple[str, ...]], Registry] = {}
        self._additions: dict[tuple[str, tuple[str, ...]], list[str]] = {}

    @cached_property
    def package(self) -> Package | None:
        """The distribution that provides it, which a vendor may have renamed. None when it is not installed."""
        if named := self.code.environment.distribution(self.rules.distribution):
            return named.package
        module = self.code.finder.find(self.rules.package)
        if module is None or module.kind == "namespace":
            return None
        return module.owner.package if module.owner else Package(self.rules.distribution)

    @cached_property
    def plugins(self) -> tuple[str, ...]:
        """The top-level packages of its plugins, and of any distribution that takes over its command."""
        environment = self.code.environment
        commands = {command.script for command in self.rules.commands}
        entry_points = [entry_point for _, entry_point in plugged_in(environment, self.rules.plugin_groups)]
        entry_points += [entry for _, entry in plugged_in(environment, ["console_scripts"]) if entry.name in commands]
        tops = dict.fromkeys(entry_point.module.partition(".")[0] for entry_point in entry_points)
        return tuple(top for top in tops if top != self.rules.package)

    @cached_property
    def options(self) -> OptionTable:
        return read_options(self.constants, self.rules.options)

    @cached_property
    def file_reader(self) -> FileReader:
        return read_file_reader(self.constants, self.rules.options.config_readers)

    @cached_property
    def rewritten_options(self) -> dict[str, bool]:
        return rewritten_options(self.code, self.rules.options.rewritten_in, self.plugins)

    def registry(self, rule: RegistryRule, extra: Iterable[str] = ()) -> Registry:
        key = (rule.name, tuple(extra))
        if key not in self._registries:
            self._registries[key] = read_registry(self.constants, rule, (*self.plugins, *key[1]))
        return self._registries[key]

    def registry_of(self, flag: str) -> RegistryRule | None:
        return next((rule for rule in self.rules.registries if flag in rule.flags), None)

    def plugin_has_option(self, flag: str, extra: Iterable[str] = ()) -> bool:
        """Whether a plugin declares a flag that the engine's own parser lacks."""
        packages = (*self.plugins, *extra)
        if any(flag in _declared(node) for _, node in self.code.nodes(packages, "add_argument", flag)):
            return True
        if self.options.gap:
            raise Unreadable(self.options.gap)
        name = flag.lstrip("-").removeprefix("no-")
        for package in packages:
            if any(last_name(node) == "add_argument" for _, node in self.code.nodes([package], "add_argument")):
                for module, node in self.code.nodes([package], *name.split("-")):
                    if _may_name_option(node, name):
                        raise Unreadable(f"{module} may add it")
        self._require_plugin_sources()
        return False

    def accepted_values(self, flag: str, extra: Iterable[str] = ()) -> tuple[str, ...] | None:
        """The flag's choices and the names in its registry. None when it takes any value."""
        declared = self.options.flags.get(flag)
        choices = declared.choices if declared else None
        rule = self.registry_of(flag)
        if rule is None or not (choices or rule.tables):
            if declared and declared.has_unread_choices:
                raise Unreadable("its choices are computed when the engine starts")
            return choices
        registry = self.registry(rule, extra)
        if not choices and not registry.modules:
            raise Unreadable(registry.gap)
        return tuple(dict.fromkeys([*(choices or ()), *registry.modules, *(() if choices else rule.also)]))

    def takes_value(self, flag: str, value: str, extra: Iterable[str] = ()) -> bool:
        extra = tuple(extra)
        accepted = self.accepted_values(flag, extra)
        declared, rule = self.options.flags.get(flag), self.registry_of(flag)
        loose = bool((declared and declared.any_spelling) or (rule and rule.any_case))
        value = value.strip() if declared and declared.any_spelling else value
        if accepted is None or _even(value, loose) in {_even(name, loose) for name in accepted}:
            return True
        if declared and declared.form == "number" and re.fullmatch(r"\s*\+?\d{1,18}\s*", value):
            return str(int(value)) in accepted
        calls = (*(rule.calls if rule else ()), *(self.rules.options.choice_calls if declared else ()))
        if any(_even(name, loose) == _even(value, loose) for call in calls for name in self._added_by(call, extra)):
            return True
        registry = self.registry(rule, extra) if rule and not (declared and declared.choices) else Registry({})
        if registry.gap:
            raise Unreadable(registry.gap)
        self.require_unmentioned(value, (*self.plugins, *extra), any_case=loose)
        for home in registry.homes:
            if any(string_of(node) == value for node in ast.walk(self.code.tree(home))):
                raise Unreadable(f"{home} mentions it, and may accept it")
        return False

    def _added_by(self, call: str, extra: tuple[str, ...]) -> list[str]:
        """Searches the whole engine, so it waits until a name has been missed."""
        if (call, extra) not in self._additions:
            added = registered(self.constants, [call], [self.rules.package, *self.plugins, *extra], [])
            self._additions[call, extra] = [name for name, _ in added]
        return self._additions[call, extra]

    def lost_module(self, rule: RegistryRule, name: str, extra: Iterable[str] = ()) -> str | None:
        """The module that the engine's table gives for a name, if it is gone and no plugin may serve the name."""
        module = self.registry(rule, extra).gone.get(name)
        if module:
            self.require_unmentioned(name, (*self.plugins, *extra))
        return module

    def require_unmentioned(self, name: str, packages: Iterable[str], any_case: bool = False) -> None:
        """Code that we did not follow may add any name that it spells."""
        if module := self.code.mentions(packages, name, any_case):
            raise Unreadable(f"{module} mentions it, and may add it")
        self._require_plugin_sources()

    def _require_plugin_sources(self) -> None:
        for _, entry_point in plugged_in(self.code.environment, self.rules.plugin_groups):
            module = self.code.finder.find(entry_point.module)
            if module and module.kind in ("extension", "bytecode"):
                raise Unreadable(f"the plugin {entry_point.module} has no source, and may add it")


def _declared(node: ast.AST) -> list[str | None]:
    """The spellings in a call of `add_argument`."""
    return (
        list(map(string_of, node.args)) if isinstance(node, ast.Call) and last_name(node.func) == "add_argument" else []
    )


def _may_name_option(node: ast.AST, name: str) -> bool:
    """A field of that name, or a flag that starts with it."""
    if isinstance(node, ast.AnnAssign):
        return last_name(node.target) == name.replace("-", "_")
    return bool(re.fullmatch(rf"--?(no-)?{re.escape(name)}[-\w]*", string_of(node) or ""))


def _even(value: str, loose: bool) -> str:
    return value.lower().replace("-", "_") if loose else value
