"""The symptoms of known issues."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from depcheck.diagnosis.code import Code
from depcheck.diagnosis.stack import Site, Stack
from depcheck.diagnosis.suspicion import Suspicion
from depcheck.logs.model import Raised
from depcheck.settings.known_issues import KnownIssue
from depcheck.settings.version_ranges import admits


def known_issues(
    raised: Raised, sites: list[Site], stack: Stack, issues: Mapping[str, KnownIssue]
) -> Iterator[Suspicion]:
    """Those with the same message, unless a version that is known rules them out."""
    for name, issue in issues.items():
        message = issue.symptom.partition(": ")[2].rstrip(".")
        fails, cause = (stack.package(canonicalize_name(one)) for one in (issue.fails, issue.because_of))
        in_frames = [site for site in sites if site.name == fails.name]
        if not message or message not in raised.message + raised.more or (sites and not in_frames):
            continue
        ranges = {str(canonicalize_name(one)): SpecifierSet(text) for one, text in issue.versions.items()}
        versions = {one: stack.package(one).version for one in ranges}
        if all(admits(ranges[one], version) if version else not stack.is_complete for one, version in versions.items()):
            bad = ranges[cause.name]
            yield Suspicion(
                provider=cause,
                importer=fails,
                site=in_frames[-1] if in_frames else None,
                symbol=name,
                explanation=f"{fails} with {cause}: {' '.join(issue.summary.split())}",
                probe=partial(_is_outside, bad) if bad else None,
                quality=f"does not have the known issue {name}",
                advice=" ".join(issue.cure.split()),
            )


def _is_outside(bad: SpecifierSet, code: Code) -> bool:
    return not admits(bad, code.package.version or "")
