"""With no launch command: the options, models and platforms of an engine that a finding affects."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property

from depcheck.engines import idle_imports
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Line
from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.environment.model import Environment
from depcheck.model import Finding
from depcheck.queries.store import Store
from depcheck.resolve.values import FunctionValue
from depcheck.settings.engines import Engine, RegistryRule


def with_features(environment: Environment, store: Store, rules: Engine, findings: list[Finding]) -> list[Finding]:
    features = _Features(InstalledEngine(InstalledCode(environment, store), rules))
    return [replace(each, affects=features.of(each)) for each in findings]


class _Features:
    def __init__(self, engine: InstalledEngine) -> None:
        self.engine = engine

    def of(self, finding: Finding) -> tuple[str, ...]:
        """From the nearest place on its way that belongs to a feature."""
        places = [
            (finding.file or "", finding.line or 0),
            *((each.file, each.line) for each in reversed(finding.chain)),
        ]
        broken = finding.impact.modules if finding.impact else ()
        with suppress(Unreadable, RecursionError):
            for place in places:
                module = place[0].removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                named = [name for each in (module, *broken) for name in self._by_module.get(each, ())]
                if found := [*self._by_line(place)] or [*self._platforms(module)] or named:
                    return tuple(dict.fromkeys(found))
        return ()

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for rule in (self.engine.rules.models.registry, *self.engine.rules.registries):
            for name, modules in self.engine.registry(rule).modules.items():
                for module in modules:
                    found.setdefault(module, []).append(_label(rule, name))
        return found

    def _by_line(self, line: Line) -> Iterator[str]:
        engine = self.engine
        for rule in engine.rules.registries:
            if any(line in lines for _, lines in idle_imports.importing_methods(engine, rule)):
                names = engine.registry(rule).modules
                yield from (
                    _label(rule, name) for name in names if line not in idle_imports.idle_for_entry(engine, rule, name)
                )
        for check in engine.rules.checks:
            function = engine.constants.first(check.places) if check.serves else None
            if (
                check.serves
                and isinstance(function, FunctionValue)
                and line in idle_imports.imports_in(engine, function)
            ):
                yield check.serves

    def _platforms(self, module: str) -> Iterator[str]:
        package, *parts = module.split(".")
        for name, patterns in self.engine.rules.platforms.items() if package == self.engine.rules.package else ():
            if any(fnmatchcase(f"_{part}_", f"*_{pattern}_*") for part in parts for pattern in patterns):
                yield f"platform {name}"


def _label(rule: RegistryRule, name: str) -> str:
    return f"{rule.flags[0] if rule.flags else 'model'} {name}"
