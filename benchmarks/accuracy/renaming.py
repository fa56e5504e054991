"""Take names out of a distribution as a release would: everywhere, tables, stubs and `__all__` included.

Each name is renamed and not deleted, so that the provider's own code stays whole.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.accuracy.sampling import Name, Provider


def renamed(name: str) -> str:
    """Of the same length, so that it fits into a binary too."""
    return ("Q" if name[0] != "Q" else "Z") + name[1:]


@contextmanager
def without(names: Sequence[Name]) -> Iterator[None]:
    by_provider: defaultdict[Provider, list[Name]] = defaultdict(list)
    for name in names:
        by_provider[name.provider].append(name)
    with ExitStack() as stack:
        for provider, its_names in by_provider.items():
            for file, content in _edits(provider, its_names):
                stack.enter_context(_replaced(provider.site / file, content))
        yield


def _edits(provider: Provider, names: Sequence[Name]) -> Iterator[tuple[str, bytes]]:
    words = {name.name for name in names}
    for file, text in provider.sources.items():
        if present := {word for word in words if word.encode() in text}:
            yield file, rename_in_source(text, present, file, provider)
    compiled = [name.name for name in names if name.compiled]
    for file in provider.binaries if compiled else ():
        if ".cpython-" in file or ".abi3." in file:
            content = original = (provider.site / file).read_bytes()
            for word in compiled:
                content = content.replace(f"{word}\0".encode(), f"{renamed(word)}\0".encode())
            if content != original:
                yield file, content


def rename_in_source(text: bytes, words: Collection[str], file: str, provider: Provider) -> bytes:
    """Rename every whole word, but not where it names a module, or a thing that comes from outside."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return text
    starts = [0, *(found.end() for found in re.finditer(rb"\n", text))]

    def span(node: ast.stmt | ast.expr | ast.alias) -> tuple[int, int]:
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    kept: list[tuple[int, int]] = []
    aliased: set[int] = set()  # ends of the imports that need `as`
    outside: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            kept.append((span(node)[0], span(node.names[0])[0]))
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                if isinstance(node, ast.Import) or not _is_own_name(node, alias.name, file, provider):
                    start, end = span(alias)
                    kept.append((start, start + len(alias.name)))
                    aliased |= {end} if alias.name in words and not alias.asname else set()
                    if alias.name.partition(".")[0] != file.partition("/")[0]:
                        outside.add(alias.asname or alias.name.partition(".")[0])
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in words and ast.unparse(node).partition(".")[0] in outside:
            kept.append((span(node)[1] - len(node.attr), span(node)[1]))

    def replacement(found: re.Match[bytes]) -> bytes:
        new = renamed(found[0].decode()).encode()
        if found.end() in aliased:
            return found[0] + b" as " + new
        return found[0] if any(start <= found.start() < end for start, end in kept) else new

    return re.sub(rb"\b(?:%s)\b" % "|".join(words).encode(), replacement, text)


def _is_own_name(node: ast.ImportFrom, name: str, file: str, provider: Provider) -> bool:
    """Whether the import takes a name, and no submodule, from the distribution's own source."""
    base = file.split("/")[: -node.level] if node.level else []
    path = "/".join([*base, *filter(None, (node.module or "").split("."))])

    def is_source(stem: str) -> bool:
        return f"{stem}.py" in provider.sources or f"{stem}/__init__.py" in provider.sources

    return is_source(path) and not is_source(f"{path}/{name}")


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
