"""The symbols that an ELF file takes from others, and look-ups of those that it defines, through its hash table."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import mul

from depcheck import limits
from depcheck.facts.elf import ElfFacts, NeededVersion, Span
from depcheck.facts.elf_reader import MalformedBinary, Reader, words

_WEAK, _EXPORTED_BINDINGS = 2, (1, 2, 10)  # STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE
_HIDDEN_VERSION = 0x8000
_POWERS_OF_33 = tuple(pow(33, power, 1 << 32) for power in range(1024))
_LONGEST_CHAIN = 1000  # linkers aim for a handful


class Symbol:
    """A name to look up, with the version that it must have."""

    __slots__ = ("gnu_hash", "is_call", "name", "version")

    def __init__(self, name: bytes, version: NeededVersion | None = None, is_call: bool = False) -> None:
        self.name = name
        self.version = version
        self.is_call = is_call  # used only through the PLT, so the loader may put off binding it
        self.gnu_hash = _gnu_hash(name)


class SymbolTable:
    """Every method raises MalformedBinary."""

    def __init__(self, reader: Reader, facts: ElfFacts) -> None:
        self._reader, self._facts = reader, facts
        self._order = "<" if facts.little_endian else ">"
        # Both layouts give the name, the binding and type, and the section.
        self._entry = struct.Struct(self._order + ("IBxH16x" if facts.bits == 64 else "I8xBxH"))

    def imports(self) -> list[Symbol]:
        """The undefined symbols that loading or calling must bind: those that a relocation names, weak ones aside."""
        at_load, on_call = self._named_by(self._facts.relocations), self._named_by(self._facts.call_relocations)
        found, name_bytes = [], 0
        for index in sorted(at_load | on_call):
            name, binding, section = self._symbol(index)
            if not section and binding != _WEAK:
                version = self._facts.needed_versions.get(self._version_index(index) & ~_HIDDEN_VERSION)
                found.append(Symbol(self._reader.string(self._facts.strings, name), version, index not in at_load))
                if (name_bytes := name_bytes + len(found[-1].name)) > limits.ELF_DATA_BYTES:
                    raise MalformedBinary("the names of its symbols are too long")
        return found

    def defined_among(self, symbols: Sequence[Symbol]) -> list[Symbol]:
        if self._facts.gnu_hash:
            _, bloom, shift = self._gnu_header
            bits, size = self._facts.bits, len(bloom)
            likely = [
                symbol
                for symbol in symbols
                if (word := bloom[(hashed := symbol.gnu_hash) // bits % size]) >> hashed % bits & 1
                and word >> (hashed >> shift) % bits & 1
            ]
            return [symbol for symbol in likely if self._defines(symbol, self._gnu_chain(symbol.gnu_hash))]
        if self._facts.sysv_hash:
            return [symbol for symbol in symbols if self._defines(symbol, self._sysv_chain(symbol.name))]
        return []

    def spans(self) -> list[Span]:
        """Every table that `imports` and `defined_among` read from."""
        facts = self._facts
        relocations = (*facts.relocations, *facts.call_relocations)
        count, spans = max(self._named_by(relocations), default=0) + 1, [facts.strings]
        if facts.gnu_hash:
            first, buckets = self._gnu_header[0], self._gnu_buckets
            end = max([first, *(index + 1 for index, _ in self._gnu_run(max(buckets)))])
            spans.append((facts.gnu_hash, self._gnu_chains + 4 * (end - first) - facts.gnu_hash))
            count = max(count, end)
        elif facts.sysv_hash:
            buckets, chains = self._sysv_table
            spans.append((facts.sysv_hash, 4 * (2 + len(buckets) + len(chains))))
            count = max(count, len(chains))
        spans.append((facts.symbols, count * self._entry.size))
        spans += [(facts.symbol_versions, 2 * count)] if facts.symbol_versions else []
        return spans + [(offset, length) for offset, length, _ in relocations]

    def _named_by(self, tables: Sequence[tuple[int, int, bool]]) -> set[int]:
        """The indices of the symbols in these relocations that can be undefined."""
        facts = self._facts
        # A GNU hash table covers the defined symbols, which come last. An empty one tells nothing of the order.
        end = self._gnu_header[0] if facts.gnu_hash and any(self._gnu_buckets) else 1 << 32
        indices: set[int] = set()
        for offset, length, has_addends in tables:
            for chunk in self._reader.chunks(offset, length):
                infos = set(words(chunk, facts.bits, facts.little_endian)[1 :: 2 + has_addends])
                indices |= {index for info in infos if 0 < (index := info >> (32 if facts.bits == 64 else 8)) < end}
                if len(indices) > limits.ELF_IMPORTS:
                    raise MalformedBinary(f"it refers to more than {limits.ELF_IMPORTS} symbols")
        return indices

    def _defines(self, symbol: Symbol, candidates: Iterator[int]) -> bool:
        for index in candidates:
            name, binding, section = self._symbol(index)
            if (
                section
                and binding in _EXPORTED_BINDINGS
                and self._reader.string(self._facts.strings, name) == symbol.name
                and self._has_version(index, symbol.version)
            ):
                return True
        return False

    def _has_version(self, index: int, wanted: NeededVersion | None) -> bool:
        """As glibc's `check_match`: a definition without a version satisfies any reference."""
        version = self._version_index(index)
        if wanted is None:
            return version & ~_HIDDEN_VERSION <= 2 or not version & _HIDDEN_VERSION
        return version <= 1 or self._facts.defined_versions.get(version & ~_HIDDEN_VERSION, wanted.name) == wanted.name

    def _symbol(self, index: int) -> tuple[int, int, int]:
        entry = self._reader.at(self._facts.symbols + index * self._entry.size, self._entry.size)
        name, info, section = self._entry.unpack(entry)
        return name, info >> 4, section

    def _version_index(self, index: int) -> int:
        table = self._facts.symbol_versions
        return int(struct.unpack(self._order + "H", self._reader.at(table + 2 * index, 2))[0]) if table else 1

    def _words(self, offset: int, count: int, bits: int = 32) -> Sequence[int]:
        return words(self._reader.at(offset, count * bits // 8), bits, self._facts.little_endian)

    @cached_property
    def _gnu_header(self) -> tuple[int, Sequence[int], int]:
        """The first symbol that the table covers, its Bloom filter, and the filter's shift."""
        buckets, first, bloom_words, shift = self._words(self._facts.gnu_hash, 4)
        if not buckets or not bloom_words:
            raise MalformedBinary("its hash table is empty")
        return first, self._words(self._facts.gnu_hash + 16, bloom_words, self._facts.bits), shift

    @cached_property
    def _gnu_buckets(self) -> Sequence[int]:
        offset = self._facts.gnu_hash + 16 + len(self._gnu_header[1]) * self._facts.bits // 8
        return self._words(offset, self._words(self._facts.gnu_hash, 1)[0])

    @cached_property
    def _gnu_chains(self) -> int:
        return self._facts.gnu_hash + 16 + len(self._gnu_header[1]) * self._facts.bits // 8 + 4 * len(self._gnu_buckets)

    def _gnu_chain(self, hashed: int) -> Iterator[int]:
        start = self._gnu_buckets[hashed % len(self._gnu_buckets)]
        return (index for index, stored in self._gnu_run(start) if stored | 1 == hashed | 1)

    def _gnu_run(self, start: int) -> Iterator[tuple[int, int]]:
        """The symbols of one bucket with their hashes, whose lowest bit marks the last."""
        if not start:
            return
        base, unpack = self._gnu_chains - 4 * self._gnu_header[0], struct.Struct(self._order + "I").unpack
        for index in range(start, start + _LONGEST_CHAIN):
            (stored,) = unpack(self._reader.at(base + 4 * index, 4))
            yield index, stored
            if stored & 1:
                return
        raise MalformedBinary("a hash chain has no end")

    @cached_property
    def _sysv_table(self) -> tuple[Sequence[int], Sequence[int]]:
        offset = self._facts.sysv_hash
        buckets, chains = self._words(offset, 2)
        if not buckets:
            raise MalformedBinary("its hash table is empty")
        return self._words(offset + 8, buckets), self._words(offset + 8 + 4 * buckets, chains)

    def _sysv_chain(self, name: bytes) -> Iterator[int]:
        buckets, chains = self._sysv_table
        index = buckets[_sysv_hash(name) % len(buckets)]
        for _ in range(_LONGEST_CHAIN):
            if not index:
                return
            if index >= len(chains):
                break
            yield index
            index = chains[index]
        raise MalformedBinary("a hash chain has no end")


def _gnu_hash(name: bytes) -> int:
    """`h = h * 33 + c` from 5381, as a polynomial so that the loop runs in C."""
    hashed, step = 5381, len(_POWERS_OF_33) - 1
    for start in range(0, len(name), step):
        part = name[start : start + step]
        hashed = hashed * _POWERS_OF_33[len(part)] + sum(map(mul, part[::-1], _POWERS_OF_33)) & 0xFFFFFFFF
    return hashed


def _sysv_hash(name: bytes) -> int:
    hashed = 0
    for byte in name:
        hashed = (hashed << 4) + byte
        hashed = (hashed ^ (hashed & 0xF0000000) >> 24) & 0x0FFFFFFF
    return hashed
