"""Every load of native code that the roots reach: imports of extension modules, and libraries opened by Python code."""

from __future__ import annotations

import ast
import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.facts.model import line_of
from depcheck.graph.program import Program
from depcheck.graph.reach import Edge, Way
from depcheck.graph.routes import EXPOSURES, Route
from depcheck.model import Location, When
from depcheck.modules.module import Module, ancestors
from depcheck.native.calls import Calls, Opening
from depcheck.native.shipped import Shipped
from depcheck.queries.results import Kept
from depcheck.settings.native import is_base_library

_Borrowing = tuple[list[str], int]  # the helpers that a module names, and the first line that uses one, if any
_SONAME = re.compile(r"lib[\w+.-]+\.so(\.\d+)*")
_CTYPES_OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen")


@dataclass(frozen=True, kw_only=True, eq=False)
class Load:
    module: Module  # the extension module, or the module whose code opens the library
    opening: Opening | None = None  # None for an import
    paths: tuple[str, ...] = ()  # the files that may be meant; any one of them serves
    name: str | None = None  # or else a bare name, for the loader to search
    is_lazy: bool = False
    is_global: bool = False
    is_deferred: bool = False  # in a function that no import calls

    @property
    def exception(self) -> str:
        is_import = self.opening is None or self.opening.opener in ("import_module", "spec_from_file_location")
        return "ImportError" if is_import else "OSError"

    @property
    def is_conditional(self) -> bool:
        return self.is_deferred or bool(self.opening and self.opening.conditional)

    @property
    def is_caught(self) -> bool:
        return bool(self.opening and self.opening.caught)


def trace(program: Program, load: Load, exception: str | None = None) -> Route | None:
    """How a failure of the load would strike. None when it never runs. It is slow, so it is for faults only."""
    if load.opening is None:
        return trace_import(program, load.module, exception or load.exception)
    line = None if load.is_deferred else load.opening.hops[0].line
    route = program.route(load.module.name, exception or load.exception, line)
    return route and _through_calls(route, load)


def trace_import(program: Program, binary: Module, exception: str) -> Route | None:
    """Wheels put helpers, preload hooks and strays at the top level. Those run only if some code imports them."""
    route = program.route(binary.name, exception)
    if route is None or route.chain or binary in program.starts.named or _is_the_product(binary):
        return route
    routes = []
    for edge in program.reach.importers.get(binary, ()):
        line = line_of(edge.step.at)
        if edge.way <= Way.LATER and (outer := program.route(edge.importer.name, exception, line)):
            routes.append(replace(outer, chain=(*outer.chain, Location(edge.importer.file, line))))
    return min(routes, key=lambda way: (EXPOSURES.index(way.exposure), way.when != "startup"), default=None)


def _is_the_product(binary: Module) -> bool:
    owner = binary.owner
    if owner is None or canonicalize_name(binary.name) == owner.name:
        return True
    return sum(path.endswith((".py", ".so")) for path in owner.files) == 1


def sketch(program: Program, load: Load) -> Route:
    """A way to the load with no guard weighed, for what can only be a note."""
    when: When = "startup" if program.routes.could_start(load.module) else "first-use"
    return _through_calls(Route(when, "open", program.routes.sketch(load.module), None, load.module), load)


def _through_calls(route: Route, load: Load) -> Route:
    hops = load.opening.hops if load.opening else ()
    route = replace(route, chain=(*route.chain, *hops), when="first-use" if load.is_deferred else route.when)
    if load.is_caught:
        return replace(route, exposure="guarded", reason="the code catches a failed load")
    if route.exposure == "open" and load.is_conditional:
        reason = "the load is in a function that may not be called" if load.is_deferred else "the load is conditional"
        return replace(route, exposure="unsure", reason=reason)
    return route


class LoadSearch:
    def __init__(self, program: Program, shipped: Shipped, sieve: bool) -> None:
        self._program, self.shipped, self.sieve = program, shipped, sieve
        self._calls = Calls(program.linker, sieve)
        sources: dict[Distribution, list[Module]] = defaultdict(list)
        self._borrowed: dict[Module, tuple[int, frozenset[str]]] = {}
        self._extensions: dict[str, Module] = {}
        for _, module in sorted(program.reached.items()):
            if module.kind == "extension":
                self._extensions[module.path] = module
            elif module.kind == "source" and module.owner:
                sources[module.owner].append(module)
        self._folders = {
            owner: {posixpath.dirname(path) for path in shipped.by(owner) if path not in self._extensions}
            for owner in sources
        }
        self._nominees = [module for owner, modules in sources.items() for module in self._nominate(owner, modules)]

    def loads(self) -> Iterator[Load]:
        read = ((module, self._calls.facts(module)) for module in self._nominees)
        openers = [module for module, facts in read if self._is_opener(module, facts.opens, facts.calls_helper)]
        self._borrowed = dict(pair for module in openers for pair in self._borrowers(module))
        flagging = {module for module in openers if self._calls.facts(module).flagged}.union(self._borrowed)
        edges = (edge for one in flagging for edge in self._program.reach.imports[one] if not edge.imported.is_stubbed)
        # The flags are the process's, so they also hold for all that an import under them leads to.
        under = [edge for edge in edges if "RTLD_GLOBAL" in self._flags_at(edge)]
        loading = {name for edge in under for name in (edge.importer.name, *ancestors(edge.importer.name))}
        shared = self._program.closure((edge.imported for edge in under), loading)
        yield from (self._imported(module, flagging, module in shared) for module in self._extensions.values())
        opened = [load for module in openers for load in self._opened(module, deferred=False)]
        yield from opened
        known = {(load.paths, load.name) for load in opened}
        for module in openers:
            yield from (load for load in self._opened(module, deferred=True) if (load.paths, load.name) not in known)

    def _is_opener(self, module: Module, opens: bool, calls_helper: bool) -> bool:
        """Without libraries of its own, a package can open only the system's."""
        folders = self._folders[module.owner] if module.owner else set()
        folder, _, file = module.path.rpartition("/")
        return opens or (bool(folders) and calls_helper) or (file == "__init__.py" and folder in folders)

    def _nominate(self, owner: Distribution, modules: list[Module]) -> list[Module]:
        """The modules that are worth parsing."""
        if not self.sieve:
            return modules
        linker, folders = self._program.linker, self._folders[owner]

        def is_opener(module: Module) -> bool:
            linker.finder.note(module)
            facts = linker.sources.glance(module)
            return self._is_opener(module, facts.opens_library, facts.may_load)

        inputs = (*sorted(folder.removeprefix(owner.location) for folder in folders), *(one.name for one in modules))
        key = hashlib.sha256("\0".join(inputs).encode("utf-8", "surrogatepass")).hexdigest()
        chosen = linker.archive.kept("openers", list[bool]).get(key, lambda: list(map(is_opener, modules)))
        return [module for module, is_chosen in zip(modules, chosen, strict=True) if is_chosen]

    def _imported(self, extension: Module, flagging: set[Module], is_shared: bool) -> Load:
        """With the flags that `sys.setdlopenflags` has set where its importers import it."""
        flags: dict[Module, list[frozenset[str]]] = defaultdict(list)
        for edge in self._program.reach.importers.get(extension, ()):
            if edge.importer in flagging:
                flags[edge.importer].append(self._flags_at(edge) | self._calls.facts(edge.importer).helper_flags)
        return Load(
            module=extension,
            paths=(extension.path,),
            is_lazy=any(all("RTLD_LAZY" in words for words in imports) for imports in flags.values()),
            is_global=is_shared or any(all("RTLD_GLOBAL" in words for words in imports) for imports in flags.values()),
        )

    def _borrowers(self, home: Module) -> Iterator[tuple[Module, tuple[int, frozenset[str]]]]:
        """The other modules that use a helper which sets flags, each with the first such line and the flags."""
        helpers = self._calls.facts(home).helpers
        kept: Kept[_Borrowing] = self._program.linker.archive.kept("borrowings", _Borrowing)
        pending, seen = [home] if helpers else [], {home}
        while pending:
            importers = dict.fromkeys(edge.importer for edge in self._program.reach.importers.get(pending.pop(), ()))
            for user in (one for one in importers if one not in seen):
                seen.add(user)
                names, line = kept.get(ascii((user.name, sorted(helpers))), partial(self._borrowing, user, helpers))
                if names:
                    pending.append(user)  # it may hand the helper on
                if line:
                    yield user, (line, frozenset[str]().union(*map(helpers.__getitem__, names)))

    def _borrowing(self, user: Module, helpers: Iterable[str]) -> _Borrowing:
        linker = self._program.linker
        linker.finder.note(user)
        file = linker.sources.file(user)
        names = sorted(filter(file.mentions, helpers))
        bound = linker.sources.facts(user).scope.bindings.items() if names else ()
        aliases = (alias for alias, bindings in bound if any(one.symbol in names for one in bindings))
        uses = (node for name in (*names, *aliases) for node in file.named(name))
        return names, min((node.lineno for node in uses if isinstance(node, ast.Name | ast.Attribute)), default=0)

    def _flags_at(self, edge: Edge) -> frozenset[str]:
        line, borrowed = self._borrowed.get(edge.importer, (0, frozenset()))
        if edge.way is Way.TOP_LEVEL and line_of(edge.step.at) < line:
            borrowed = frozenset()
        spans = reversed(self._calls.facts(edge.importer).flagged)
        return borrowed | next((words for first, last, words in spans if first < edge.step.at <= last), frozenset())

    def _opened(self, module: Module, deferred: bool) -> Iterator[Load]:
        for opening in self._calls.in_functions(module) if deferred else self._calls.on_import(module):
            paths, name = self._meant(module, opening), opening.literal or ""
            # Portable code asks for the C library by the name that each system has for it.
            if paths or (opening.opener in _CTYPES_OPENERS and _SONAME.fullmatch(name) and not is_base_library(name)):
                yield Load(
                    module=module,
                    opening=opening,
                    paths=paths,
                    name=None if paths else name,
                    # ctypes adds RTLD_NOW, but glibc binds lazily whenever RTLD_LAZY is also set. So do most of the
                    # loaders written in C, which go by the name `load_module`.
                    is_lazy="RTLD_LAZY" in opening.words or opening.opener == "load_module",
                    is_global="RTLD_GLOBAL" in opening.words,
                    is_deferred=deferred,
                )

    def _meant(self, module: Module, opening: Opening) -> tuple[str, ...]:
        def meant(words: frozenset[str]) -> tuple[str, ...]:
            return self.shipped.meant_by(module.owner, words) if module.owner else ()

        if not module.owner or not self.shipped.by(module.owner):
            return ()
        return meant(opening.words) or meant(self._calls.returned_words(opening, lambda words: bool(meant(words))))
