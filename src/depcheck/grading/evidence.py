"""What the checks of code find: a line that fails if it runs. `levels` makes a finding of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from depcheck.facts.model import Step
from depcheck.graph.sites import Site
from depcheck.model import Package
from depcheck.modules.module import Module
from depcheck.resolve.answers import Condition
from depcheck.resolve.values import Lineage


@dataclass(frozen=True, kw_only=True)
class Evidence:
    rule: str
    site: Site
    failure: Lineage
    detail: str  # the exception's message
    message: str
    provider: Package | None
    module: str | None = None
    symbol: str | None = None
    doubt: str | None = None  # why the failure is likely, and not proven
    strikes_at_startup: bool = False  # wherever it stands: a host runs it as it loads its plugins
    is_offered: bool = False  # it is there for users to import, so nothing here needs to
    is_inferred: bool = False  # about objects, whose users are seldom seen: that adds to no other doubt
    is_deliberate: bool = False  # a package's own refusal, which the user may never meet
    matters_only_if_fatal: bool = False  # short of an error, it is a type checker's business
    only_with: Condition | None = None
    hints: tuple[str, ...] = ()
    more_hints: Callable[[], list[str]] = list  # costly, and so not asked of a note


@dataclass(frozen=True, kw_only=True)
class Absence(Evidence):
    """An import of a whole package that is not installed, and that no requirement in force asks for."""

    wanted: str
    is_declared: bool  # by an extra


@dataclass(frozen=True, kw_only=True)
class Refusal(Evidence):
    """A module's own `raise` stops it from loading. `message` follows the name of whoever imports it."""

    is_absence: bool  # it asks for a package or a platform


@dataclass(frozen=True, kw_only=True)
class OptionalImport:
    """An `Absence` in a function. There are thousands, and no guard could lower them, so they have no `Site`."""

    importer: Module
    step: Step
    message: str
    provider: Package | None
    missing: str
