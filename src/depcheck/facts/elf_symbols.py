"""The symbols that an ELF file takes from others, and look-ups of those that it defines, through its hash table."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import mul

from depcheck import limits
from depcheck.facts.elf import ElfFacts, NeededVersion, Span
from depcheck.facts.elf_reader import MalformedBinary, Reader, Table, words

_WEAK, _EXPORTED_BINDINGS = 2, (1, 2, 10)  # STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE
_HIDDEN_VERSION = 0x8000
_POWERS_OF_33 = tuple(pow(33, power, 1 << 32) for power in range(1024))
_LONGEST_CHAIN = 256  # linkers aim for a handful
_MOST_TRIES = 64  # for each symbol, on average


class Symbol:
    """A name to look up, with the version that it must have."""

    __slots__ = ("_hash", "is_call", "name", "version")

    def __init__(self, name: bytes, version: NeededVersion | None = None, is_call: bool = False) -> None:
        self.name = name
        self.version = version
        self.is_call = is_call  # used only through the PLT, so the loader may put off binding it
        self._hash = 0

    def gnu_hash(self) -> int:
        self._hash = self._hash or _gnu_hash(self.name)
        return self._hash


class SymbolTable:
    """Every method raises MalformedBinary."""

    def __init__(self, reader: Reader, facts: ElfFacts) -> None:
        self._reader, self._facts = reader, facts
        order = "<" if facts.little_endian else ">"
        # Both layouts give the name, the binding and type, and the section.
        self._entry = struct.Struct(order + ("IBxH16x" if facts.bits == 64 else "I8xBxH"))
        self._version = struct.Struct(order + "H")
        self._strings = Table(reader, *facts.strings)
        self._index = _GnuHash(reader, facts) if facts.gnu_hash else _SysvHash(reader, facts)

    def imports(self) -> list[Symbol]:
        """The undefined symbols that loading or calling must bind: those that a relocation names, weak ones aside."""
        at_load, on_call = self._relocated
        found, name_bytes = [], 0
        for index in sorted(at_load | on_call):
            name, info, section = self._symbol(index)
            if not section and info >> 4 != _WEAK:
                version = self._facts.needed_versions.get(self._version_index(index) & ~_HIDDEN_VERSION)
                found.append(Symbol(self._strings.string(name), version, index not in at_load))
                if (name_bytes := name_bytes + len(found[-1].name)) > limits.ELF_DATA_BYTES:
                    raise MalformedBinary("the names of its symbols are too long")
        return found

    def defined_among(self, symbols: Sequence[Symbol]) -> list[Symbol]:
        candidates = self._index.candidates(symbols)
        tried = islice(candidates, _MOST_TRIES * len(symbols) + _LONGEST_CHAIN)
        found = dict.fromkeys(symbol for symbol, index in tried if self._defines(symbol, index))
        if next(candidates, None):
            raise MalformedBinary("its hash table does not tell its symbols apart")
        return list(found)

    def names_any(self, *names: bytes) -> bool:
        """Whether the string table holds one of these names. It is far quicker than `imports`."""
        tail = b""
        for chunk in self._reader.chunks(*self._strings.span):
            if any(name + b"\0" in tail + chunk for name in names):
                return True
            tail = chunk[-max(map(len, names)) :]
        return False

    def spans(self) -> list[Span]:
        """Every table that `imports` and `defined_among` read from."""
        relocations = (*self._facts.relocations, *self._facts.call_relocations)
        tables = (self._strings, self._symbols, self._versions)
        return [self._index.span, *(table.span for table in tables if table), *(entry[:2] for entry in relocations)]

    @cached_property
    def _relocated(self) -> tuple[set[int], set[int]]:
        return self._named_by(self._facts.relocations), self._named_by(self._facts.call_relocations)

    def _named_by(self, tables: Sequence[tuple[int, int, bool]]) -> set[int]:
        """The indices of the symbols in these relocations that can be undefined."""
        facts, end = self._facts, self._index.undefined_end
        shift = 32 if facts.bits == 64 else 8
        indices: set[int] = set()
        for offset, length, has_addends in tables:
            for chunk in self._reader.chunks(offset, length):
                infos = words(chunk, facts.bits, facts.little_endian)[1 :: 2 + has_addends]
                indices.update(info >> shift for info in set(filter((end << shift).__gt__, infos)))
                if len(indices) > limits.ELF_IMPORTS:
                    raise MalformedBinary(f"it refers to more than {limits.ELF_IMPORTS} symbols")
        return indices - {0}

    @cached_property
    def _count(self) -> int:
        """No header states it."""
        return self._index.count or max(set.union(*self._relocated), default=0) + 1

    @cached_property
    def _symbols(self) -> Table:
        return Table(self._reader, self._facts.symbols, self._count * self._entry.size)

    @cached_property
    def _versions(self) -> Table | None:
        offset = self._facts.symbol_versions
        return Table(self._reader, offset, self._count * self._version.size) if offset else None

    def _defines(self, symbol: Symbol, index: int) -> bool:
        name, info, section = self._symbol(index)
        if not section or info >> 4 not in _EXPORTED_BINDINGS or self._strings.string(name) != symbol.name:
            return False
        # As glibc's `check_match`: a definition without a version satisfies any reference.
        version, wanted = self._version_index(index), symbol.version
        if wanted is None:
            return version & ~_HIDDEN_VERSION <= 2 or not version & _HIDDEN_VERSION
        return version <= 1 or self._facts.defined_versions.get(version & ~_HIDDEN_VERSION, wanted.name) == wanted.name

    def _symbol(self, index: int) -> tuple[int, ...]:
        return self._entry.unpack(self._symbols.at(index * self._entry.size, self._entry.size))

    def _version_index(self, index: int) -> int:
        return int(self._version.unpack(self._versions.at(2 * index, 2))[0]) if self._versions else 1


class _GnuHash:
    """Covers the defined symbols, which come last. An empty table tells neither their order nor their number."""

    def __init__(self, reader: Reader, facts: ElfFacts) -> None:
        self._reader, self._facts = reader, facts
        buckets, self._first, bloom_words, self._shift = _words(reader, facts, facts.gnu_hash, 4)
        if not buckets or not bloom_words:
            raise MalformedBinary("its hash table is empty")
        self._bloom = _words(reader, facts, facts.gnu_hash + 16, bloom_words, facts.bits)
        buckets_at = facts.gnu_hash + 16 + bloom_words * facts.bits // 8
        self._buckets_span, self._chains_at = (buckets_at, buckets), buckets_at + 4 * buckets

    @cached_property
    def count(self) -> int:
        if not (last := max(self._buckets)):
            return 0
        for index in range(last, last + _LONGEST_CHAIN):
            if _words(self._reader, self._facts, self._chains_at + 4 * (index - self._first), 1)[0] & 1:
                return index + 1
        raise MalformedBinary("a hash chain has no end")

    @property
    def undefined_end(self) -> int:
        return self._first if self.count else 1 << 32

    @property
    def span(self) -> Span:
        return self._facts.gnu_hash, self._chains_at + 4 * len(self._chains) - self._facts.gnu_hash

    def candidates(self, symbols: Sequence[Symbol]) -> Iterator[tuple[Symbol, int]]:
        bloom, shift, bits, size = self._bloom, self._shift, self._facts.bits, len(self._bloom)
        for symbol in symbols:
            word = bloom[(hashed := symbol.gnu_hash()) // bits % size]
            if word >> hashed % bits & 1 and word >> (hashed >> shift) % bits & 1:
                start = self._buckets[hashed % len(self._buckets)]
                if start < self._first or not start:
                    continue
                # Each entry is a symbol's hash, and its lowest bit marks the last of the bucket.
                for at in range(start - self._first, min(start - self._first + _LONGEST_CHAIN, len(self._chains))):
                    stored = self._chains[at]
                    if stored | 1 == hashed | 1:
                        yield symbol, at + self._first
                    if stored & 1:
                        break
                else:
                    raise MalformedBinary("a hash chain has no end")

    @cached_property
    def _buckets(self) -> Sequence[int]:
        return _words(self._reader, self._facts, *self._buckets_span)

    @cached_property
    def _chains(self) -> Sequence[int]:
        return _words(self._reader, self._facts, self._chains_at, max(self.count - self._first, 0))


class _SysvHash:
    undefined_end = 1 << 32

    def __init__(self, reader: Reader, facts: ElfFacts) -> None:
        buckets, self.count = _words(reader, facts, facts.sysv_hash, 2) if facts.sysv_hash else (0, 0)
        self._buckets = _words(reader, facts, facts.sysv_hash + 8, buckets)
        self._chains = _words(reader, facts, facts.sysv_hash + 8 + 4 * buckets, self.count)
        self.span = (facts.sysv_hash, 4 * (2 + buckets + self.count))

    def candidates(self, symbols: Sequence[Symbol]) -> Iterator[tuple[Symbol, int]]:
        for symbol in symbols if self._buckets else ():
            index, steps = self._buckets[_sysv_hash(symbol.name) % len(self._buckets)], 0
            while index:
                if index >= self.count or (steps := steps + 1) > _LONGEST_CHAIN:
                    raise MalformedBinary("a hash chain has no end")
                yield symbol, index
                index = self._chains[index]


def _words(reader: Reader, facts: ElfFacts, offset: int, count: int, bits: int = 32) -> Sequence[int]:
    if count * bits // 8 > limits.ELF_DATA_BYTES:
        raise MalformedBinary("its hash table is too large")
    return words(reader.at(offset, count * bits // 8), bits, facts.little_endian)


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
