"""The three-valued results of look-ups."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from depcheck.resolve.values import OPAQUE, Lineage, Value

Condition = Literal["another platform", "an optional package"]


class Answer(NamedTuple):
    status: Literal["present", "missing", "unknown"]
    reason: str | None = None  # why it is unknown or not certain, or the provider's own word on a missing name
    certain: bool = True  # False: present only under some condition, or missing by all signs but with no proof
    value: Value = OPAQUE  # what it is, when that is a module, a class or a function
    loads: tuple[str, ...] = ()  # modules that a lazy provider imports to serve it
    raises: Lineage | None = None  # what a provider raises for it, when not the usual

    only_with: Condition | None = None  # what a missing name would be defined with


PRESENT = Answer("present")
PERHAPS = Answer("present", certain=False)
MISSING = Answer("missing")


def unknown(reason: str) -> Answer:
    return Answer("unknown", reason)


class State(IntEnum):
    """Whether a line runs in this environment. Of nested conditions, the highest holds."""

    LIVE = 0
    ON_INPUT = 1  # for some arguments
    UNSURE = 2
    DEAD = 3


class Exposure(IntEnum):
    """How far a failure is from being noticed. Along a path, the highest holds."""

    OPEN = 0
    UNSURE = 1
    GUARDED = 2
    DEAD = 3


class Verdict(NamedTuple):
    exposure: Exposure
    reason: str | None = None
    is_accident: bool = False  # the code stops earlier, which nobody meant as a guard

    @property
    def is_caught(self) -> bool:
        return self.exposure is Exposure.GUARDED and "catches it" in (self.reason or "")


OPEN = Verdict(Exposure.OPEN)


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.exposure)


@dataclass(frozen=True)
class Failure:
    """An exception that a statement is sure to raise."""

    lineage: Lineage
    detail: str
    file: str
    line: int
    module: str | None = None  # the module that is missing, or is looked in
    symbol: str | None = None
    is_absence: bool = False  # it comes down to a package that is not installed, or is for another platform
    is_optional: bool = False  # and no requirement on the way promised that package

    @property
    def exception(self) -> str:
        return self.lineage[0]
