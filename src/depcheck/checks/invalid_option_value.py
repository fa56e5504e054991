"""`invalid-option-value`: a value in the launch command that the engine does not accept."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.checks.refusals import finding, suggestion
from depcheck.engines.launch import Refusal
from depcheck.model import Finding


def check(context: Context) -> Iterator[Finding]:
    for refusal in context.launch.refusals if context.launch else ():
        if message := _message(refusal):
            symbol = refusal.subject if refusal.value is None else f"{refusal.subject}={refusal.value}"
            hints = (f"it takes {', '.join(sorted(refusal.accepted))}",) if refusal.accepted else ()
            yield finding("invalid-option-value", refusal, message, symbol, hints)


def _message(refusal: Refusal) -> str | None:
    engine, flag, value = refusal.engine, refusal.subject, refusal.value or ""
    match refusal.cause:
        case "not-a-choice":
            lacks = f"has no {refusal.what}" if refusal.what else "does not accept"
            return f"{engine} {lacks} {value!r} for {flag}{suggestion(value, refusal.accepted)}"
        case "refused-early":
            return f"{engine} refuses these arguments: {refusal.what}"
        case "out-of-range":
            return f"{engine} needs {flag} to be {refusal.what}, not {value}"
        case "refused-value":
            return f"{engine} refuses {flag}{f' {value}' if value else ''}: {refusal.what}"
        case "refused-variable":
            detail = suggestion(value, refusal.accepted) if refusal.accepted else f": {refusal.what}"
            return f"{engine} does not accept {value!r} for the variable {flag}{detail}"
        case "needs-flag":
            return f"{engine} needs the option {flag}"
        case "needs-value":
            return f"{engine} needs a value after {flag}"
        case "takes-no-value":
            return f"{engine} takes no value with {flag}"
        case "not-a-number":
            return f"{engine} needs a number for {flag}, not {value!r}"
        case "not-json":
            return f"{engine} needs JSON for {flag}, and this is not: {value[:200]}"
    return None
