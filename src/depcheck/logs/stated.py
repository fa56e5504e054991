"""The versions that a log states: in banners, in a pasted `pip list`, `conda list` or `collect_env`, and in paths."""

from __future__ import annotations

import re

from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.settings.package_rules import package_rules
from depcheck.settings.symptoms import symptom_rules

VERSION = r"\d+(?:\.\d+)+(?:(?:a|b|rc|\.post|\.dev)\d+)*(?:\+[\w.]*\w)?"

_LISTED = re.compile(
    rf"[\s>*-]{{0,8}}(?:\[(?:pip3?|conda)\] )?(?P<name>[A-Za-z][\w.-]{{0,60}})(?: [Vv]ersion)?(?:==| *: *v?|\s+)"
    rf"(?P<version>{VERSION})(?: \(.*|\s+[\w.]+(?:\s+[\w/-]+)?|\s+/\S+)?"
)
_PYTHON_IN_PATH = re.compile(r"[/\\](?:lib(?:64)?/python|Python)(3)\.?(\d{1,2})t?[/\\]")
_LONGEST_ROW = 200


class StatedVersions:
    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        self._banners = [(banner, re.compile(banner.pattern + f"({VERSION})")) for banner in symptom_rules().banners]

    def take(self, line: str) -> None:
        """The last statement holds, as a log may span an upgrade."""
        if len(line) < _LONGEST_ROW and (row := _LISTED.fullmatch(line)):
            name = canonicalize_name(row["name"])
            if len(self.versions) < limits.DECLARED_REQUIREMENTS:
                self.versions[package_rules().conda_names.get(name, name)] = row["version"]
        elif "version " in line or "(v" in line:
            for banner, pattern in self._banners:
                if found := pattern.search(line):
                    self.versions[banner.distribution] = found[1]


def python_in(path: str) -> str | None:
    found = _PYTHON_IN_PATH.search(path)
    return f"{found[1]}.{found[2]}" if found else None
