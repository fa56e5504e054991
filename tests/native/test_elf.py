"""Our reading of ELF tables, against pyelftools' own walk of the sections."""

import io
import platform
import random
import struct

import pytest
from elftools.elf.elffile import ELFFile
from native.builder import calling, defining, extension, library, needs_compiler, rpath, runpath

from depcheck.facts.binary_names import mentions
from depcheck.facts.cpp_names import readable
from depcheck.facts.elf import ElfFacts, NeededVersion, NotElf
from depcheck.facts.elf_headers import data_sections, read_facts
from depcheck.facts.elf_ranges import ranges_read
from depcheck.facts.elf_reader import MalformedBinary, Reader
from depcheck.facts.elf_symbols import Symbol, SymbolTable
from depcheck.facts.loader_cache import parse_loader_cache
from depcheck.trees.local import LocalTree

pytestmark = needs_compiler

NAMES = [f"function_{number}" for number in range(300)] + ["long_" + "x" * 3000]
ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for i386")


def table_of(data):
    reader = Reader(io.BytesIO(data) if isinstance(data, bytes) else data)
    return SymbolTable(reader, read_facts(reader))


def defined(data, *symbols):
    return [symbol.name.decode() for symbol in table_of(data).defined_among(symbols)]


@pytest.mark.parametrize(
    "flags",
    [
        ("-Wl,--hash-style=gnu",),
        ("-Wl,--hash-style=sysv",),
        pytest.param(("-m32", "-nostdlib"), marks=ON_X86),
    ],
)
def test_look_ups_agree_with_a_walk_of_the_symbol_table(flags):
    data = library(defining(*NAMES) + calling("elsewhere", "and_here"), flags=flags)
    walked = list(ELFFile(io.BytesIO(data)).get_section_by_name(".dynsym").iter_symbols())
    undefined = [symbol for symbol in walked if symbol["st_shndx"] == "SHN_UNDEF"]
    asked = [symbol.name for symbol in walked if symbol.name] + [f"{name}x" for name in NAMES]

    assert set(defined(data, *(Symbol(name.encode()) for name in asked))) == {
        symbol.name for symbol in walked if symbol not in undefined
    }
    assert (
        {symbol.name.decode() for symbol in table_of(data).imports()}
        == {symbol.name for symbol in undefined if symbol["st_info"]["bind"] == "STB_GLOBAL"}
        == {"elsewhere", "and_here"}
    )


def test_imports_of_a_library_that_exports_nothing_are_found():
    code = calling("elsewhere") + "__attribute__((constructor)) void start(void) { use_elsewhere(); }"
    data = library(code, versions="{ local: *; };")
    assert [symbol.name for symbol in table_of(data).imports()] == [b"elsewhere"]


def test_only_a_symbol_used_through_the_plt_alone_can_wait():
    data = library(calling("called", "both") + "extern int datum; void *kept[] = {&datum, both};")
    assert {symbol.name: symbol.is_call for symbol in table_of(data).imports()} == {
        b"called": True,
        b"both": False,
        b"datum": False,
    }


def test_a_versioned_reference_needs_that_version_or_none():
    versioned = library(defining("f"), soname="libv.so", versions="V1 { global: f; };")
    for data, version, expected in [
        (versioned, "V1", ["f"]),
        (versioned, "V2", []),
        (library(defining("f")), "V2", ["f"]),
    ]:
        assert defined(data, Symbol(b"f", NeededVersion("libv.so", version, False))) == expected


def test_the_dynamic_segment_is_read_without_section_headers():
    data = bytearray(library(soname="liba.so.1", needs=(library(soname="libb.so"),), flags=runpath("$ORIGIN", "/x")))
    data[0x28:0x30], data[0x3C:0x40] = bytes(8), bytes(4)
    facts = read_facts(Reader(io.BytesIO(data)))
    assert (facts.soname, facts.needed[0], facts.runpath, facts.rpath) == (
        "liba.so.1",
        "libb.so",
        ("$ORIGIN", "/x"),
        (),
    )
    assert read_facts(Reader(io.BytesIO(library(flags=rpath("/y"))))).rpath == ("/y",)


@pytest.mark.parametrize(
    ("data", "system"), [(b"", None), (b"INPUT(-lx)", None), (b"MZ\x90\0", "Windows"), (b"\xcf\xfa\xed\xfe", "macOS")]
)
def test_other_files_are_told_apart(data, system):
    assert read_facts(Reader(io.BytesIO(data))) == NotElf(system)


@pytest.mark.parametrize("length", [4, 51, 60, 200, 5000])
def test_a_cut_file_is_malformed(length):
    with pytest.raises(MalformedBinary):
        read_facts(Reader(io.BytesIO(library(defining("f"))[:length])))


def read_everything(file):
    reader = Reader(file)
    try:
        facts = read_facts(reader)
        if not isinstance(facts, ElfFacts):
            return facts
        table = SymbolTable(reader, facts)
        imports = [(symbol.name, symbol.version, symbol.is_call) for symbol in table.imports()]
        return facts, imports, [symbol.name for symbol in table.defined_among([Symbol(b"f"), Symbol(b"g")])]
    except MalformedBinary as problem:
        return str(problem)


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_no_damage_gives_another_exception(style):
    code = defining("f") + 'int g(void) { return puts(""); }'
    original = extension("m", code, flags=(f"-Wl,--hash-style={style}",), versions="V1 { global: *; };")
    dynamic = next(ELFFile(io.BytesIO(original)).iter_segments("PT_DYNAMIC"))["p_offset"]
    generator, refused = random.Random(0), 0
    for _ in range(400):
        data = bytearray(original)
        for _ in range(generator.randint(1, 6)):
            at = generator.choice(
                [generator.randrange(1800), dynamic + generator.randrange(400), -generator.randrange(9, 1800)]
            )
            data[at : at + 2] = generator.choice([b"\xff\xff", b"\0\0", generator.randbytes(2)])
        refused += isinstance(read_everything(io.BytesIO(data)), str)
        assert all(offset + length <= len(data) for offset, length in ranges_read(io.BytesIO(data)))
    assert 0 < refused < 400


class Sparse(io.BytesIO):
    def __init__(self, data, ranges):
        super().__init__(data)
        self.ranges = ranges

    def read(self, size):
        assert any(offset <= self.tell() and self.tell() + size <= offset + length for offset, length in self.ranges)
        return super().read(size)


def test_the_stated_ranges_hold_all_that_is_read_and_leave_out_the_code():
    data = extension("m", defining("f", *NAMES) + calling("h") + '__asm__(".text\\n.skip 2000000");')
    ranges = ranges_read(io.BytesIO(data))
    assert sum(length for _, length in ranges) < len(data) / 10
    assert read_everything(Sparse(data, ranges)) == read_everything(io.BytesIO(data))
    reader = Reader(Sparse(data, ranges))
    assert b"m\0" in b"".join(reader.at(*span) for span in data_sections(reader))


@pytest.mark.parametrize(
    ("build", "absent"),
    [
        (lambda text: extension("m", text), False),
        (lambda text: extension("m", text + 'char *c = "_cython_3_1_4";'), False),
        (lambda text: extension("m", text + 'char *c = "_cython_3_2_0";'), None),
        (lambda text: extension("m", text + 'char *c = "0123__mypyc";'), None),
        (lambda text: extension("m", text, needs=(library(soname="libthing_python.so"),)), None),
        (lambda text: extension("m", text, needs=(library(soname="libpython3.12.so"),)), False),
    ],
)
def test_absence_from_a_binary_counts_only_where_it_holds_its_own_names(tmp_path, build, absent):
    path = tmp_path / "m.so"
    path.write_bytes(build('char *name = "offered";'))
    tree = LocalTree()
    assert mentions(tree, str(path), "offered") is True
    assert mentions(tree, str(path), "never_there") is absent


def test_a_stub_or_junk_proves_nothing(tmp_path):
    for name, data in {"stub.so": library(calling("init_elsewhere")), "cut.so": extension("m")[:3000]}.items():
        (tmp_path / name).write_bytes(data)
    for name in ("stub.so", "cut.so", "gone.so"):
        assert mentions(LocalTree(), str(tmp_path / name), "anything") is None


def test_cpp_names_are_made_readable():
    assert readable("_ZN3c104cuda5checkEiPKc") == "c10::cuda::check(int, char const*)"
    assert readable("plain_c") is None
    assert readable("_ZN2at4bombE" + "PFS_S_E" * 100) == "at::bomb"


def test_the_loader_cache_is_read_after_an_old_table_too():
    strings = b"liba.so\0/x/liba.so\0"
    cache = (
        b"glibc-ld.so.cache1.1"
        + struct.pack("<IIB19x", 1, len(strings), 2)
        + struct.pack("<iIIIQ", 0x303, 72, 80, 0, 0)
    )
    assert parse_loader_cache(cache + strings) == {"liba.so": ["/x/liba.so"]}
    assert parse_loader_cache(b"ld.so-1.7.0" + bytes(5) + cache + strings) == {"liba.so": ["/x/liba.so"]}
    assert parse_loader_cache(cache[:60]) is None


def test_a_search_path_past_the_limit_is_refused():
    with pytest.raises(MalformedBinary, match="more than 256 folders"):
        read_facts(Reader(io.BytesIO(library(flags=runpath(*(f"/{number}" for number in range(300)))))))


def test_a_hash_chain_that_loops_is_refused():
    data = bytearray(library(defining("f"), flags=("-Wl,--hash-style=sysv",)))
    table = read_facts(Reader(io.BytesIO(data))).sysv_hash
    entries = sum(struct.unpack_from("=II", data, table))
    data[table + 8 : table + 8 + 4 * entries] = struct.pack("=I", 1) * entries
    with pytest.raises(MalformedBinary, match="no end"):
        defined(bytes(data), Symbol(b"absent"))
