"""Which modules belong to a distribution that lists no files."""

from __future__ import annotations

import posixpath
import re

from depcheck.trees.base import Tree

_MODULE_SUFFIXES = (".py", ".pyc", ".so", ".pyd")
_NAMESPACE_DEPTH = 4


def guess_owned_paths(tree: Tree, folder: str, name: str, metadata_path: str) -> tuple[str, ...]:
    """Its packages and modules in `folder`: those that top_level.txt names, or else those spelt like the project."""
    modules = modules_in(tree, folder)
    listed = tree.text(f"{metadata_path}/top_level.txt").split()
    if metadata_path.endswith("/EGG-INFO"):  # an egg holds nothing else
        return tuple(modules.values())
    words = name.split("-")
    if listed:
        paths = [modules[top] for top in listed if top in modules]
    else:
        spellings = {"".join(words), "".join(words).removeprefix("python").removeprefix("py"), words[0]}
        paths = [path for top, path in modules.items() if _letters(top) in spellings]
        exact = [path for path in paths if _letters(_module_name(posixpath.basename(path))) != words[0]]
        paths = exact or [path for path in paths if len(words) == 1 or _is_namespace(tree, path)]
    shared = tree.text(f"{metadata_path}/namespace_packages.txt").split()
    declared = {posixpath.join(folder, *dotted.split(".")) for dotted in shared}
    return tuple(owned for path in paths for owned in _own_part(tree, path, "".join(words), declared))


def modules_in(tree: Tree, folder: str) -> dict[str, str]:
    """The path of each module or package in a folder, by its name."""
    return {
        _module_name(entry): posixpath.join(folder, entry)
        for entry, kind in sorted(tree.listing(folder).items(), key=lambda item: (item[1] == "directory", item[0]))
        if (entry.endswith(_MODULE_SUFFIXES) if kind == "file" else entry.isidentifier() and entry != "__pycache__")
    }


def _own_part(tree: Tree, path: str, project: str, declared: set[str], depth: int = 0) -> list[str]:
    """Projects share a namespace package, so `zope.interface` owns zope/interface and not all of zope."""
    if depth < _NAMESPACE_DEPTH and (path in declared or _is_namespace(tree, path)):
        rest = project.partition(_letters(posixpath.basename(path)))[2]
        inner = [below for module, below in modules_in(tree, path).items() if _starts(rest, _letters(module))]
        if inner:
            return _own_part(tree, max(inner, key=len), rest, declared, depth + 1)
    return [path]


def _starts(text: str, start: str) -> bool:
    return bool(start) and text.startswith(start)


def _is_namespace(tree: Tree, path: str) -> bool:
    return tree.kind(path) == "directory" and "__init__" not in modules_in(tree, path)


def _module_name(entry: str) -> str:
    return entry.partition(".")[0]


def _letters(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()
