"""One comparison, start to finish: scan both targets, then compare findings, packages and engines."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from depcheck import pipeline
from depcheck.comparison.engines import changed_engines, engine_and_plugins
from depcheck.comparison.findings import sort_findings
from depcheck.comparison.model import Difference, EngineChange
from depcheck.comparison.packages import changed_packages, required_by
from depcheck.engines.selection import read_launch
from depcheck.environment.discovery import REQUIREMENTS_FILE
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.index.what_if import apply_changes, plan_install
from depcheck.model import NATIVE_RULES, STDLIB, Report, Unchecked
from depcheck.progress import Progress, silent
from depcheck.request import Request
from depcheck.settings.engines import load_engines
from depcheck.settings.locations import cache_for_one_run


def diff(
    old: str,
    new: str,
    request: Request,
    progress: Progress = silent,
    review: Callable[[Report], Report] = lambda report: report,
) -> Difference:
    """`request` has the options for both sides. Its `--with` changes the new one alone."""
    if [old, new, request.launch_file].count("-") > 1:
        raise CannotCheck("standard input can stand for only one file")
    with ExitStack() as resources:
        request = resources.enter_context(cache_for_one_run(request))
        requests = [_side(old, replace(request, with_requirements=())), _side(new, request)]
        environments = []
        for one in requests:
            environments.append(pipeline.open_target(one, progress))
            resources.callback(environments[-1].tree.close)
        if request.with_requirements:
            changes = plan_install(environments[1], requests[1], progress)
            environments[1] = apply_changes(environments[1], changes, requests[1], progress)
        sides = list(zip(environments, requests, strict=True))
        before, after = (review(pipeline.check_environment(*side, progress)) for side in sides)
        return _compare(sides, before, after)


def _side(name: str, request: Request) -> Request:
    if not name:
        raise CannotCheck("a target is an empty string")
    if REQUIREMENTS_FILE.fullmatch(name) and os.path.isfile(name):
        return replace(request, target=None, requirements=(name,))
    return replace(request, target=name, requirements=(), extras=(), all_extras=False, groups=())


def _compare(sides: list[tuple[Environment, Request]], before: Report, after: Report) -> Difference:
    (old, _), (new, request) = sides
    introduced, cured, unchanged = sort_findings(before, after)
    if not new.has_binaries:  # what was not read is not cured
        cured = tuple(finding for finding in cured if finding.rule not in NATIVE_RULES)
    packages = changed_packages(old, new, introduced)
    changed = {change.name for change in packages}
    # An image's own command chooses the roots of its scan, but only a command that the user gives narrows the rest.
    is_given = request.launch is not None or request.launch_file is not None
    launches = [launch for environment, one in sides if is_given and (launch := read_launch(one, environment))]
    launches = [one for launch in launches for one in (launch, *launch.others)]
    if started := [rules for rules in load_engines() if any(one.engine == rules.distribution for one in launches)]:
        loaded = {STDLIB, *(side.name for one in cured for side in (one.importer, one.provider) if side)}
        for environment in (old, new):
            loaded |= required_by((n for rules in started for n in engine_and_plugins(rules, environment)), environment)
        packages = [change for change in packages if change.causes or change.name in loaded]
    of_engines = list(changed_engines(old, new, changed, launches))
    return Difference(
        old=before,
        new=after,
        introduced=introduced,
        cured=cured,
        unchanged=unchanged,
        packages=tuple(packages),
        engines=tuple(one for one in of_engines if isinstance(one, EngineChange)),
        unchecked=(*after.unchecked, *(one for one in of_engines if isinstance(one, Unchecked))),
    )
