"""What else may be in the process when a load happens.

The order of imports is not simulated. A library counts as loaded earlier when the loading package ships it, requires
the distribution that ships it, or imports something that loads it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.linking.native.binaries import Binaries, Binary
from depcheck.linking.native.loader import LinkMap, Loader
from depcheck.linking.native.loads import Load
from depcheck.linking.native.shipped import Shipped
from depcheck.linking.program import Program


class Neighbours:
    def __init__(
        self,
        environment: Environment,
        program: Program,
        loader: Loader,
        binaries: Binaries,
        shipped: Shipped,
        plain_maps: Sequence[tuple[Load, LinkMap]],
    ) -> None:
        """`plain_maps` are the results of all loads by the loader's search alone."""
        self._environment, self._program, self._loader = environment, program, loader
        self._binaries, self._shipped, self._plain_maps = binaries, shipped, plain_maps
        self._required: dict[Distribution, set[Distribution]] = {}
        self._closures: dict[str, frozenset[str]] = {}

    def loaded_earlier(self, load: Load, name: str) -> Binary | None:
        trusted = self._trusted(load.module.owner)
        loaded = self._loaded_by_name.get(name, [])
        if binary := next((binary for other, binary in loaded if other.module.owner in trusted), None):
            return binary
        if binary := self._loader.first_usable(path for owner, path in self._shipped.named(name) if owner in trusted):
            return binary
        return next((binary for other, binary in loaded if other.module.name in self._imported_with(load)), None)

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
        return load.is_lazy or any(
            other.is_lazy and other.module.owner is load.module.owner and binary in link_map.binaries
            for other, link_map in self._plain_maps
        )

    @cached_property
    def _loaded_by_name(self) -> dict[str, list[tuple[Load, Binary]]]:
        index = defaultdict(list)
        for load, link_map in self._plain_maps:
            for name, binary in link_map.by_name.items():
                index[name].append((load, binary))
        return index

    def _trusted(self, owner: Distribution | None) -> set[Distribution]:
        """A distribution, and all that it requires."""
        if owner and owner not in self._required:
            found = [owner]
            for distribution in found:
                names = (canonicalize_name(line.name) for line in self._environment.requirements[distribution.name])
                found += {required for name in names if (required := self._environment.installed.get(name))} - {*found}
            self._required[owner] = set(found)
        return self._required[owner] if owner else set()

    def _imported_with(self, load: Load) -> Iterator[str]:
        """The modules that the importers on the way to this load bring in."""
        for name in {load.module.name, *(self._module_names.get(hop.file, "") for hop in load.route.chain)} - {""}:
            if name not in self._closures:
                self._closures[name] = frozenset(self._program.closure(name))
            yield from self._closures[name]

    @cached_property
    def _module_names(self) -> dict[str, str]:
        return {module.file: name for name, module in self._program.reached.items()}
