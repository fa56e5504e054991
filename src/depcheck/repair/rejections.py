"""Why the plan does not take the versions that a user would try."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from depcheck.index.releases import Release
from depcheck.model import Finding
from depcheck.repair.consequences import Blocked, obstacle, read_ahead, sides, unmet_needs
from depcheck.repair.faults import Breakage, Fault, dotted_name, subject
from depcheck.repair.options import Option
from depcheck.repair.plan import Rejection
from depcheck.repair.standing import Demand, Standing

_NEWER = 10  # releases after the chosen one that are explained, besides the newest
_OF_ONE_KIND = 3


class Journal:
    """What the search learned of the releases that it did not take."""

    def __init__(self) -> None:
        self.blocked: list[tuple[Fault, Release, Blocked]] = []
        self._reasons: dict[Release, str] = {}
        self._chosen: list[Release] = []

    def note_choice(self, option: Option, fault: Fault, useless: Sequence[Release]) -> None:
        if option.release is None:
            return
        self._chosen.append(option.release)
        names = list(dict.fromkeys(map(subject, fault.findings)))
        is_lack = option.release.name == fault.provider and all(map(dotted_name, fault.findings))
        listed = " or ".join([*names[:2], *["another"] * (len(names) > 2)])
        reason = f"lacks {listed}" if is_lack else f"does not cure {listed}"
        newer = [one for one in useless if one.name == option.release.name and one.number > option.release.number]
        self._reasons |= dict.fromkeys(sorted(newer, key=lambda one: one.number)[-_OF_ONE_KIND:], reason)

    def note_breakage(self, option: Option, breakage: Breakage) -> None:
        if option.release:
            what = "turns a warning into an error" if breakage.were_warnings else "brings a new fault"
            self._reasons[option.release] = f"{what}: {breakage.errors[0].message}"

    def note_unreadable(self, option: Option, reason: str) -> None:
        if option.release:
            self._reasons[option.release] = reason

    def note_lacks(self, lacking: Mapping[Option, Finding]) -> None:
        """Each finding is from the scan of another release, so its message would name that one."""
        for option, finding in lacking.items():
            if option.release:
                self._reasons[option.release] = f"would leave {finding.importer} without {subject(finding)}"

    def note_blocked(self, fault: Fault, blocked: Mapping[Release, Blocked]) -> None:
        self.blocked += [(fault, release, why) for release, why in blocked.items()]
        self._reasons |= {release: why.reason for release, why in list(blocked.items())[:_OF_ONE_KIND]}

    def rejections(self, standing: Standing) -> tuple[Rejection, ...]:
        reasons = dict(self._reasons)
        for chosen in self._chosen:
            if standing.moves.get(chosen.name) is chosen:
                reasons = dict(_newer_than(chosen, standing)) | reasons
        taken = set(standing.moves.values())
        ordered = sorted(reasons.keys() - taken, key=lambda release: (release.name, release.number))
        return tuple(Rejection(release.name, release.version, reasons[release]) for release in ordered)


def _newer_than(chosen: Release, standing: Standing) -> Iterator[tuple[Release, str]]:
    """After an upgrade, the newer releases that metadata rules out."""
    before = Standing(standing.start)
    if chosen not in sides(before, chosen.name)[0]:
        return
    newer = [release for release in sides(standing, chosen.name)[0] if not release.number.is_prerelease]
    tempting = list(dict.fromkeys([*newer[:_NEWER], *newer[-1:]]))
    read_ahead(standing, tempting)
    for release in tempting:
        if reason := "is yanked" if release.is_yanked else obstacle(standing, release) or _conflict(release, standing):
            yield release, reason


def _conflict(release: Release, standing: Standing) -> str | None:
    needs = unmet_needs(standing.moved(release.name, release), release.name)
    reasons = [f"needs {need.text}; {_opposition(need, standing)}" for need in needs if standing.version(need.provider)]
    refusals = [
        one for one in standing.demands(release.name) if standing.is_met(one) and not one.admits(release.version)
    ]
    reasons += [f"is refused: {_wording(refusals[0])}"] if refusals else []
    return ", and ".join(reasons[:2]) or None


def _opposition(need: Demand, standing: Standing) -> str:
    """The requirement that leaves no room for a need. One from the top of the stack explains most."""
    fitting = [one.version for one in standing.start.catalogue.releases(need.provider) if need.admits(one.version)]
    opposed = [
        other
        for other in standing.demands(need.provider)
        if other.requirer != need.requirer and fitting and not any(map(other.admits, fitting))
    ]
    if not opposed:
        return f"{standing.version(need.provider)} would have to change too"
    return _wording(min(opposed, key=lambda other: (len(standing.demands(other.requirer)), other.requirer)))


def _wording(demand: Demand) -> str:
    clauses = list(demand.requirement.specifier)
    if len(clauses) == 1 and clauses[0].operator == "==":
        return f"{demand.requirer} pins {clauses[0].version}"
    return f"{demand.requirer} requires {demand.text}"
