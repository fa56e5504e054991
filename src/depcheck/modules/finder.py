"""Find a module by its name, as CPython's path finder does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.facts.binary_names import mentions
from depcheck.facts.source_file import SourceFile, shares_its_path
from depcheck.model import STDLIB
from depcheck.modules import stdlib
from depcheck.modules.module import Module, ModuleKind
from depcheck.modules.projects import Project
from depcheck.trees.base import Kind, Tree
from depcheck.trees.local import LocalTree

_FOREIGN_SUFFIX = re.compile(r"(\.(cpython|pypy|graalpy|abi3)[\w-]*\.so|(\.[\w-]+)?\.pyd)")


class Finder:
    def __init__(self, environment: Environment, projects: Sequence[Project] = ()) -> None:
        self._environment, self._projects = environment, projects
        self._host = LocalTree()
        self.found: dict[str, Module | None] = {}
        self._suffixes: tuple[tuple[str, ModuleKind], ...] = (
            *((suffix, "extension") for suffix in environment.python.extension_suffixes),
            (".py", "source"),
            (".pyc", "bytecode"),
        )
        folder = environment.python.stdlib
        self._stdlib_entries = (folder, f"{folder}/lib-dynload") if folder else ()
        self._entries = sorted(environment.search_path, key=len, reverse=True)
        self._binaries_in = cache(
            lambda *place: [name for name in self._list(*place) if name.endswith((".so", ".pyd"))]
        )
        self.unlistable: dict[str, str] = {}  # folders that could not be listed, and why

    def find(self, name: str) -> Module | None:
        return self.locate(name)

    def locate(self, name: str) -> Module | None:
        """As `find`, but never noted as an input: for work that is not kept."""
        try:
            return self.found[name]
        except KeyError:
            found = self.found[name] = self._find(name) if name.count(".") < limits.MODULE_NAME_PARTS else None
            return found

    def below(self, name: str, deep: bool = True) -> list[Module]:
        """A module or a package, and the modules in it. Without `deep`, only those directly in its folder."""
        top = self.find(name)
        if top is None:
            return []
        names = [name]
        for folder in top.locations:
            nearby = (f"{folder}/{each}" for each in self._list(top.tree, folder))
            for path in top.tree.walk(folder) if deep else sorted(nearby):
                if path.endswith((".py", ".pyc", ".so", ".pyd")) and "/__pycache__/" not in path:
                    stem = path[len(folder) :].partition(".")[0].removesuffix("/__init__")
                    names.append(name + stem.replace("/", "."))
        found = filter(None, map(self.find, dict.fromkeys(names)))
        return [module for module in found if module.kind != "namespace"]

    def adopt(self, name: str, project: Project, path: str) -> Module:
        """One of the user's files, which need not be importable by name."""
        found = self.locate(name)
        if found and found.source == path:
            return found
        name = f"{name}:{path}" if found else name
        folder, _, file = path.rpartition("/")
        module = self._module(name, "source", project.tree, path, (folder,) if file == "__init__.py" else ())
        self.found[name] = module
        return module

    def _find(self, name: str) -> Module | None:
        environment = self._environment
        parent_name, dot, last = name.rpartition(".")
        if not last or (dot and not parent_name) or "/" in last:
            return None
        if dot:
            parent = self.locate(parent_name)
            if parent and parent.kind == "stub":
                return self._standard(name) if stdlib.stub_path(name) else None
            found = parent and self._search(name, [(parent.tree, folder) for folder in parent.locations])
        else:
            if stdlib.is_standard(name) and (standard := self._standard_top_level(name)):
                return standard
            own = [(project.tree, folder) for project in self._projects for folder in project.search_path]
            found = self._search(name, [*own, *((environment.tree, entry) for entry in environment.search_path)])
        if (not found or found.kind == "namespace") and (mapped := environment.mapped_modules.get(name)):
            folder, _, stem = mapped.rpartition("/")
            return self._search(name, [(self._tree_for(name), folder)], stem) or found
        return found

    def _tree_for(self, name: str) -> Tree:
        return self._environment.tree

    def _standard_top_level(self, name: str) -> Module | None:
        environment = self._environment
        found = self._search(name, [(environment.tree, entry) for entry in environment.search_path])
        if found and found.is_stdlib:
            return found if found.kind == "source" else replace(found, source=stdlib.stub_path(name), tree=self._host)
        if environment.python.stdlib is None or stdlib.may_be_built_in(name):
            return self._standard(name)
        # PYTHONPATH may shadow it; the user's own folders are taken not to.
        return found

    def _standard(self, name: str) -> Module | None:
        python = self._environment.python
        if not stdlib.exists_in(name, python.version, python.platform):
            return None
        stub = stdlib.stub_path(name)
        locations = (stub.rpartition("/")[0],) if stub and stub.endswith("__init__.pyi") else ()
        kind: ModuleKind = "builtin" if python.stdlib else "stub"
        return Module(name, kind, "", name, self._host, locations, None, True, stub, STDLIB)

    def _search(self, name: str, places: Sequence[tuple[Tree, str]], stem: str | None = None) -> Module | None:
        stem = stem or name.rpartition(".")[2]
        portions: list[tuple[Tree, str]] = []
        for tree, folder in places:
            entries = self._list(tree, folder)
            if entries.get(stem) == "directory":
                below = f"{folder}/{stem}"
                if module := self._file(name, tree, below, "__init__", (below,)):
                    return self._with_shared_path(module, places, stem)
                portions.append((tree, below))
            if module := self._file(name, tree, folder, stem, ()):
                return module
        if portions:
            tree, first = portions[0]
            return self._module(name, "namespace", tree, first, tuple(path for held, path in portions if held is tree))
        return self._foreign(name, places, stem)

    def _file(self, name: str, tree: Tree, folder: str, stem: str, locations: tuple[str, ...]) -> Module | None:
        entries = self._list(tree, folder)
        for suffix, kind in self._suffixes:
            if entries.get(stem + suffix) == "file":
                module = self._module(name, kind, tree, f"{folder}/{stem}{suffix}", locations)
                if kind == "source":
                    return module
                twins = (f"{folder}/{stem}{text}" for text in (".py", ".pyi") if stem + text in entries)
                if kind == "extension" and f"{stem}.py" in entries and not _is_compiled_python(module):
                    next(twins)  # a fallback that the extension module shadows
                return replace(module, source=next(twins, None))
        return None

    def _foreign(self, name: str, places: Sequence[tuple[Tree, str]], stem: str) -> Module | None:
        for tree, folder in places:
            for entry in self._binaries_in(tree, folder):
                if entry.startswith(stem) and _FOREIGN_SUFFIX.fullmatch(entry, len(stem)):
                    return self._module(name, "foreign", tree, f"{folder}/{entry}", ())
        return None

    def _with_shared_path(self, package: Module, places: Iterable[tuple[Tree, str]], stem: str) -> Module:
        """An older kind of namespace package, whose `__init__.py` gathers its portions."""
        tree = package.tree
        portions = [f"{folder}/{stem}" for held, folder in places if held is tree and stem in self._list(tree, folder)]
        try:
            shared = len(portions) > 1 and shares_its_path(
                SourceFile.of(tree.read(package.path, limits.SOURCE_FILE_BYTES))
            )
        except OSError:
            return package
        return replace(package, locations=tuple(dict.fromkeys([*package.locations, *portions]))) if shared else package

    def _module(self, name: str, kind: ModuleKind, tree: Tree, path: str, locations: tuple[str, ...]) -> Module:
        source = path if kind == "source" else None
        base = self._beneath(tree)
        is_installed = base is self._environment.tree and kind != "namespace"
        owner = self._environment.owner_of(path) if is_installed else None
        if kind == "bytecode" and not owner:  # compiled in place, after its source was recorded
            owner = self._environment.owner_of(path.removesuffix("c"))
        entry = next((entry for entry in self._entries if path.startswith(entry + "/")), None)
        for project in self._projects:
            if project.tree is base and path.startswith(project.folder + "/") and (entry or "") <= project.folder:
                dist_name = owner.name if owner else project.folder.rpartition("/")[2]
                return Module(
                    name, kind, path, path[len(project.folder) + 1 :], tree, locations, owner, False, source, dist_name
                )
        file = path[len(entry) + 1 :] if entry else "/".join(path.split("/")[-name.count(".") - 1 - bool(locations) :])
        is_stdlib = owner is None and entry in self._stdlib_entries
        dist_name = STDLIB if is_stdlib else owner.name if owner else name.partition(".")[0]
        return Module(name, kind, path, file, tree, locations, owner, is_stdlib, source, dist_name)

    def _beneath(self, tree: Tree) -> Tree:
        """The tree that one from `_tree_for` stands for."""
        return tree

    def _list(self, tree: Tree, folder: str) -> Mapping[str, Kind]:
        try:
            return tree.entries(folder)
        except OSError as problem:
            self.unlistable[folder] = problem.strerror or str(problem)
            return {}


def _is_compiled_python(module: Module) -> bool:
    """Whether an extension module is the work of Cython or mypyc. One that was not fetched is taken to be."""
    return any(mentions(module.tree, module.path, mark) is not False for mark in ("pyx_", "mypyc"))
