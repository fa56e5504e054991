"""What the installed code suggests for a name or a module that is missing."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches

from depcheck.checks.context import ModuleContext
from depcheck.model import Finding
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer
from depcheck.resolve.values import ClassValue, ModuleValue, Value

_LIKENESS = 0.8


def with_name_hints(context: ModuleContext, finding: Finding | None, owner: Value, answer: Answer) -> Finding | None:
    if finding is None or finding.severity == "note" or finding.symbol is None:
        return finding
    linker, name = context.program.linker, finding.symbol.rpartition(".")[2]
    hints = [f"{finding.provider or 'its provider'} says: {answer.reason}"] if answer.reason and answer.certain else []
    known: list[str] = []
    if isinstance(owner, ClassValue):
        known = [member for base in linker.classes.ancestry(owner).classes for member in linker.sources.members(base)]
    elif isinstance(owner, ModuleValue) and (module := linker.finder.find(owner.name)):
        known = list(linker.sources.facts(module).scope.bindings)
        if moved := _defined_elsewhere(context, module, name):
            hints.append(f"it is in {moved} now")
    for near in get_close_matches(name, [other for other in known if other != name], 3, _LIKENESS):
        if not hints and linker.names.attribute(owner, near).status == "present":
            hints.append(f"did you mean {near}?")
    return replace(finding, hints=(*finding.hints, *hints))


def with_module_hints(context: ModuleContext, finding: Finding | None) -> Finding | None:
    if finding is None or finding.severity == "note" or finding.module is None:
        return finding
    parent_name, _, name = finding.module.rpartition(".")
    parent = context.program.linker.finder.find(parent_name)
    if parent is None:
        return finding
    namesakes = [other for other in _modules_of(context, parent) if other.endswith(f".{name}")]
    siblings = [
        other.rpartition(".")[2] for other in _modules_of(context, parent) if other.rpartition(".")[0] == parent_name
    ]
    near = get_close_matches(name, siblings, 1, _LIKENESS)
    hints = (
        [f"there is a module {namesakes[0]}"]
        if len(namesakes) == 1
        else [f"did you mean {parent_name}.{other}?" for other in near]
    )
    return replace(finding, hints=(*finding.hints, *hints))


def _modules_of(context: ModuleContext, module: Module) -> list[str]:
    """The modules of the same top-level package, by its distribution's record."""
    owner = context.program.linker.modules.owning_module(module).owner
    prefix = f"{owner.location}/{module.name.partition('.')[0]}/" if owner else ""
    paths = [path for path in owner.files if path.startswith(prefix) and path.endswith(".py")] if owner else []
    start = len(owner.location) + 1 if owner else 0
    return [path[start:-3].removesuffix("/__init__").replace("/", ".") for path in paths]


def _defined_elsewhere(context: ModuleContext, module: Module, name: str) -> str | None:
    """Among the package's reached modules, and those near the one looked in, so that no large package is read whole."""
    linker = context.program.linker
    if module.is_stdlib:
        below = (
            f"{module.name}.{entry.partition('.')[0]}"
            for folder in module.locations
            for entry in module.tree.entries(folder)
        )
        return next(
            (
                other
                for other in sorted(below)
                if linker.finder.find(other)
                and "__" not in other
                and linker.names.lookup(other, name).status == "present"
            ),
            None,
        )
    package = module.name if module.locations else module.name.rpartition(".")[0]
    names = _modules_of(context, module)
    reached = set(context.program.reach.names_in(linker.modules.owning_module(module).dist_name))
    near = [other for other in names if other in reached or other.rpartition(".")[0] == package or len(names) < 60]
    definers = []
    for other in filter(None, map(linker.finder.find, near)):
        bindings = linker.sources.facts(other).scope.bindings.get(name, ())
        defines = any(binding.kind in ("def", "class", "assign") for binding in bindings)
        if other is not module and defines and linker.names.lookup(other.name, name).status == "present":
            definers.append(other.name)
    return min(definers, key=lambda other: ("._" in other, len(other))) if 0 < len(definers) <= 3 else None
