"""A plan for a fault that no scan sees: the nearest release that passes the probe and fits the others' pins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from depcheck.diagnosis.history import History
from depcheck.diagnosis.stack import Stack
from depcheck.diagnosis.suspicion import Suspicion
from depcheck.index.catalogue import Catalogue
from depcheck.index.configuration import Sources
from depcheck.index.releases import Release
from depcheck.model import Change, Target
from depcheck.repair.commands import install_command
from depcheck.repair.consequences import Blocked, obstacle, read_ahead, with_consequences
from depcheck.repair.plan import Plan, Rejection
from depcheck.repair.protection import Protection
from depcheck.repair.standing import Demand, Standing, Start
from depcheck.request import Request

_WEIGHED = 40  # releases from the edge
_EXPLAINED = 10  # newer ones than the choice, besides the newest


def plan_from_history(
    suspicion: Suspicion, history: History, stack: Stack, catalogue: Catalogue, request: Request, target: Target
) -> Plan:
    start = Start(stack.environment, catalogue)
    standing, protection = Standing(start), Protection(start, request.allow_change)
    edge = history.releases[0]
    alternatives = stack.alternatives(suspicion.importer.name) if suspicion.importer else ()
    if alternatives:
        standing = standing.moved(alternatives[0].name, alternatives[0])
    if reason := protection.reason(edge.name):
        pins = [need.text for need in standing.moved(edge.name, edge).needs(edge.name)]
        pinned = [text for text in pins if "==" in text and protection.is_foundation(text.partition("==")[0])]
        needs = f"{edge} needs {', '.join(pinned)}. " if pinned else ""
        image = "an older" if history.edge == "last" else "a newer"
        advice = f"{needs}As {edge.name} {reason}, this needs {image} image, or else --allow-change {edge.name}."
        return Plan(target=target, advice=(advice,))
    allowed = [one for one in history.releases if all(each.admits(one.version) for each in standing.demands(one.name))]
    candidates = (allowed or history.releases)[:_WEIGHED]
    rejected: list[Rejection] = []
    for release in candidates:
        outcome = _move(standing, release, protection, stack.is_complete)
        if isinstance(outcome, Blocked):
            rejected.append(Rejection(release.name, release.version, outcome.reason))
        elif history.passes(release):
            later = [one for one in history.releases if one.number > release.number and history.edge == "first"]
            plan = Plan(target=target, rejected=(*rejected[:3], *_tempting(standing, later)))
            plan = _with_change(plan, outcome, release, stack)
            return replace(plan, advice=(*_if_another(outcome, release, alternatives), *plan.advice))
    importer = f" Upgrade {suspicion.importer.name} instead." if suspicion.importer else ""
    advice = f"No release of {edge.name} that {suspicion.quality} was found to fit.{importer}"
    return Plan(target=target, rejected=tuple(rejected[:3]), advice=(advice,))


def _move(standing: Standing, release: Release, protection: Protection, is_complete: bool) -> Standing | Blocked:
    """Without a target, what the release requires may well be installed, so nothing is added for it."""
    if reason := obstacle(standing, release) or _conflict(standing, release):
        return Blocked(reason)
    return with_consequences(standing, release, protection) if is_complete else standing.moved(release.name, release)


def _with_change(plan: Plan, moved: Standing, release: Release, stack: Stack) -> Plan:
    if stack.is_complete:
        command, advice = install_command(moved.changes, stack.environment, Sources())
        caveat = "The plan cures what the log shows, by the provider's sources. No scan has checked it."
        return replace(
            plan, changes=moved.changes, command=command, violates=moved.violations, advice=(*advice, caveat)
        )
    before = None if stack.alternatives(release.name) else stack.package(release.name).version
    change = Change(release.name, before, release.version)
    return replace(
        plan,
        changes=(change,),
        command=f"python -m pip install --no-deps {release.name}=={release.version}",
        violates=tuple(one for one in moved.violations if one.provider.version),
        advice=("The log does not show all that is installed. Run `depcheck why LOG TARGET` to check the plan.",),
    )


def _if_another(standing: Standing, chosen: Release, alternatives: Sequence[Release]) -> Iterator[str]:
    """The choice rests on an assumed release of the importer. Another that fits the frames may refuse it."""
    others = alternatives[1:][-_WEIGHED:]
    read_ahead(standing, others)
    for other in others:
        for need in standing.moved(other.name, other).needs(other.name):
            if need.provider == chosen.name and not need.admits(chosen.version):
                yield f"If you have {other} or later, mind that it requires {need.text}."
                return


def _tempting(standing: Standing, later: list[Release]) -> Iterator[Rejection]:
    tempting = list(dict.fromkeys([*later[:_EXPLAINED], *later[-1:]]))
    read_ahead(standing, tempting)
    for release in tempting:
        refusal = next((one for one in standing.demands(release.name) if not one.admits(release.version)), None)
        reason = obstacle(standing, release) or _conflict(standing, release) or (refusal and _wording(refusal))
        if reason:
            yield Rejection(release.name, release.version, reason)


def _conflict(standing: Standing, release: Release) -> str | None:
    """A need of the release that no version can meet together with another package's."""
    catalogue, reasons = standing.start.catalogue, []
    for need in standing.moved(release.name, release).needs(release.name):
        others = [one for one in standing.demands(need.provider) if one.requirer != release.name]
        others = [one for one in others if one.requirement.specifier]
        if others and need.requirement.specifier and not standing.is_met(need):
            fitting = [one.version for one in catalogue.releases(need.provider) if need.admits(one.version)]
            if opposed := next((one for one in others if fitting and not any(map(one.admits, fitting))), None):
                reasons.append(f"needs {need.text}; {_wording(opposed)}")
    return ", and ".join(reasons[:2]) or None


def _wording(demand: Demand) -> str:
    return f"{demand.requirer} requires {demand.text}"
