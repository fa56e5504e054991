"""Signs that a log was not written in the target."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.diagnosis.stack import Stack
from depcheck.index.releases import parse_version
from depcheck.logs.model import Log


def mismatches(log: Log, stack: Stack) -> Iterator[str]:
    python = "{}.{}".format(*stack.environment.python.version)
    if log.python not in (None, python):
        yield f"The log came from Python {log.python}, and the target has {python}."
    sites = stack.sites([frame for crash in log.crashes for raised in crash.chain for frame in raised.frames])
    told: set[str] = set()
    for name, version in log.versions.items():
        installed = stack.package(name).version
        if installed and _public(installed) != _public(version) and len(told) < 5:
            told.add(name)
            yield f"The log came from {name} {version}, and the target has {installed}."
    for site in dict.fromkeys(sites):
        if site.package and site.package.name not in told and not stack.code_at(site):
            told.add(site.package.name)
            if site.package.version:
                reason = f"{site.file}:{site.frame.line} differs"
                yield f"The log came from another {site.name} than the target's {site.package.version}: {reason}."
            else:
                yield f"The log ran {site.name}, which the target does not have."


def _public(version: str) -> object:
    """A banner often leaves out the label of the build."""
    return parse_version(version.partition("+")[0]) or version
