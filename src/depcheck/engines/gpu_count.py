"""The GPUs that a command's parallel sizes need, against those that it is given."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from depcheck.engines.containers import Gpus
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Option, Refusal
from depcheck.engines.program import Program
from depcheck.model import Package


def gpu_refusals(engine: InstalledEngine, package: Package, program: Program, launch: Launch) -> Iterator[Refusal]:
    rule, gpus = engine.rules.parallel, _given(program)
    if rule is None or gpus is None or not launch.complete or any(not option.known for option in launch.options):
        return

    def last(flag: str | None) -> Option | None:
        declared = engine.options.flags.get(flag or "")
        return next((each for each in reversed(launch.options) if declared and each.flag == declared.name), None)

    if any(option.values != (rule.local_backend,) for option in filter(None, map(last, rule.cluster_flags))):
        return
    has_own_replicas = not any(map(last, rule.replicas_unless))
    factors = list(filter(None, map(last, (*rule.sizes, rule.replicas if has_own_replicas else None))))
    sizes, nodes = list(map(_size, factors)), _size(last(rule.nodes))
    if not nodes or not all(sizes):
        return
    needed = -(-math.prod(sizes) // nodes)
    if needed == gpus.number or (needed < gpus.number and not has_own_replicas):
        return
    doubt = gpus.doubt
    if rule.cluster_package and engine.code.exists(rule.cluster_package) and not any(map(last, rule.cluster_flags)):
        doubt = doubt or f"some releases spread the work over a {rule.cluster_package} cluster without being asked"
    terms = " × ".join(f"{each.flag} {size}" for each, size in zip(factors, sizes, strict=True))  # noqa: RUF001
    yield Refusal(
        cause="too-few-gpus" if needed > gpus.number else "idle-gpus",
        engine=package,
        subject=str(needed),
        value=str(gpus.number),
        what=(terms or "no parallel size is set") + (f", on {nodes} nodes" if nodes > 1 else ""),
        doubt=doubt if needed > gpus.number else None,
        file=gpus.file or program.invocation.arguments[0].file,
        line=gpus.line or program.invocation.arguments[0].line,
    )


def _size(option: Option | None) -> int:
    """0 when it is not known."""
    value = (option.values or (None,))[-1] if option else "1"
    return int(value) if value and re.fullmatch(r"[0-9]{1,6}", value) else 0


def _given(program: Program) -> Gpus | None:
    """The container's, or fewer when the command's own variable hides some."""
    gpus = program.places.gpus
    if gpus and "NVIDIA_VISIBLE_DEVICES" in program.invocation.variables:
        gpus = gpus._replace(doubt=gpus.doubt or "NVIDIA_VISIBLE_DEVICES may give it more")
    name = "CUDA_VISIBLE_DEVICES"
    visible = "" if name in program.invocation.unexported else program.invocation.variables.get(name, "")
    if re.fullmatch(r"[0-9]+(, ?[0-9]+)*", visible) and (gpus is None or visible.count(",") < gpus.number):
        return Gpus(visible.count(",") + 1, *program.variable_lines.get(name, (None, None)))
    return gpus
