"""The distributions that differ."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from packaging.utils import canonicalize_name

from depcheck.comparison.model import PackageChange
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.index.releases import parse_version
from depcheck.model import STDLIB, Finding


def changed_packages(old: Environment, new: Environment, introduced: Sequence[Finding]) -> list[PackageChange]:
    versions: dict[str, tuple[str | None, str | None]] = {}
    for name in sorted({*old.installed, *new.installed}):
        before, after = old.installed.get(name), new.installed.get(name)
        if before is None or after is None or _differ(before, after):
            versions[name] = (before.version if before else None, after.version if after else None)
    micros = {old.python.micro, new.python.micro}
    if old.python.version != new.python.version or (len(micros) > 1 and None not in micros):
        versions = {STDLIB: (old.python.full_version, new.python.full_version), **versions}
    changes = [
        PackageChange(name, before, after, tuple(one.id for one in introduced if _has_part(name, one)))
        for name, (before, after) in versions.items()
    ]
    return sorted(changes, key=lambda change: -len(change.causes))


def required_by(roots: Iterable[str], environment: Environment) -> set[str]:
    """The roots, and all that they declare. Extras count, as a launch may select an optional back end."""
    reached = list(dict.fromkeys(roots))
    for name in reached:
        needs = environment.installed[name].requirements if name in environment.installed else ()
        reached += {canonicalize_name(one.name) for one in needs} - set(reached)
    return set(reached)


def _has_part(name: str, finding: Finding) -> bool:
    return any(side and side.name == name for side in (finding.provider, finding.importer))


def _differ(before: Distribution, after: Distribution) -> bool:
    if (parse_version(before.version) or before.version) != (parse_version(after.version) or after.version):
        return True
    old, new = _digests(before), _digests(after)
    return bool(old and new) and old != new


def _digests(distribution: Distribution) -> dict[str, str]:
    """Of its code. Scripts hold the path of their environment, and metadata the installer's name."""
    start = f"{distribution.location}/"
    return {
        path.removeprefix(start): recorded.digest
        for path, recorded in distribution.files.items()
        if path.startswith(start) and path.endswith((".py", ".so")) and recorded.digest
    }
