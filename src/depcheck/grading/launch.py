"""The level of a finding about a launch command."""

from __future__ import annotations

from dataclasses import replace

from depcheck.engines.launch import Launch, Refusal
from depcheck.engines.shell.slips import Slip
from depcheck.model import Finding, Severity


def refusal_level(refusal: Refusal) -> Severity:
    """An error, unless the launch may get through all the same."""
    if refusal.cause == "idle-gpus":
        return "note"
    return "warning" if refusal.doubt else "error"


def slip_level(slip: Slip) -> Severity:
    """An error only when it keeps the server from starting."""
    return "error" if slip.harm == "fatal" else "warning"


def as_selected(finding: Finding, launch: Launch) -> Finding:
    """An import that fails, in a function that an option is sure to run, stops the launch."""
    if finding.rule in ("missing-name", "missing-module"):
        for refusal in launch.refusals:
            if refusal.cause == "failing-import" and (refusal.file, refusal.line) == (finding.file, finding.line):
                level = refusal_level(refusal)
                return replace(
                    finding, severity=level, when="startup", reason=refusal.doubt, affects=(refusal.subject,)
                )
    return finding
