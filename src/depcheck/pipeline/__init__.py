"""One scan, start to finish: open, read, link, check."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

from depcheck.engines.selection import read_launch, select
from depcheck.environment.discovery import open_environment
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.model import NATIVE_RULES, Report, WhatIf
from depcheck.pipeline.read_ahead import ReadAhead
from depcheck.pipeline.remembered import RememberedScan
from depcheck.progress import Progress, silent
from depcheck.queries.store import Store
from depcheck.request import Request
from depcheck.settings.locations import cache_folder

# What only some scans need is imported where it is used: a repeated scan should cost little more than start-up.


def scan(request: Request, progress: Progress = silent) -> Report:
    environment = open_target(request, progress)
    with closing(environment.tree):
        if request.with_requirements:
            return _what_if(environment, request, progress)
        report = check_environment(environment, request, progress)
        if request.confirm:
            from depcheck.confirm import confirm

            return confirm(environment, report, progress)
        return report


def open_target(request: Request, progress: Progress = silent) -> Environment:
    """The caller closes its tree."""
    if request.gpu or request.driver:
        from depcheck.settings.node import parse_node

        parse_node(request.gpu, request.driver)  # a misspelling should not wait for an image to be read
    if not request.requirements:
        if request.extras or request.all_extras or request.groups:
            raise CannotCheck("--extra, --all-extras and --group need a project file or a lock file, given with -r")
        return open_environment(request, progress)
    from depcheck.index.requirements_environment import open_requirements

    base = open_environment(request, progress) if request.target else None
    return open_requirements(request, progress, base)


def check_environment(environment: Environment, request: Request, progress: Progress = silent) -> Report:
    with closing(Store(cache_folder(request))) as store, closing(ReadAhead(store, environment, request)) as ahead:
        launch = read_launch(request, environment)
        selection = select(request, environment, launch)
        choices = launch, sorted(selection.ruled_out), replace(selection, ruled_out=frozenset())
        remembered = RememberedScan(store, environment, request, choices)
        if report := remembered.report():
            return report
        from depcheck.pipeline.analysis import analyse

        watched = remembered.watched_environment
        _ = watched.shared_files, watched.requirements  # work that is due anyway, while the other core reads
        ahead.take()
        report, program = analyse(watched, request, launch, selection, store, progress)
        if program.reads_only_the_target and not (program.linker.fact_cache.has_lost_work or request.focus):
            remembered.keep(report)
            if program.linker.archive.is_saved:
                ahead.keep(remembered.seen)
        return report


def _what_if(environment: Environment, request: Request, progress: Progress) -> Report:
    from depcheck.index.what_if import apply_changes, plan_install

    if request.confirm:
        raise CannotCheck("--confirm needs an installed environment, and --with installs nothing")
    changes = plan_install(environment, request, progress)
    changed = apply_changes(environment, changes, request, progress)
    with closing(changed.tree):
        before = check_environment(environment, request, progress)
        after = check_environment(changed, request, progress)
    old, new = (
        {finding.id: finding.severity for finding in report.findings if finding.severity != "note"}
        for report in (before, after)
    )
    unseen = set() if request.fetch_native else {change.name for change in changes}
    cured = tuple(
        finding
        for finding in before.findings
        if finding.id in old
        and finding.id not in new
        and not (
            finding.rule in NATIVE_RULES
            and unseen.intersection(side.name for side in (finding.importer, finding.provider) if side)
        )
    )
    introduced = tuple(identity for identity, severity in new.items() if old.get(identity) not in (severity, "error"))
    return replace(after, what_if=WhatIf(changes, cured, introduced))
