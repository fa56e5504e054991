"""`unknown-architecture`: a model or draft model that the engine cannot load."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.checks.refusals import finding, nearest
from depcheck.model import Finding

_RULE = "unknown-architecture"


def check(context: Context) -> Iterator[Finding]:
    for refusal in context.launch.refusals if context.launch else ():
        name, model = refusal.subject, refusal.what
        if refusal.cause == "unknown-architecture":
            # A model cannot be respelt as a flag can, so a near name is only worth a hint.
            near = nearest(name, refusal.accepted, cutoff=0.9)
            message = f"{refusal.engine} does not know the architecture {name} of the {model}"
            yield finding(_RULE, refusal, message, name, (f"the nearest that it has is {near}",) if near else ())
        elif refusal.cause == "unknown-model-type" and refusal.value:
            message = (
                f"{refusal.library} does not know the model type {refusal.value} of the {model} ({name}), "
                f"and {refusal.engine} does not add it"
            )
            yield finding(_RULE, refusal, message, refusal.value)
