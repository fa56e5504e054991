"""Parse an ELF file's headers and dynamic segment with pyelftools' structures.

Like the loader, this goes by program headers, so a binary without section headers reads the same. `ELFFile` is not
used: it builds an object for each section and symbol that it passes, which takes seconds on one large library.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from elftools.construct import ConstructError
from elftools.elf.structs import ELFStructs

from depcheck import limits
from depcheck.facts.elf import ElfFacts, NeededVersion, NotElf, Span
from depcheck.facts.elf_reader import MalformedBinary, Reader, Table, UnloadableBinary, text

_OTHER_SYSTEMS = {b"\xcf\xfa\xed\xfe": "macOS", b"\xca\xfe\xba\xbe": "macOS", b"MZ": "Windows"}
_MACHINES = {"EM_386": "i686", "EM_S390": "s390x", "EM_RISCV": "riscv64", "EM_LOONGARCH": "loongarch64"}
_DATA_SECTIONS = (b".rodata", b".data", b".lrodata", b".ldata")
_DF_BIND_NOW, _DF_1_NOW, _DF_1_NODEFLIB = 0x8, 0x1, 0x800
_VER_FLG_WEAK = 0x2
_PF_X = 0x1
_EXECUTABLE_STACK_BY_DEFAULT = ("EM_X86_64", "EM_386")  # for a file that does not say
_LFS_POINTER = b"version https://git-lfs"
_PATH_MAX = _PAGE_BYTES = 4096


def read_facts(reader: Reader) -> ElfFacts | NotElf:
    """Raises MalformedBinary."""
    start = reader.at(0, min(reader.size, len(_LFS_POINTER)))
    if not start.startswith(b"\x7fELF"):
        systems = (system for magic, system in _OTHER_SYSTEMS.items() if start.startswith(magic))
        return NotElf(next(systems, None), start == _LFS_POINTER)
    return _Headers(reader).facts()


def data_sections(reader: Reader) -> list[Span] | None:
    """Where constants and initialised data are. None when section headers were stripped, or the data is too large."""
    spans = _Headers(reader).sections(_DATA_SECTIONS)
    return spans if spans and sum(length for _, length in spans) <= limits.ELF_DATA_BYTES else None


def sections_named(reader: Reader, name: bytes) -> list[Span]:
    """Empty also when section headers were stripped."""
    return _Headers(reader).sections((name,))


@cache
def _structures(bits: int, little_endian: bool) -> Any:
    structures = ELFStructs(little_endian, bits)
    structures.create_basic_structs()
    structures.create_advanced_structs()
    return structures


class _Headers:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        if reader.size < 64:
            raise UnloadableBinary("it is cut short inside its header", "file too short")
        word_size, byte_order = reader.at(4, 2)
        if word_size not in (1, 2) or byte_order not in (1, 2):
            raise MalformedBinary("its header names no word size or byte order")
        self._bits, self._little_endian = 32 * word_size, byte_order == 1
        self._structures = _structures(self._bits, self._little_endian)
        self._header = self._parse("Elf_Ehdr", 0)
        self._loaded: list[Any] = []
        self._needs_executable_stack = self._header.e_machine in _EXECUTABLE_STACK_BY_DEFAULT
        self._tags: dict[str, list[int]] = defaultdict(list)

    def facts(self) -> ElfFacts:
        self._read_segments()
        strings = Table(self._reader, self._offset("DT_STRTAB"), self._value("DT_STRSZ"))

        def names(tag: str) -> tuple[str, ...]:
            return tuple(_name(strings, index) for index in self._tags[tag])

        rpath, runpath = self._folders(strings, "DT_RPATH"), self._folders(strings, "DT_RUNPATH")
        soname = names("DT_SONAME")
        flags, more_flags = self._value("DT_FLAGS"), self._value("DT_FLAGS_1")
        calls = (self._offset("DT_JMPREL"), self._value("DT_PLTRELSZ"), self._value("DT_PLTREL") == 7)  # DT_RELA
        return ElfFacts(
            machine=self._machine(),
            bits=self._bits,
            little_endian=self._little_endian,
            soname=soname[-1] if soname else None,
            needed=names("DT_FILTER") + names("DT_NEEDED"),
            rpath=() if runpath else rpath,
            runpath=runpath or None,
            binds_now=bool(self._tags["DT_BIND_NOW"] or flags & _DF_BIND_NOW or more_flags & _DF_1_NOW),
            skips_default_folders=bool(more_flags & _DF_1_NODEFLIB),
            needs_executable_stack=self._needs_executable_stack,
            needed_versions=dict(self._needed_versions(strings)),
            defined_versions=dict(self._defined_versions(strings)),
            strings=strings.span,
            symbols=self._offset("DT_SYMTAB"),
            symbol_versions=self._offset("DT_VERSYM"),
            gnu_hash=self._offset("DT_GNU_HASH"),
            sysv_hash=self._offset("DT_HASH"),
            relocations=tuple(self._relocations(calls[:2])),
            call_relocations=(calls,) if calls[0] else (),
        )

    def sections(self, prefixes: tuple[bytes, ...]) -> list[Span]:
        header = self._header
        # The loader reads no section header, so a file that is cut after its segments still loads.
        is_cut = header.e_shoff + header.e_shnum * header.e_shentsize > self._reader.size
        if not header.e_shoff or header.e_shstrndx >= header.e_shnum or is_cut:
            return []
        sections = self._table("Elf_Shdr", header.e_shoff, header.e_shnum)
        names = Table(self._reader, sections[header.e_shstrndx].sh_offset, sections[header.e_shstrndx].sh_size)
        return [
            (section.sh_offset, section.sh_size)
            for section in sections
            if section.sh_type == "SHT_PROGBITS" and names.string(section.sh_name).startswith(prefixes)
        ]

    def _read_segments(self) -> None:
        if self._header.e_type not in ("ET_DYN", "ET_EXEC"):
            raise UnloadableBinary("it is not a shared library", "only ET_DYN and ET_EXEC can be loaded")
        if self._header.e_phoff + self._header.e_phnum * self._header.e_phentsize > self._reader.size:
            raise UnloadableBinary("it is cut short inside its headers", "cannot read file data")
        segments = self._table("Elf_Phdr", self._header.e_phoff, self._header.e_phnum)
        self._loaded = [segment for segment in segments if segment.p_type == "PT_LOAD"]
        stated = max((segment.p_offset + segment.p_filesz for segment in self._loaded), default=0)
        if stated > self._reader.size:
            problem = f"it is cut short, at {self._reader.size} of at least {stated} bytes"
            lacks_a_page = self._reader.size <= (stated - 1) // _PAGE_BYTES * _PAGE_BYTES
            # The rest of a page that is cut reads as zeros, which may go unnoticed.
            raise UnloadableBinary(problem, None) if lacks_a_page else MalformedBinary(problem)
        for segment in segments:
            if segment.p_type == "PT_GNU_STACK":
                self._needs_executable_stack = bool(segment.p_flags & _PF_X)
        dynamic = [segment for segment in segments if segment.p_type == "PT_DYNAMIC"]
        if not dynamic:
            raise UnloadableBinary("it has no dynamic segment", "object file has no dynamic section")
        start, step = self._file_offset(dynamic[-1].p_vaddr), self._structures.Elf_Dyn.sizeof()
        for index in range(limits.ELF_ENTRIES):
            entry = self._parse("Elf_Dyn", start + index * step)
            if entry.d_tag == "DT_NULL":
                return
            self._tags[entry.d_tag].append(entry.d_val)
        raise MalformedBinary("its dynamic segment has no end")

    def _folders(self, strings: Table, tag: str) -> tuple[str, ...]:
        folders = text(strings.string(self._value(tag))).split(":") if self._tags[tag] else []
        if len(folders := list(dict.fromkeys(folders))) > limits.ELF_SEARCH_FOLDERS:
            raise MalformedBinary(f"it names more than {limits.ELF_SEARCH_FOLDERS} folders to search")
        return tuple(folders)

    def _relocations(self, calls: Span) -> Iterator[tuple[int, int, bool]]:
        for kind, fields in (("DT_RELA", 3), ("DT_REL", 2)):
            if offset := self._offset(kind):
                end = offset + self._value(f"{kind}SZ")
                if end == sum(calls):  # some linkers count the PLT's relocations in this table too
                    end = calls[0]
                # The first ones, and nearly all of a large library's, are relative and name no symbol.
                start = min(end, offset + self._value(f"{kind}COUNT") * fields * self._bits // 8)
                yield start, end - start, fields == 3

    def _needed_versions(self, strings: Table) -> Iterator[tuple[int, NeededVersion]]:
        seen = 0
        for offset, library in self._chain("Elf_Verneed", self._offset("DT_VERNEED"), "vn_next"):
            file = _name(strings, library.vn_file)
            for _, version in self._chain("Elf_Vernaux", offset + library.vn_aux, "vna_next"):
                if (seen := seen + 1) > limits.ELF_ENTRIES:
                    raise MalformedBinary("its list of versions has no end")
                name = _name(strings, version.vna_name)
                yield version.vna_other & 0x7FFF, NeededVersion(file, name, bool(version.vna_flags & _VER_FLG_WEAK))

    def _defined_versions(self, strings: Table) -> Iterator[tuple[int, str]]:
        for offset, version in self._chain("Elf_Verdef", self._offset("DT_VERDEF"), "vd_next"):
            name = _name(strings, self._parse("Elf_Verdaux", offset + version.vd_aux).vda_name)
            yield version.vd_ndx & 0x7FFF, name

    def _chain(self, structure: str, offset: int, link: str) -> Iterator[tuple[int, Any]]:
        for _ in range(limits.ELF_ENTRIES):
            if not offset:
                return
            entry = self._parse(structure, offset)
            yield offset, entry
            offset = entry[link] and offset + entry[link]
        raise MalformedBinary("its list of versions has no end")

    def _machine(self) -> str:
        machine = str(self._header.e_machine)
        if machine == "EM_PPC64" and self._little_endian:
            return "ppc64le"
        return _MACHINES.get(machine, machine.removeprefix("EM_").lower())

    def _value(self, tag: str) -> int:
        return self._tags[tag][-1] if self._tags[tag] else 0

    def _offset(self, tag: str) -> int:
        return self._file_offset(address) if (address := self._value(tag)) else 0

    def _file_offset(self, address: int) -> int:
        # Of segments that overlap, the last one mapped wins.
        for segment in reversed(self._loaded):
            if segment.p_vaddr <= address < segment.p_vaddr + segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise MalformedBinary("a table lies outside its segments")

    def _table(self, structure: str, offset: int, count: int) -> list[Any]:
        if count > limits.ELF_ENTRIES:
            raise MalformedBinary(f"it has more than {limits.ELF_ENTRIES} headers")
        step = getattr(self._structures, structure).sizeof()
        return [self._parse(structure, offset + index * step) for index in range(count)]

    def _parse(self, structure: str, offset: int) -> Any:
        layout = getattr(self._structures, structure)
        try:
            return layout.parse(self._reader.at(offset, _size(layout)))
        except ConstructError as problem:
            raise MalformedBinary(f"a header is invalid: {problem}") from problem


def _name(strings: Table, index: int) -> str:
    return text(strings.string(index, _PATH_MAX))


@cache
def _size(layout: Any) -> int:
    return int(layout.sizeof())
