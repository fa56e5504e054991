"""Known-issue rules: breakages that no mechanism can see, one TOML file each."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name

from depcheck.errors import CannotCheck
from depcheck.model import Severity, When
from depcheck.settings.locations import shipped_rules
from depcheck.settings.rule_files import read_rule_file

Text = Annotated[str, msgspec.Meta(min_length=1)]
Value = str | bool | int | float


class Condition(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab", kw_only=True):
    """A test of the launch command. With no other key, its subject has to be given."""

    flag: Annotated[str, msgspec.Meta(pattern="^--")] | None = None
    key: Text | None = None  # a dotted path into the flag's JSON value
    variable: Text | None = None
    architecture: Text | None = None
    given: bool = True
    one_of: tuple[Value, ...] = ()
    none_of: tuple[Value, ...] = ()  # also holds when the subject is not given

    def __post_init__(self) -> None:
        if sum(subject is not None for subject in (self.flag, self.variable, self.architecture)) != 1:
            raise ValueError("give exactly one of `flag`, `variable` and `architecture`")
        if self.key and not self.flag:
            raise ValueError("`key` needs `flag`")
        if sum((not self.given, bool(self.one_of), bool(self.none_of))) > 1:
            raise ValueError("give at most one of `given`, `one-of` and `none-of`")


class KnownIssue(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab", kw_only=True):
    level: Severity
    fails: Text  # the distribution that breaks
    because_of: Text  # the one whose version makes it break
    versions: dict[str, str]  # all must be installed, each within its range; "" is any version
    summary: Text
    symptom: Text
    cure: Text
    established: Literal["reproduced", "reported", "read"]
    evidence: Text
    when: When | None = None
    module: Text | None = None  # the rule applies only where the roots reach this module
    engine: Text | None = None  # the rule applies only to a command that launches this distribution
    launch: tuple[Condition, ...] = ()

    def __post_init__(self) -> None:
        for name, specifier in self.versions.items():
            try:
                canonicalize_name(name, validate=True)
                SpecifierSet(specifier)
            except InvalidName:
                raise ValueError(f"key `versions`: {name!r} is not a distribution's name") from None
            except InvalidSpecifier:
                raise ValueError(f"key `versions.{name}`: {specifier!r} is not a range such as '>=1.2,<2'") from None
        for key, name in (("fails", self.fails), ("because-of", self.because_of)):
            if canonicalize_name(name) not in map(canonicalize_name, self.versions):
                raise ValueError(f"key `{key}`: {name!r} is not listed under `versions`")


def load_known_issues(folders: Iterable[str] = ()) -> dict[str, KnownIssue]:
    """The shipped rules and those in these folders, by file name. A later one replaces its namesake."""
    paths = [path for folder in (shipped_rules() / "known-issues", *map(Path, folders)) for path in _rule_files(folder)]
    return {path.stem: read_rule_file(path, KnownIssue) for path in paths}


def _rule_files(folder: Path) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".toml")
        # Editors and archivers leave hidden namesakes, such as "._rule.toml".
        paths = [path for path in paths if not path.name.startswith(".") and path.is_file()]
    except OSError as problem:
        raise CannotCheck(f"cannot read the rules folder {folder}: {problem.strerror}") from problem
    if not paths:
        raise CannotCheck(f"the rules folder {folder} holds no .toml file")
    return paths
