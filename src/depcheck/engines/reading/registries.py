"""The names in one of an engine's registries, and the modules behind them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.engines.reading.constants import Constants
from depcheck.engines.reading.nodes import keywords
from depcheck.facts.literal_imports import absolute_name
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.values import ClassValue, FunctionValue, Record
from depcheck.settings.engines import RegistryRule

Entry = tuple[str, tuple[str, ...]]  # a name, and the modules that it loads


@dataclass(frozen=True)
class Registry:
    modules: Mapping[str, tuple[str, ...]]  # by name; empty where they are not known
    replaced: tuple[str, ...] = ()  # the modules of entries that a plugin registers again
    homes: tuple[str, ...] = ()  # the modules that hold its tables
    gap: str | None = None  # why there may be more names
    gone: Mapping[str, str] = field(default_factory=dict)  # by name, the module that a table gives and the disk lacks
    classes: Mapping[str, str] = field(default_factory=dict)  # by name, "module:Class" where a table gives both


def read_registry(constants: Constants, rule: RegistryRule, plugins: Iterable[str]) -> Registry:
    """The engine's own entries, then those of the plugins' packages."""
    own: dict[str, tuple[str, ...]] = {}
    homes: list[str] = []
    gaps: list[str] = []
    gone: dict[str, str] = {}
    classes: dict[str, str] = {}
    for place in rule.tables:
        with suppress(Unreadable, RecursionError):
            own.update(list(_table(constants, rule, place, gone, classes)))
            homes.append(place.partition(":")[0])
    own.update(_in_packages(constants, rule, rule.packages, gaps, is_engine=True))
    if not own:
        return Registry({}, gap=f"the list of each {rule.name} was not recognised")
    if not homes and any(_declares(constants, place) for place in rule.tables):
        gaps.append(f"the list of each {rule.name} was not recognised")
    # A plugin that computes the names it registers still has to spell them somewhere, and is searched for them.
    added = dict(_in_packages(constants, rule, plugins, [], is_engine=False))
    replaced = tuple(module for name in added for module in own.get(name, ()))
    gone = {name: module for name, module in gone.items() if name not in added}
    classes = {name: place for name, place in classes.items() if name not in added}
    return Registry({**own, **added}, replaced, tuple(homes), next(iter(gaps), None), gone, classes)


def _declares(constants: Constants, place: str) -> bool:
    module, _, names = place.partition(":")
    try:
        return names.partition(".")[0] in constants.scope(module).frame.scope.bindings
    except Unreadable:
        return constants.code.exists(module)


def _in_packages(
    constants: Constants, rule: RegistryRule, packages: Iterable[str], gaps: list[str], is_engine: bool
) -> Iterator[Entry]:
    code = constants.code
    for package in packages:
        try:
            if is_engine and code.has_compiled_modules(package):
                gaps.append(f"{package} has modules with no source")
            yield from registered(constants, rule.calls, [package], gaps)
            for module in code.nominated([package], rule.exported_as, deep=not is_engine) if rule.exported_as else ():
                try:
                    yield from ((name, (module,)) for name in _exported(constants, module, rule.exported_as or ""))
                except Unreadable as problem:
                    gaps.append(f"{rule.exported_as} of {module} was not recognised ({problem})")
        except (Unreadable, RecursionError) as problem:
            gaps.append(str(problem))


def _table(
    constants: Constants, rule: RegistryRule, place: str, gone: dict[str, str], classes: dict[str, str]
) -> Iterator[Entry]:
    table = constants.at(place)
    for item in constants.items(table):
        name, value = item.attributes.values() if isinstance(item, Record) else (item, None)
        if not isinstance(name, str):
            raise Unreadable("a name is not a string")
        value = table[name] if isinstance(table, dict) else value
        modules = modules_of(constants.code, value, rule.modules)
        if not modules and (module := _meant_module(value, rule, place.partition(":")[0])):
            gone[name] = module
        if modules and isinstance(value, tuple) and isinstance(value[-1], str):
            classes[name] = f"{modules[0]}:{value[-1]}"
        yield name, modules or named_modules(constants.code, rule, name)


def _meant_module(value: object, rule: RegistryRule, home: str) -> str | None:
    """The engine's own module that ("module", "Class") stands for, in a table that is kept in `home`."""
    if not (isinstance(value, tuple) and len(value) == 2 and all(isinstance(part, str) for part in value)):
        return None
    if value[0].startswith(home.partition(".")[0] + "."):
        return str(value[0])
    beside = (pattern for pattern in rule.modules if f"{home}.".startswith(pattern.partition("{}")[0]))
    return next((pattern.format(value[0]) for pattern in beside if value[0].isidentifier()), None)


def named_modules(code: InstalledCode, rule: RegistryRule, name: str) -> tuple[str, ...]:
    """The modules that are called after an entry."""
    candidates = (pattern.format(name.lower().replace("-", "_")) for pattern in rule.modules)
    return tuple(filter(code.exists, candidates))


def modules_of(code: InstalledCode, value: object, patterns: Iterable[str] = ()) -> tuple[str, ...]:
    """The module of a class, of ("module", "Class"), of "module:Class" or of "module.Class"."""
    if isinstance(value, tuple) and value:
        value = value[0]
    if isinstance(value, ClassValue | FunctionValue):
        package, _, last = value.frame.module.name.rpartition(".")
        return (package if package.endswith(f".{last}") else value.frame.module.name,)  # `awq.awq` is all of `awq`
    if not isinstance(value, str):
        return ()
    path = value.partition(":")[0]
    full = (path, path.rpartition(".")[0]) if "." in path or ":" in value else ()
    return tuple(filter(code.exists, [*(pattern.format(path) for pattern in patterns), *full]))[:1]


def _exported(constants: Constants, module: str, variable: str) -> list[str]:
    """The names of the classes that a module lists in a variable."""
    scope = constants.scope(module)
    if variable not in scope.frame.scope.bindings:
        return []
    value = constants.value(scope, ast.Name(variable))
    classes = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, ClassValue) for item in classes):
        raise Unreadable("it is not a list of classes")
    return [item.name for item in classes if isinstance(item, ClassValue)]


def registered(constants: Constants, calls: Iterable[str], packages: list[str], gaps: list[str]) -> Iterator[Entry]:
    """What calls and decorators such as `@Manager.register("name")` add, in these packages."""
    for pattern in calls:
        for module in constants.code.nominated(packages, *re.split(r"[*.]", pattern)):
            decorated: dict[ast.AST, ast.AST] = {}
            for node in ast.walk(constants.code.tree(module)):
                decorated.update(dict.fromkeys(getattr(node, "decorator_list", ()), node))
                if isinstance(node, ast.Call) and fnmatchcase(
                    f".{dotted_name(node.func) or last_name(node.func)}", f"*.{pattern}"
                ):
                    try:
                        yield from _call(constants, module, node, decorated.get(node))
                    except Unreadable:
                        if node in decorated:  # any other is the loop over a table, which is read for itself
                            gaps.append(f"line {node.lineno} of {module} registers a computed name")


def _call(constants: Constants, module: str, call: ast.Call, decorated: ast.AST | None) -> list[Entry]:
    scope = constants.scope(module)
    arguments = [*call.args, *keywords(call).values()]
    if not arguments:
        raise Unreadable("no name")
    names = constants.strings(scope, arguments[0])
    modules: tuple[str, ...] = (module,)
    if isinstance(decorated, ast.FunctionDef):  # a factory, which imports what it makes
        imports = (node for node in ast.walk(decorated) if isinstance(node, ast.ImportFrom))
        modules = tuple(absolute_name(node.module or "", node.level, scope.frame.package) for node in imports)
    elif lazy := next(filter(None, map(string_of, arguments[1:])), None):
        modules = modules_of(constants.code, lazy)
    return [(name, modules) for name in names]
