"""`unknown-variable`: the launch sets a variable with the engine's prefix, and this release never reads it."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.checks.refusals import finding, suggestion
from depcheck.model import Finding


def check(context: Context) -> Iterator[Finding]:
    for refusal in context.launch.refusals if context.launch else ():
        if refusal.cause == "unknown-variable":
            name = refusal.subject
            message = f"{refusal.engine} never reads the variable {name}{suggestion(name, refusal.accepted, 0.75)}"
            yield finding("unknown-variable", refusal, message, name)
