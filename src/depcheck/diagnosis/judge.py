"""From one crash to a verdict: weigh each suspicion against the target's files and the provider's releases."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from depcheck.diagnosis.code import Code
from depcheck.diagnosis.findings import finding_for
from depcheck.diagnosis.history import History, Shelf, search
from depcheck.diagnosis.known import known_issues
from depcheck.diagnosis.model import Cause, Failure
from depcheck.diagnosis.stack import NOWHERE, Site, Stack
from depcheck.diagnosis.suspects import suspicions
from depcheck.diagnosis.suspicion import Probe, Scene, Suspicion
from depcheck.logs.model import Crash, Raised
from depcheck.logs.secrets import hide, hide_in_source
from depcheck.logs.symptoms import symptom_of
from depcheck.model import STDLIB, Finding, Package, Report
from depcheck.settings.known_issues import KnownIssue
from depcheck.settings.symptoms import symptom_rules


@dataclass(frozen=True)
class Verdict:
    failure: Failure
    suspicion: Suspicion | None = None
    history: History | None = None


def suspect_links(crash: Crash) -> list[Raised]:
    """The exceptions of a chain that may be its cause, the earliest first.

    One that a handler caught is the cause only if the handler then gave up, or tried a fallback that is absent too.
    """
    links = [crash.chain[-1]]
    for earlier in reversed(crash.chain[:-1]):
        if not _follows_from(links[0], earlier):
            break
        links.insert(0, earlier)
    return links


def _follows_from(later: Raised, earlier: Raised) -> bool:
    kind = symptom.kind if (symptom := symptom_of(later)) else None
    frames = [frame for frame in later.frames if not frame.path.startswith("<frozen")]
    if later.is_from_previous or kind == "aftermath" or not frames or not earlier.frames:
        return True
    last, handler = frames[-1], earlier.frames[0]
    is_in_handler = (last.path, last.function) == (handler.path, handler.function)
    if last.text.startswith("raise"):
        return is_in_handler or later.exception == "ImportError"
    return is_in_handler and kind in ("missing-name", "missing-module")


class Judge:
    def __init__(
        self,
        stack: Stack,
        shelf: Shelf,
        issues: Mapping[str, KnownIssue],
        has_name: Callable[[Code, str], bool | None],
    ) -> None:
        self._stack = stack
        self._shelf = shelf
        self._issues = issues
        self._has_name = has_name

    def scenes(self, crash: Crash) -> Iterator[Scene]:
        links = suspect_links(crash)
        for place, raised in enumerate(links):
            if symptom := symptom_of(raised):
                # A later exception's frames lead down to the handler, where the earlier one's begin.
                whole = self._stack.sites([frame for link in reversed(links[place:]) for frame in link.frames])
                sites = self._stack.sites(raised.frames)
                if not raised.frames and symptom.kind in ("missing-member", "call"):
                    sites = [NOWHERE]  # the class's name alone may lead to its owner
                yield Scene(raised, symptom, sites, self._stack, self._has_name, whole)

    def verdict(self, crash: Crash, report: Report | None) -> Verdict:
        scenes, doubts = list(self.scenes(crash)), list[str]()
        for raised in suspect_links(crash):
            for suspicion in known_issues(raised, self._stack.sites(raised.frames), self._stack, self._issues):
                if verdict := self._weigh(crash, raised, suspicion, doubts):
                    return verdict
        for scene in scenes:
            if scene.symptom.kind == "other":
                break
            if report and (finding := finding_for(scene, report)) and finding.provider:
                return Verdict(self._found(crash, scene, finding))
            for suspicion in suspicions(scene):
                if verdict := self._weigh(crash, scene.raised, suspicion, doubts):
                    return verdict
        return Verdict(replace(self.without_blame(crash), evidence=tuple(dict.fromkeys(doubts))))

    def without_blame(self, crash: Crash) -> Failure:
        links = [(raised, symptom_of(raised)) for raised in suspect_links(crash)]
        kinds = [symptom.kind if symptom else None for _, symptom in links]
        # Of several ordinary reasons, the rules list the deeper one first: a time-out also cancels a task.
        order = symptom_rules().symptoms
        reasons = [(order.index(one.rule), n) for n, (_, one) in enumerate(links) if one and one.kind == "other"]
        place = min(reasons)[1] if reasons else next((n for n, kind in enumerate(kinds) if kind != "aftermath"), 0)
        raised, symptom = links[place]
        sites = self._stack.sites(raised.frames)
        site = sites[-1] if sites else None
        cause: Cause = "aftermath" if kinds[place] == "aftermath" else "other"
        if cause == "aftermath":
            explanation = "this only reports that something else has failed"
        elif symptom and symptom.kind == "other":
            explanation = f"not a dependency fault: {symptom.rule.says}"
        elif site and site.package is None and symptom is None:
            explanation = "not a dependency fault: it was raised in your own code"
        else:
            explanation = "not a dependency fault, as far as the log shows"
        return replace(_failure(crash, raised, site, explanation), cause=cause)

    def _found(self, crash: Crash, scene: Scene, finding: Finding) -> Failure:
        site = next((one for one in reversed(scene.sites) if one.file == finding.file), None)
        return replace(
            _failure(crash, scene.raised, site, finding.message),
            cause="dependency",
            certainty="proven" if all(map(self._is_as_installed, scene.sites)) else "likely",
            importer=finding.importer,
            provider=finding.provider,
            module=finding.module,
            symbol=finding.symbol,
            file=finding.file,
            line=site.frame.line if site else finding.line,
            evidence=(f"a scan of the target finds the same fault ({finding.rule})", *filter(None, [finding.declared])),
            finding=finding,
        )

    def _weigh(self, crash: Crash, raised: Raised, suspicion: Suspicion, doubts: list[str]) -> Verdict | None:
        provider, probe, quality = suspicion.provider, suspicion.probe, suspicion.quality
        history, evidence, explanation = None, [], suspicion.explanation
        fails_here = False
        if provider and self._stack.alternatives(provider.name):  # the frames also fit releases that would not fail
            explanation, provider = explanation.replace(str(provider), provider.name), Package(provider.name)
        if provider and probe and provider.name != STDLIB:
            code = self._stack.code(provider.name) if provider.version else None
            passes_here = probe(code) if code else None
            fails_here = passes_here is False and self._stack.is_complete
            if passes_here:
                note = f"{provider} {quality}, so the log may come from another version, or from a damaged install"
                if suspicion.needs_proof:
                    doubts.append(note)
                    return None
                evidence.append(note)
                explanation = explanation.replace(str(provider), provider.name)
                provider = replace(provider, version=None)
            elif history := self._history(provider, probe):
                evidence.append(history.sentence(quality))
            if suspicion.needs_proof and not (history and history.edge):
                if not history:
                    seen = "could not ask the index whether a" if self._shelf.problem else "found no sign that another"
                    doubts.append(hide(f"{seen} release of {provider.name} {quality}"))
                return None
        is_proven = fails_here and history is not None and (not suspicion.site or self._is_as_installed(suspicion.site))
        failure = replace(
            _failure(crash, raised, suspicion.site, explanation),
            cause="dependency",
            certainty="proven" if is_proven else "likely" if provider else "unknown",
            importer=suspicion.importer,
            provider=provider,
            module=suspicion.module,
            symbol=suspicion.symbol,
            evidence=tuple(evidence),
            advice=tuple(filter(None, [suspicion.advice])),
        )
        return Verdict(failure, suspicion, history)

    def _history(self, provider: Package, probe: Probe) -> History | None:
        with self._shelf.tolerating():
            return None if self._shelf.problem else search(self._shelf, provider, probe)
        return None

    def _is_as_installed(self, site: Site) -> bool:
        return site.package is None or self._stack.code_at(site) is not None


def _failure(crash: Crash, raised: Raised, site: Site | None, explanation: str) -> Failure:
    failure = Failure(
        exception=hide(raised.exception), message=hide(raised.message), count=crash.count, explanation=explanation
    )
    if site is None or site is NOWHERE:
        return failure
    frame = site.frame
    return replace(
        failure,
        file=site.file or hide(posixpath.basename(frame.path.replace("\\", "/"))),
        line=frame.line,
        function=hide(frame.function) if frame.function not in ("", "<module>") else None,
        source=hide_in_source(frame.text) or None,
    )


def in_order(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: ("dependency", "other", "aftermath").index(verdict.failure.cause))
