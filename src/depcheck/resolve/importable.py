"""Whether a module can be imported, once the ways round the path finder are counted."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.facts.parsing import dotted_name
from depcheck.facts.source_file import shares_its_path
from depcheck.facts.summary import ASSIGNED, ITEM_ASSIGNED, Change, Summary, is_of_sys, string_of
from depcheck.modules import stdlib
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import PRESENT, Answer, Cause, unknown
from depcheck.resolve.values import ModuleValue
from depcheck.settings.package_rules import package_rules

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_ALWAYS_THERE = ("__main__", "__mp_main__")
_DECORATION = re.compile(r"^(python-?|py-?)|(-?python|-?py|-cu\d+|-binary|-headless)$")


class Modules:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        memo, asked = linker.ledger.memo, linker.ledger.asked
        self._provided_otherwise = memo(self._other_ways, unknown("its finder asks for it"))
        self._requirements = memo(self._required_by)
        self._name_templates = cache(self._read_name_templates)
        self.is_shared_namespace = cache(self._is_shared)
        self._holders = memo(self._find_holders)
        self._python_files = memo(self._list_python_files)
        self._bundles = asked("bundles", self._has_holder)
        self._unread_owner = asked("unread owner", self._find_unread_owner)

    def status(self, name: str, importer: Module | None = None) -> Answer:
        if self._linker.finder.find(name) or name in _ALWAYS_THERE:
            return PRESENT
        if name.count(".") >= limits.MODULE_NAME_PARTS:
            return unknown("its name is too long")
        if "\N{REPLACEMENT CHARACTER}" in name:
            return unknown("its folder's name is not UTF-8")
        answer = self._provided_otherwise(name)
        is_absent = answer.status == "missing" and importer and self.is_absence(name)
        if is_absent and importer and self.may_be_bundled(self.first_missing(name), importer):
            return unknown("it may be found through an edit of sys.path", Cause.EDITED_PATH)
        return answer

    def first_missing(self, name: str) -> str:
        """The shortest part of a dotted name that has no module."""
        return next((part for part in reversed([name, *ancestors(name)]) if not self._linker.finder.find(part)), name)

    def is_absence(self, name: str) -> bool:
        """Whether a missing module is a whole package that is not there, rather than a part gone from one."""
        missing = self.first_missing(name)
        parent = self._linker.finder.find(missing.rpartition(".")[0])
        if parent:
            return self.is_shared_namespace(parent)
        platform = self._linker.environment.python.platform
        return bool(missing) and (not stdlib.is_standard(missing) or stdlib.is_for_another_platform(missing, platform))

    def owning_module(self, module: Module) -> Module:
        """A folder with no `__init__.py` has no owner of its own: it takes that of the package around it."""
        lineage = filter(None, map(self._linker.finder.find, (module.name, *ancestors(module.name))))
        return next((part for part in lineage if part.kind != "namespace"), module)

    def name_in_unfound(self, module: str, name: str) -> Answer:
        """A name in a module that has no file, but may be another module's alias."""
        if target := self._linker.replacements.alias_target(module):
            return self._linker.names.lookup(target, name)
        reason = self.status(module).reason
        # `sys.modules["vendor." + name] = sys.modules[name]` keeps an old spelling alive.
        for prefix, _ in self._linker.patches.alias_prefixes(module):
            if prefix.endswith(".") and module.startswith(prefix) and self._linker.finder.find(module[len(prefix) :]):
                return self._linker.names.lookup(module[len(prefix) :], name)
        return self._linker.finders.in_tabled_alias(module, name) or unknown(reason or f"{module} has no source")

    def _is_shared(self, package: Module) -> bool:
        """A folder with no `__init__.py` inside a regular package belongs to that package alone."""
        sources = self._linker.sources
        lineage = [package, *filter(None, map(self._linker.finder.find, ancestors(package.name)))]
        return all(part.kind == "namespace" or shares_its_path(sources.file(part)) for part in lineage)

    def _other_ways(self, name: str) -> Answer:
        linker, patches = self._linker, self._linker.patches
        parents = [module for module in map(linker.finder.find, ancestors(name)) if module]
        if linker.finders.intercept(name.partition(".")[0]):
            return unknown("an import hook that a .pth file installs may serve it")
        if patches.aliaser(name):
            return PRESENT._replace(value=ModuleValue(name))
        if aliased := next((part for part in ancestors(name) if patches.aliaser(part, near=name)), None):
            target = linker.replacements.alias_target(aliased)
            if not linker.finder.find(aliased) or target:
                return self.status(target + name[len(aliased) :]) if target else unknown(f"{aliased} is an alias")
        if reason := (self._from_parent(parents[0], name) if parents else None) or self._unread_distribution(name):
            return unknown(reason)
        return self._computed_alias(name) or linker.finders.serve(name, parents)

    def _from_parent(self, parent: Module, name: str) -> str | None:
        linker = self._linker
        if any(folder in linker.finder.unlistable for folder in parent.locations):
            return f"the folder of {parent.name} cannot be listed"
        if parent.kind == "stub" and stdlib.lifetime(name) is None:
            return "the target's standard library is not at hand"
        if parent.kind in ("extension", "bytecode", "builtin", "foreign"):
            return f"{parent.name} is compiled, and may create submodules"
        if parent.kind != "source":
            return None
        if linker.sources.facts(parent).problem:
            return f"{parent.name} could not be read"
        if any(map(_moves_the_path, linker.sources.file(parent).changes("__path__"))):
            return f"{parent.name} edits its __path__"
        if linker.patches.replaces(parent.name, "__path__", parent.name) or linker.writes.copies_a_namespace(parent):
            return f"the __path__ of {parent.name} is replaced"
        if target := linker.replacements.alias_target(parent.name):
            moved = self.status(target + name[len(parent.name) :])
            return f"{parent.name} is an alias of {target}" if moved.status != "missing" else None
        child = name[len(parent.name) + 1 :].partition(".")[0]
        for binding in linker.sources.frame(parent).scope.bindings.get(child, ()):
            origin = linker.finder.find(binding.module) if binding.kind == "from" else None
            if origin and origin.kind == "extension":
                return f"{origin.name} is compiled, and may create submodules"
        return None

    def _unread_distribution(self, name: str) -> str | None:
        return self._unread_owner(name.partition(".")[0]) if self.is_absence(name) else None

    def _find_unread_owner(self, top: str) -> str | None:
        linker = self._linker
        if not linker.finder.unlistable.keys().isdisjoint(linker.environment.search_path):
            return "a folder on the search path cannot be listed"
        for distribution in (one for one in linker.environment.distributions if one.unreadable):
            owned = {path.rpartition("/")[2].partition(".")[0] for path in distribution.owned_paths}
            if top in owned or not owned:
                return f"it may be part of {distribution.name}, which could not be read"
        return None

    def _computed_alias(self, name: str) -> Answer | None:
        """A computed key opens its constant prefix; with none, the names just below the module that sets it."""
        linker, is_open = self._linker, False
        for prefix, writer_name in linker.patches.alias_prefixes(name):
            writer = None if prefix else linker.finder.find(writer_name)
            is_quoted = writer and name in linker.sources.facts(writer).tampering.quoted
            is_templated = writer and any(one.fullmatch(name) for one in self._name_templates(writer))
            if is_quoted or is_templated or (prefix and name.startswith(prefix)):
                return unknown(f"{writer_name} puts computed names into sys.modules")
            is_open = is_open or (not prefix and self.first_missing(name).rpartition(".")[0] == writer_name)
        return unknown("its package puts computed names into sys.modules", Cause.ANY_CHILD) if is_open else None

    def _read_name_templates(self, module: Module) -> list[re.Pattern[str]]:
        """The f-strings that spell a module below this one, and have more to them than one field."""
        file, patterns = self._linker.sources.file(module), []
        for template in file.f_strings_with("__name__", module.name.rpartition(".")[2]):
            pieces = (_piece(part, module.name) for part in template.values)
            parts = "".join(pieces).split("*")
            is_below = parts[0].startswith(f"{module.name}.") and "".join(parts) != f"{module.name}."
            if is_below and 1 < len(parts) < 5:
                patterns.append(re.compile(r"[\w.]+".join(map(re.escape, parts))))
        return patterns

    def may_be_bundled(self, name: str, importer: Module) -> bool:
        """Whether a package that edits sys.path, and that the importer belongs to or requires, ships such a module."""
        linker = self._linker
        top = name.rpartition(".")[2]
        editors = linker.patches.path_editors(importer.dist_name, importer.name)
        if importer.owner is None:
            return linker.is_project_name(top) or (bool(editors) and not linker.finder.find(name))
        if linker.finder.find(name):  # to shadow an installed package, the edit must name the folder
            files = [file for file in map(linker.sources.file, editors) if any(map(_prepends, file.changes("path")))]
            folders = self._holders(importer.dist_name, top) if files else ()
            quoted = (
                (folder, text) for folder in folders if folder for file in files for text in file.strings_with(folder)
            )
            return any(text.rpartition("/")[2] == folder for folder, text in quoted)
        return any(
            linker.patches.edits_the_path(dist_name, importer.name) and self._bundles(dist_name, top)
            for dist_name in (importer.dist_name, *sorted(self._requirements(importer.dist_name)))
        )

    def is_promised(self, importer: Module | None, name: str) -> bool:
        """Whether one of the importer's active requirements is, or would bring, this module."""
        if importer is None or importer.owner is None:
            return False
        provider = self._linker.finder.find(name)
        if provider:
            return provider.dist_name in self._requirements(importer.dist_name)
        return self.requirement_for(name, self._linker.environment.requirements.get(importer.dist_name, ())) is not None

    def requirement_for(self, module: str, requirements: Iterable[Requirement]) -> Requirement | None:
        """The requirement, among those that are not installed, that would bring a module."""
        installed = self._linker.environment.installed
        absent = [(name, item) for item in requirements if (name := canonicalize_name(item.name)) not in installed]
        if not absent:
            return None
        parts = module.lower().replace("_", "").split(".")
        spellings = {plain_name("".join(parts[: index + 1])) for index in range(len(parts))}
        listed = package_rules().distribution_of(module)
        return next((item for name, item in absent if name == listed or plain_name(name) in spellings), None)

    def _required_by(self, distribution: str) -> set[str]:
        return {canonicalize_name(item.name) for item in self._linker.environment.requirements.get(distribution, ())}

    def _has_holder(self, distribution: str, name: str) -> bool:
        return distribution in self._linker.environment.installed and bool(self._holders(distribution, name))

    def _find_holders(self, distribution: str, name: str) -> set[str]:
        """The folders of a distribution that hold a module or a folder of this name."""
        files = self._python_files(distribution)
        found = re.finditer(rf"/{re.escape(name)}[/\n]", files)
        return {files[files.rfind("\n", 0, one.start()) + 1 : one.start()].rpartition("/")[2] for one in found}

    def _list_python_files(self, distribution: str) -> str:
        """One a line, with no suffix."""
        owner = self._linker.environment.installed[distribution]
        start = len(owner.location) + 1
        return "".join([path[start:].partition(".")[0] + "\n" for path in owner.files if path.endswith((".py", ".so"))])


def _moves_the_path(change: Change) -> bool:
    """Whether a change of `__path__` is more than the usual way to share it, or to make a package of a module."""
    if change.how != ASSIGNED:
        return change.how in (ITEM_ASSIGNED, "append", "insert", "extend")
    is_empty = isinstance(change.value, ast.List) and not change.value.elts
    return not is_empty and not shares_its_path(Summary(change.value))


def _prepends(change: Change) -> bool:
    match change.key, change.value:
        case (ast.Slice(upper=ast.Constant(0)), _) | (None, ast.BinOp(left=ast.List())):
            return is_of_sys(change.target, "path")
    return change.how == "insert" and is_of_sys(change.target, "path")


def _piece(part: ast.expr, module: str) -> str:
    is_own_name = isinstance(part, ast.FormattedValue) and dotted_name(part.value) == "__name__"
    return module if is_own_name else string_of(part) or "*"


def plain_name(name: str) -> str:
    """A distribution's name as a module of its might spell it."""
    return _DECORATION.sub("", name).replace("-", "")
