"""Modules that stand in for others through sys.modules, and lazy modules that replace themselves."""

from __future__ import annotations

import ast
from functools import cache
from typing import TYPE_CHECKING

from depcheck import limits
from depcheck.facts import traits
from depcheck.facts.model import END, start
from depcheck.facts.parsing import dotted_name
from depcheck.facts.source_file import listed_names
from depcheck.facts.summary import ITEM_ASSIGNED, Change
from depcheck.facts.tampering import module_key
from depcheck.modules.module import Module
from depcheck.queries.results import Kept
from depcheck.resolve.answers import MISSING, PRESENT, Answer, unknown
from depcheck.resolve.dynamic.own_class import own_classes
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue, Partial, Value
from depcheck.trees.base import Tree

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker


class Replacements:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._stand_in = linker.ledger.memo(self._read_stand_in, None)
        self._lists: Kept[dict[str, str]] = linker.archive.kept("lists below", dict[str, str])
        self._file_list = cache(self._read_list)

    def alias_target(self, name: str) -> str | None:
        """The module that `sys.modules[name] = other` names."""
        linker = self._linker
        module = linker.finder.find(name)
        replaces_itself = module and name in linker.sources.facts(module).tampering.aliases
        writer = module if replaces_itself else linker.patches.aliaser(name)
        value = self._stand_in(writer, name) if writer else None
        if module is None and writer is None:
            value = self._aliased_by_helper(name)
        return value.name if isinstance(value, ModuleValue) and value.name != name else None

    def _aliased_by_helper(self, name: str) -> ModuleValue | None:
        """`alias("package.old", ".new")` in the package, where `alias` fills sys.modules and forwards attributes."""
        linker = self._linker
        package_name = name.rpartition(".")[0]
        package = linker.finder.find(package_name)
        if package is None or "*" not in linker.sources.facts(package).tampering.aliases:
            return None
        frame = linker.sources.frame(package)
        for step in frame.scope.steps:
            if isinstance(call := step.code.callee and step.code.node, ast.Call) and len(call.args) == 2:
                code = linker.sources.summary(linker.names.resolve(frame, step.code.callee, step.block, step.at))
                if code.changes("modules") and code.mentions("import_module"):
                    key, target = (linker.evaluator.evaluate(frame, one, step.block, step.at) for one in call.args)
                    if key == name and isinstance(target, str):
                        target = package_name + target if target.startswith(".") else target
                        return ModuleValue(target) if linker.finder.find(target) else None
        return None

    def keeps_its_names(self, module: Module) -> bool:
        """For one that replaces itself: an object of its own making is taken to serve what it binds."""
        return isinstance(self._stand_in(module, module.name), ClassValue)

    def lookup(self, module: Module, name: str) -> Answer | None:
        linker = self._linker
        tampering = linker.sources.facts(module).tampering
        if target := self.alias_target(module.name):
            answer = linker.names.lookup(target, name)
            stores = self._stores(module, module.name) if answer.status == "present" else ()
            may_stay = any(self._is_conditional(module, store) for store in stores)
            return answer._replace(certain=False) if may_stay else answer
        if module.name in tampering.aliases:
            stand_in = self._stand_in(module, module.name)
        elif classes := own_classes(linker, module):
            stand_in = classes[0] if all(one is classes[0] for one in classes) else None
        else:
            writer = linker.patches.aliaser(module.name)
            return unknown(f"{writer.name} replaces it in sys.modules") if writer else None
        if not isinstance(stand_in, ClassValue):
            return unknown("it replaces itself in sys.modules")
        return self._on_stand_in(module, stand_in, name)

    def _read_stand_in(self, writer: Module, name: str) -> Value:
        """The module, or the class of the object, that is stored under a key; None unless there is just one."""
        linker, frame = self._linker, self._linker.sources.frame(writer)
        match [store.value for store in self._stores(writer, name)]:
            case [ast.Call(func=callee)] if isinstance(
                cls := linker.names.resolve(frame, dotted_name(callee) or ""), ClassValue
            ):
                return cls
            case [value]:
                return linker.evaluator.evaluate(frame, value, 0, END)
        return None

    def _stores(self, writer: Module, name: str) -> list[Change]:
        changes = self._linker.sources.file(writer).changes("modules")
        return [one for one in changes if one.how == ITEM_ASSIGNED and module_key(one.key, writer.name) == name]

    def _is_conditional(self, module: Module, store: Change) -> bool:
        frame = self._linker.sources.frames_at(module, store.target.lineno)[-1]
        return bool(frame.function or self._linker.sources.top_level(module).statement_at(start(store.target))[1])

    def _on_stand_in(self, module: Module, cls: ClassValue, name: str) -> Answer:
        linker = self._linker
        if linker.classes.defines(cls, name):
            return PRESENT
        hook = linker.classes.member(cls, "__getattr__").value
        if not isinstance(hook, FunctionValue):
            return unknown("it replaces itself with an object")
        if tabled := linker.dynamic.declared(module, name) or self._in_tables(module, name):
            return tabled
        code, frame = linker.sources.summary(hook), linker.sources.frame(module)
        has_tables = any(block.inert for block in frame.scope.blocks) and linker.sources.summary(cls).mentions(
            "import_module"
        )
        if has_tables and code.raises("AttributeError"):
            if suffix := next(filter(name.endswith, traits.tested_suffixes(code)), None):
                return self._by_suffix(module, name, suffix)
            return MISSING
        instance = linker.evaluator.evaluate(
            frame, next((one.value for one in self._stores(module, module.name)), None), 0, END
        )
        return linker.dynamic.ask(Partial(hook, (instance,)), name)

    def _by_suffix(self, module: Module, name: str, suffix: str) -> Answer:
        """A hook that tests a suffix serves renamed spellings, such as `…Fast`, from what it has under another name."""
        stem = name.removesuffix(suffix)
        is_listed = any(listed.startswith(stem) for listed in self._listed_below(module))
        if is_listed or self._linker.sources.file(module).has_word(stem):
            return unknown(f"its __getattr__ has a fallback for names that end in {suffix}")
        return Answer("missing", f"its __getattr__ has a fallback for names that end in {suffix}", certain=False)

    def _in_tables(self, module: Module, name: str) -> Answer | None:
        linker = self._linker
        if linker.sources.file(module).quotes(name):
            return PRESENT
        # A star import that only type checkers see stands for tables that are gathered from the files below.
        if origin := self._listed_below(module).get(name):
            return Answer("present", value=linker.names.lookup(origin, name).value, loads=(origin,))
        return None

    def _listed_below(self, module: Module) -> dict[str, str]:
        return self._lists.get(module.name, lambda: self._read_lists_below(module))

    def _read_lists_below(self, module: Module) -> dict[str, str]:
        """The names in the `__all__` of each module that the lazy module star-imports, or that lies below one."""
        linker = self._linker
        linker.finder.note(module)
        frame = linker.sources.frame(module)
        starred = [
            linker.finder.find(star.module) for star in frame.scope.stars if frame.scope.blocks[star.block].inert
        ]
        if starred and all(item and item.name.rpartition(".")[0] == module.name for item in starred):
            gathers_all = linker.sources.file(module).mentions("__file__") and not any(
                item.locations for item in starred if item
            )
            starred = [module] if gathers_all else starred
        listed: dict[str, str] = {}
        for item in filter(None, starred):
            files = [path for folder in item.locations for path in item.tree.walk(folder)] or [item.path]
            for path in files:
                if path.endswith(".py"):
                    below = path[len(item.locations[0]) : -3].replace("/", ".") if item.locations else ""
                    origin = (item.name + below).removesuffix(".__init__")
                    for name in self._file_list(item.tree, path):
                        if name not in listed or not self._is_starred_by_its_package(listed[name]):
                            listed[name] = origin
        listed.update((name, "") for name, origin in list(listed.items()) if origin == module.name)
        return listed

    def _is_starred_by_its_package(self, name: str) -> bool:
        package = self._linker.finder.find(name.rpartition(".")[0])
        return package is not None and any(
            step.module == name for step in self._linker.sources.facts(package).scope.steps
        )

    def _read_list(self, tree: Tree, path: str) -> list[str]:
        try:
            return listed_names(tree.read(path, limits.SOURCE_FILE_BYTES))
        except OSError:
            return []
