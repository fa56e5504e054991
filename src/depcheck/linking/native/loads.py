"""Every load of native code that the roots reach: imports of extension modules, and libraries opened by Python code."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from depcheck import limits
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.facts.library_loads import may_load, may_open
from depcheck.linking.finder import Module
from depcheck.linking.native.calls import Calls, Opening
from depcheck.linking.native.memo import remembered
from depcheck.linking.native.shipped import Shipped
from depcheck.linking.program import Program, Route

_SONAME = re.compile(r"lib[\w+.-]+\.so(\.\d+)*")
_CTYPES_OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen")


@dataclass(frozen=True, kw_only=True, eq=False)
class Load:
    module: Module  # the extension module, or the module whose code opens the library
    route: Route
    paths: tuple[str, ...] = ()  # the files that may be meant; any one of them serves
    name: str | None = None  # or else a bare name, for the loader to search
    exception: str = "ImportError"
    is_lazy: bool = False
    is_global: bool = False
    is_certain: bool = True  # False under a condition that was not evaluated, or in a function that may not be called
    is_deferred: bool = False  # in a function that no import calls


def find_loads(environment: Environment, program: Program, shipped: Shipped) -> list[Load]:
    return list(_Search(environment, program, shipped).loads())


class _Search:
    def __init__(self, environment: Environment, program: Program, shipped: Shipped) -> None:
        self._tree, self._program, self._shipped = environment.tree, program, shipped
        self._calls = Calls(environment.tree, program.linker)
        self._sources: dict[Distribution, list[Module]] = defaultdict(list)
        self._by_file: dict[str, Module] = {}
        for _, module in sorted(program.reached.items()):
            if module.kind == "source" and module.owner:
                self._sources[module.owner].append(module)

    def loads(self) -> Iterator[Load]:
        openers = [module for owner, modules in self._sources.items() for module in self._openers(owner, modules)]
        self._by_file = {module.file: module for module in openers}
        for name, module in sorted(self._program.reached.items()):
            if module.kind == "extension" and module.path and (route := self._program.route(name)):
                flags = self._dlopen_flags(route)
                load = Load(module=module, route=route, paths=(module.path,), is_certain=route.exposure == "open")
                yield _with_flags(load, flags)
        opened = [load for module in openers for load in self._opened(module, deferred=False)]
        yield from opened
        known = {(load.paths, load.name) for load in opened}
        for module in openers:
            yield from (load for load in self._opened(module, deferred=True) if (load.paths, load.name) not in known)

    def _openers(self, owner: Distribution, modules: list[Module]) -> list[Module]:
        """The modules that are worth parsing. Without libraries of its own, a package can open only the system's."""
        imported = {module.path for module in self._program.reached.values() if module.kind == "extension"}
        folders = {posixpath.dirname(path) for path in self._shipped.by(owner) if path not in imported}

        def is_opener(path: str) -> bool:
            try:
                data = self._tree.read(path, limits.SOURCE_FILE_BYTES)
            except OSError:
                return False
            if not folders:
                return may_open(data) and (b".so" in data or b"setdlopenflags" in data)
            return may_load(data) or (path.endswith("/__init__.py") and posixpath.dirname(path) in folders)

        paths = [module.path or "" for module in modules]
        inputs = (*sorted(folders), *paths, *(info.stamp for path in paths if (info := self._tree.info(path))))
        chosen = remembered(
            self._program.linker.store, "openers", inputs, list[bool], lambda: list(map(is_opener, paths))
        )
        return [module for module, is_chosen in zip(modules, chosen, strict=True) if is_chosen]

    def _dlopen_flags(self, route: Route) -> frozenset[str]:
        """Those that `sys.setdlopenflags` has set where an extension module is imported."""
        importer = self._by_file.get(route.chain[-1].file) if route.chain else None
        flagged = self._calls.facts(importer).flagged_lines if importer else ()
        return next((flags for first, last, flags in flagged if first < route.chain[-1].line <= last), frozenset())

    def _opened(self, module: Module, deferred: bool) -> Iterator[Load]:
        for opening in self._calls.in_functions(module) if deferred else self._calls.on_import(module):
            paths = self._meant(module, opening)
            is_bare = opening.opener in _CTYPES_OPENERS and _SONAME.fullmatch(opening.literal or "")
            if (paths or is_bare) and (route := self._route(module, opening, deferred)):
                load = Load(
                    module=module,
                    route=route,
                    paths=paths,
                    name=None if paths else opening.literal,
                    exception="OSError",
                    # Loaders written in C, which go by this name, mostly bind lazily.
                    is_lazy=opening.opener == "load_module",
                    is_certain=not (opening.conditional or deferred),
                    is_deferred=deferred,
                )
                yield _with_flags(load, opening.words)

    def _meant(self, module: Module, opening: Opening) -> tuple[str, ...]:
        def meant(words: frozenset[str]) -> tuple[str, ...]:
            return self._shipped.meant_by(module.owner, words) if module.owner else ()

        if not module.owner or not self._shipped.by(module.owner):
            return ()
        return meant(opening.words) or meant(self._calls.returned_words(opening, lambda words: bool(meant(words))))

    def _route(self, module: Module, opening: Opening, deferred: bool) -> Route | None:
        route = self._program.route(module.name, "OSError", None if deferred else opening.hops[0].line)
        if route is None:
            return None
        route = replace(route, chain=(*route.chain, *opening.hops), when="first-use" if deferred else route.when)
        if opening.caught:
            return replace(route, exposure="guarded", reason="the code catches a failed load")
        if route.exposure == "open" and (opening.conditional or deferred):
            reason = "the load is in a function that may not be called" if deferred else "the load is conditional"
            return replace(route, exposure="unsure", reason=reason)
        return route


def _with_flags(load: Load, words: frozenset[str]) -> Load:
    # Imports and ctypes ask for RTLD_NOW, but glibc binds lazily whenever RTLD_LAZY is also set.
    return replace(load, is_lazy=load.is_lazy or "RTLD_LAZY" in words, is_global="RTLD_GLOBAL" in words)
