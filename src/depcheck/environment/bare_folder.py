"""A folder of installed packages with no interpreter beside it."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator

from depcheck.environment.installation import Installation
from depcheck.environment.interpreter import named_python, wheel_tags
from depcheck.environment.metadata import is_metadata
from depcheck.environment.python import Python
from depcheck.trees.base import Tree

SITE_FOLDER_NAMES = ("site-packages", "dist-packages")

_TAGGED = re.compile(r"(?:cp|.*\.cpython-|.*\.cp)(3)(\d{1,2})(t?)(?:m?$|m?[-.])")


def holds_packages(tree: Tree, folder: str) -> bool:
    """An egg-info beside a setup.py is a project's checkout, and no install."""
    names = tree.listing(folder).keys()
    if folder.endswith(SITE_FOLDER_NAMES) or any(name.endswith((".dist-info", ".egg")) for name in names):
        return bool(names)
    return any(map(is_metadata, names)) and names.isdisjoint(("setup.py", "pyproject.toml"))


def bare_installation(tree: Tree, folder: str, asked: Python | None) -> Installation:
    """Its Python is the one asked for, else the one in its path, else the one that its files were built for."""
    named = next(filter(None, map(named_python, reversed(tree.resolve(folder).split("/")[-3:-1]))), None)
    python = asked or named
    notices = []
    if python is None and (votes := Counter(_built_for(tree, folder))):
        python = named_python(votes.most_common(1)[0][0])
    if python is None:
        python = Python(version=sys.version_info[:2])
        notices.append(
            f"Nothing in {folder} tells its Python, so took {python.full_version}. Choose with --python-version."
        )
    return Installation(
        kind="site-packages", prefix=None, python=python, site_folders=(folder,), notices=tuple(notices)
    )


def _built_for(tree: Tree, folder: str) -> Iterator[str]:
    """Wheels' ABI tags, and the names of bytecode and extension files."""
    names = [abi for _, abi, _ in wheel_tags(tree, [folder])]
    for package in ("", *tree.listing(folder)):
        names += [*tree.listing(f"{folder}/{package}"), *tree.listing(f"{folder}/{package}/__pycache__")]
    return ("python{}.{}{}".format(*found.groups()) for name in names if (found := _TAGGED.match(name)))
