"""The machine that `--gpu` and `--driver` describe, and what rules/node.toml knows of GPUs and drivers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Literal

import msgspec

from depcheck.errors import CannotCheck
from depcheck.settings.locations import shipped_rules
from depcheck.settings.rule_files import read_rule_file

Version = tuple[int, int]
Tool = Literal["cc", "Python.h", "nvcc"]

_ARCHITECTURE = re.compile(r"(?:sm|compute)[ _-]?([1-9]\d?)\.?(\d)[af]?|([1-9]\d?)\.(\d)")
_DRIVER = re.compile(r"[rv]?([1-9]\d\d)(\.\d+){0,2}")
_FIRST_WITH_MINOR_COMPATIBILITY = 11  # from this CUDA on, one driver serves a whole major version


class Release(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cuda: Version
    ptx: Version
    driver: int


class Vendor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    libraries: tuple[str, ...]
    devices: str


class Compiler(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    module: str
    needs: tuple[Tool, ...]
    unless: str | None = None


class NodeRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    toolkit_libraries: tuple[str, ...]
    compat_folders: tuple[str, ...]
    releases: tuple[Release, ...]
    data_centre_gpus: dict[str, tuple[str, ...]]
    other_gpus: dict[str, tuple[str, ...]]
    vendors: tuple[Vendor, ...]
    compilers: tuple[Compiler, ...]


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: int | None  # 90 for sm_90; None for another vendor's device
    is_for_data_centres: bool | None = None  # None when an architecture has both kinds

    def __str__(self) -> str:
        is_named = self.architecture and not self.name.startswith("sm_")
        return f"{self.name} (sm_{self.architecture})" if is_named else self.name


@dataclass(frozen=True)
class Node:
    gpu: Gpu | None = None
    driver: int | None = None  # its branch, such as 535. NVIDIA states compatibility by branch

    @property
    def is_given(self) -> bool:
        return self.gpu is not None or self.driver is not None


@cache
def node_rules() -> NodeRules:
    return read_rule_file(shipped_rules() / "node.toml", NodeRules)


def parse_node(gpu: str | None, driver: str | None) -> Node:
    """Raises CannotCheck."""
    device = _gpu(gpu.strip()) if gpu else None
    if not driver or (device and device.architecture is None):
        return Node(device)
    if not (found := _DRIVER.fullmatch(driver.strip().lower())):
        raise CannotCheck(
            f"--driver must be the driver's version, such as 535.183.01 or 535, not {driver!r}; "
            "`nvidia-smi --query-gpu=driver_version --format=csv,noheader` prints it"
        )
    return Node(device, int(found[1]))


@cache
def known_gpus() -> tuple[Gpu, ...]:
    tables = ((node_rules().data_centre_gpus, True), (node_rules().other_gpus, False))
    return tuple(Gpu(name, int(key), kind) for table, kind in tables for key, names in table.items() for name in names)


def driver_for_runtime(cuda: Version) -> int:
    """The oldest branch that runs programs of a CUDA release."""
    wanted = (cuda[0], 0) if cuda[0] >= _FIRST_WITH_MINOR_COMPATIBILITY else cuda
    return _driver({release.cuda: release.driver for release in node_rules().releases}, wanted)


def driver_for_ptx(ptx: Version) -> int:
    """The oldest branch that compiles a version of PTX."""
    return _driver({release.ptx: release.driver for release in reversed(node_rules().releases)}, ptx)


def unlisted_driver() -> int:
    """What a release that is newer than the table needs at the least."""
    return node_rules().releases[-1].driver + 1


def _driver(branches: dict[Version, int], version: Version) -> int:
    return branches.get(version, unlisted_driver() if version > max(branches) else 0)


def _gpu(text: str) -> Gpu:
    if found := _ARCHITECTURE.fullmatch(text.lower()):
        architecture = int("".join(filter(None, found.groups())))
        kinds = {gpu.is_for_data_centres for gpu in known_gpus() if gpu.architecture == architecture}
        return Gpu(f"sm_{architecture}", architecture, kinds.pop() if len(kinds) == 1 else None)
    if any(re.search(vendor.devices, text.lower()) for vendor in node_rules().vendors):
        return Gpu(text, None)
    # nvidia-smi and Kubernetes labels have more words around the model: "NVIDIA-A100-SXM4-80GB".
    words = _words(f"RTX {text}" if text.isdecimal() else text)
    named = [gpu for gpu in known_gpus() if _words(gpu.name) in words]
    if len({gpu.architecture for gpu in named}) > 1:
        raise CannotCheck(f"--gpu names several kinds of GPU in {text!r}; scan once for each")
    if not named:
        near = get_close_matches(text.upper(), [gpu.name for gpu in known_gpus()], 1, 0.8)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise CannotCheck(
            f"unknown GPU {text!r}{hint}\n--gpu also takes an architecture, such as sm_90 or 9.0; "
            "`nvidia-smi --query-gpu=compute_cap --format=csv,noheader` prints it"
        )
    return max(named, key=lambda gpu: len(gpu.name))


def _words(name: str) -> str:
    return f" {' '.join(re.findall(r'[a-z]+|[0-9]+', name.lower()))} "
