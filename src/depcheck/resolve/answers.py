"""The three-valued results of look-ups."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Literal, NamedTuple

from depcheck.facts.model import line_of
from depcheck.resolve.values import OPAQUE, Lineage, Referent

Condition = Literal["another platform", "an optional package"]


class Cause(Enum):
    """The reasons for an answer that change what is made of it."""

    COMPILED = auto()  # the name may come from a binary
    COPIED = auto()  # the module copies names from somewhere
    EDITED_PATH = auto()
    ANY_CHILD = auto()  # the package makes up submodules
    OLD_FINDER = auto()  # only a finder that this Python no longer asks would serve the module


class Answer(NamedTuple):
    status: Literal["present", "missing", "unknown"]
    reason: str | None = None  # why it is unknown or not certain, or the provider's own word on a missing name
    certain: bool = True  # False: present only under some condition, or missing by all signs but with no proof
    value: Referent = OPAQUE  # what it is, when that is a module, a class or a function
    loads: tuple[str, ...] = ()  # modules that a lazy provider imports to serve it
    raises: Lineage | None = None  # what a provider raises for it, when not the usual
    only_with: Condition | None = None  # what a missing name would be defined with
    cause: Cause | None = None
    name: str = ""  # of a dotted name, the part that is missing; `value` is then what it was looked up on


PRESENT = Answer("present")
PERHAPS = Answer("present", certain=False)
MISSING = Answer("missing")


def unknown(reason: str, cause: Cause | None = None) -> Answer:
    return Answer("unknown", reason, cause=cause)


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
    is_caught: bool = False  # by a `try`


OPEN = Verdict(Exposure.OPEN)


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.exposure)


@dataclass(frozen=True)
class Failure:
    """An exception that a statement is sure to raise."""

    lineage: Lineage
    detail: str
    file: str
    at: int
    module: str | None = None  # the module that is missing, or is looked in
    symbol: str | None = None
    is_absence: bool = False  # it comes down to a package that is not installed, or is for another platform
    is_optional: bool = False  # and no requirement on the way promised that package

    @property
    def line(self) -> int:
        return line_of(self.at)

    @property
    def exception(self) -> str:
        return self.lineage[0]
