"""Hold the CUDA code that the roots load against one GPU and driver."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property

from depcheck.environment.model import Environment
from depcheck.facts.device_code import Image
from depcheck.facts.elf_reader import MalformedBinary
from depcheck.graph.program import Program
from depcheck.graph.routes import EXPOSURES, Route
from depcheck.native.analysis import NativeCode
from depcheck.native.binaries import Binary
from depcheck.native.faults import Fault
from depcheck.native.kernels import Kernels, read_kernels, runtime_version
from depcheck.native.loader import LinkMap
from depcheck.native.loads import Load, trace
from depcheck.settings.node import Node, Version, driver_for_runtime, node_rules


@dataclass(frozen=True, kw_only=True)
class Misfit(Fault):
    kernels: Kernels
    is_partial: bool = False  # some of its kernels do run


@dataclass(frozen=True, kw_only=True)
class NoCode(Misfit):
    """The library was not built for the GPU. If `is_partial`, a few of its kernels have PTX that runs there."""


@dataclass(frozen=True, kw_only=True)
class NewRuntime(Misfit):
    cuda: Version
    driver: int  # the oldest that would do


@dataclass(frozen=True, kw_only=True)
class NewPtx(Misfit):
    """For this GPU the library has PTX, which is too new for the driver."""

    image: Image
    driver: int


class Devices:
    def __init__(self, environment: Environment, program: Program, native: NativeCode) -> None:
        self._environment, self._program, self._native = environment, program, native
        self.unread: dict[Binary, str] = {}
        self._kernels = cache(self._read)
        self._trace = cache(lambda load: trace(program, load))

    @cached_property
    def libraries(self) -> dict[Kernels, list[Load]]:
        """Each library that uses CUDA, the largest first, with the loads that may bring it in."""
        found: dict[Kernels, list[Load]] = {}
        for load, maps in self._native.link_maps.items():
            for kernels in dict.fromkeys(kernels for link_map in maps for kernels in self._in(link_map)):
                found.setdefault(kernels, []).append(load)
        return dict(sorted(found.items(), key=lambda pair: -pair[0].size))

    @cached_property
    def at_startup(self) -> list[Kernels]:
        """Those that start-up is sure to load, the largest first."""
        return [kernels for kernels in self.libraries if self.is_started(kernels.binary)]

    @cached_property
    def vendor(self) -> str | None:
        """The other vendor that the target is built for. A CUDA build may hold a plug-in for one, and load it late.

        Code that opens a vendor's library by name only probes for it.
        """
        for load, maps in self._native.link_maps.items():
            names = {name for link_map in maps for name in (*link_map.by_name, *link_map.absent)}
            for vendor in node_rules().vendors:
                is_used = any(fnmatchcase(name, pattern) for pattern in vendor.libraries for name in names)
                if is_used and not load.name and (not self.at_startup or self._is_sure_to_start(load)):
                    return vendor.name
        return None

    def misfits(self, node: Node) -> list[tuple[Misfit, Route]]:
        """The surest route first. Where a load may mean several files, the package is taken to choose the best."""
        found = []
        for load, maps in self._native.link_maps.items():
            choices = (list(self._misfits(node, load, link_map)) for link_map in maps)
            if (least := min(choices, key=len, default=[])) and (route := self._trace(load)):
                found += [(misfit, route) for misfit in least]

        def order(pair: tuple[Misfit, Route]) -> tuple[int, bool, int, int]:
            misfit, route = pair
            return EXPOSURES.index(route.exposure), route.when != "startup", -misfit.kernels.size, len(route.chain)

        return sorted(found, key=order)

    def siblings(self, kernels: Kernels) -> list[Kernels]:
        """The other libraries of its package."""
        owners = self._environment.owners
        own = set(owners(kernels.binary.path))
        return [other for other in self.libraries if other is not kernels and own & set(owners(other.binary.path))]

    def runtime(self, kernels: Kernels) -> Version | None:
        """Its CUDA release. A name such as libcudart.so.13 has no minor version, but the installed copy may."""
        maps = (link_map for load in self.libraries[kernels] for link_map in self._native.link_maps[load])
        needed = kernels.binary.elf.needed if kernels.binary.elf else ()
        copies = (link_map.by_name.get(name) for link_map in maps for name in needed if runtime_version(name))
        if not kernels.cuda or not (copy := next(filter(None, copies), None)):
            return kernels.cuda
        names = [self._environment.tree.resolve(copy.path).rpartition("/")[2]]
        names += [f"libcudart.so.{one.version}" for one in self._environment.owners(copy.path) if "cuda" in one.name]
        versions = (found for found in map(runtime_version, names) if found and found[0] == kernels.cuda[0])
        return max(versions, default=kernels.cuda)

    def is_started(self, binary: Binary) -> bool:
        """Whether start-up loads it, whichever of several builds it chooses."""
        loads = (load for load, maps in self._native.link_maps.items() if all(binary in one.binaries for one in maps))
        return any(self._native.link_maps[load] and self._is_sure_to_start(load) for load in loads)

    def is_startup(self, route: Route) -> bool:
        """With the default roots every package has a start-up of its own. Only that of a root is sure to run."""
        return (route.when, route.exposure) == ("startup", "open") and self._program.starts.is_run(route.root)

    def _misfits(self, node: Node, load: Load, link_map: LinkMap) -> Iterator[Misfit]:
        architecture = node.gpu.architecture if node.gpu else None
        for kernels in self._in(link_map):
            binary, needs = kernels.binary, kernels.drivers(architecture)
            if kernels.containers and not kernels.serves(architecture):
                yield NoCode(load=load, binary=binary, link_map=link_map, kernels=kernels, is_partial=bool(needs))
            if node.driver is None:
                continue
            if kernels.cuda and (driver := driver_for_runtime(kernels.cuda)) > node.driver:
                cuda = self.runtime(kernels) or kernels.cuda
                yield NewRuntime(load=load, binary=binary, link_map=link_map, kernels=kernels, cuda=cuda, driver=driver)
            if needs and (newest := max(needs))[0] > node.driver:
                yield NewPtx(
                    load=load,
                    binary=binary,
                    link_map=link_map,
                    kernels=kernels,
                    image=newest[1],
                    driver=newest[0],
                    is_partial=min(needs)[0] <= node.driver,
                )

    def _is_sure_to_start(self, load: Load) -> bool:
        if load.is_conditional or load.is_caught or not self._program.routes.could_start(load.module):
            return False
        route = self._trace(load)
        return route is not None and self.is_startup(route)

    def _in(self, link_map: LinkMap) -> Iterator[Kernels]:
        return filter(None, map(self._kernels, link_map.binaries))

    def _read(self, binary: Binary) -> Kernels | None:
        assert self._native.binaries
        if binary.elf is None and (why := self._native.binaries.problems.get(binary.path)):
            self.unread[binary] = why
        try:
            return read_kernels(self._native.binaries, binary)
        except MalformedBinary as problem:
            self.unread[binary] = str(problem)
            return None
