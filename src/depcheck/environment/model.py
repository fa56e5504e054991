"""A Python environment over a tree: what every check reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.environment.python import Python
from depcheck.model import Unchecked
from depcheck.trees.base import Tree


@dataclass(frozen=True, kw_only=True, eq=False)
class Environment:
    tree: Tree
    kind: str  # as `Target.kind`
    path: str  # what the user named
    python: Python
    search_path: tuple[str, ...]  # sys.path, the standard library first
    site_folders: tuple[str, ...]  # those entries that installers write to
    distributions: tuple[Distribution, ...]  # in search order, duplicates included
    prefix: str | None = None
    mapped_modules: Mapping[str, str] = field(default_factory=dict)  # editable finders: module to path, less ".py"
    startup_lines: tuple[tuple[str, str], ...] = ()  # (.pth file, its `import` line), never run
    variables: Mapping[str, str] = field(default_factory=dict)  # an image's ENV
    command: tuple[str, ...] = ()  # an image's ENTRYPOINT and CMD
    entrypoint: tuple[str, ...] = ()  # its ENTRYPOINT alone
    working_folder: str | None = None  # its WORKDIR, or the folder of the shell that set the variables
    requested: tuple[Requirement, ...] = ()  # what a requirements file lists directly: the roots
    has_binaries: bool = True  # False when native files are listed but were not fetched
    has_system_libraries: bool = True  # False when the tree is not the system that will run it
    notices: tuple[str, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    base: Environment | None = field(default=None, repr=False)  # one that has most of these distributions, to save work

    @cached_property
    def installed(self) -> Mapping[str, Distribution]:
        """By canonical name. Of duplicates, the first on the search path."""
        first: dict[str, Distribution] = {}
        for distribution in self.distributions:
            first.setdefault(distribution.name, distribution)
        return first

    def distribution(self, name: str) -> Distribution | None:
        return self.installed.get(canonicalize_name(name))

    def owner_of(self, path: str) -> Distribution | None:
        """Of several that claim a file, the one whose record has its size."""
        owners = self.owners(path)
        info = self.tree.info(path) if len(owners) > 1 else None
        fitting = (owner for owner in owners if info and path in owner.files and owner.files[path].size == info.size)
        return next(fitting, owners[0] if owners else None)

    def owners(self, path: str) -> tuple[Distribution, ...]:
        """The distributions that claim a file."""
        if recorded := self._recorded_owners.get(path):
            return recorded
        while path:
            if owner := self._path_owners.get(path):
                return (owner,)
            path = path.rpartition("/")[0]
        return ()

    def active_requirements(self, distribution: Distribution, extras: Iterable[str] = ()) -> list[Requirement]:
        """What a distribution requires on this target, with these extras asked for."""
        asked = frozenset(("", *extras))

        def evaluate() -> list[Requirement]:
            contexts = [{**self.python.markers, "extra": extra} for extra in asked]
            return [one for one in distribution.requirements if any(_applies(one, each) for each in contexts)]

        return [*distribution.once((self.python, asked), evaluate)]

    @cached_property
    def requirements(self) -> Mapping[str, list[Requirement]]:
        """Each distribution's active requirements, with the extras that installed requirers ask of it."""
        asked: dict[str, set[str]] = {name: set() for name in self.installed}
        active = {name: self.active_requirements(distribution) for name, distribution in self.installed.items()}
        pending = [*self.requested, *(requirement for listed in active.values() for requirement in listed)]
        while pending:
            requirement = pending.pop()
            name = canonicalize_name(requirement.name)
            if name in asked and not requirement.extras <= asked[name]:
                asked[name] |= requirement.extras
                active[name] = self.active_requirements(self.installed[name], asked[name])
                pending += active[name]
        return active

    @cached_property
    def shared_files(self) -> set[str]:
        """Those that more than one distribution records."""
        return {path for path, owners in self._recorded_owners.items() if len(owners) > 1}

    @cached_property
    def _recorded_owners(self) -> dict[str, tuple[Distribution, ...]]:
        owners = dict(self.base._recorded_owners) if self.base else {}
        before = set(self.base.distributions if self.base else ())
        for gone in before.difference(self.distributions):
            for path in gone.files:
                if others := tuple(one for one in owners.pop(path) if one is not gone):
                    owners[path] = others
        for new in (one for one in self.distributions if one not in before):
            both = owners.keys() & new.files.keys()
            shared = {path: tuple(sorted((*owners[path], new), key=self.distributions.index)) for path in both}
            owners.update(dict.fromkeys(new.files, (new,)))
            owners.update(shared)
        return owners

    @cached_property
    def _path_owners(self) -> dict[str, Distribution]:
        return {path: owner for owner in reversed(self.distributions) for path in owner.owned_paths}


def _applies(requirement: Requirement, context: dict[str, str]) -> bool:
    try:
        return requirement.marker is None or requirement.marker.evaluate(context)
    except (ValueError, KeyError):  # a comparison that has no meaning, such as a version against ""
        return False
