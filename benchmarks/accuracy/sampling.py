"""Names that roots really import from other distributions, found without depcheck's help."""

from __future__ import annotations

import ast
import json
import random
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from benchmarks.environments import run_code, site_packages

_NOT_ROOTS = re.compile(
    r"(^|/)(_?tests?|testing|examples?|_?vendor(ed)?|third_party|conftest|__main__|test_\w*)(/|\.py$)"
)
_ASK = """
import importlib, json, os, sys, types
def lacks_a_package(importer):
    try:
        importlib.import_module(importer)
    except BaseException as problem:
        return any(isinstance(cause, ModuleNotFoundError) for cause in (problem, problem.__context__))
    return False
def ask(module, name, importer=None):
    if importer and lacks_a_package(importer):
        return None
    try:
        provider = importlib.import_module(module)
        value = getattr(provider, name)
    except BaseException:
        return None
    return None if isinstance(value, types.ModuleType) else getattr(provider, "__file__", None) or ""
print("\\n" + json.dumps([ask(*pair) for pair in PAIRS]), flush=True)
os._exit(0)
"""


@dataclass(frozen=True)
class Provider:
    """A distribution's files, relative to site-packages."""

    name: str
    site: Path
    files: tuple[str, ...] = field(repr=False, compare=False)

    @cached_property
    def sources(self) -> dict[str, bytes]:
        paths = (file for file in self.files if file.endswith((".py", ".pyi")))
        return {file: (self.site / file).read_bytes() for file in paths if (self.site / file).is_file()}

    @cached_property
    def binaries(self) -> list[str]:
        return [file for file in self.files if file.endswith(".so")]

    def binds_in_python(self, name: str, origin: str) -> bool:
        if not origin.endswith(".py"):
            return False
        word = re.escape(name).encode()
        if not self.binaries or re.search(rb"\b%s\b" % word, Path(origin).read_bytes()):
            return True
        definition = re.compile(rb"^(?:(?:async )?def |class )?%s\b *[(:=]" % word, re.MULTILINE)
        texts = (text for file, text in self.sources.items() if file.endswith(".py") and word in text)
        return any(map(definition.search, texts))


@dataclass(frozen=True)
class Name:
    module: str
    name: str
    provider: Provider
    compiled: bool
    used_at: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


def sample_names(venv: Path, roots: Collection[str], size: int, seed: int) -> list[Name]:
    """`size` names from pure-Python providers, and as many from compiled ones as turn up among the candidates."""
    site = site_packages(venv)
    providers = [
        Provider(canonicalize_name(found.name), site, tuple(str(file) for file in found.files or ()))
        for found in distributions(path=[str(site)])
    ]
    owners = {_module_of(file): provider for provider in providers for file in provider.files}
    uses: dict[tuple[str, str], str] = {}
    for root in sorted((provider for provider in providers if provider.name in roots), key=lambda root: root.name):
        for module, name, place in _plain_imports(root):
            if owners.get(module, root) != root and f"{module}.{name}" not in owners:
                uses.setdefault((module, name), place)
    candidates = random.Random(seed).sample(sorted(uses), min(len(uses), size * 5))
    questions = [(*pair, _module_of(uses[pair].partition(":")[0])) for pair in candidates]
    real = [
        Name(module, name, owners[module], not owners[module].binds_in_python(name, origin), uses[module, name])
        for (module, name), origin in zip(candidates, origins(venv, questions), strict=True)
        if origin
    ]
    return [name for name in real if not name.compiled][:size] + [name for name in real if name.compiled][:size]


def origins(venv: Path, pairs: Sequence[tuple[str, ...]]) -> list[str | None]:
    """For each module and name, the module's file if the interpreter can import the name from it.

    With an importer as the third item, that must not be an optional feature whose package is absent.
    """
    result = run_code(venv, f"PAIRS = {list(pairs)!r}\n{_ASK}")
    return json.loads(result.stdout.splitlines()[-1]) if result.returncode == 0 else [None] * len(pairs)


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
                yield from ((node.module, name, f"{file}:{node.lineno}") for name in names)
