"""The state of one evaluation: where it stands, what it has come across, and the bounds on its work."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NoReturn

from depcheck.resolve.answers import Failure
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import FunctionValue, ModuleValue, Raised, Unknown, Value

if TYPE_CHECKING:
    from depcheck.resolve.interpreter.evaluator import Evaluator

_FUEL = 10_000
_VERSIONS_KEPT = 8


@dataclass(eq=False)
class Activation:
    """Where code is evaluated: its variables, and the place from which it sees the names of its frame."""

    frame: Frame
    block: int
    at: int
    variables: dict[str, Value] = field(default_factory=dict)
    outer: Activation | None = None
    function: FunctionValue | None = None
    globals: set[str] = field(default_factory=set)
    line: int = 0  # of the statement at a module's top level that is being run

    def inner(self) -> Activation:
        return Activation(self.frame, self.block, self.at, {}, self, self.function)

    def holder(self, name: str) -> Activation | None:
        place: Activation | None = self
        while place and name not in place.variables:
            place = place.outer
        return place


class OutOfFuel(Exception):
    """The code is too involved to follow."""


class TooInvolved(Exception):
    """One function is; its caller can go on with an unknown result."""


@dataclass(slots=True)
class Trace:
    """What an evaluation came across."""

    risks: int = 0
    line: int = 0  # of the top-level statement that raised
    may_raise: bool = False
    met_absence: bool = False
    asks_variables: bool = False  # of the process's environment
    ends_in_absence: bool = False  # the last package that was asked about is not installed
    versions: list[str] = field(default_factory=list)  # the distributions whose versions were read, in order
    imports: list[str] = field(default_factory=list)
    unloadable: list[str] = field(default_factory=list)  # imported modules that are there, and fail

    def absorb(self, other: Trace) -> None:
        self.risks += other.risks
        self.may_raise |= other.may_raise
        self.imports += other.imports
        self.unloadable += other.unloadable
        self.absorb_questions(other)

    def absorb_questions(self, other: Trace) -> None:
        """Take over what was asked about the environment."""
        self.versions += other.versions[-_VERSIONS_KEPT:]
        self.met_absence |= other.met_absence
        self.asks_variables |= other.asks_variables
        if other.versions or other.met_absence:
            self.ends_in_absence = other.ends_in_absence

    def absent(self) -> None:
        self.met_absence = self.ends_in_absence = True

    def read_version(self, distribution: str) -> None:
        self.versions.append(distribution)
        self.ends_in_absence = False


class Evaluation:
    def __init__(self, evaluator: Evaluator, by_default: bool) -> None:
        self.evaluator, self.linker, self.by_default = evaluator, evaluator.linker, by_default
        self.trace = Trace()
        self._fuel, self._depth = _FUEL, 0
        self._choices: list[bool] = []
        self._taken = self._decisions = 0
        self._forks: list[Unknown] = []

    def spend(self, fuel: int = 1) -> bool:
        self._fuel -= fuel
        if self._fuel < 0:
            raise OutOfFuel
        return True

    def risk(self) -> None:
        """Note that something which cannot be followed may raise."""
        self.trace.risks += 1

    def may_change(self, value: Value) -> bool:
        return value not in self.evaluator.shared

    def give_up(self) -> NoReturn:
        raise TooInvolved

    def decide(self, doubt: Unknown) -> bool:
        """The way to take this time at a fork."""
        self._forks.append(doubt)
        self._decisions += 1
        if self._taken == len(self._choices):
            self._choices.append(False)
        self._taken += 1
        return self._choices[self._taken - 1]

    def is_own_method(self, node: ast.Attribute, place: Activation) -> bool:
        """A method or a property of the class whose method is being read."""
        function = place.frame.function
        is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
        if not (is_own and function and function.owner):
            return False
        bases = self.linker.classes.ancestry(function.owner).classes
        return any(one.kind == "def" for base in bases for one in self.linker.sources.members(base).get(node.attr, ()))

    def import_module(self, name: str, place: Activation | None, symbols: tuple[str, ...] = ()) -> Value:
        result = self.linker.failures.importing(place.frame.module if place else None, name, symbols)
        if isinstance(result, Failure):
            if result.line:
                self.trace.unloadable.append(name)
            if result.is_absence:
                self.trace.absent()
            raise Raised(result.lineage, result.detail)
        self.trace.risks += result
        self.trace.imports.append(name)
        return ModuleValue(name)
