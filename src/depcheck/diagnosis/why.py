"""One diagnosis, start to finish: place the frames, judge each crash, plan the cure."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from depcheck import limits, pipeline
from depcheck.diagnosis.cure import plan_from_history
from depcheck.diagnosis.findings import is_worth_a_scan, narrowed, only, touched_modules
from depcheck.diagnosis.history import Shelf
from depcheck.diagnosis.inferred import InferredStack
from depcheck.diagnosis.judge import Judge, Verdict, in_order, suspect_links
from depcheck.diagnosis.mismatches import mismatches
from depcheck.diagnosis.model import Diagnosis
from depcheck.diagnosis.stack import InstalledStack, Stack
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.index.catalogue import open_catalogue
from depcheck.index.platforms import choose_platform
from depcheck.index.what_if import catalogue_for
from depcheck.logs.model import Crash, Log
from depcheck.logs.symptoms import symptom_of
from depcheck.model import Report, Target
from depcheck.progress import Progress, silent
from depcheck.queries.store import Store
from depcheck.repair.plan import Plan
from depcheck.repair.search import fix_environment
from depcheck.repair.versions import has_name
from depcheck.request import Request
from depcheck.settings.known_issues import load_known_issues
from depcheck.settings.locations import cache_folder

_HARMLESS = {"other", "aftermath", None}


def why(log: Log, request: Request, progress: Progress = silent, *, wants_plan: bool = True) -> Diagnosis:
    """Raises CannotCheck when the log holds no failure."""
    if not log.crashes:
        raise CannotCheck("the log holds no traceback or error message to explain")
    crashes = _worth_explaining(log.crashes)
    explain = _with_target if request.target or request.requirements else _alone
    found = explain(replace(log, crashes=tuple(crashes)), request, progress, wants_plan)
    left_out = log.dropped + len(log.crashes) - len(crashes)
    more = [f"{left_out:,} more of the log's failures and warnings are not shown."] if left_out else []
    return replace(found, python=log.python, notices=(*found.notices, *more))


def _with_target(log: Log, request: Request, progress: Progress, wants_plan: bool) -> Diagnosis:
    environment = pipeline.open_target(request, progress)
    with closing(environment.tree), catalogue_for(environment, request) as catalogue:
        stack = InstalledStack(environment)
        inquiry = _Inquiry(stack, Shelf(catalogue, progress), request, list(mismatches(log, stack)))
        return inquiry.diagnose(log.crashes, wants_plan)


def _alone(log: Log, request: Request, progress: Progress, wants_plan: bool) -> Diagnosis:
    request = replace(request, python_version=request.python_version or log.python)
    # The index is asked about a traceback only if its message may be a conflict's.
    tracebacks = [
        [frame for raised in reversed(suspect_links(crash)) for frame in raised.frames]
        for crash in log.crashes
        if not _kinds(crash) <= _HARMLESS
    ]
    with open_catalogue(request, choose_platform(request, None)[0]) as catalogue:
        shelf = Shelf(catalogue, progress)
        stack = InferredStack(log, tracebacks, shelf)
        found = _Inquiry(stack, shelf, request, stack.notices).diagnose(log.crashes, wants_plan)
    hints = ["A conflict can give such a message too. With a TARGET, more can be checked."]
    notices = (*found.notices, *(hints if tracebacks and not found.dependency_faults else ()))
    return replace(found, inferred=tuple(stack.inferences), notices=notices)


def _kinds(crash: Crash) -> set[str | None]:
    return {symptom.kind if (symptom := symptom_of(raised)) else None for raised in suspect_links(crash)}


def _worth_explaining(crashes: Sequence[Crash]) -> list[Crash]:
    """A program outlives what it logs as a warning. That counts only if no other failure explains itself."""
    grave = [crash for crash in crashes if not crash.is_warning]
    # An engine that cannot import a model's module logs a warning, and later calls the model unknown.
    is_vague = all(_kinds(crash) <= {"aftermath", "architecture"} for crash in grave)
    chosen = [*grave, *(crash for crash in crashes if crash.is_warning and is_vague)]
    chosen.sort(key=lambda crash: (_kinds(crash) <= _HARMLESS) + (_kinds(crash) == {"aftermath"}))
    return chosen[: limits.LOG_DIAGNOSES]


class _Inquiry:
    def __init__(self, stack: Stack, shelf: Shelf, request: Request, notices: list[str]) -> None:
        self._stack = stack
        self._shelf = shelf
        self._request = request
        self._notices = notices
        self._judge = Judge(
            stack, shelf, load_known_issues(request.rules), lambda code, name: self._has_name(code.environment, name)
        )

    def diagnose(self, crashes: Sequence[Crash], wants_plan: bool) -> Diagnosis:
        report = self._scan(crashes) if self._stack.is_complete else None
        judged = [(crash, self._judge.verdict(crash, report)) for crash in crashes]
        verdicts = in_order(_without_idle_warnings(judged))
        plan = None
        try:
            plan = self._plan(verdicts) if wants_plan else None
        except CannotCheck as problem:
            self._notices.append(f"There is no plan: {problem}")
        if self._shelf.problem:
            self._notices.append(f"Other releases were not read: {self._shelf.problem}")
        return Diagnosis(
            failures=tuple(verdict.failure for verdict in verdicts),
            plan=plan,
            target=self._target() if self._stack.is_complete else None,
            notices=tuple(self._notices),
        )

    def _has_name(self, environment: Environment, dotted: str) -> bool | None:
        with closing(Store(cache_folder(self._request))) as store:
            return has_name(environment, dotted, store)

    def _scan(self, crashes: Sequence[Crash]) -> Report | None:
        """From the modules in the tracebacks. A lone last line names none, so it takes the default roots."""
        scenes = [scene for crash in crashes for scene in self._judge.scenes(crash) if is_worth_a_scan(scene)]
        if not scenes:
            return None
        entries = {module for scene in scenes for module in touched_modules(scene)}
        self._request = replace(self._request, entries=tuple(sorted(entries)))
        try:
            near = narrowed(self._stack.environment, scenes)
            return pipeline.check_environment(near, self._request, self._shelf.progress)
        except CannotCheck as problem:
            self._notices.append(f"The target was not scanned: {problem}")
            return None

    def _plan(self, verdicts: Sequence[Verdict]) -> Plan | None:
        findings = [verdict.failure.finding for verdict in verdicts if verdict.failure.finding]
        if findings:
            environment, progress = self._stack.environment, self._shelf.progress
            review = only(findings, pipeline.check_environment(environment, self._request, progress))
            return fix_environment(environment, self._request, progress, "error", review)
        for verdict in verdicts:
            if verdict.suspicion and verdict.history:
                catalogue = self._shelf.catalogue
                return plan_from_history(
                    verdict.suspicion, verdict.history, self._stack, catalogue, self._request, self._target()
                )
        return None

    def _target(self) -> Target:
        environment = self._stack.environment
        python = environment.python
        return Target(
            kind=environment.kind if self._stack.is_complete else "log",
            path=environment.path,
            python=python.full_version,
            platform=f"{python.platform}-{python.machine}",
            interpreter=python.executable,
            search_path=environment.search_path if self._stack.is_complete else (),
            roots=self._request.entries,
            notices=environment.notices,
        )


def _without_idle_warnings(judged: Sequence[tuple[Crash, Verdict]]) -> list[Verdict]:
    """Engines warn of many imports that they do not need. A cause that needs none of them is the better answer."""
    if any(not crash.is_warning and verdict.failure.cause == "dependency" for crash, verdict in judged):
        return [verdict for crash, verdict in judged if not crash.is_warning]
    caveat = "the program logged this as a warning and went on, so it may be harmless"
    return [
        replace(verdict, failure=replace(verdict.failure, evidence=(*verdict.failure.evidence, caveat)))
        if crash.is_warning
        else verdict
        for crash, verdict in judged
    ]
