"""What one library asks of a GPU and its driver."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from depcheck.facts.device_code import Containers, Image, device_code
from depcheck.native.binaries import Binaries, Binary
from depcheck.settings.node import Version, driver_for_ptx, node_rules

_RUNTIME = re.compile(r"libcudart(?:[-.][0-9a-f]{8})*\.so\.(\d+)(?:\.(\d+))?")  # wheels add a hash to a bundled copy
# CUDA 12.8 brought this format of cubins for sm_100 and later, and CUDA 13 uses it for all.
_NEW_CUBINS, _FIRST_ALWAYS_NEW = (1, 8), 100


@dataclass(frozen=True, eq=False)
class Kernels:
    binary: Binary
    containers: list[Containers]  # only those with kernels
    cuda: Version | None  # the runtime that it uses

    @property
    def size(self) -> int:
        return sum(each.count for each in self.containers)

    @property
    def images(self) -> list[Image]:
        return sorted({image for each in self.containers for image in each.images})

    @property
    def is_specialised(self) -> bool:
        """Whether it is all for single architectures or families. Packages choose such a library by the GPU."""
        return all(image.suffix for image in self.images)

    def drivers(self, architecture: int | None) -> list[tuple[int, Image]]:
        """For each container with code for a GPU: the driver that its best image needs, and that image."""
        found = []
        for each in self.containers:
            fitting = (image for image in each.images if architecture is None or _runs_on(image, architecture))
            if best := min(fitting, key=lambda image: (image.is_ptx, image.version), default=None):
                found += [(driver_for_ptx(best.version) if best.is_ptx else 0, best)] * each.count
        return found

    def serves(self, architecture: int | None) -> bool:
        """Any cubin shows that the GPU was built for: a library often has kernels that only some GPUs use.

        PTX shows that only when most containers have it. A few often do, for the sake of other GPUs.
        """
        found = self.drivers(architecture)
        return any(not image.is_ptx for _, image in found) or 2 * len(found) >= self.size > 0


def read_kernels(binaries: Binaries, binary: Binary) -> Kernels | None:
    """None for a library that does not use CUDA, or is NVIDIA's own. Raises MalformedBinary."""
    if binary.elf is None or any(fnmatchcase(binary.name, pattern) for pattern in node_rules().toolkit_libraries):
        return None

    def read() -> list[Containers]:
        with binaries.reading(binary) as (reader, _):
            return device_code(reader)

    containers = binaries.store.memo("device code", [binary.digest], list[Containers], read)
    linked = filter(None, map(runtime_version, binary.elf.needed))
    cuda = max(linked, default=None) or _built_with(containers)
    kernels = [each for each in containers if each.has_kernels]
    return Kernels(binary, kernels, cuda) if kernels or cuda else None


def runtime_version(name: str) -> Version | None:
    """Of a file that is named as the CUDA runtime."""
    found = _RUNTIME.match(name)
    return (int(found[1]), int(found[2] or 0)) if found else None


def _built_with(containers: list[Containers]) -> Version | None:
    """nvcc links the runtime statically unless it is told otherwise. Then only the code shows its release."""
    found: list[Version] = []
    for image in {image for each in containers for image in each.images}:
        if image.is_ptx:
            first = (release.cuda for release in node_rules().releases if release.ptx >= image.version)
            found.append(next(first, node_rules().releases[-1].cuda))
        elif image.version >= _NEW_CUBINS:
            found.append((12, 8) if image.architecture >= _FIRST_ALWAYS_NEW else (13, 0))
    return max(found, default=None)


def _runs_on(image: Image, architecture: int) -> bool:
    if image.suffix == "a":
        return image.architecture == architecture
    is_same_family = image.architecture // 10 == architecture // 10
    return image.architecture <= architecture and (is_same_family or (image.is_ptx and not image.suffix))
