"""A line that fails if it runs, before it is graded."""

from __future__ import annotations

from dataclasses import dataclass

from depcheck.graph.sites import Site
from depcheck.model import Package
from depcheck.resolve.answers import Condition
from depcheck.resolve.values import Lineage


@dataclass(frozen=True, kw_only=True)
class Fault:
    rule: str
    site: Site
    failure: Lineage
    detail: str  # the exception's message
    message: str
    provider: Package | None
    module: str | None = None
    symbol: str | None = None
    doubt: str | None = None  # why the failure is likely, and not proven
    is_deliberate: bool = False  # a package's own refusal, which the user may never meet
    only_with: Condition | None = None
    hints: tuple[str, ...] = ()
