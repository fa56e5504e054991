"""What else may be in the process when a load happens.

The order of imports is not simulated. A library counts as loaded earlier when the loading package ships it, requires
the distribution that ships it, or imports something that loads it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.facts.library_loads import load_facts, may_open
from depcheck.graph.program import Program
from depcheck.modules.module import Module
from depcheck.native.binaries import Binaries, Binary
from depcheck.native.loader import LinkMap, Loader
from depcheck.native.loads import Load, LoadSearch, trace


class Neighbours:
    def __init__(
        self,
        environment: Environment,
        program: Program,
        loader: Loader,
        binaries: Binaries,
        search: LoadSearch,
        plain_maps: Sequence[tuple[Load, LinkMap]],
    ) -> None:
        """`plain_maps` are the results of all loads by the loader's search alone."""
        self._environment, self._program, self._loader = environment, program, loader
        self._binaries, self._shipped, self._plain_maps = binaries, search.shipped, plain_maps
        self._sieve = search.sieve
        self._trusted = cache(self._with_requirements)
        self._owners_loaded_by = cache(self._find_owners_loaded_by)
        self._hides_a_lazy_load = cache(self._find_hidden_lazy_load)

    def loaded_earlier(self, load: Load, name: str) -> Binary | None:
        if name not in self._loaded_by_name and not self._shipped.named(name):
            return None
        if binary := self._supplied_by(self._trusted(load.module.owner), name):
            return binary
        imported = self._imported_with(load.module)
        if binary := self._supplied_by({other for owner in imported for other in self._trusted(owner)}, name):
            return binary
        loaded = self._loaded_by_name.get(name, [])
        route = trace(self._program, load) if loaded else None
        earlier = self._owners_loaded_by(route.root) if route else set()
        return next((binary for other, binary in loaded if other.module.owner in earlier), None)

    def nearby(self, name: str) -> Binary | None:
        """A copy that the search does not find, but that other code or a start script may supply."""
        loaded = (binary.path for _, binary in self._loaded_by_name.get(name, []))
        shipped = (path for _, path in self._shipped.named(name))
        folders = (f"{folder}/{name}" for folder in self._loader.system.nearby)
        return self._loader.first_usable(path for paths in (loaded, shipped, folders) for path in paths)

    def namesakes(self, name: str) -> list[Binary]:
        """Every copy of a library that some load brings in. Whichever comes first serves all later loads."""
        return [binary for _, binary in self._loaded_by_name.get(name, [])]

    @cached_property
    def global_libraries(self) -> list[Binary]:
        maps = (link_map for load, link_map in self._plain_maps if load.is_global)
        return list(dict.fromkeys(binary for link_map in maps for binary in link_map.binaries))

    def possible_suppliers(self, load: Load, binary: Binary, needed: Sequence[str]) -> Iterator[Binary]:
        """Libraries that would bind a symbol, were they loaded first in a way that we did not see."""
        yield from (
            other for _, link_map in self._plain_maps if binary in link_map.binaries for other in link_map.binaries
        )
        own = self._shipped.by(load.module.owner) if load.module.owner else []
        namesakes = (path for name in needed for _, path in self._shipped.named(name))
        paths = (*(path for path in own if ".cpython-" not in path), *namesakes)
        yield from filter(None, (self._loader.first_usable([path]) for path in paths))

    def is_loaded_lazily(self, load: Load, binary: Binary) -> bool:
        """A library is bound once, by the first load that brings it in."""
        owner = load.module.owner
        maps = (link_map for other, link_map in self._plain_maps if other.is_lazy and other.module.owner is owner)
        if load.is_lazy or any(binary in link_map.binaries for link_map in maps):
            return True
        is_own_need = owner is not None and binary.path not in load.paths and binary.path in self._shipped.by(owner)
        return is_own_need and owner is not None and self._hides_a_lazy_load(owner)

    def _find_hidden_lazy_load(self, owner: Distribution) -> bool:
        """Whether code that we did not reach asks for one. A bundled package on an edited sys.path may well run."""
        tree, reached = self._environment.tree, {module.path for module in self._program.reached.values()}
        paths = [path for path in owner.files if path.endswith(".py") and path not in reached]
        inputs = (str(self._sieve), *(info.stamp for path in paths if (info := tree.info(path))))
        return self._binaries.store.memo("lazy", inputs, bool, lambda: any(map(self._opens_lazily, paths)))

    def _opens_lazily(self, path: str) -> bool:
        try:
            data = self._environment.tree.read(path, limits.SOURCE_FILE_BYTES)
        except OSError:
            return False
        return (may_open(data) or not self._sieve) and load_facts(data, self._sieve).opens_lazily

    @cached_property
    def _loaded_by_name(self) -> dict[str, list[tuple[Load, Binary]]]:
        index = defaultdict(list)
        for load, link_map in self._plain_maps:
            for name, binary in link_map.by_name.items():
                index[name].append((load, binary))
        return index

    def _with_requirements(self, owner: Distribution | None) -> set[Distribution]:
        found = [owner] if owner else []
        for distribution in found:
            names = (canonicalize_name(line.name) for line in self._environment.requirements[distribution.name])
            found += {required for name in names if (required := self._environment.installed.get(name))} - {*found}
        return set(found)

    def _supplied_by(self, distributions: set[Distribution], name: str) -> Binary | None:
        loaded = (binary for load, binary in self._loaded_by_name.get(name, []) if load.module.owner in distributions)
        shipped = (path for owner, path in self._shipped.named(name) if owner in distributions)
        return next(loaded, None) or self._loader.first_usable(shipped)

    def _imported_with(self, module: Module) -> set[Distribution | None]:
        """The distributions that come in with a module, and with those of its own package that import it."""
        importers = (edge.importer for edge in self._program.reach.importers.get(module, ()))
        starts = {module, *(importer for importer in importers if importer.dist_name == module.dist_name)}
        return self._owners_loaded_by(*sorted(starts, key=lambda start: start.name))

    def _find_owners_loaded_by(self, *modules: Module) -> set[Distribution | None]:
        return {module.owner for module in self._program.closure(modules)}
