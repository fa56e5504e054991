"""Names that roots really import from other distributions, found without depcheck's help."""

from __future__ import annotations

import ast
import random
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path

from packaging.utils import canonicalize_name

from benchmarks.accuracy.asking import Question, Reply, ask
from benchmarks.environments import site_packages

_NOT_ROOTS = re.compile(
    r"(^|/)(_?tests?|testing|examples?|_?vendor(ed)?|third_party|sandbox|conftest|__main__|test_\w*)(/|\.py$)"
)
_ALSO_SYNTAX = re.compile(r"(?i:[bfrtu]|[bft]r|r[bft])|match|case|type|_")  # renaming these would spoil the source


@dataclass(frozen=True)
class Provider:
    """A distribution's files, relative to site-packages."""

    name: str
    site: Path
    files: tuple[str, ...] = field(repr=False, compare=False)

    @cached_property
    def sources(self) -> dict[str, bytes]:
        paths = (file for file in self.files if file.endswith((".py", ".pyi")) and "/tests/" not in file)
        return {file: (self.site / file).read_bytes() for file in paths if (self.site / file).is_file()}

    @cached_property
    def binaries(self) -> list[str]:
        return [file for file in self.files if file.endswith(".so")]


@dataclass(frozen=True)
class Name:
    module: str
    name: str
    provider: Provider
    used_at: str
    compiled: bool = False

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


def sample_names(venv: Path, roots: Collection[str], pure: int, compiled: int, seed: int) -> list[Name]:
    """So many names of each kind, where they exist: in one shuffle of all, the first that can really be imported."""
    eligible = _eligible(site_packages(venv), roots)
    mixed = [name for name in eligible if name.provider.binaries]
    replies = ask(venv, [Question(name.module, name.name) for name in mixed], keep_bytecode=True)
    made_in_binaries = {name for name, reply in zip(mixed, replies, strict=True) if reply is Reply.COMPILED}
    eligible = [replace(name, compiled=name in made_in_binaries) for name in eligible]
    random.Random(seed).shuffle(eligible)
    queues = {kind: iter([name for name in eligible if name.compiled == kind]) for kind in (False, True)}
    lacking = {False: pure, True: compiled}
    chosen = []
    # A few spare candidates cost less than another interpreter.
    while batch := [name for kind, count in lacking.items() if count for name in islice(queues[kind], count + 8)]:
        questions = [Question(name.module, name.name, _module_of(name.used_at.partition(":")[0])) for name in batch]
        for name, reply in zip(batch, ask(venv, questions, keep_bytecode=True), strict=True):
            if reply.is_there and lacking[name.compiled]:
                lacking[name.compiled] -= 1
                chosen.append(name)
    return chosen


def _eligible(site: Path, roots: Collection[str]) -> list[Name]:
    providers = [
        Provider(canonicalize_name(found.name), site, tuple(str(file) for file in found.files or ()))
        for found in distributions(path=[str(site)])
    ]
    providers.sort(key=lambda provider: provider.name)
    owners = {_module_of(file): provider for provider in providers for file in provider.files}
    names: dict[tuple[str, str], Name] = {}
    for root in (provider for provider in providers if provider.name in roots):
        for module, name, place in _plain_imports(root):
            if owners.get(module, root) != root and f"{module}.{name}" not in owners:
                names.setdefault((module, name), Name(module, name, owners[module], place))
    return [names[key] for key in sorted(names)]


def _module_of(file: str) -> str:
    if not file.endswith((".py", ".so")):
        return ""
    folder, _, name = file.rpartition("/")
    return f"{folder}/{name.partition('.')[0]}".removesuffix("/__init__").strip("/").replace("/", ".")


def _plain_imports(root: Provider) -> Iterator[tuple[str, str, str]]:
    """The `from` imports that no `if`, `try` or `with` encloses, at module level and in functions."""
    for file, text in sorted(root.sources.items()):
        if not file.endswith(".py") or file.startswith("..") or _NOT_ROOTS.search(file):
            continue
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                pending = list(ast.parse(text).body)
        except (SyntaxError, ValueError):
            continue
        for node in pending:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                pending += node.body
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names = (alias.name for alias in node.names if alias.name != "*")
                names = (name for name in names if not _ALSO_SYNTAX.fullmatch(name))
                yield from ((node.module, name, f"{file}:{node.lineno}") for name in names)
