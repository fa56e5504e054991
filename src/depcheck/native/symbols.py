"""The symbols and symbol versions of one binary that its load leaves unbound."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import msgspec

from depcheck.facts.cpp_names import qualified_name
from depcheck.facts.elf import NeededVersion
from depcheck.facts.elf_reader import text
from depcheck.facts.elf_symbols import Symbol, SymbolTable
from depcheck.native.binaries import Binaries, Binary
from depcheck.native.loader import LinkMap

_SHORTEST_C_PREFIX = 4  # "nccl" is a family; the "cu" of cuInit and cudaMalloc is not


class Unbound(msgspec.Struct, frozen=True, array_like=True):
    name: str
    version: NeededVersion | None
    is_call: bool
    # The place in the scope of the library that binds the most similar symbol, and so should have had this one.
    kin: int | None


def unbound_symbols(binaries: Binaries, binary: Binary, scope: Sequence[Binary]) -> list[Unbound]:
    """What no library in the scope defines. Raises MalformedBinary."""
    digests = (binary.digest, *(library.digest for library in scope))
    return binaries.store.memo("unbound", digests, list[Unbound], lambda: _unbound(binaries, binary, scope))


def defined_in(binaries: Binaries, library: Binary, wanted: Sequence[Unbound]) -> set[str]:
    """The names among these that a library defines. Raises MalformedBinary."""

    def look_up() -> set[str]:
        with binaries.reading(library) as file:
            found = SymbolTable(*file).defined_among(
                [Symbol(symbol.name.encode(), symbol.version) for symbol in wanted]
            )
        return {text(symbol.name) for symbol in found}

    inputs = (library.digest, *(f"{symbol.name}@{symbol.version}" for symbol in wanted))
    return binaries.store.memo("defined", inputs, set[str], look_up)


def missing_versions(binary: Binary, link_map: LinkMap) -> Iterator[tuple[NeededVersion, Binary]]:
    """The loader checks these before any symbol. It only warns of a library that has no versions at all."""
    for version in binary.elf.needed_versions.values() if binary.elf else ():
        library = link_map.by_name.get(version.library)
        if library and not version.weak and not has_version(library, version):
            yield version, library


def has_version(library: Binary, version: NeededVersion) -> bool:
    defined = library.elf.defined_versions if library.elf else {}
    return not defined or version.name in defined.values()


def lacks_version_table(library: Binary) -> bool:
    """A library that only uses versions, as any that calls the C library does, has the table too."""
    return library.elf is not None and not library.elf.defined_versions and not library.elf.needed_versions


def versioned_imports(binaries: Binaries, binary: Binary, library: str) -> list[Unbound]:
    """The symbols that a binary wants from a library, with a version. Raises MalformedBinary."""
    with binaries.reading(binary) as file:
        imports = SymbolTable(*file).imports()
    wanted = (symbol for symbol in imports if symbol.version and symbol.version.library == library)
    return [Unbound(text(symbol.name), symbol.version, symbol.is_call, None) for symbol in wanted]


def _unbound(binaries: Binaries, binary: Binary, scope: Sequence[Binary]) -> list[Unbound]:
    with binaries.reading(binary) as file:
        imports = SymbolTable(*file).imports()
    # Binaries take much the same symbols from the same few libraries.
    in_scope = set(scope)
    fresh = [symbol for symbol in imports if binaries.definers.get((symbol.name, symbol.version)) not in in_scope]
    if len(_bind(binaries, fresh, scope)) == len(fresh):
        return []
    bound = _bind(binaries, imports, scope)
    pending = [symbol for symbol in imports if symbol not in bound]
    kin = dict(_kin((symbol.name for symbol in pending), [(symbol.name, place) for symbol, place in bound.items()]))
    return [Unbound(text(symbol.name), symbol.version, symbol.is_call, kin.get(symbol.name)) for symbol in pending]


def _bind(binaries: Binaries, pending: list[Symbol], scope: Sequence[Binary]) -> dict[Symbol, int]:
    """The place of the first library that defines each symbol. The scope starts with the binary that needs them."""
    bound: dict[Symbol, int] = {}
    for place, library in enumerate(scope):
        if place and pending:
            with binaries.reading(library) as file:
                found = SymbolTable(*file).defined_among(pending)
            bound.update(dict.fromkeys(found, place))
            binaries.definers.update({(symbol.name, symbol.version): library for symbol in found})
            pending = [symbol for symbol in pending if symbol not in bound] if found else pending
    return bound


def _kin(names: Iterable[bytes], bound: list[tuple[bytes, int]]) -> Iterator[tuple[bytes, int]]:
    families = sorted((_family(name), place) for name, place in bound)
    for name in names:
        family = _family(name)
        middle = bisect(families, (family, 0))
        neighbours = families[max(middle - 1, 0) : middle + 1]
        shared, place = max(((_shared_length(family, other), at) for other, at in neighbours), default=(0, 0))
        if shared >= (family.find("::") + 2 if "::" in family else _SHORTEST_C_PREFIX) and family:
            yield name, place


def _shared_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _family(name: bytes) -> str:
    """A form in which related symbols sort side by side. Empty for the C++ library's, which many binaries copy."""
    symbol = text(name)
    return "".join(f"{part}::" for part in qualified_name(symbol)) if symbol.startswith("_Z") else symbol
