"""Take names out of a distribution as a release would: everywhere, tables, stubs and `__all__` included.

Each name is renamed and not deleted, so that the provider's own code stays whole.
"""

from __future__ import annotations

import ast
import re
import struct
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy.sampling import Name, Provider

_OWNER = re.compile(rb"(?<![\w.])(\w+)(?:\.\w+)*\.\Z")


def renamed(name: str) -> str:
    """Of the same length, so that it fits into a binary too."""
    return ("Q" if name[0] != "Q" else "Z") + name[1:]


class Edit(NamedTuple):
    path: Path
    content: bytes


@contextmanager
def applied(edits: Iterable[Edit]) -> Iterator[None]:
    with ExitStack() as stack:
        for edit in edits:
            stack.enter_context(_replaced(*edit))
        yield


def edits_to_remove(names: Sequence[Name]) -> list[Edit]:
    """The names are all of one provider."""
    provider = names[0].provider
    return [Edit(provider.site / file, content) for file, content in _edits(provider, names)]


def _edits(provider: Provider, names: Sequence[Name]) -> Iterator[tuple[str, bytes]]:
    words = {name.name for name in names}
    compiled = {name.name for name in names if name.compiled}
    for file, text in provider.sources.items():
        # With the word first, the search is many times quicker than with a leading \b.
        if present := {word for word in words if re.search(rb"%s\b(?<!\w%s)" % ((word.encode(),) * 2), text)}:
            yield file, rename_in_source(text, present, compiled, file, provider)
    for file in provider.binaries if compiled else ():
        original = (provider.site / file).read_bytes() if _is_extension(file) else b""
        if (content := _rename_in_binary(original, compiled)) != original:
            yield file, content


def _is_extension(file: str) -> bool:
    """An extension module, or a library of bindings behind one."""
    return ".abi3." in file or "python" in file.rpartition("/")[2]


def _rename_in_binary(content: bytes, words: Collection[str]) -> bytes:
    """Only in the constants: a symbol of the same name, such as libm's `sqrt`, must still link."""
    if not content.startswith(b"\x7fELF\x02\x01"):
        return content
    table, size, count, index = struct.unpack_from("<Q10xHHH", content, 0x28)
    sections = [struct.unpack_from("<I20xQQ", content, table + size * number) for number in range(count)]
    for label, start, length in sections:
        if content.startswith(b".rodata\0", sections[index][1] + label):
            constants = content[start : start + length]
            for word in sorted(words):
                constants = constants.replace(f"{word}\0".encode(), f"{renamed(word)}\0".encode())
            return content[:start] + constants + content[start + length :]
    return content


def rename_in_source(
    text: bytes, words: Collection[str], compiled: Collection[str], file: str, provider: Provider
) -> bytes:
    """Rename every whole word, but not where it names a module, or a thing that comes from outside."""
    imports = _imports(text)
    starts = [0, *accumulate(map(len, text.splitlines(keepends=True)))]

    def span(node: ast.stmt | ast.alias) -> tuple[int, int]:
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    kept: list[tuple[int, int]] = []
    aliased: set[int] = set()  # ends of the imports that need `as`
    outside: set[str] = set()
    for node in imports:
        if isinstance(node, ast.ImportFrom):
            kept.append((span(node)[0], span(node.names[0])[0]))
        for alias in node.names:
            if isinstance(node, ast.Import) or not _is_own_name(node, alias.name, compiled, file, provider):
                start, end = span(alias)
                kept.append((start, start + len(alias.name)))
                aliased |= {end} if alias.name in words and not alias.asname else set()
                if alias.name.partition(".")[0] != file.partition("/")[0]:
                    outside.add(alias.asname or alias.name.partition(".")[0])

    def is_taken_from_outside(at: int) -> bool:
        owner = _OWNER.search(text, max(at - 200, 0), at) if text[at - 1 : at] == b"." else None
        return owner is not None and owner[1].decode() in outside

    def replacement(found: re.Match[bytes]) -> bytes:
        new, at = renamed(found[0].decode()).encode(), found.start()
        if found.end() in aliased:
            return found[0] + b" as " + new
        return found[0] if is_taken_from_outside(at) or any(start <= at < end for start, end in kept) else new

    return re.sub(rb"\b(?:%s)\b" % "|".join(words).encode(), replacement, text)


@lru_cache(maxsize=4096)
def _imports(text: bytes) -> list[ast.Import | ast.ImportFrom]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    return [node for node in _statements(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def _statements(tree: ast.Module) -> Iterator[ast.AST]:
    """Like ast.walk, but far quicker for leaving out the expressions."""
    pending: list[ast.AST] = list(tree.body)
    for node in pending:
        yield node
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, part, ())


def _is_own_name(node: ast.ImportFrom, name: str, compiled: Collection[str], file: str, provider: Provider) -> bool:
    """Whether the import takes a name, and no submodule, from a file of the distribution in which it is renamed."""
    base = file.split("/")[: -node.level] if node.level else []
    path = "/".join([*base, *filter(None, (node.module or "").split("."))])

    def is_source(stem: str) -> bool:
        return f"{stem}.py" in provider.sources or f"{stem}/__init__.py" in provider.sources

    is_binary = name in compiled and any(binary.startswith(f"{path}.") for binary in provider.binaries)
    return (is_source(path) or is_binary) and not is_source(f"{path}/{name}")


@contextmanager
def _replaced(path: Path, content: bytes) -> Iterator[None]:
    """The original is moved aside and never written to, since it is a hard link into uv's cache."""
    aside = path.with_name(f".{path.name}.aside")
    path.rename(aside)
    try:
        path.write_bytes(content)
        yield
    finally:
        aside.replace(path)
