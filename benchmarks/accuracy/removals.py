"""Removal recall: take names away from their providers, and count those that depcheck reports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy.asking import Question, Reply, ask
from benchmarks.accuracy.renaming import Edit, applied, edits_to_remove
from benchmarks.accuracy.sampling import Name, sample_names
from benchmarks.environments import STACK_PYTHON, private_environment, stack, stack_pins
from depcheck import pipeline
from depcheck.request import Request

_LEAST_RECALL = 0.95
_COMPILED_NAMES = 12  # some cannot be removed, since Cython compresses its strings

Group = tuple[Name, ...]  # of one provider
EditsOf = Callable[[Group], list[Edit]]


class Outcome(NamedTuple):
    name: Name
    reply: Reply  # the interpreter's, after the removal
    level: str | None

    @property
    def verdict(self) -> str:
        if self.reply.is_there:
            return "false report" if self.level == "error" else "not removed"
        # A provider that no longer loads, as when a binary wants the old name, reads like one that dropped it.
        # To leave those out would spare depcheck the hardest providers.
        return self.level or "missed"


def measure(stacks: Sequence[str], size: int, seed: int) -> bool:
    tallies: dict[str, Counter[str]] = {"pure Python": Counter(), "compiled": Counter()}
    for stack_name in stacks:
        here: dict[str, Counter[str]] = {kind: Counter() for kind in tallies}
        for outcome in _outcomes(stack_name, size, seed):
            name, verdict = outcome.name, outcome.verdict
            kind = "compiled" if name.compiled else "pure Python"
            here[kind][verdict] += 1
            here[kind]["unconfirmed"] += outcome.reply is Reply.UNTOLD
            if verdict != "error":
                print(f"  {verdict:12} {kind:12} {name}, imported at {name.used_at}")
        for kind, tally in here.items():
            tallies[kind] += tally
            print(f"{stack_name}, {kind}: {_summary(tally)}")
    for kind, tally in tallies.items():
        print(f"{kind}: {_summary(tally)}")
    false_reports = sum(tally["false report"] for tally in tallies.values())
    return not false_reports and _recall(tallies["pure Python"]) >= _LEAST_RECALL


def _outcomes(stack_name: str, size: int, seed: int) -> list[Outcome]:
    roots = pipeline.scan(Request(target=str(stack(stack_name)))).target.roots  # as a rule, a remembered scan
    with private_environment(STACK_PYTHON, stack_pins(stack_name)) as venv:
        names = sample_names(venv, roots, size, min(size, _COMPILED_NAMES), seed)
        if not names:
            raise RuntimeError(f"the interpreter of {stack_name} could import none of the sampled names")
        edits_of = cache(edits_to_remove)
        replies = dict(pair for group in _by_provider(names) for pair in _try_removal(venv, group, edits_of))
        levels = _levels(venv, names, replies, edits_of)
    return [Outcome(name, replies[name], levels.get(name)) for name in names]


def _try_removal(venv: Path, group: Group, edits_of: EditsOf) -> Iterator[tuple[Name, Reply]]:
    """One provider at a time, since a module that another's removal breaks says nothing of its own names."""
    with applied(edits_of(group)):
        replies = ask(venv, [Question(name.module, name.name) for name in group])
    if Reply.UNTOLD in replies and len(group) > 1:
        for name in group:
            yield from _try_removal(venv, (name,), edits_of)
    else:
        yield from zip(group, replies, strict=True)


def _levels(venv: Path, names: list[Name], replies: dict[Name, Reply], edits_of: EditsOf) -> dict[Name, str | None]:
    """All names go at once. One removal can hide another, so the unsettled go again while their number falls."""
    levels: dict[Name, str | None] = {}
    while names:
        with applied(edit for group in _by_provider(names) for edit in edits_of(group)):
            report = pipeline.scan(Request(target=str(venv)))
        findings = (*report.warnings, *report.errors)
        found = {(f.module, f.symbol): f.severity for f in findings if f.rule == "missing-name"}
        levels |= {name: found.get((name.module, name.name)) for name in names}
        unsettled = [name for name in names if (levels[name] == "error") == replies[name].is_there]
        names = unsettled if len(unsettled) < len(names) else []
    return levels


def _by_provider(names: Sequence[Name]) -> list[Group]:
    providers = dict.fromkeys(name.provider for name in names)
    return [tuple(name for name in names if name.provider == provider) for provider in providers]


def _recall(tally: Counter[str]) -> float:
    reported = tally["error"] + tally["warning"]
    return reported / max(reported + tally["missed"], 1)


def _summary(tally: Counter[str]) -> str:
    reported = tally["error"] + tally["warning"]
    return (
        f"{reported} of {reported + tally['missed']} reported ({_recall(tally):.1%}), {tally['error']} as errors; "
        f"{tally['unconfirmed']} left their provider unable to load; {tally['not removed']} more could not be removed; "
        f"{tally['false report']} false reports"
    )
