"""Import hooks: the finders that scanned code puts on sys.meta_path."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from depcheck.facts.model import END
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import MISSING, Answer, unknown
from depcheck.resolve.values import OPAQUE, ClassValue, Instance, Partial, Value

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_WAITS_FOR_ONE = re.compile(r"def find_spec\(\s*\w+,\s*(\w+)[^#]{0,200}?if \1 (?:!=|==|not in) ")
_INSTALLED_FINDER = re.compile(r"meta_path\.(?:append\(|insert\(\w+, *)([^\n#]*)\)")
_CUTS_A_NAME = re.compile(r"(?:split|partition|replace|removesuffix)\(|\[[^\]\n]*:|__package__")
_STARTUP_IMPORT = re.compile(r"""(?:import +|__import__\(["'])([\w.]+)""")
SUFFIX_TEST = re.compile(r"""\.endswith\(\s*["'](\w+)["']""")


class Finders:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._startup_finders = linker.ledger.memo(self._find_startup_finders)
        self._find_specs = linker.ledger.memo(self._read_find_specs, [OPAQUE])

    def in_tabled_alias(self, module: str, name: str) -> Answer | None:
        """A package that installs a finder, and has a table from old modules to new, is taken to serve them so."""
        linker = self._linker
        package_name, _, old = module.rpartition(".")
        package = linker.finder.find(package_name)
        if package is None or not linker.sources.facts(package).tampering.installs_finder:
            return None
        rows = re.findall(rf"""["']{re.escape(old)}["']: *["']\.?([\w.]+)["']""", linker.sources.text(package))
        target = linker.finder.find(f"{package_name}.{rows[0]}") if len(rows) == 1 else None
        finders = [found.arguments[0].of for found in self._find_specs(package) if isinstance(found, Partial)]
        if target is None or not finders:
            return None
        suffixes = (suffix for finder in finders for suffix in SUFFIX_TEST.findall(linker.sources.span_text(finder)))
        if linker.names.lookup(target.name, name).status != "missing" or name.endswith(tuple(suffixes)):
            return None
        return Answer("missing", f"an import hook seems to serve it as {target.name}, and may add names", certain=False)

    def intercept(self, top: str) -> bool:
        """Whether a finder that is installed at start-up names this package, and so may serve another in its place."""
        return any(
            top in self._linker.modules.quoted_in(module) and top != module.dist_name
            for module in self._startup_finders()
        )

    def serve(self, name: str, parents: list[Module]) -> Answer:
        """For a module that has no file: missing, unless some finder may serve it."""
        linker, top = self._linker, name.partition(".")[0]
        result = MISSING
        for module in linker.patches.finders(name):
            if module.name.partition(".")[0] != top and (parents or top not in self._linker.modules.quoted_in(module)):
                continue
            text = linker.sources.text(module)
            if "def find_module" in text and "find_spec" not in text and linker.environment.python.version >= (3, 12):
                if module in parents[:1] or name.rpartition(".")[2] in self._linker.modules.quoted_in(module):
                    result = Answer(
                        "missing", f"the finder in {module.name} has no find_spec, which Python 3.12 requires"
                    )
            elif not self._declines(module, name, is_parent=module in parents):
                return unknown(f"{module.name} installs an import hook")
        return result

    def run_at_startup(self) -> list[Module]:
        """What the interpreter imports before anything else: `sitecustomize`, and the modules of .pth lines."""
        linker = self._linker
        named = [name for _, line in linker.environment.startup_lines for name in _STARTUP_IMPORT.findall(line)]
        modules = filter(None, map(linker.finder.find, dict.fromkeys([*named, "sitecustomize", "usercustomize"])))
        return [
            module
            for module in modules
            if (not module.is_stdlib or module.name.endswith("customize"))
            and not module.name.startswith("__editable__")
        ]

    def _find_startup_finders(self) -> list[Module]:
        return [
            module for module in self.run_at_startup() if self._linker.sources.facts(module).tampering.installs_finder
        ]

    def _declines(self, module: Module, name: str, is_parent: bool) -> bool:
        """Whether every finder that a module installs answers None for a name."""
        linker = self._linker
        if not name.startswith(f"{module.name}.") and self._serves_only_below(module):
            return True
        runs = [linker.evaluator.call(find_spec, name, None) for find_spec in self._find_specs(module)]
        if runs and all(run.value is None and not run.raised for run in runs):
            return True
        # One that waits for a single module, in order to patch it, names that module. A quoted prefix stands for many.
        waits = not is_parent and _WAITS_FOR_ONE.search(linker.sources.text(module))
        spellings = (name, *(f"{package}." for package in ancestors(name)))
        return bool(waits) and linker.modules.quoted_in(module).isdisjoint(spellings)

    def _serves_only_below(self, module: Module) -> bool:
        """A finder that is made as `Finder(__name__)`, and takes that name as it is, serves what lies below it."""
        linker = self._linker
        frame = linker.sources.frame(module)
        if "__path__" not in frame.scope.bindings:
            return False  # unless it makes a package of itself, the name may be only a label or a target
        installed = _INSTALLED_FINDER.findall(linker.sources.text(module))
        made = [binding.text for text in installed for binding in frame.scope.bindings.get(text, ())] or installed
        if len(installed) != 1 or len(made) != 1 or not made[0].endswith("(__name__)"):
            return False
        finder = linker.names.resolve(frame, made[0].removesuffix("(__name__)"), 0, END).value
        return isinstance(finder, ClassValue) and not _CUTS_A_NAME.search(linker.sources.span_text(finder))

    def _read_find_specs(self, module: Module) -> list[Value]:
        linker = self._linker
        frame = linker.sources.frame(module)
        installed = _INSTALLED_FINDER.findall(linker.sources.text(module))
        # A finder that has a name of its own may have been told of more modules since it was made.
        finders = [linker.evaluator.evaluate(frame, text, 0, END) if "(" in text else OPAQUE for text in installed]
        return [
            Partial(linker.classes.member(finder.of, "find_spec").value, (finder,))
            if isinstance(finder, Instance)
            else OPAQUE
            for finder in finders
        ]
