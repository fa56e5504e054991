"""Tie an exception to a finding of a scan, and ask `fix` for that fault alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from depcheck.diagnosis.code import module_of
from depcheck.diagnosis.suspects import suspicions
from depcheck.diagnosis.suspicion import Scene, mentions
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.index.installing import install, stand_in
from depcheck.model import NATIVE_RULES, SEVERITIES, Finding, Report
from depcheck.repair.faults import DAMAGE_RULES, signature
from depcheck.repair.workbench import Review

_NATIVE_KINDS = ("native-symbol", "native-library", "native-abi", "operator")
_SEEN_BY_SCANS = (
    *_NATIVE_KINDS,
    *("missing-name", "missing-module", "refusal", "missing-member", "call"),
    *("class-definition", "registration", "version-guard", "syntax"),
)


def is_worth_a_scan(scene: Scene) -> bool:
    if scene.symptom.kind not in _SEEN_BY_SCANS:
        return False
    return bool(touched_modules(scene)) if scene.sites else scene.symptom.kind in (*_NATIVE_KINDS, "missing-name")


def touched_modules(scene: Scene) -> list[str]:
    """The innermost module of each of the last two distributions in the traceback."""
    sites = [site for site in scene.whole_chain if site.file and scene.stack.code_at(site)]
    last = {site.name: module_of(site.file or "") for site in sites}
    names = list(dict.fromkeys(site.name for site in reversed(sites)))
    return [last[name] for name in names[:2]]


def narrowed(environment: Environment, scenes: Sequence[Scene]) -> Environment:
    """Only the distributions that ran or are suspected keep their code. Linking torch alone takes most of a minute."""
    near: set[str | None] = set()
    for scene in scenes:
        if scene.symptom.kind in _NATIVE_KINDS or not scene.sites:
            return environment
        suspected = (side for one in suspicions(scene) for side in (one.provider, one.importer) if side)
        near |= {*(site.name for site in scene.whole_chain), *(side.name for side in suspected)}
    tops = {name: _top_level_names(one) for name, one in environment.installed.items()}
    kept = {top for name in near for top in tops.get(name or "", ())}
    far = [name for name, own in tops.items() if own and not own & kept]
    reason = "the traceback does not touch it"
    stand_ins = [stand_in(name, environment.installed[name].version, reason, sorted(tops[name])) for name in far]
    return install(environment, stand_ins) if stand_ins else environment


def _top_level_names(distribution: Distribution) -> set[str]:
    start = len(distribution.location) + 1
    files = [path[start:] for path in distribution.files if path.startswith(f"{distribution.location}/")]
    if any(file.endswith(".pth") for file in files):
        return set()  # it may put more on the search path, so it stays as it is
    tops = {file.partition("/")[0].partition(".")[0] for file in files if file.endswith((".py", ".so"))}
    return set(filter(str.isidentifier, tops))


def finding_for(scene: Scene, report: Report) -> Finding | None:
    fitting = [finding for finding in report.findings if _shows(finding, scene)]
    lines = {(site.file, site.frame.line) for site in scene.sites}
    return min(
        fitting,
        key=lambda one: (one.provider is None, (one.file, one.line) not in lines, SEVERITIES.index(one.severity)),
        default=None,
    )


def only(findings: Iterable[Finding], report: Report) -> Review:
    """Makes these errors, as the log proves that they strike, and hides the target's other faults. New ones show."""
    chosen = list(findings)
    places = {(one.file, one.provider) for one in chosen}
    # The next name of the same import would fail as soon as this one was cured.
    wanted = {
        signature(one) for one in (*chosen, *(one for one in report.errors if (one.file, one.provider) in places))
    }
    others = {signature(one) for one in report.findings if one.severity != "note"} - wanted
    causes = {signature(one)[1:3] for one in chosen}
    kept = {signature(one) for one in report.errors if one.rule in DAMAGE_RULES and _is_damage_of(one, causes)}

    def review(scanned: Report) -> Report:
        shown = (one for one in scanned.findings if signature(one) in kept or signature(one) not in others)
        promoted = (replace(one, severity="error") if signature(one) in wanted else one for one in shown)
        return replace(scanned, findings=tuple(promoted))

    return review


def _is_damage_of(finding: Finding, causes: Iterable[Sequence[str]]) -> bool:
    return any(provider in signature(finding)[1:3] for _, provider in causes)


def _shows(finding: Finding, scene: Scene) -> bool:
    raised, kind = scene.raised, scene.symptom.kind
    text = raised.message + raised.more
    if finding.rule in NATIVE_RULES:
        if kind not in _NATIVE_KINDS:
            return False
        is_loading = signature(finding).importer in {site.name for site in scene.whole_chain}
        is_named = finding.symbol is not None and finding.symbol in text
        # A binary that fails to load in silence leaves its operators unregistered.
        is_silent = kind == "operator" and finding.severity != "note" and "does not exist" in text
        return (is_named and (is_loading or not scene.sites)) or (is_silent and is_loading)
    subject = (finding.symbol or finding.module or "").rpartition(".")[2]
    is_named = bool(subject) and mentions(text, subject)
    if not scene.sites:
        return is_named and finding.module == scene.symptom["module"]
    is_same_type = (finding.raises or "").partition(":")[0].rpartition(".")[2] == raised.exception.rpartition(".")[2]
    here = [site for site in scene.sites if site.file == finding.file and finding.file]
    if finding.rule == "version-guard":
        return kind == "version-guard" and bool(here)
    if finding.rule == "syntax-error":
        return kind == "syntax" and bool(here)
    return any(is_named or (is_same_type and site.frame.line == finding.line) for site in here) and (
        is_same_type or any(site.frame.line == finding.line for site in here)
    )
