"""`depcheck fix`: cure one fault after another, scanning each step before it is taken."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from typing import Literal, NamedTuple

from depcheck import pipeline
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.index.addresses import as_url
from depcheck.index.inputs import read_inputs_again
from depcheck.index.parallel import in_parallel
from depcheck.index.what_if import apply_changes, catalogue_for, plan_install
from depcheck.model import STDLIB, Finding, Report
from depcheck.progress import Progress, silent
from depcheck.queries.forks import in_a_fork
from depcheck.repair.advice import advise
from depcheck.repair.commands import install_command
from depcheck.repair.edits import lasting_edits, line_edits
from depcheck.repair.faults import Breakage, Fault, Signature, faults_in, signature, signatures
from depcheck.repair.governing import GoverningFile, governing_file
from depcheck.repair.options import Option, Options
from depcheck.repair.plan import Plan
from depcheck.repair.protection import Protection
from depcheck.repair.reinstalls import reinstalls
from depcheck.repair.rejections import Journal
from depcheck.repair.screening import Screen
from depcheck.repair.standing import Standing, Start
from depcheck.repair.workbench import GaveUp, Review, Workbench
from depcheck.request import Request
from depcheck.settings.locations import cache_for_one_run

Level = Literal["error", "warning"]

_FINALISTS = 7  # whole scans for one fault
_ALIKE_FINALISTS = 3  # those of them that move one distribution in one direction
_FOLLOW_UPS = 2  # how deep to go in curing what a cure breaks


def fix(request: Request, progress: Progress = silent, fail_on: Level = "error", review: Review | None = None) -> Plan:
    """`review` is applied to every scan, so that the user's levels and ignores hold. Nothing is installed."""
    request = replace(request, confirm=False)
    environment = pipeline.open_target(request, progress)
    with closing(environment.tree):
        if request.with_requirements:
            environment = apply_changes(environment, plan_install(environment, request, progress), request, progress)
        return fix_environment(environment, request, progress, fail_on, review or (lambda report: report))


def fix_environment(
    environment: Environment, request: Request, progress: Progress, fail_on: Level, review: Review
) -> Plan:
    with cache_for_one_run(request) as request:
        return _plan(environment, request, progress, fail_on, review)


def _plan(environment: Environment, request: Request, progress: Progress, fail_on: Level, review: Review) -> Plan:
    progress("Scanning", 0, None)
    first = review(in_a_fork(lambda: pipeline.check_environment(environment, request)))
    if not _at_level(first, fail_on):
        return Plan(target=first.target, unchecked=first.unchecked)
    with catalogue_for(environment, request) as catalogue:
        governing = governing_file(environment, request, catalogue.platform)
        start = Start(environment, catalogue, governing.given.wanted if governing else ())
        _require_index(start, _at_level(first, fail_on))
        search = _Search(start, first, fail_on, Workbench(start, request, progress, review, first))
        return _with_instructions(search.run(), start, request, governing)


def _with_instructions(plan: Plan, start: Start, request: Request, governing: GoverningFile | None) -> Plan:
    given = read_inputs_again(request, start.catalogue.platform)
    edits, advice = lasting_edits(plan, governing) if governing else line_edits(plan.changes, given)
    # The installer reads its own configuration, and needs to be told only the rest.
    sources = given.sources.with_main_index(as_url(request.index_url)) if request.index_url else given.sources
    command, on_credentials = install_command(plan.changes, start.environment, sources)
    advice += on_credentials
    if request.with_requirements and command:
        advice += ("The command is for after the install that --with describes, and does not make that install.",)
    return replace(plan, command=command, edits=edits, advice=(*plan.advice, *advice))


def _at_level(report: Report, level: Level) -> tuple[Finding, ...]:
    return report.errors + (report.warnings if level == "warning" else ())


def _worsened(before: Report, after: Report) -> list[Finding]:
    """The errors that were only warnings."""
    warned = signatures(before.warnings) - signatures(before.errors)
    return [finding for finding in after.errors if signature(finding) in warned]


def _require_index(start: Start, findings: Sequence[Finding]) -> None:
    """With an index that knows nothing, every distribution would pass for a vendor's build."""
    involved = sorted({name for finding in findings for name in signature(finding)[1:3]} - {"", STDLIB})
    known = [name for name in involved if name in start.environment.installed]
    try:
        for names in (known[:20], list(start.environment.installed)[:20]):
            if any(in_parallel(start.catalogue.releases, names)):
                return
    except CannotCheck as problem:
        raise CannotCheck(f"fix needs a package index, and none is at hand: {problem}") from problem
    raise CannotCheck("fix needs a package index, and the one at hand has none of the installed distributions")


class _Fallback(NamedTuple):
    """The best finalist that cures the fault and breaks something else."""

    option: Option
    breakage: Breakage


class _Search:
    def __init__(self, start: Start, first: Report, level: Level, workbench: Workbench) -> None:
        self.standing = Standing(start)
        self._first = first
        self._level = level
        self._workbench = workbench
        self._protection = Protection(start, workbench.request.allow_change)
        self._journal = Journal()
        self._wanted = signatures(_at_level(first, level))

    def run(self) -> Plan:
        gave_up = None
        try:
            self._cure_all()
        except GaveUp as bound:
            gave_up = str(bound)
        last = self._workbench.scan(self.standing)
        remaining = _at_level(last, self._level)
        left = signatures(last.findings)
        worse = (
            f"The plan turns a warning into an error, and no plan was found that does not: {finding.message}."
            for finding in _worsened(self._first, last)
        )
        advice = () if gave_up else advise(remaining, self.standing, self._workbench, self._protection, self._journal)
        return Plan(
            target=self._first.target,
            changes=self.standing.changes,
            fixed=tuple(finding for finding in _at_level(self._first, self._level) if signature(finding) not in left),
            remaining=remaining,
            violates=self.standing.violations,
            rejected=self._journal.rejections(self.standing),
            advice=(*dict.fromkeys(worse), *advice),
            gave_up=gave_up,
            unchecked=last.unchecked,
        )

    def _cure_all(self) -> None:
        steps: list[tuple[Fault, set[str]]] = []
        pending = deque(faults_in(_at_level(self._first, self._level)))
        while pending:
            present = signatures(self._workbench.scan(self.standing).findings)
            fault = Fault(tuple(finding for finding in pending.popleft().findings if signature(finding) in present))
            if not fault.findings:
                continue
            if cured := self._cure(fault, self.standing, (), _FOLLOW_UPS):
                steps.append((fault, {name for name, _ in set(cured.key) - set(self.standing.key)}))
                self.standing = cured
            else:
                pending.extend(fault.parts())
        self._drop_needless(steps)

    def _drop_needless(self, steps: Sequence[tuple[Fault, set[str]]]) -> None:
        """A later step that moved one side of an earlier fault may have cured that too."""
        for place, (fault, moved) in enumerate(steps):
            later = {name for _, names in steps[place + 1 :] for name in names}
            if later & {fault.importer, fault.provider} and not later & moved:
                lean = self.standing.without(moved)
                if not set(lean.violations) <= set(self.standing.violations):
                    continue
                before, after = map(self._workbench.scan, (self.standing, lean))
                if not self._introduced(self.standing, after, fault) and not _worsened(before, after):
                    self.standing = lean

    def _cure(self, fault: Fault, standing: Standing, frozen: Collection[str], depth: int) -> Standing | None:
        """The best moves that cure all of a fault and add no error. Worsening a warning is the last resort."""
        screen = Screen(fault, standing, self._workbench)
        options = Options(fault, standing, screen, self._protection, frozen)
        mends = reinstalls(fault, self._workbench.scan(standing), standing, self._protection)
        fallback: _Fallback | None = None
        finalists: Counter[object] = Counter()
        wanted = signatures(fault.findings)
        try:
            for option in chain(mends, () if fault.is_damage else options):
                if option.route in options.spent:
                    continue
                if reason := self._unreadable(option):
                    self._journal.note_unreadable(option, reason)
                    continue
                if again := screen.still_breaks(option.standing):
                    self._journal.note_breakage(option, again)
                elif (report := self._scan(option, fault)) and signatures(report.findings).isdisjoint(wanted):
                    breakage = self._breakage(standing, report, fault)
                    if breakage is None:
                        self._journal.note_choice(option, fault, options.useless)
                        return option.standing
                    screen.watch_for(breakage)
                    self._journal.note_breakage(option, breakage)
                    if fallback is None or (breakage.were_warnings and not fallback.breakage.were_warnings):
                        fallback = _Fallback(option, breakage)
                finalists[option.route] += 1
                if finalists[option.route] == _ALIKE_FINALISTS:
                    options.spent.add(option.route)
                if finalists.total() == _FINALISTS:
                    break
        except GaveUp:
            if not (fallback and fallback.breakage.were_warnings):
                raise
            depth = 0  # what is verified so far is better than nothing
        finally:
            self._journal.note_lacks(options.lacking)
            self._journal.note_blocked(fault, options.blocked)
        if fallback and fallback.breakage.were_warnings:
            self._journal.note_choice(fallback.option, fault, options.useless)
            with suppress(GaveUp):
                if depth and (cured := self._follow_up(fallback, fault, standing, frozen, depth - 1)):
                    return cured
            return fallback.option.standing
        return self._follow_up(fallback, fault, standing, frozen, depth - 1) if fallback and depth else None

    def _follow_up(
        self, fallback: _Fallback, fault: Fault, before: Standing, frozen: Collection[str], depth: int
    ) -> Standing | None:
        """Keep a cure that breaks something else, and cure that as well."""
        option, breakage = fallback
        standing = option.standing
        kept = {*frozen, *([option.release.name] if option.release else ())}
        for broken in faults_in(breakage.errors):
            if signatures(broken.findings) & signatures(self._workbench.scan(standing).findings):
                cured = self._cure(broken, standing, kept, depth)
                if cured is None and broken.provider:
                    return None
                standing = cured or standing
        report = self._workbench.scan(standing)
        if self._introduced(before, report, fault) or signatures(report.findings) & signatures(fault.findings):
            return None
        return standing

    def _unreadable(self, option: Option) -> str | None:
        """A scan that sees nothing proves nothing. A glance may have read only some files of a wheel."""
        for arrival in self._workbench.arrivals(option.standing):
            if problem := arrival.contents.pack.unreadable:
                release = option.standing.moves[arrival.name]
                reason = f"cannot be read: {problem}"
                return reason if release is option.release else f"needs {release}, which {reason}"
        return None

    def _scan(self, option: Option, fault: Fault) -> Report | None:
        try:
            return self._workbench.scan(option.standing, all_binaries=fault.is_native)
        except CannotCheck:
            if not self._workbench.request.entries:
                raise
            return None  # the chosen entry is not in that release

    def _breakage(self, before: Standing, report: Report, fault: Fault) -> Breakage | None:
        if introduced := self._introduced(before, report, fault):
            return Breakage(introduced)
        worse = _worsened(self._workbench.scan(before), report)
        return Breakage(worse, were_warnings=True) if worse else None

    def _introduced(self, before: Standing, report: Report, fault: Fault) -> list[Finding]:
        """New errors, cured findings that are back, and for a mere warning, as many new warnings as it has."""
        earlier = self._workbench.scan(before)
        known: set[Signature] = signatures(earlier.findings)
        errors = signatures(earlier.errors)
        # A name that was already reported as missing is not lost by a release that makes this plainer.
        suspected = {(signature(one), one.importer, one.line) for one in earlier.warnings if one.rule == "missing-name"}
        harm = [
            one
            for one in report.errors
            if signature(one) not in errors and (signature(one), one.importer, one.line) not in suspected
        ]
        new = [finding for finding in report.warnings if signature(finding) not in known]
        harm += [finding for finding in new if signature(finding) in self._wanted]
        across = [one for one in new if one.rule != "unmet-requirement" and one.importer != one.provider]
        is_no_gain = fault.is_mere_warning and len(signatures(across)) >= len(signatures(fault.findings))
        return harm + (across if is_no_gain else [])
