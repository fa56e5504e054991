"""Whether a target has the tools that compile kernels at run time, where Triton and FlashInfer look for them."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import TYPE_CHECKING

from depcheck.environment.model import Environment
from depcheck.environment.root import DEFAULT_PATH

if TYPE_CHECKING:  # a cached scan imports this module, and needs no rules
    from depcheck.settings.node import Tool

TOOL_VARIABLES = ("PATH", "CC", "CUDA_HOME", "CUDA_PATH", "FLASHINFER_NVCC", "CPATH", "C_INCLUDE_PATH")


def places(environment: Environment, variables: Mapping[str, str], tool: Tool) -> list[str]:
    """The paths where the tool may be. Empty when that cannot be told."""
    folders = [f"{environment.prefix}/bin"] if environment.prefix else []
    folders += variables.get("PATH", DEFAULT_PATH).split(":")

    def program(*names: str) -> list[str]:
        return [posixpath.join(folder, name) for name in names for folder in folders]

    if tool == "cc":
        return program(variables["CC"]) if variables.get("CC") else program("gcc", "clang")
    if tool == "nvcc":
        if chosen := variables.get("FLASHINFER_NVCC"):
            return program(chosen)
        home = variables.get("CUDA_HOME") or variables.get("CUDA_PATH")
        return [f"{home}/bin/nvcc"] if home else ["/usr/local/cuda/bin/nvcc", *program("nvcc")]
    python = environment.python
    if python.stdlib is None:
        return []
    base = posixpath.dirname(posixpath.dirname(python.stdlib))
    added = (folder for name in ("CPATH", "C_INCLUDE_PATH") for folder in variables.get(name, "").split(":") if folder)
    own = "{}/include/python{}.{}{}".format(base, *python.version, python.abi_flags)
    return [f"{folder}/Python.h" for folder in (own, *added)]


def is_absent(environment: Environment, paths: list[str]) -> bool:
    return bool(paths) and not any(path.startswith("/") and environment.tree.kind(path) == "file" for path in paths)
