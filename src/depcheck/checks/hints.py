"""What the installed code suggests for a name or a module that is missing."""

from __future__ import annotations

from difflib import get_close_matches

from depcheck.graph.view import View
from depcheck.model import Package
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer
from depcheck.resolve.values import ClassValue, ModuleValue, Value

_LIKENESS = 0.8


def name_hints(view: View, provider: Package | None, owner: Value, name: str, answer: Answer) -> list[str]:
    hints = [f"{provider or 'its provider'} says: {answer.reason}"] if answer.reason and answer.certain else []
    known: list[str] = []
    if isinstance(owner, ClassValue):
        known = [member for base in view.ancestry(owner).classes for member in view.members(base)]
    elif isinstance(owner, ModuleValue) and (module := view.module(owner.name)):
        known = list(view.facts(module).scope.bindings)
        if moved := _defined_elsewhere(view, module, name):
            hints.append(f"it is in {moved} now")
    for near in get_close_matches(name, [other for other in known if other != name], 3, _LIKENESS):
        if not hints and view.attribute(owner, near).status == "present":
            hints.append(f"did you mean {near}?")
    return hints


def module_hints(view: View, missing: str) -> list[str]:
    parent_name, _, name = missing.rpartition(".")
    others = _modules_of(view, parent) if (parent := view.module(parent_name)) else []
    if len(namesakes := [other for other in others if other.endswith(f".{name}")]) == 1:
        return [f"there is a module {namesakes[0]}"]
    siblings = [other.rpartition(".")[2] for other in others if other.rpartition(".")[0] == parent_name]
    return [f"did you mean {parent_name}.{other}?" for other in get_close_matches(name, siblings, 1, _LIKENESS)]


def _modules_of(view: View, module: Module) -> list[str]:
    """The modules of the same top-level package, by its distribution's record."""
    owner = view.owning_module(module).owner
    prefix = f"{owner.location}/{module.name.partition('.')[0]}/" if owner else ""
    paths = [path for path in owner.files if path.startswith(prefix) and path.endswith(".py")] if owner else []
    start = len(owner.location) + 1 if owner else 0
    return [path[start:-3].removesuffix("/__init__").replace("/", ".") for path in paths]


def _defined_elsewhere(view: View, module: Module, name: str) -> str | None:
    """Among the package's reached modules, and those near the one looked in, so that no large package is read whole."""
    if module.is_stdlib:
        entries = (entry.partition(".")[0] for folder in module.locations for entry in module.tree.entries(folder))
        below = filter(view.module, sorted(f"{module.name}.{entry}" for entry in entries if "__" not in entry))
        return next((other for other in below if view.lookup(other, name).status == "present"), None)
    package = module.name if module.locations else module.name.rpartition(".")[0]
    names = _modules_of(view, module)
    reached = set(view.reached_in(view.owning_module(module).dist_name))
    near = [other for other in names if other in reached or other.rpartition(".")[0] == package or len(names) < 60]
    definers = []
    for other in filter(None, map(view.module, near)):
        bindings = view.facts(other).scope.bindings.get(name, ())
        defines = any(binding.kind in ("def", "class", "assign") for binding in bindings)
        if other is not module and defines and view.lookup(other.name, name).status == "present":
            definers.append(other.name)
    return min(definers, key=lambda other: ("._" in other, len(other))) if 0 < len(definers) <= 3 else None
