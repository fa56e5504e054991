"""Link every reached load, and collect what stops it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.facts.elf_reader import MalformedBinary
from depcheck.graph.program import Program
from depcheck.graph.routes import Route
from depcheck.model import Unchecked
from depcheck.native.binaries import Binaries, Binary
from depcheck.native.faults import (
    AbsentLibrary,
    AbsentSymbol,
    DamagedBinary,
    ExecutableStack,
    Fault,
    ForeignBinary,
    OldHeaders,
)
from depcheck.native.fingerprints import Fingerprints
from depcheck.native.loader import LinkMap, Loader, ProcessStart
from depcheck.native.loads import Load, LoadSearch, sketch, trace
from depcheck.native.neighbours import Neighbours
from depcheck.native.shipped import Shipped
from depcheck.native.symbols import (
    Unbound,
    defined_in,
    has_version,
    lacks_version_table,
    missing_versions,
    unbound_symbols,
    versioned_imports,
)
from depcheck.settings.native import is_base_library, is_driver

_VARIANT_SIMILARITY = 0.8
_ANOTHER_COPY = "another copy of the library may be loaded"


@dataclass(frozen=True)
class NativeCode:
    shipped: Shipped
    loads: Sequence[Load] = ()
    faults: Sequence[tuple[Fault, Route]] = ()
    unchecked: Sequence[Unchecked] = ()
    link_maps: Mapping[Load, Sequence[LinkMap]] = field(default_factory=dict)  # one for each file that may be meant
    loader: Loader | None = None  # None when binaries cannot be read
    binaries: Binaries | None = None


def analyse(environment: Environment, program: Program, start: ProcessStart, sieve: bool) -> NativeCode:
    shipped = Shipped(environment)
    if not environment.has_binaries or environment.python.platform != "linux":
        has_any = any(module.kind == "extension" and not module.is_stdlib for module in program.reached.values())
        if not has_any or any(entry.subject == "native code" for entry in environment.unchecked):
            return NativeCode(shipped)
        reason = (
            "only Linux binaries are read"
            if environment.has_binaries
            else "binaries were not fetched: add --fetch-native"
        )
        return NativeCode(shipped, unchecked=[Unchecked("native code", reason, area="binaries")])
    search = LoadSearch(program, shipped, sieve)
    loads = list(search.loads())
    binaries = Binaries(environment.tree, program.linker.store)
    loader = Loader(environment, binaries, start)
    linking = _Linking(environment, program, binaries, loader, search, loads)
    outcomes = {load: linking.faults(load) for load in loads}
    faults = [routed for found in outcomes.values() for fault in found if (routed := _routed(program, fault, outcomes))]
    essential = linking.unread_at_startup()
    unchecked = [Unchecked(path, why, path in essential, "binaries") for path, why in sorted(binaries.problems.items())]
    return NativeCode(shipped, loads, faults, unchecked, linking.link_maps, loader, binaries)


class _Linking:
    def __init__(
        self,
        environment: Environment,
        program: Program,
        binaries: Binaries,
        loader: Loader,
        search: LoadSearch,
        loads: Sequence[Load],
    ) -> None:
        self._program, self._binaries, self._loader, self._shipped = program, binaries, loader, search.shipped
        self._plain = {load: [loader.load(root) for root in self._roots(load)] for load in loads}
        plain_maps = [(load, link_map) for load, maps in self._plain.items() for link_map in maps]
        self._neighbours = Neighbours(environment, program, loader, binaries, search, plain_maps)
        self._fingerprints = Fingerprints(environment, binaries)
        self._unbound: dict[tuple[Binary, ...], list[Unbound]] = {}
        self.link_maps: dict[Load, list[LinkMap]] = {}  # filled in by `faults`

    def faults(self, load: Load) -> list[Fault]:
        """Of the file that fares best, when several may be meant."""
        if load.name and not self._plain[load]:
            return list(self._bare_name_faults(load, load.name))
        attempts = [self._attempt(load, link_map) for link_map in self._plain[load] if link_map.binaries]
        self.link_maps[load] = [link_map for link_map, _, _ in attempts]
        outcomes: list[list[Fault]] = []
        for link_map, guessed, faults in sorted(attempts, key=lambda attempt: _weight(attempt[2])):
            if not _weight(fault for fault in faults if not fault.doubt) and all(map(self._is_opaque, link_map.absent)):
                faults += self._symbol_faults(load, link_map, guessed)
                faults += self._header_faults(load, link_map)
            if not _weight(faults):
                return faults
            outcomes.append(faults)
        return min(outcomes, key=_weight, default=[])

    def unread_at_startup(self) -> set[str]:
        """The binaries that start-up is sure to load, and that could not be read."""
        problems, found = self._binaries.problems, set[str]()
        for load, maps in self._plain.items() if problems else ():
            used = ((*link_map.binaries, *link_map.by_name.values()) for link_map in maps)
            unread = [{one.path for one in each if one.path in problems and not one.is_left_out} for each in used]
            if unread and all(unread) and not all(paths <= found for paths in unread):
                route = trace(self._program, load)
                if route and (route.when, route.exposure) == ("startup", "open"):
                    found.update(*unread)
        return found

    def _roots(self, load: Load) -> list[Binary]:
        if load.name:
            return [] if is_driver(load.name) else list(filter(None, [self._loader.find(load.name)]))
        return list(dict.fromkeys(filter(None, map(self._binaries.at, load.paths))))

    def _bare_name_faults(self, load: Load, name: str) -> Iterator[Fault]:
        if is_driver(name) or not (self._is_opaque(name) or self._neighbours.loaded_earlier(load, name)):
            yield self._absent(load, LinkMap(), name, None, self._neighbours.nearby(name))

    def _attempt(self, load: Load, link_map: LinkMap) -> tuple[LinkMap, set[Binary], list[Fault]]:
        """The link map, the libraries in it that only may be found, and the faults that need no symbol to tell."""
        root, guessed = link_map.binaries[0], dict[str, Binary]()
        if self._loader.is_foreign(root):
            built_for = root.elf.machine if root.elf else str(root.other_system)
            return link_map, set(), [ForeignBinary(load=load, binary=root, link_map=link_map, built_for=built_for)]

        def otherwise(name: str) -> Binary | None:
            found = self._neighbours.loaded_earlier(load, name)
            if found is None and (found := self._neighbours.nearby(name)):
                guessed[name] = found
            return found

        if not all(map(is_driver, link_map.absent)):
            link_map = self._loader.load(root, otherwise)
        absent = [name for name in (*link_map.absent, *guessed) if is_driver(name) or not self._is_opaque(name)]
        faults: list[Fault] = [
            self._absent(load, link_map, name, link_map.first_to_need(name), guessed.get(name)) for name in absent
        ]
        return link_map, set(guessed.values()), [*faults, *self._refused(load, link_map)]

    def _refused(self, load: Load, link_map: LinkMap) -> Iterator[Fault]:
        """The files that the loader finds, and will not map."""
        for binary in link_map.binaries:
            needs_stack = binary.elf and binary.elf.needs_executable_stack
            if not binary.damage and not (needs_stack and self._loader.glibc.refuses_executable_stack):
                continue
            is_found = any(binary in plain.binaries for plain in self._plain[load])
            names = (name for name, library in link_map.by_name.items() if library is binary)
            has_twin = any(other is not binary for name in names for other in self._neighbours.namesakes(name))
            is_sure = binary is link_map.binaries[0] or (is_found and not has_twin)
            doubt = None if is_sure else _ANOTHER_COPY
            if binary.damage:
                yield DamagedBinary(load=load, binary=binary, link_map=link_map, damage=binary.damage, doubt=doubt)
            else:
                yield ExecutableStack(load=load, binary=binary, link_map=link_map, doubt=doubt)

    def _absent(
        self, load: Load, link_map: LinkMap, name: str, binary: Binary | None, nearby: Binary | None
    ) -> AbsentLibrary:
        doubt = None
        if nearby:
            doubt = f"{nearby.path} would serve, if a start script or other code makes it available first"
        elif folder := self._loader.relative_folder:
            doubt = f"LD_LIBRARY_PATH has the relative entry {folder}, and the program may start in another folder"
        elif not self._loader.knows_system:
            doubt = "the system that will run it was not scanned, and may supply it"
        return AbsentLibrary(load=load, binary=binary, link_map=link_map, name=name, doubt=doubt)

    def _is_opaque(self, name: str) -> bool:
        """Whether a library will be there at run time, though we cannot read it."""
        return is_driver(name) or (not self._loader.knows_system and is_base_library(name))

    def _header_faults(self, load: Load, link_map: LinkMap) -> Iterator[OldHeaders]:
        """Another package's library runs its own set-up in its own import, and is judged there."""
        own = self._shipped.by(load.module.owner) if load.module.owner else []
        for binary in link_map.binaries:
            if binary.path in own and (fingerprint := self._fingerprints.of(binary)):
                yield OldHeaders(load=load, binary=binary, link_map=link_map, fingerprint=fingerprint)

    def _symbol_faults(self, load: Load, link_map: LinkMap, guessed: set[Binary]) -> Iterator[AbsentSymbol]:
        for binary in link_map.binaries:
            with suppress(MalformedBinary):  # it is listed as unchecked
                faults = self._version_faults(load, link_map, binary) or [
                    *self._unbound_faults(load, link_map, binary),
                    *self._versionless_faults(load, link_map, binary),
                ]
                for fault in faults:
                    rests_on_a_guess = guessed and (binary in guessed or fault.provider in (None, *guessed))
                    yield (replace(fault, doubt=_ANOTHER_COPY) if rests_on_a_guess else fault)

    def _version_faults(self, load: Load, link_map: LinkMap, binary: Binary) -> list[AbsentSymbol]:
        return [
            AbsentSymbol(
                load=load, binary=binary, link_map=link_map, name=version.name, is_version=True, provider=library
            )
            for version, library in missing_versions(binary, link_map)
            if not any(has_version(other, version) for other in self._neighbours.namesakes(version.library))
        ]

    def _versionless_faults(self, load: Load, link_map: LinkMap, binary: Binary) -> Iterator[AbsentSymbol]:
        """Where a symbol with a version is first found in the library that it names, and that has no versions."""
        if binary.elf is None:
            return
        for name in sorted({version.library for version in binary.elf.needed_versions.values()}):
            library = link_map.by_name.get(name)
            if not library or not all(map(lacks_version_table, (library, *self._neighbours.namesakes(name)))):
                continue
            if not self._loader.glibc.aborts_without_versions:
                return
            order = (*self._loader.process.binaries, *self._neighbours.global_libraries, *link_map.binaries)
            wanted = versioned_imports(self._binaries, binary, name)
            suppliers = self._suppliers(wanted, order)
            met = [symbol for symbol in wanted if suppliers.get(symbol.name) is library]
            if symbol := min(met, key=lambda each: each.is_call, default=None):
                yield replace(self._absent_symbol(load, link_map, binary, symbol), provider=library, aborts=True)

    def _unbound_faults(self, load: Load, link_map: LinkMap, binary: Binary) -> Iterator[AbsentSymbol]:
        scope = tuple(dict.fromkeys([binary, *self._loader.process.binaries, *link_map.reach(binary)]))
        if binary.elf is None or any(library.elf is None for library in (*scope, *link_map.binaries)):
            return
        # Most symbols are bound by a binary's own needs, which are the same in every load, and so looked up once.
        if scope not in self._unbound:
            self._unbound[scope] = unbound_symbols(self._binaries, binary, scope)
        pending = [symbol for symbol in self._unbound[scope] if self._can_judge(symbol, link_map)]
        if not pending:
            return
        if len(pending) > limits.ELF_MISSING_SYMBOLS:
            del pending[limits.ELF_MISSING_SYMBOLS :]
            self._binaries.problems[binary.path] = f"only its first {len(pending)} unbound symbols were followed up"
        namesakes = (other for name in link_map.by_name for other in self._neighbours.namesakes(name))
        others = [*link_map.binaries, *self._neighbours.global_libraries, *namesakes]
        suppliers = self._suppliers(pending, (other for other in others if other not in scope))
        pending = [symbol for symbol in pending if symbol.name not in suppliers]
        possible = self._neighbours.possible_suppliers(load, binary, binary.elf.needed)
        suppliers = self._suppliers(pending, (other for other in possible if other not in scope))
        for symbol in pending:
            supplier = suppliers.get(symbol.name)
            yield replace(
                self._absent_symbol(load, link_map, binary, symbol),
                provider=self._provider(symbol, link_map, scope),
                is_pythons=_is_pythons(symbol.name),
                doubt=f"{supplier.name} has it, and other code may load that first" if supplier else None,
            )

    def _absent_symbol(self, load: Load, link_map: LinkMap, binary: Binary, symbol: Unbound) -> AbsentSymbol:
        may_wait = symbol.is_call and binary.elf is not None and not binary.elf.binds_now
        version = symbol.version.name if symbol.version else None
        found = AbsentSymbol(load=load, binary=binary, link_map=link_map, name=symbol.name, version=version)
        return replace(found, is_lazy=may_wait and self._neighbours.is_loaded_lazily(load, binary))

    def _can_judge(self, symbol: Unbound, link_map: LinkMap) -> bool:
        """False when the symbol may be in something that we cannot read."""
        if _is_pythons(symbol.name):
            return self._loader.interpreter is not None and not self._loader.process.absent
        if symbol.version:
            return symbol.version.library in link_map.by_name
        return symbol.kin is not None or (self._loader.knows_system and not link_map.absent)

    def _provider(self, symbol: Unbound, link_map: LinkMap, scope: Sequence[Binary]) -> Binary | None:
        if symbol.version:
            return link_map.by_name[symbol.version.library]
        return None if symbol.kin is None else scope[symbol.kin]

    def _suppliers(self, symbols: list[Unbound], libraries: Iterable[Binary]) -> dict[str, Binary]:
        found: dict[str, Binary] = {}
        for library in dict.fromkeys(libraries) if symbols else ():
            if library.elf and (symbols := [symbol for symbol in symbols if symbol.name not in found]):
                with suppress(MalformedBinary):
                    found.update(dict.fromkeys(defined_in(self._binaries, library, symbols), library))
        return found


def _is_pythons(symbol: str) -> bool:
    return re.match(r"_?Py[A-Z_]", symbol) is not None


def _weight(faults: Iterable[Fault]) -> int:
    """How far a load is from working. A driver's absence does not count."""
    weights = {ForeignBinary: 1 << 40, AbsentLibrary: 1 << 20, DamagedBinary: 1 << 20}
    return sum(
        weights.get(type(fault), 1)
        for fault in faults
        if not (isinstance(fault, AbsentLibrary) and is_driver(fault.name))
    )


def _routed(program: Program, fault: Fault, outcomes: Mapping[Load, list[Fault]]) -> tuple[Fault, Route] | None:
    """None when the load never runs in this environment."""
    load = fault.load
    if isinstance(fault, AbsentLibrary) and (is_driver(fault.name) or load.is_caught or load.is_deferred):
        return fault, sketch(program, load)
    if isinstance(fault, DamagedBinary) and fault.damage.refusal is None:
        # A signal passes every handler, as SystemExit passes the usual ones.
        load = replace(load, opening=load.opening and replace(load.opening, caught=False))
        return (fault, route) if (route := trace(program, load, "SystemExit")) else None
    route = trace(program, load, fault.fingerprint.exception if isinstance(fault, OldHeaders) else None)
    if route and route.exposure != "open" and isinstance(fault, AbsentSymbol) and not fault.doubt:
        # A package may ship one build for each torch or CUDA, and try them in turn.
        working = (other for other, faults in outcomes.items() if _are_variants(load, other) and not _weight(faults))
        if variant := next((other for other in working if _is_optional(trace(program, other))), None):
            name = posixpath.basename(variant.paths[0])
            fault = replace(fault, doubt=f"the package may use {name} instead, which does load")
    return (fault, route) if route else None


def _is_optional(route: Route | None) -> bool:
    return route is None or route.exposure != "open"


def _are_variants(one: Load, other: Load) -> bool:
    if not one.paths or not other.paths or one.module.owner is not other.module.owner:
        return False
    first, second = (posixpath.basename(load.paths[0]).partition(".")[0] for load in (one, other))
    return SequenceMatcher(None, first, second).ratio() >= _VARIANT_SIMILARITY
