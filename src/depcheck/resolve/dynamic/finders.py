"""Import hooks: the finders that scanned code puts on sys.meta_path."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from depcheck.facts import traits
from depcheck.facts.literal_imports import named_in_startup_line
from depcheck.facts.model import END
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import string_of
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import MISSING, Answer, Cause, unknown
from depcheck.resolve.values import OPAQUE, ClassValue, Instance, Partial, Value

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker


class Finders:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._startup_finders = linker.ledger.memo(self._find_startup_finders)
        self._find_specs = linker.ledger.memo(self._read_find_specs, list[Value]([OPAQUE]))

    def in_tabled_alias(self, module: str, name: str) -> Answer | None:
        """A package that installs a finder, and has a table from old modules to new, is taken to serve them so."""
        linker = self._linker
        package_name, _, old = module.rpartition(".")
        package = linker.finder.find(package_name)
        if package is None or not linker.sources.facts(package).tampering.installs_finder:
            return None
        file = linker.sources.file(package)
        tables = ((key, table) for key in file.spelling(old) if isinstance(table := file.parent(key), ast.Dict))
        rows = [string_of(table.values[table.keys.index(key)]) for key, table in tables if key in table.keys]
        rows = [row.removeprefix(".") for row in rows if row]
        target = linker.finder.find(f"{package_name}.{rows[0]}") if len(rows) == 1 else None
        bound = (found.arguments[0] for found in self._find_specs(package) if isinstance(found, Partial))
        finders = [finder.of for finder in bound if isinstance(finder, Instance)]
        if target is None or not finders:
            return None
        suffixes = (suffix for finder in finders for suffix in traits.tested_suffixes(linker.sources.summary(finder)))
        if linker.names.lookup(target.name, name).status != "missing" or name.endswith(tuple(suffixes)):
            return None
        return Answer("missing", f"an import hook seems to serve it as {target.name}, and may add names", certain=False)

    def intercept(self, top: str) -> bool:
        """Whether a finder that is installed at start-up names this package, and so may serve another in its place."""
        return any(
            top != module.dist_name and self._linker.sources.file(module).quotes(top)
            for module in self._startup_finders()
        )

    def serve(self, name: str, parents: list[Module]) -> Answer:
        """For a module that has no file: missing, unless some finder may serve it."""
        linker, result = self._linker, MISSING
        for module in linker.patches.finders(name, own_only=bool(parents)):
            file = linker.sources.file(module)
            is_old = file.defines("find_module") and not file.mentions("find_spec")
            if is_old and linker.environment.python.version >= (3, 12):
                if module in parents[:1] or file.quotes(name.rpartition(".")[2]):
                    reason = f"the finder in {module.name} has no find_spec, which Python 3.12 requires"
                    result = Answer("missing", reason, cause=Cause.OLD_FINDER)
            elif not self._declines(module, name, is_parent=module in parents):
                return unknown(f"{module.name} installs an import hook")
        return result

    def run_at_startup(self) -> list[Module]:
        """What the interpreter imports before anything else: `sitecustomize`, and the modules of .pth lines."""
        linker = self._linker
        named = [name for _, line in linker.environment.startup_lines for name in named_in_startup_line(line)]
        modules = filter(None, map(linker.finder.find, dict.fromkeys([*named, "sitecustomize", "usercustomize"])))
        custom = (module for module in modules if not module.is_stdlib or module.name.endswith("customize"))
        return [module for module in custom if not module.name.startswith("__editable__")]

    def _find_startup_finders(self) -> list[Module]:
        return [one for one in self.run_at_startup() if self._linker.sources.facts(one).tampering.installs_finder]

    def _declines(self, module: Module, name: str, is_parent: bool) -> bool:
        """Whether every finder that a module installs answers None for a name."""
        linker = self._linker
        if not name.startswith(f"{module.name}.") and self._serves_only_below(module):
            return True
        runs = [linker.evaluator.call(find_spec, name, None) for find_spec in self._find_specs(module)]
        if runs and all(run.value is None and not run.raised for run in runs):
            return True
        # One that waits for a single module, in order to patch it, names that module. A quoted prefix stands for many.
        file = linker.sources.file(module)
        waits = not is_parent and any(map(traits.waits_for_one, ast.walk(file.tree_with("find_spec"))))
        return waits and not any(map(file.quotes, (name, *(f"{package}." for package in ancestors(name)))))

    def _installed(self, module: Module) -> list[ast.expr]:
        changes = self._linker.sources.file(module).changes("meta_path")
        return [change.value for change in changes if change.how in ("append", "insert") and change.value]

    def _serves_only_below(self, module: Module) -> bool:
        """A finder that is made as `Finder(__name__)`, and takes that name as it is, serves what lies below it."""
        linker = self._linker
        frame = linker.sources.frame(module)
        if "__path__" not in frame.scope.bindings:
            return False  # unless it makes a package of itself, the name may be only a label or a target
        installed = self._installed(module)
        named = (one for node in installed for one in frame.scope.bindings.get(dotted_name(node) or "", ()))
        match [binding.value.node for binding in named] or installed:
            case [ast.Call(func=callee, args=[ast.Name(id="__name__")], keywords=[])] if len(installed) == 1:
                finder = linker.names.resolve(frame, dotted_name(callee) or "")
                code = linker.sources.summary(finder)
                cuts = bool(code.calls("split", "rsplit", "partition", "rpartition", "replace", "removesuffix"))
                return isinstance(finder, ClassValue) and not (
                    cuts or bool(code.of(ast.Slice)) or code.mentions("__package__")
                )
        return False

    def _read_find_specs(self, module: Module) -> list[Value]:
        linker = self._linker
        frame = linker.sources.frame(module)
        # A finder that has a name of its own may have been told of more modules since it was made.
        finders = [
            linker.evaluator.evaluate(frame, node, 0, END) if isinstance(node, ast.Call) else OPAQUE
            for node in self._installed(module)
        ]
        return [
            Partial(linker.classes.member(finder.of, "find_spec").value, (finder,))
            if isinstance(finder, Instance)
            else OPAQUE
            for finder in finders
        ]
