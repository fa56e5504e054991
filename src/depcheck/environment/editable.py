"""Editable installs: where their import hooks lead, and which source they own."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from depcheck.environment.distribution import Distribution
from depcheck.environment.ownership import guess_owned_paths, modules_in
from depcheck.environment.pth import PthFile
from depcheck.trees.base import Tree

_HOOK_IMPORT = re.compile(r"import[ \t]+(\w*editable\w*)")
_HOOK_BYTES = 4 * 1024 * 1024


def hook_mapping(tree: Tree, pth: PthFile) -> dict[str, str]:
    """The modules that a .pth file's editable finder serves, each with its path less any suffix."""
    folder = posixpath.dirname(pth.path)
    mapping = {}
    for hook in _hooks(pth):
        try:
            module = ast.parse(tree.read(f"{folder}/{hook}.py", _HOOK_BYTES))
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        for name, path in _mapped(module):
            mapping[name] = _less_suffix(posixpath.normpath(posixpath.join(folder, path)))
    return mapping


def with_linked_source(tree: Tree, distribution: Distribution, pth_files: Sequence[PthFile]) -> Distribution:
    """An editable distribution, owning the source that its own .pth files lead to."""
    own = [pth for pth in pth_files if pth.path in distribution.files]
    mapped = [path for pth in own for path in hook_mapping(tree, pth).values()]
    folders = [folder for pth in own for folder in pth.entries]
    owned = [path for stem in mapped for path in _spellings(tree, stem)]
    owned += [path for folder in folders for path in _owned_in(tree, folder, distribution)]
    gone = [folder for folder in folders if tree.kind(folder) is None]
    gone += [stem for stem in mapped if not _spellings(tree, stem)]
    flaws = [f"it is an editable install of {gone[0]}, which does not exist"] if gone and not owned else []
    opaque = not mapped and any(_hooks(pth) for pth in own)
    return replace(
        distribution,
        owned_paths=tuple(dict.fromkeys([*distribution.owned_paths, *owned])),
        flaws=(*distribution.flaws, *flaws),
        unreadable="its editable install finds modules by running a build tool" if opaque else None,
    )


def _hooks(pth: PthFile) -> list[str]:
    return [found[1] for line in pth.code if (found := _HOOK_IMPORT.match(line))]


def _mapped(module: ast.Module) -> Iterator[tuple[str, str]]:
    for statement in module.body:
        match statement:
            case (  # setuptools
                ast.Assign(targets=[ast.Name(id="MAPPING")], value=ast.Dict() as table)
                | ast.AnnAssign(target=ast.Name(id="MAPPING"), value=ast.Dict() as table)
            ):
                yield from _text_pairs(zip(table.keys, table.values, strict=True))
            case ast.Expr(ast.Call(func=ast.Attribute(attr="map_module"), args=[name, path])):  # hatchling, pdm
                yield from _text_pairs([(name, path)])
            case ast.Expr(ast.Call(func=ast.Name(id="install"), args=[ast.Dict() as source, ast.Dict() as built, *_])):
                # scikit-build-core
                yield from _text_pairs(zip(source.keys + built.keys, source.values + built.values, strict=True))


def _text_pairs(pairs: Iterable[tuple[ast.expr | None, ast.expr]]) -> Iterator[tuple[str, str]]:
    for pair in pairs:
        match pair:
            case ast.Constant(str(name)), ast.Constant(str(path)):
                yield name, path


def _less_suffix(path: str) -> str:
    folder, name = posixpath.split(path)
    if not name.endswith((".py", ".pyc", ".so", ".pyd")):
        return path
    stem = name.partition(".")[0]
    return folder if stem == "__init__" else posixpath.join(folder, stem)


def _spellings(tree: Tree, stem: str) -> list[str]:
    if tree.kind(stem) == "directory":
        return [stem]
    folder, name = posixpath.split(stem)
    return [posixpath.join(folder, entry) for entry in tree.listing(folder) if entry.startswith(name + ".")]


def _owned_in(tree: Tree, folder: str, distribution: Distribution) -> Iterable[str]:
    """A project's own folder also holds setup.py, tests and docs, which are not what it installs."""
    modules = modules_in(tree, folder).values()
    if not {"pyproject.toml", "setup.py", "setup.cfg"} & tree.listing(folder).keys():
        return modules
    named = guess_owned_paths(tree, folder, distribution.name, distribution.metadata_path)
    return named or [path for path in modules if "__init__.py" in tree.listing(path)]
