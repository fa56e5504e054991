"""What a target needs of a node, for the summary: "CUDA 13.0: driver 580 or later; sm_75 to sm_120"."""

from __future__ import annotations

from collections.abc import Callable

from depcheck.native.node import Devices
from depcheck.settings.node import driver_for_runtime, known_gpus, unlisted_driver

_FUTURE_ARCHITECTURE = 9990  # only PTX runs on it


def node_needs(devices: Devices) -> tuple[str, ...]:
    libraries = devices.at_startup or list(devices.libraries)[:1]
    if not libraries or devices.vendor:
        return ()
    # A package's smaller libraries are optional, as they are when a GPU is named.
    main = [
        one
        for one in libraries
        if one.size and not any(other.size > one.size and other in libraries for other in devices.siblings(one))
    ]
    parts, cuda = [], max(filter(None, map(devices.runtime, libraries)), default=None)
    if cuda and (driver := driver_for_runtime(cuda)):
        parts.append(driver_in_words(driver))
    if main:
        built = {image.architecture for one in main for image in one.images if not image.suffix}
        built = built or {image.architecture for one in main for image in one.images}
        parts.append(_span(built, lambda architecture: all(one.serves(architecture) for one in main)))
    name = "CUDA {}.{}".format(*cuda) if cuda else "CUDA"
    return (f"the GPU code needs {name}: {'; '.join(parts)}",) if parts else ()


def _span(built: set[int], is_served: Callable[[int], bool]) -> str:
    served = sorted(filter(is_served, built))
    if not served:
        return "no one GPU suits all of its libraries"
    between = (
        gpu.architecture for gpu in known_gpus() if gpu.architecture and served[0] < gpu.architecture < served[-1]
    )
    if not all(map(is_served, between)):
        return ", ".join(f"sm_{architecture}" for architecture in served)
    if is_served(_FUTURE_ARCHITECTURE):
        return f"sm_{served[0]} or later"
    return f"sm_{served[0]}" + (f" to sm_{served[-1]}" if len(served) > 1 else "")


def driver_in_words(branch: int) -> str:
    return f"a driver newer than {branch - 1}" if branch == unlisted_driver() else f"driver {branch} or later"
