"""`gpu-count`: the parallel sizes of the launch command do not match the GPUs that it is given."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.checks.refusals import finding
from depcheck.model import Finding


def check(context: Context) -> Iterator[Finding]:
    for refusal in context.launch.refusals if context.launch else ():
        if refusal.cause in ("too-few-gpus", "idle-gpus"):
            verb = "needs" if refusal.cause == "too-few-gpus" else "uses only"
            gpus = "1 GPU" if refusal.subject == "1" else f"{refusal.subject} GPUs"
            message = f"{refusal.engine} {verb} {gpus} ({refusal.what}), and is given {refusal.value}"
            yield finding("gpu-count", refusal, message, f"{refusal.subject}/{refusal.value}")
