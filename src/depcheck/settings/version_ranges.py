"""Whether an installed version lies in a range."""

from __future__ import annotations

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


def admits(specifier: SpecifierSet, version: str) -> bool | None:
    """Pre-releases count, since they are already installed. None when the version cannot be compared."""
    if not specifier:
        return True
    try:
        return specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return None
