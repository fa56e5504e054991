"""The modules from which a scan starts."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.graph.selection import Selection
from depcheck.modules.finder import Finder
from depcheck.modules.module import Module
from depcheck.modules.projects import Project
from depcheck.resolve.importable import plain_name
from depcheck.settings.package_rules import package_rules

SCRIPT_GROUPS = ("console_scripts", "gui_scripts")
_MODULE_SUFFIXES = (".py", ".pyc", ".so", ".pyd")
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|\.)(?:_test\w*|tests?|unittests?|sandbox|test_\w+|\w+_tests?|conftest|examples?|samples?|demos?|docs?|setup"
    r"|_?vendor(?:ed)?|_?vendoring|_?third_?party|3rdparty|_?extern(?:als?)?)(?:\.|$)"
)
_NOT_A_TOP_LEVEL = re.compile(r"(?:benchmarks?|scripts?|tools|build|noxfile|__editable__\w*|sitecustomize)$")


@dataclass
class Roots:
    names: list[str] = field(default_factory=list)  # for the report
    dist_names: set[str] = field(default_factory=set)  # the distributions whose functions are followed
    modules: dict[Module, None] = field(default_factory=dict)
    startup: dict[Module, None] = field(default_factory=dict)  # top-level packages, scripts and entries
    named: set[Module] = field(default_factory=set)  # those that the user, or an entry point, names
    asked_for: set[Module] = field(default_factory=set)  # those that the user names
    scripts: set[Module] = field(default_factory=set)
    strays: set[Module] = field(default_factory=set)  # top-level packages beside a distribution's main one
    side: set[Module] = field(default_factory=set)  # the user's tests, docs and examples, which have needs of their own
    empty: list[str] = field(default_factory=list)  # root distributions whose code lies somewhere unknown
    lost: set[str] = field(default_factory=set)  # the files of their main packages that are gone
    are_default: bool = False
    wholly_used: set[str] = field(default_factory=set)  # of default roots: engines, and the user's own code

    def checks_functions_of(self, module: Module) -> bool:
        return self.are_default or module.dist_name in self.dist_names

    def uses_all_of(self, module: Module) -> bool:
        """Whether it is in use with no evidence, because the user named its package."""
        return not self.are_default or module.dist_name in self.wholly_used

    def is_chosen_by_default(self, module: Module) -> bool:
        """Whether it is a root only because its whole package is."""
        return module not in self.startup and module not in self.asked_for

    def is_run(self, module: Module) -> bool:
        """Whether the user is sure to load it: a root's main package or script, or a module that they name."""
        is_main = module in self.startup and module.dist_name in self.dist_names and module not in self.strays
        return is_main or module in self.asked_for

    def roles(self) -> dict[str, list[tuple[str, int]]]:
        """All that this says of each module, by top-level package."""
        found = defaultdict(list)
        groups = (self.modules, self.startup, self.named, self.asked_for, self.scripts, self.strays, self.side)
        for role, modules in enumerate(groups):
            for name in sorted(module.name for module in modules):
                found[name.partition(".")[0]].append((name, role))
        return found

    def rank(self, module: Module) -> int:
        """Of start-up modules, how far each is from what the user means to run."""
        if module in self.asked_for:
            return 0
        return (module.dist_name not in self.dist_names) + 2 * (module in self.scripts) + 4 * (module in self.strays)


class Choice(NamedTuple):
    distributions: list[Distribution]  # the roots
    installers: set[str]  # nobody chose those that come with every environment: they are read, but are no roots
    is_default: bool


def choose_distributions(environment: Environment, selection: Selection) -> Choice:
    chosen = [_named_distribution(environment, name) for name in selection.packages]
    is_default = not (chosen or selection.entries or selection.later_entries)
    installers: set[str] = set()
    if selection.everything:
        chosen = list(environment.installed.values())
    elif is_default:
        wanted = [requirement.name for requirement in environment.requested]
        if not wanted:
            unrequired = _unrequired(environment)
            installers = {seed.name for seed in package_rules().seeded}.intersection(unrequired)
            wanted = [name for name in unrequired if name not in installers]
        chosen = [*filter(None, map(environment.distribution, (*selection.always, *wanted)))]
    return Choice(list(dict.fromkeys(chosen)), installers, is_default)


def choose_roots(
    environment: Environment, finder: Finder, choice: Choice, selection: Selection, projects: Iterable[Project]
) -> Roots:
    roots, installers = Roots(are_default=choice.is_default), choice.installers
    roots.wholly_used.update(environment.installed if selection.everything else selection.always)
    for distribution in choice.distributions:
        roots.names.append(distribution.name)
        roots.dist_names.add(distribution.name)
        _add_distribution(roots, environment, finder, distribution, whole=True)
    if roots.are_default:
        for distribution in environment.installed.values():
            if distribution.name not in roots.dist_names:
                _add_distribution(roots, environment, finder, distribution, whole=distribution.name in installers)
    for project in projects:
        _add_project(roots, finder, project)
    for name in (*selection.entries, *selection.later_entries):
        _add_entry(roots, finder, name, at_startup=name in selection.entries)
    return roots


def _named_distribution(environment: Environment, name: str) -> Distribution:
    if found := environment.distribution(name):
        return found
    near = get_close_matches(canonicalize_name(name), environment.installed, 1)
    raise CannotCheck(
        f"--package: {name!r} is not installed in {environment.path}" + (f"; did you mean {near[0]!r}?" if near else "")
    )


def _unrequired(environment: Environment) -> list[str]:
    """The distributions that nothing requires but what they require themselves: a cycle counts as one."""
    installed = environment.installed
    needs = {
        name: {canonicalize_name(requirement.name) for requirement in environment.requirements[name]} & installed.keys()
        for name in installed
    }
    # The last to finish in a depth-first walk lies in a cycle that nothing outside it requires.
    requirers: dict[str, list[str]] = {name: [] for name in installed}
    for name, needed in needs.items():
        for other in needed:
            requirers[other].append(name)
    finished: dict[str, None] = {}
    seen: set[str] = set()

    def visit(name: str) -> None:
        seen.add(name)
        for other in sorted(needs[name]):
            if other not in seen:
                visit(other)
        finished[name] = None

    for name in installed:
        if name not in seen:
            visit(name)
    covered: set[str] = set()
    unrequired: set[str] = set()
    for name in reversed(finished):
        if name not in covered:
            unrequired |= _closure(name, requirers)
            covered |= _closure(name, needs, covered)
    return sorted(unrequired)


def _closure(start: str, edges: Mapping[str, Iterable[str]], known: Iterable[str] = ()) -> set[str]:
    found, pending = {start}, [start]
    while pending:
        fresh = [name for name in edges[pending.pop()] if name not in found and name not in known]
        found.update(fresh)
        pending += fresh
    return found


def _add_distribution(roots: Roots, environment: Environment, finder: Finder, owner: Distribution, whole: bool) -> None:
    names = list(_module_names(environment, owner, whole))
    is_root = owner.name in roots.dist_names and not owner.unreadable
    if is_root and not names and (not owner.files or any(path.endswith(".pth") for path in owner.files)):
        roots.empty.append(owner.name)
    main = _main_packages(owner, {name for name, is_top, _ in names if is_top})
    for name, is_top, path in names:
        module = finder.locate(name)
        is_main = name in main and (len(main) == 1 or not name.startswith("_"))
        if is_root and is_main and (not module or module.kind == "namespace") and not environment.tree.kind(path):
            roots.lost.add(path)
        elif module and module.owner is owner and (module.kind == "source" or is_top):
            roots.modules[module] = None
            if is_top:
                roots.startup[module] = None
                roots.strays.update([module] if name not in main else [])
    for entry_point in owner.entry_points:
        is_script = entry_point.group in SCRIPT_GROUPS
        if (is_script or whole) and (module := finder.locate(entry_point.module)) and not module.is_stdlib:
            roots.modules[module] = None
            roots.named.add(module)
            if is_script and module not in roots.startup:
                roots.startup[module] = None
                roots.scripts.add(module)


def _main_packages(owner: Distribution, tops: set[str]) -> set[str]:
    def is_namesake(name: str) -> bool:
        return plain_name(canonicalize_name(name)) == plain_name(owner.name)

    tops = {top for top in tops if "._" not in top} or tops  # in a namespace, a private package is not the main one
    # Where the main package is a namespace, importing it loads none of the packages within it.
    is_loose = sum(is_namesake(top.partition(".")[0]) for top in tops) > 1
    return set(filter(is_namesake, tops)) or (set() if is_loose else tops)


def _module_names(environment: Environment, owner: Distribution, whole: bool) -> Iterator[tuple[str, bool, str]]:
    """Each module's name, whether it is top-level (the first regular package below any namespaces), and its path."""
    paths = [path for path in owner.files if path.endswith(_MODULE_SUFFIXES) and "/__pycache__/" not in path]
    for path in owner.owned_paths:
        paths += [path] if environment.tree.kind(path) == "file" else environment.tree.walk(path)
    prefixes = [(f"{entry}/", "") for entry in sorted(environment.search_path, key=len, reverse=True)]
    mapped = [(path, name) for name, path in environment.mapped_modules.items()] if owner.owned_paths else []
    packages = {path.rpartition("/")[0] for path in paths if path.endswith(("/__init__.py", "/__init__.pyc"))}
    own_tops = {owner.name.replace("-", "_")}
    if not whole:  # leave out what lies within a package
        paths = [path for path in paths if path.rsplit("/", 2 if "/__init__." in path else 1)[0] not in packages]
    for path in sorted(paths):
        folder, _, file = path.rpartition("/")
        is_package = file.startswith("__init__.")
        prefix, base = next((pair for pair in (*mapped, *prefixes) if path.startswith(pair[0])), ("", ""))
        if not prefix or not path.endswith(_MODULE_SUFFIXES) or "/__pycache__/" in path:
            continue
        stem = folder if is_package else f"{folder}/{file.partition('.')[0]}"
        name = base + stem[len(prefix) :].replace("/", ".")
        top, dot, below = name.partition(".")
        if not name.replace(".", "_").isidentifier() or _NOT_THE_PRODUCT.search(below if top in own_tops else name):
            continue
        if top not in own_tops and _NOT_A_TOP_LEVEL.match(top):
            continue
        outer = [stem.rsplit("/", depth)[0] for depth in range(1, name.count(".") + 1)]
        is_top = not dot or (is_package and packages.isdisjoint(outer))
        if whole or is_top:
            yield name, is_top, path


def _add_entry(roots: Roots, finder: Finder, entry: str, at_startup: bool) -> None:
    name = entry.partition(":")[0]
    module = finder.locate(name)
    if module is None:
        raise CannotCheck(f"--entry: there is no module named {name!r}")
    roots.names.append(name)
    roots.dist_names.add(module.dist_name)
    roots.modules[module] = None
    roots.named.add(module)
    roots.asked_for.add(module)
    if at_startup:
        roots.startup[module] = None


def _add_project(roots: Roots, finder: Finder, project: Project) -> None:
    roots.names.append(project.label)
    for name, path in project.modules():
        module = finder.adopt(name, project, path)
        roots.dist_names.add(module.dist_name)
        roots.wholly_used.add(module.dist_name)
        roots.modules[module] = None
        if not project.only and (_NOT_THE_PRODUCT.search(name) or name.startswith(("benchmark", "noxfile"))):
            roots.side.add(module)
        elif "." not in name or project.only or name.endswith(".__main__"):
            roots.startup[module] = None
            roots.asked_for.add(module)
