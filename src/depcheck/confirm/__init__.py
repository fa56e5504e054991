"""`--confirm`: try each error and warning with the target's own interpreter. This runs the target's code."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from depcheck.confirm.child import Interpreter
from depcheck.confirm.lookups import importing
from depcheck.confirm.trials import Trial, plan_trial
from depcheck.environment.model import Environment
from depcheck.model import Confirmation, Finding, Report
from depcheck.progress import Progress, silent


def confirm(environment: Environment, report: Report, progress: Progress = silent) -> Report:
    """The report, with a verdict on each error and warning. Severities stay as they are."""
    wanted = [finding for finding in report.findings if finding.severity != "note"]
    if obstacle := _why_not_runnable(environment, report):
        verdicts = dict.fromkeys(wanted, Confirmation("untestable", obstacle))
    else:
        verdicts = _try_all(environment, wanted, progress)
    findings = (replace(finding, confirmation=verdicts.get(finding)) for finding in report.findings)
    return replace(report, findings=tuple(findings))


def _why_not_runnable(environment: Environment, report: Report) -> str | None:
    if report.what_if or environment.kind == "requirements":
        return "this environment is not installed, so it cannot be run"
    if environment.kind in ("image", "rootfs"):
        return "an image is never run; run depcheck inside a container of it"
    if not environment.python.executable or not os.access(environment.python.executable, os.X_OK):
        return "the target has no interpreter that runs here"
    return None


def _try_all(environment: Environment, findings: Sequence[Finding], progress: Progress) -> dict[Finding, Confirmation]:
    verdicts = dict.fromkeys(findings, Confirmation("untestable", "running code cannot show this"))
    by_route: defaultdict[tuple[str, ...], dict[Finding, Trial]] = defaultdict(dict)
    for finding in findings:
        if trial := plan_trial(environment, finding):
            by_route[trial.route][finding] = trial
    # One child at a time: an engine's import can take gigabytes, and the first child compiles for the rest.
    with tempfile.TemporaryDirectory(prefix="depcheck-confirm-", ignore_cleanup_errors=True) as scratch:
        interpreter = Interpreter(environment, scratch)
        for done, (route, trials) in enumerate(by_route.items()):
            progress("Confirming", done, len(by_route))
            verdicts.update(_try(interpreter, route, trials))
            blocked = {finding: trial for finding, trial in trials.items() if verdicts[finding].verdict == "untestable"}
            if blocked and len(route) > 1:  # the way in may need a device that the module itself does not
                verdicts.update(_try(interpreter, route[-1:], blocked))
    return verdicts


def _try(interpreter: Interpreter, route: Sequence[str], trials: dict[Finding, Trial]) -> dict[Finding, Confirmation]:
    """Import the route as the program would, since what is imported first may patch what comes later."""
    imported, *answers = interpreter.run([tuple(map(importing, route)), *(trial.steps for trial in trials.values())])
    imports = dict(zip(route, imported, strict=True))
    return {
        finding: trial.verdict(imports, outcomes)
        for (finding, trial), outcomes in zip(trials.items(), answers, strict=True)
    }
