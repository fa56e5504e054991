"""Modules that stand in for others through sys.modules, and lazy modules that replace themselves."""

from __future__ import annotations

import ast
import re
from functools import cache
from typing import TYPE_CHECKING

from depcheck import limits
from depcheck.facts.model import END
from depcheck.facts.outline import BALANCED
from depcheck.facts.parsing import dotted_name, parse_expression
from depcheck.modules.module import Module
from depcheck.queries.results import Kept
from depcheck.resolve.answers import MISSING, PRESENT, Answer, unknown
from depcheck.resolve.dynamic.finders import SUFFIX_TEST
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue, Partial, Value

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_CONDITIONAL_STORE = re.compile(r"\n[ \t]+\w*sys\.modules\[__name__\] *=")
_OWN_CLASS = re.compile(r"\.__class__ *= *([\w.]+)")
_ALL_LIST = re.compile(rb"^__all__\b[^\n\[(]*[\[(]([^\])]*)", re.MULTILINE)
_QUOTED = re.compile(rb"""["'](\w+)["']""")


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
        package_name, _, last = name.rpartition(".")
        package = linker.finder.find(package_name)
        if package is None or "*" not in linker.sources.facts(package).tampering.aliases:
            return None
        frame = linker.sources.frame(package)
        for step in frame.scope.steps:
            callee, _, rest = step.text.partition("(")
            if step.kind == "evaluate" and last in rest:
                helper = linker.names.resolve(frame, callee, step.block, step.at).value
                code = linker.sources.span_text(helper) if isinstance(helper, FunctionValue) else ""
                match linker.evaluator.evaluate(frame, f"({rest}", step.block, step.at):
                    case (str(key), str(target)) if key == name and "sys.modules[" in code and "import_module" in code:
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
            may_stay = answer.status == "present" and _CONDITIONAL_STORE.search(linker.sources.text(module))
            return answer._replace(certain=False) if may_stay else answer
        if module.name in tampering.aliases:
            stand_in = self._stand_in(module, module.name)
        elif tampering.writes_globals and (found := _OWN_CLASS.search(linker.sources.text(module))):
            stand_in = linker.names.resolve(linker.sources.frame(module), found[1], 0, END).value
        else:
            writer = linker.patches.aliaser(module.name)
            return unknown(f"{writer.name} replaces it in sys.modules") if writer else None
        if not isinstance(stand_in, ClassValue):
            return unknown("it replaces itself in sys.modules")
        return self._on_stand_in(module, stand_in, name)

    def _read_stand_in(self, writer: Module, name: str) -> Value:
        """The module, or the class of the object, that is stored under a key; None unless there is just one."""
        linker = self._linker
        keys = [rf"""["']{re.escape(name)}["']"""]
        if name.startswith(writer.name):
            rest = re.escape(name[len(writer.name) :])
            keys += (
                [rf"""__name__ *\+ *["']{rest}["']""", rf"""f["']\{{__name__\}}{rest}["']"""] if rest else ["__name__"]
            )
        stored = re.findall(rf"modules\[(?:{'|'.join(keys)})\] *= *([\w.]+)(\(?[^\n#]*)", linker.sources.text(writer))
        if len(stored) != 1:
            return None
        frame, (head, tail) = linker.sources.frame(writer), stored[0]
        value = linker.names.resolve(frame, head, 0, END).value
        if isinstance(value, ClassValue) and tail.startswith("("):
            return value
        return linker.evaluator.evaluate(frame, head + tail, 0, END)

    def _on_stand_in(self, module: Module, cls: ClassValue, name: str) -> Answer:
        linker = self._linker
        if linker.classes.defines(cls, name):
            return PRESENT
        hook = linker.classes.member(cls, "__getattr__").value
        if not isinstance(hook, FunctionValue):
            return unknown("it replaces itself with an object")
        if tabled := linker.dynamic.declared(module, name) or self._in_tables(module, name):
            return tabled
        code = linker.sources.span_text(hook)
        frame = linker.sources.frame(module)
        has_tables = any(block.inert for block in frame.scope.blocks) and "import_module" in linker.sources.span_text(
            cls
        )
        if has_tables and "raise AttributeError" in code:
            if suffix := next(filter(name.endswith, SUFFIX_TEST.findall(code)), None):
                return self._by_suffix(module, name, suffix)
            return MISSING
        instance = self._instance(module, cls)
        return linker.dynamic.ask(Partial(hook, (instance,)), name)

    def _instance(self, module: Module, cls: ClassValue) -> Value:
        linker = self._linker
        text = linker.sources.text(module).encode("utf-8", "replace")
        start = re.search(rb"modules\[[^\n]*\] *= *([\w.]+)\(", text)
        arguments = start and BALANCED.match(text, start.end() - 1)
        if start and arguments:
            call = parse_expression((start[1] + arguments[0]).decode())
            if isinstance(call, ast.Call) and dotted_name(call.func):
                return linker.evaluator.evaluate(linker.sources.frame(module), ast.unparse(call), 0, END)
        return PRESENT.value

    def _by_suffix(self, module: Module, name: str, suffix: str) -> Answer:
        """A hook that tests a suffix serves renamed spellings, such as `…Fast`, from what it has under another name."""
        stem = name.removesuffix(suffix)
        if any(listed.startswith(stem) for listed in self._listed_below(module)) or stem in self._linker.sources.text(
            module
        ):
            return unknown(f"its __getattr__ has a fallback for names that end in {suffix}")
        return Answer("missing", f"its __getattr__ has a fallback for names that end in {suffix}", certain=False)

    def _in_tables(self, module: Module, name: str) -> Answer | None:
        linker = self._linker
        text = linker.sources.text(module)
        if f'"{name}"' in text or f"'{name}'" in text:
            return PRESENT
        # A star import that only type checkers see stands for tables that are gathered from the files below.
        if origin := self._listed_below(module).get(name):
            return Answer("present", value=linker.names.lookup(origin, name).value, loads=(origin,))
        return None

    def _listed_below(self, module: Module) -> dict[str, str]:
        return self._lists.get(module.name, self._read_lists_below, module)

    def _read_lists_below(self, module: Module) -> dict[str, str]:
        """The names in the `__all__` of each module that the lazy module star-imports, or that lies below one."""
        linker = self._linker
        linker.finder.note(module)
        frame = linker.sources.frame(module)
        starred = [linker.finder.find(star.text) for star in frame.scope.stars if frame.scope.blocks[star.block].inert]
        if starred and all(item and item.name.rpartition(".")[0] == module.name for item in starred):
            gathers_all = "__file__" in linker.sources.text(module) and not any(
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
        return package is not None and f".{name.rpartition('.')[2]} import" in self._linker.sources.text(package)

    def _read_list(self, tree: Value, path: str) -> list[str]:
        try:
            data = tree.read(path, limits.SOURCE_FILE_BYTES)
        except OSError:
            return []
        start = data.find(b"__all__")
        lists = _ALL_LIST.findall(data, max(start - 1, 0)) if start >= 0 else []
        return [name.decode() for listed in lists for name in _QUOTED.findall(listed)]
