"""The level of a finding about a launch command."""

from __future__ import annotations

from depcheck.engines.launch import Refusal
from depcheck.engines.shell.slips import Slip
from depcheck.model import Severity


def refusal_level(refusal: Refusal) -> Severity:
    """An error, unless the launch may get through all the same."""
    if refusal.cause == "idle-gpus":
        return "note"
    return "warning" if refusal.doubt else "error"


def slip_level(slip: Slip) -> Severity:
    """An error only when it keeps the server from starting."""
    return "error" if slip.harm == "fatal" else "warning"
