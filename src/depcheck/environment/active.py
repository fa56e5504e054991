"""The environment that the user's shell has active."""

from __future__ import annotations

import os
import posixpath
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.utils import canonicalize_name

from depcheck.environment.installation import Installation, installations, of_interpreter
from depcheck.environment.layout import assemble
from depcheck.errors import CannotCheck
from depcheck.trees.base import Tree

_OWN_DISTRIBUTION = "depcheck-scan"
_SEEDED = ("pip", "setuptools", "wheel")  # what `venv` and its like put into an empty environment


def active_installation(tree: Tree, variables: Mapping[str, str]) -> Installation:
    """VIRTUAL_ENV, else CONDA_PREFIX, else the Python on PATH; but not one that exists only to run depcheck."""
    passed_over = ""
    for source, installation in _candidates(tree, variables):
        if installation is None:
            raise CannotCheck(f"cannot tell which Python {source} is; name the environment to scan")
        if not _is_only_for_depcheck(tree, installation):
            took = f"Took the active environment, from {source}.{passed_over}"
            return replace(installation, notices=(took, *installation.notices))
        passed_over = f" Passed over {installation.prefix}, which holds only depcheck."
    raise CannotCheck("no Python environment is active, other than depcheck's own; name the one to scan")


def is_active(tree: Tree, installation: Installation, variables: Mapping[str, str]) -> bool:
    """Whether this shell's variables are meant for it."""
    own = {tree.resolve(folder) for folder in installation.site_folders}
    active = (one for _, one in _candidates(tree, variables) if one is None or not _is_only_for_depcheck(tree, one))
    first = next(active, None)
    return first is not None and own == {tree.resolve(folder) for folder in first.site_folders}


def interpreters_on_path(tree: Tree, path: str) -> Iterator[str]:
    for folder in path.split(":"):
        if folder.startswith("/"):
            candidates = (posixpath.normpath(f"{folder}/{name}") for name in ("python3", "python"))
            yield from (candidate for candidate in candidates if tree.info(candidate))


def _candidates(tree: Tree, variables: Mapping[str, str]) -> Iterator[tuple[str, Installation | None]]:
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := variables.get(name):
            found = installations(tree, os.path.abspath(prefix))
            if found or name == "VIRTUAL_ENV":  # a conda environment need have no Python
                yield f"{name}={prefix}", next(iter(found), None)
    for executable in interpreters_on_path(tree, variables.get("PATH", "")):
        root, shims = posixpath.split(posixpath.dirname(executable))
        if shims != "shims":
            yield f"{executable} on PATH", of_interpreter(tree, executable)
        elif (version := _pyenv_version(tree, root, variables)) != "system":
            yield f"{executable} on PATH", _pyenv_installation(tree, root, version)


def _pyenv_version(tree: Tree, root: str, variables: Mapping[str, str]) -> str:
    """A shim is a script. pyenv would ask PYENV_VERSION, the nearest .python-version, and then its own default."""
    if "versions" not in tree.listing(root):
        return ""
    parts = os.getcwd().split("/")
    files = ["/".join([*parts[:depth], ".python-version"]) for depth in range(len(parts), 0, -1)]
    lines = (line for file in (*files, f"{root}/version") for line in tree.text(file).splitlines())
    chosen = next((line.split()[0] for line in lines if line.strip() and not line.startswith("#")), "system")
    return variables.get("PYENV_VERSION", "").partition(":")[0] or chosen


def _pyenv_installation(tree: Tree, root: str, version: str) -> Installation | None:
    names = tree.listing(f"{root}/versions")
    releases = [version] if version in names else [name for name in names if name.startswith(version + ".")]
    if not releases:
        return None
    newest = max(releases, key=lambda name: (len(name), name))
    return next(iter(installations(tree, f"{root}/versions/{newest}")), None)


def _is_only_for_depcheck(tree: Tree, installation: Installation) -> bool:
    """uvx, pre-commit and a Dockerfile's own step all put such an environment first."""
    if installation.prefix is None or tree.resolve(installation.prefix) != os.path.realpath(sys.prefix):
        return False
    environment = assemble(tree, installation.python, installation.site_folders, kind=installation.kind, path="")
    others = dict(environment.installed)
    pending = [_OWN_DISTRIBUTION, *_SEEDED] if _OWN_DISTRIBUTION in others else []
    while pending:
        if distribution := others.pop(pending.pop(), None):
            pending += [canonicalize_name(one.name) for one in environment.active_requirements(distribution)]
    return _OWN_DISTRIBUTION in environment.installed and not others
