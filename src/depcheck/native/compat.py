"""cuda-compat: a newer driver's user-space half, which runs on an older driver's kernel module."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from depcheck.environment.model import Environment
from depcheck.native.loader import Loader
from depcheck.settings.node import node_rules

_DRIVER_FILE = re.compile(r"libcuda\.so\.(\d{3})\.[\d.]+")


@dataclass(frozen=True)
class Compat:
    folder: str
    driver: int
    is_in_use: bool  # the loader searches the folder, or the container runtime will add it


def compat_packages(environment: Environment, loader: Loader) -> Iterator[Compat]:
    tree, patterns = environment.tree, node_rules().compat_folders
    searched = [posixpath.dirname(path) for path in loader.candidates("libcuda.so.1", ())]
    # A folder with any other name holds the driver of the machine that is scanned, not that of the node.
    folders = [folder for folder in searched if "compat" in folder]
    folders += [f"{environment.prefix}/cuda-compat"] if environment.prefix else []
    if environment.has_system_libraries:
        folders += [folder for pattern in patterns for folder in loader.system.glob(pattern)]
    in_use = set(map(tree.resolve, (*searched, patterns[0])))
    for folder in dict.fromkeys(folders):
        for found in filter(None, map(_DRIVER_FILE.fullmatch, sorted(tree.listing(folder)))):
            yield Compat(folder, int(found[1]), tree.resolve(folder) in in_use)
