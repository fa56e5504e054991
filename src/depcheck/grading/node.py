"""Levels for what does not fit a GPU or its driver.

Such a library still loads. It fails when one of its kernels runs, which files cannot show. So an error takes a library
that start-up loads, and that is the main one of its package.
"""

from __future__ import annotations

from collections.abc import Sequence

from depcheck.graph.routes import Route
from depcheck.model import SEVERITIES, Severity
from depcheck.native.compat import Compat
from depcheck.native.node import Devices, Misfit, NewPtx, NewRuntime, NoCode
from depcheck.settings.node import Node, driver_for_runtime, node_rules

Grade = tuple[Severity, str | None]  # with the reason why it is no error

MISSING_COMPILER: Grade = ("warning", "the kernels that this launch uses may be in a cache already, or never be needed")


def grade(misfit: Misfit, route: Route, node: Node, devices: Devices, compat: Sequence[Compat]) -> Grade:
    grades = [_by_use(misfit, route, node, devices)]
    if isinstance(misfit, NewRuntime | NewPtx):
        grades += [_with_compat(each, node) for each in compat if each.driver >= misfit.driver]
    return max(grades, key=lambda each: SEVERITIES.index(each[0]))


def _by_use(misfit: Misfit, route: Route, node: Node, devices: Devices) -> Grade:
    kernels, is_loaded = misfit.kernels, devices.is_startup(route)
    architecture = node.gpu.architecture if node.gpu else None
    serving = [other for other in devices.siblings(kernels) if other.serves(architecture)]
    if (
        kernels.is_specialised
        and not kernels.serves(architecture)
        and kernels.containers
        and (serving or not is_loaded)
    ):
        return "note", "it is built only for particular GPUs, so the package is likely to choose it only on those"
    if not is_loaded:
        return "warning", "start-up is not sure to load the library, so it may not be used on this node"
    if misfit.is_partial:
        return "warning", "some of its kernels do run, and the others may not be used"
    larger = (other for other in serving if other.size > kernels.size and other in devices.at_startup)
    if isinstance(misfit, NoCode | NewPtx) and (main := next(larger, None)):
        return "warning", f"the package's larger library, {main.binary.name}, has code for this GPU"
    return "error", None


def _with_compat(compat: Compat, node: Node) -> Grade:
    """Of a driver that is too old, where the target has a cuda-compat that is new enough."""
    kind = node.gpu.is_for_data_centres if node.gpu else None
    found = f"cuda-compat {compat.driver} in {compat.folder}"
    major = max((each.cuda[0] for each in node_rules().releases if each.driver <= compat.driver), default=0)
    if kind is False:
        return "error", None
    if not compat.is_in_use:
        return "warning", f"{found} may serve, but that folder is not on LD_LIBRARY_PATH"
    if kind is None:
        return "warning", f"{found} serves, but only on a data-centre GPU; name the model with --gpu"
    if (node.driver or 0) < driver_for_runtime((major - 1, 0)):
        return "warning", f"{found} may not support a driver that is this old"
    return "note", f"{found} stands in for a newer driver"
