"""From what the user named to an environment."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from depcheck.environment.active import active_installation, is_active
from depcheck.environment.choice import among, asked_python, of_version
from depcheck.environment.installation import Installation, installations
from depcheck.environment.interpreter import library_folders
from depcheck.environment.model import Environment
from depcheck.environment.opening import open_installation
from depcheck.environment.root import choose_in_root, home_of, installations_at
from depcheck.errors import CannotCheck
from depcheck.progress import Progress, silent
from depcheck.request import Request
from depcheck.trees.base import Tree
from depcheck.trees.local import LocalTree
from depcheck.trees.rooted import RootedTree

STANDARD_INPUT = "-"

_USER_VARIABLES = ("HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")
_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES")
REQUIREMENTS_FILE = re.compile(r".*\.(txt|in|toml|lock|ya?ml)")
# How skopeo and buildah name an archive or a layout, and which image in it.
_IMAGE_SOURCE = re.compile(r"(?:docker-archive:|oci-archive:|oci:)?(?P<path>[^:]+)(?::(?P<name>.+))?")


def open_environment(request: Request, progress: Progress = silent) -> Environment:
    """Open the request's target. The caller closes the result's tree."""
    tree = LocalTree()
    target = request.target
    if target is None:
        _refuse_python_option(request)
        active = active_installation(tree, os.environ)
        of_version([active], asked_python(request), "the active environment")
        return _open_local(tree, active, active.prefix or active.label)
    if not target:
        raise CannotCheck("the target is an empty string")
    if REQUIREMENTS_FILE.fullmatch(target) and os.path.isfile(target):
        raise CannotCheck(f"{target} is no environment; if it lists requirements, give it with -r")
    if source := _image_source(tree, target):
        from depcheck.environment.image import open_image  # its decompressors are slow to import

        return open_image(*source, request, progress)
    path = os.path.abspath(os.path.expanduser(target))
    _require_readable(tree, target, path)
    if _is_root(tree, path):
        return _open_root(request, target, path)
    _refuse_python_option(request)
    found = installations_at(tree, path, asked_python(request))
    if not found:
        raise CannotCheck(f"{target} holds no Python environment{_nearby(tree, target, path)}")
    chosen = of_version(found, asked_python(request), target)[0]
    return _open_local(tree, among(tree, chosen, found, "--python-version or an interpreter's path"), target)


def _open_local(tree: Tree, installation: Installation, target: str) -> Environment:
    """PYTHONPATH is set for the shell's own Python. It says nothing of another environment."""
    names = [*_USER_VARIABLES]
    if os.environ.get("PYTHONPATH") and is_active(tree, installation, os.environ):
        names.append("PYTHONPATH")
    variables = {name: os.environ[name] for name in names if name in os.environ}
    environment = open_installation(
        tree, installation, target, variables, os.getcwd() if "PYTHONPATH" in names else "/"
    )
    for_loader = {name: os.environ[name] for name in _LOADER_VARIABLES if name in os.environ}
    folder = os.getcwd() if "LD_LIBRARY_PATH" in for_loader else None  # where its relative entries start
    return replace(environment, variables=for_loader, working_folder=folder)


def _open_root(request: Request, target: str, path: str) -> Environment:
    if os.path.realpath(path) == "/":
        local = LocalTree()
        return _open_local(local, choose_in_root(local, request, target, os.environ), target)
    tree = RootedTree(path)
    installation = choose_in_root(tree, request, target, {})
    return replace(open_installation(tree, installation, target, {"HOME": home_of(tree, "")}), kind="rootfs")


def _image_source(tree: Tree, target: str) -> tuple[str, str | None] | None:
    """The archive, layout or stream that the target names, and the name of an image in it."""
    path, name = os.path.expanduser(target), None
    if not os.path.lexists(path) and (named := _IMAGE_SOURCE.fullmatch(target)):
        path, name = os.path.expanduser(named["path"]), named["name"]
    if path == STANDARD_INPUT:
        return path, name
    if os.path.isdir(path):
        names = tree.listing(os.path.abspath(path)).keys()
        is_image = "oci-layout" in names or {"manifest.json", "repositories"} <= names
    else:
        is_interpreter = re.fullmatch(r"python[\d.]*[a-z]?(?:\.exe)?", os.path.basename(path))
        is_image = os.path.exists(path) and not is_interpreter
    return (path, name) if is_image else None


def _require_readable(tree: Tree, target: str, path: str) -> None:
    try:
        os.stat(path)
        tree.entries(path)
    except FileNotFoundError as problem:
        if os.path.lexists(path):
            raise CannotCheck(f"{target} is a link to something that does not exist") from problem
        raise CannotCheck(f"{target} does not exist{_how_to_fetch(target)}") from problem
    except (OSError, ValueError) as problem:
        raise CannotCheck(f"cannot read {target}: {getattr(problem, 'strerror', problem)}") from problem


def _how_to_fetch(target: str) -> str:
    reference = target.removeprefix("docker://")
    is_reference = re.fullmatch(r"\w[\w./:-]*[:@][\w.:-]+", reference) and ".tar" not in reference
    if reference == target and not is_reference:
        return ""
    return (
        f". For an image in a daemon: docker save {reference} | depcheck scan -"
        f" ; in a registry: skopeo copy docker://{reference} oci:image && depcheck scan image"
    )


def _is_root(tree: Tree, path: str) -> bool:
    """With a merged /usr, a root has lib/pythonX.Y just as a prefix does. But a prefix has no usr/bin."""
    names = tree.listing(path).keys()
    if {"pyvenv.cfg", "conda-meta"} & names or any(name.endswith(".dist-info") for name in names):
        return False
    if {"bin", "lib"} & tree.listing(f"{path}/usr").keys():
        return True
    return bool({"etc", "opt", "usr"} & names) and not library_folders(tree, path)


def _nearby(tree: Tree, target: str, path: str) -> str:
    inside = [name for name in sorted(tree.listing(path)) if installations(tree, f"{path}/{name}")]
    return f"; did you mean {os.path.join(target, inside[0])}?" if inside else ""


def _refuse_python_option(request: Request) -> None:
    if request.python is not None:
        raise CannotCheck("--python chooses inside an image or a root file system; give this Python as the target")
