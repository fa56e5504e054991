"""The levels of faults in what is installed: metadata, entry points, and files that are lost or overwritten."""

from __future__ import annotations

from dataclasses import replace

from depcheck.environment.distribution import Distribution, EntryPoint
from depcheck.graph.program import Program
from depcheck.graph.roots import SCRIPT_GROUPS
from depcheck.model import Finding, Severity
from depcheck.resolve.answers import Answer

NEVER_RUN = frozenset(("test", "tests", "testing", "doc", "docs", "example", "examples", "benchmark", "benchmarks"))


def of_oddity(matters: bool) -> Severity:
    """For something that is wrong with an install, and is not known to make any code fail."""
    return "warning" if matters else "note"


def of_known_issue(recorded: Severity, applies: bool) -> Severity:
    return recorded if applies else "note"


def proven(damage: Finding, consequence: str, effect: Finding) -> Finding:
    """Damage that makes some code fail, when and how `effect` says."""
    hints = (consequence, *damage.hints)
    return replace(damage, severity="error", when=effect.when, raises=effect.raises, reason=None, hints=hints)


def of_entry_point(
    program: Program, owner: Distribution, entry_point: EntryPoint, answer: Answer, is_run: bool
) -> tuple[Severity, str | None]:
    if entry_point.extras:
        return "note", f"it needs the extra {entry_point.extras[0]}"
    if not is_run and not program.linker.finder.find(entry_point.module.partition(".")[0]):
        return "note", "its value may not be meant as a module"
    if not is_run and not NEVER_RUN.isdisjoint(entry_point.module.split(".")):
        return "note", "it belongs to the package's tests or examples"
    if not answer.certain:
        return "warning", answer.reason
    if not is_run:
        return "warning", "it fails only when a host asks for this plugin"
    if owner.name not in program.roots:
        return "warning", f"{owner.name} is not a root"
    starts = program.starts
    is_asked_for = any(module.name == entry_point.module for module in starts.asked_for)
    if owner.name not in starts.names and entry_point.group in SCRIPT_GROUPS and not is_asked_for:
        return "warning", "the chosen entry does not run it"
    return "error", None
