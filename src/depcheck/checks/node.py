"""`missing-gpu-code` and `old-driver`: CUDA code that the node of `--gpu` and `--driver` cannot run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.checks.native import finding_for, shown_path
from depcheck.checks.node_needs import driver_in_words
from depcheck.facts.device_code import Image
from depcheck.grading.node import grade
from depcheck.model import SEVERITIES, Finding, Unchecked
from depcheck.native.compat import compat_packages
from depcheck.native.node import Misfit, NewPtx, NewRuntime
from depcheck.settings.node import Node, driver_for_runtime, parse_node, unlisted_driver


def check(context: Context) -> Iterator[Finding]:
    node = parse_node(context.request.gpu, context.request.driver)
    context.unchecked.extend(_unchecked(context, node))
    devices, loader = context.devices, context.native.loader
    if not node.is_given or not loader or (node.gpu and node.gpu.architecture is None):
        return
    compat = list(compat_packages(context.environment, loader)) if node.driver else []
    graded = []
    for misfit, route in devices.misfits(node):
        severity, reason = grade(misfit, route, node, devices, compat)
        finding = replace(finding_for(context, misfit, route, ""), severity=severity, reason=reason)
        finding = _described(finding, misfit, node)
        if compat and node.gpu and node.gpu.is_for_data_centres is False and finding.rule == "old-driver":
            finding = replace(finding, hints=("the target has cuda-compat, which works only on data-centre GPUs",))
        graded.append((misfit, finding))
    yield from _once_each(sorted(graded, key=lambda pair: SEVERITIES.index(pair[1].severity)))


def _once_each(graded: Iterable[tuple[Misfit, Finding]]) -> Iterator[Finding]:
    """Given the gravest first. Keep one finding for a runtime, and one error for a package's libraries."""
    kept: dict[object, tuple[Misfit, Finding]] = {}
    failed = set()
    for misfit, finding in graded:
        if isinstance(misfit, NewRuntime):
            kept.setdefault(misfit.cuda[0], (misfit, finding))
        elif (package := (finding.rule, finding.importer or misfit.binary)) not in failed:
            kept.setdefault((finding.rule, misfit.binary), (misfit, finding))
            failed |= {package} if finding.severity == "error" else set()
    for misfit, finding in kept.values():
        runtime = kept.get(misfit.kernels.cuda[0]) if misfit.kernels.cuda else None
        # PTX adds nothing while the runtime fails. A cuda-compat may suit the runtime and not the PTX.
        if not (
            isinstance(misfit, NewPtx) and runtime and (runtime[1].severity != "note" or finding.severity == "note")
        ):
            yield finding


def _described(finding: Finding, misfit: Misfit, node: Node) -> Finding:
    library = misfit.kernels.binary.name + (f" of {finding.importer}" if finding.importer else "")
    if isinstance(misfit, NewRuntime):
        cuda, needed = "CUDA {}.{}".format(*misfit.cuda), driver_in_words(misfit.driver)
        return replace(
            finding,
            rule="old-driver",
            symbol=f"CUDA {misfit.cuda[0]}",
            message=f"{library} uses {cuda}, which needs {needed}, and the node has {node.driver}",
            raises="CUDA error: CUDA driver version is insufficient for CUDA runtime version",
        )
    if isinstance(misfit, NewPtx):
        ptx = "PTX {}.{}".format(*misfit.image.version)
        kernels = f"{'some' if misfit.is_partial else 'its'} kernels{f' for {node.gpu}' if node.gpu else ''}"
        return replace(
            finding,
            rule="old-driver",
            symbol="PTX",
            message=f"{library} has {kernels} only as {ptx}, which needs {driver_in_words(misfit.driver)}, "
            f"and the node has {node.driver}",
            raises="CUDA error: the provided PTX was compiled with an unsupported toolchain",
        )
    assert node.gpu
    return replace(
        finding,
        rule="missing-gpu-code",
        symbol=f"sm_{node.gpu.architecture}",
        message=f"{library} has no code for {node.gpu}" + " in most of its kernels" * misfit.is_partial,
        raises="CUDA error: no kernel image is available for execution on the device",
        hints=(f"it was built for {_listed(misfit.kernels.images)}",),
    )


def _listed(images: list[Image]) -> str:
    return ", ".join(dict.fromkeys(f"{image} as PTX" if image.is_ptx else str(image) for image in images))


def _unchecked(context: Context, node: Node) -> Iterator[Unchecked]:
    devices = context.devices
    if devices.vendor:
        yield Unchecked(
            "the device", f"this is a build for {devices.vendor}, and only CUDA code is read", area="device"
        )
    elif node.gpu and node.gpu.architecture is None:
        yield Unchecked("the device", f"{node.gpu} is not an NVIDIA GPU, and only CUDA code is read", area="device")
    elif node.is_given and not context.native.loader:
        why = "only Linux binaries are read" if context.environment.has_binaries else "add --fetch-native"
        yield Unchecked("the device", f"--gpu and --driver need the binaries: {why}", True, "device")
    elif node.is_given and not devices.libraries and not devices.unread:
        yield Unchecked("the device", "the roots load no CUDA code; this may be a build for CPUs", area="device")
    if not node.is_given:
        return
    for binary, problem in devices.unread.items():
        path = shown_path(context.environment, binary.path)
        # Beside a library that was read, those that a planned install did not fetch are a small gap.
        essential = devices.is_started(binary) and not (binary.is_left_out and devices.at_startup)
        yield Unchecked(path, f"its GPU code was not read: {problem}", essential, "device")
    if node.driver and node.driver >= unlisted_driver():
        for kernels in devices.libraries:
            needs = [need for need, _ in kernels.drivers(node.gpu.architecture if node.gpu else None)]
            if unlisted_driver() in (*needs, kernels.cuda and driver_for_runtime(kernels.cuda)):
                path = shown_path(context.environment, kernels.binary.path)
                yield Unchecked(path, "its CUDA release is newer than depcheck's table of drivers", area="device")
