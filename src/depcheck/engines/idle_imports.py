"""Imports in functions that a launch's options do not lead to."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress

from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Line
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.constants import Scope
from depcheck.facts.summary import last_name
from depcheck.resolve.interpreter.dry_run import dry_run
from depcheck.resolve.values import ClassValue, FunctionValue, Instance, Value
from depcheck.settings.engines import RegistryRule


def idle_for_launch(
    engine: InstalledEngine, rule: RegistryRule, launch: Launch, extra: tuple[str, ...]
) -> frozenset[Line]:
    """Those in the methods of a registry's base class. With no entry chosen, it has no instance."""
    if not rule.base or not launch.complete:
        return frozenset()
    setting = launch.setting(rule.flags)
    if setting is None:
        return frozenset(line for _, lines in importing_methods(engine, rule) for line in lines)
    return idle_for_entry(engine, rule, setting[1] or "", extra)


def idle_for_entry(
    engine: InstalledEngine, rule: RegistryRule, name: str, extra: tuple[str, ...] = ()
) -> frozenset[Line]:
    registry = engine.registry(rule, extra)
    cls = engine.constants.first(filter(None, [registry.classes.get(name)]))
    if not isinstance(cls, ClassValue):
        return frozenset()
    idle: set[Line] = set()
    with suppress(Unreadable):
        for method, lines in importing_methods(engine, rule):
            instance = Instance(cls, dict(_class_constants(engine, cls, method)))
            idle |= after_return(lines, dry_run(engine.constants.linker.evaluator, method, [instance]).returned_at)
    return frozenset(idle)


def importing_methods(engine: InstalledEngine, rule: RegistryRule) -> Iterator[tuple[FunctionValue, frozenset[Line]]]:
    """The plain methods of the base class that import something, and where."""
    base, linker = engine.constants.first(rule.base), engine.constants.linker
    if isinstance(base, ClassValue):
        for name, bindings in linker.sources.members(base).items():
            method = linker.classes.member(base, name).value if not bindings[-1].decorators else None
            if (
                isinstance(method, FunctionValue)
                and not name.startswith("__")
                and (lines := imports_in(engine, method))
            ):
                yield method, lines


def imports_in(engine: InstalledEngine, function: FunctionValue) -> frozenset[Line]:
    body = engine.constants.linker.sources.node(function)
    statements = (each for each in ast.walk(body or ast.Pass()) if isinstance(each, ast.Import | ast.ImportFrom))
    return frozenset((function.frame.module.file, each.lineno) for each in statements)


def after_return(lines: frozenset[Line], returned_at: int | None) -> frozenset[Line]:
    return frozenset(line for line in lines if returned_at and line[1] > returned_at)


def _class_constants(engine: InstalledEngine, cls: ClassValue, method: FunctionValue) -> Mapping[str, Value]:
    """Those that the method reads from `self`, and that nothing in the class's modules assigns later."""
    constants = engine.constants
    nodes = ast.walk(constants.body(method)[0])
    homes = {base.frame.module.name for base in constants.linker.classes.ancestry(cls).classes}
    found = {}
    for name in {each.attr for each in nodes if isinstance(each, ast.Attribute) and last_name(each.value) == "self"}:
        trees = (engine.code.tree(module) for module in engine.code.nominated(sorted(homes), name, deep=False))
        stores = (
            each for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Attribute) and each.attr == name
        )
        if all(isinstance(each.ctx, ast.Load) for each in stores):
            with suppress(Unreadable):
                value = constants.value(Scope(cls.frame, {"cls": cls}), ast.Attribute(ast.Name("cls"), name))
                found[name] = value
    return {name: value for name, value in found.items() if isinstance(value, str | int | None)}
