"""Choose one of several Pythons, and say so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from depcheck.environment.installation import Installation
from depcheck.environment.interpreter import named_python
from depcheck.environment.metadata import is_metadata
from depcheck.environment.python import Python
from depcheck.errors import CannotCheck
from depcheck.request import Request
from depcheck.trees.base import Tree

_LISTED = 8


def asked_python(request: Request) -> Python | None:
    """The Python that --python-version asks of the target. With -r, it is about the requirements instead."""
    if request.python_version is None or request.requirements:
        return None
    python = named_python("python" + request.python_version.strip())
    if python is None:
        raise CannotCheck(f"--python-version takes a version such as 3.12, not {request.python_version!r}")
    return python


def of_version(candidates: Sequence[Installation], asked: Python | None, target: str) -> Sequence[Installation]:
    """Those that --python-version allows. Raises when that is none."""
    if asked is None:
        return candidates
    matching = [one for one in candidates if one.python.version == asked.version]
    if not matching:
        versions = ", ".join(dict.fromkeys(map(_version, candidates)))
        raise CannotCheck(f"{target} has no Python {asked.full_version}, only {versions}")
    return sorted(matching, key=lambda one: one.python.abi_flags != asked.abi_flags)


def among(tree: Tree, chosen: Installation, candidates: Sequence[Installation], how: str) -> Installation:
    """The chosen one, with a notice of the others and of `how` to take one of them."""
    others = [one for one in candidates if one is not chosen]
    if not others:
        return chosen
    notice = f"Took {listed(tree, [chosen])}. There is also {listed(tree, others)}. Choose with {how}."
    return replace(chosen, notices=(*chosen.notices, notice))


def listed(tree: Tree, candidates: Sequence[Installation]) -> str:
    counted = sorted(((package_count(tree, one), one) for one in candidates), key=lambda pair: -pair[0])
    named = [f"{one.label} (Python {_version(one)}, {count} package{'s' * (count != 1)})" for count, one in counted]
    more = f" and {len(named) - _LISTED} more" if named[_LISTED:] else ""
    return ", ".join(named[:_LISTED]) + more


def package_count(tree: Tree, installation: Installation) -> int:
    names = (name for folder in installation.site_folders for name in tree.listing(folder))
    return sum(is_metadata(name) or name.endswith((".egg", ".egg-link")) for name in names)


def _version(installation: Installation) -> str:
    return "{}.{}".format(*installation.python.version) + "t" * ("t" in installation.python.abi_flags)
