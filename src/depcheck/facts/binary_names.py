"""Names and messages in the constant data of an extension module."""

from __future__ import annotations

import re
from functools import lru_cache

from depcheck.facts.elf import ElfFacts
from depcheck.facts.elf_reader import MalformedBinary, Reader
from depcheck.facts.elf_symbols import SymbolTable
from depcheck.trees.base import Tree

_MODULE_MAKERS = (b"PyModule_Create2", b"PyModuleDef_Init")
# Only the data of a binary that builds a module, or fetches another's C API, is ever searched.
PYTHON_FUNCTIONS = (*_MODULE_MAKERS, b"PyCapsule_GetPointer")

_CYTHON_VERSION = re.compile(rb"_cython_(\d+)_(\d+)")
# Libraries such as libtorch_python or libboost_python hold binding code, and so names; libpython holds none.
_BINDING_LIBRARY = re.compile(r"(?!libpython\d).*(py|shiboken)", re.IGNORECASE)


def mentions(tree: Tree, path: str, name: str) -> bool | None:
    """Whether a name occurs in an extension module. None when it does not, and that proves nothing."""
    data, holds_every_name = _contents(tree, path)
    if name.encode("utf-8", "replace") in data:
        return True
    return False if holds_every_name else None


def constant_data(reader: Reader, facts: ElfFacts) -> bytes:
    """The constants of a binary that works with Python; empty for any other. Raises MalformedBinary."""
    from depcheck.facts.elf_headers import data_sections

    if not SymbolTable(reader, facts).names_any(*PYTHON_FUNCTIONS):
        return b""
    return b"\0".join(reader.at(*span) for span in data_sections(reader) or ())


@lru_cache(maxsize=2)
def _contents(tree: Tree, path: str) -> tuple[bytes, bool]:
    """A module's constants, and whether they hold every name that it has."""
    from depcheck.facts.elf_headers import read_facts

    try:
        with tree.open(path) as file:
            reader = Reader(file)
            facts = read_facts(reader)
            if not isinstance(facts, ElfFacts):
                return b"", False
            data, is_stub = constant_data(reader, facts), not SymbolTable(reader, facts).names_any(*_MODULE_MAKERS)
    except (OSError, MalformedBinary):
        return b"", False
    return data, bool(data) and not is_stub and not _keeps_names_elsewhere(facts, data)


def _keeps_names_elsewhere(facts: ElfFacts, data: bytes) -> bool:
    if b"__pyx_" in data or b"cython_runtime" in data or b"_cython_" in data:
        version = _CYTHON_VERSION.search(data)
        compresses_strings = version is None or (int(version[1][:4]), int(version[2][:4])) >= (3, 2)
        if compresses_strings:
            return True
    return b"__mypyc" in data or any(_BINDING_LIBRARY.match(library) for library in facts.needed)
