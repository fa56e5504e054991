"""The result of `why`, as frozen values. Text from the log has its secrets hidden."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from depcheck.model import Finding, Package, Target
from depcheck.repair.plan import Plan

Cause = Literal["dependency", "other", "aftermath"]
Certainty = Literal["proven", "likely", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Failure:
    """One failure of the log, however often it was written."""

    exception: str  # empty for a message of a loader or an option parser
    message: str
    count: int = 1
    cause: Cause = "other"  # "aftermath" only reports that something else has failed
    certainty: Certainty = "unknown"  # that `provider` is the cause
    explanation: str
    importer: Package | None = None
    provider: Package | None = None
    module: str | None = None
    symbol: str | None = None
    file: str | None = None
    line: int | None = None
    function: str | None = None
    source: str | None = None
    evidence: tuple[str, ...] = ()  # what was read, in the target or on the index
    advice: tuple[str, ...] = ()
    finding: Finding | None = None  # the same fault, as a scan of the target reports it


@dataclass(frozen=True)
class Inference:
    """The releases that a distribution of the log may be, oldest first."""

    name: str
    versions: tuple[str, ...]
    basis: Literal["stated", "frames"]


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    failures: tuple[Failure, ...]  # causes first, then what followed from them
    plan: Plan | None = None
    target: Target | None = None
    python: str | None = None  # as the log shows it
    inferred: tuple[Inference, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def dependency_faults(self) -> tuple[Failure, ...]:
        return tuple(failure for failure in self.failures if failure.cause == "dependency")
