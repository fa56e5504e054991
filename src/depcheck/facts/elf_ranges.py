"""The parts of an ELF file that depcheck ever reads, so that a tree can drop the rest."""

from __future__ import annotations

from contextlib import suppress
from typing import BinaryIO

from depcheck.facts.binary_names import PYTHON_FUNCTIONS
from depcheck.facts.device_code import device_code
from depcheck.facts.elf import ElfFacts, Span
from depcheck.facts.elf_headers import data_sections, read_facts
from depcheck.facts.elf_reader import MalformedBinary, Reader
from depcheck.facts.elf_symbols import SymbolTable

_SMALLEST_GAP = 4096


def ranges_read(file: BinaryIO) -> list[Span]:
    """(offset, length) pairs, sorted and merged. For a malformed file, enough to find it malformed again."""
    reader = _RecordingReader(file)
    tables: list[Span] = [(0, min(reader.size, 64))]
    with suppress(MalformedBinary):
        facts = read_facts(reader)
        if isinstance(facts, ElfFacts):
            # Each of these is read by a check of its own, whether or not the others can be.
            with suppress(MalformedBinary):
                tables += SymbolTable(reader, facts).spans()
            with suppress(MalformedBinary):
                if facts.is_glibc_loader or SymbolTable(reader, facts).names_any(*PYTHON_FUNCTIONS):
                    tables += data_sections(reader) or []
            device_code(reader)
    return _merged([*tables, *reader.spans], reader.size)


class _RecordingReader(Reader):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.spans: set[Span] = set()

    def at(self, offset: int, length: int) -> bytes:
        data = super().at(offset, length)
        self.spans.add((offset, length))
        return data


def _merged(spans: list[Span], size: int) -> list[Span]:
    merged: list[Span] = []
    for offset, length in sorted(spans):
        start, end = offset, min(offset + length, size)
        if merged and start <= sum(merged[-1]) + _SMALLEST_GAP:
            start, end = merged[-1][0], max(end, sum(merged.pop()))
        if start < end:
            merged.append((start, end - start))
    return merged
