"""Calls, attributes and imports of the abstract interpreter, and the bounds on its work."""

from __future__ import annotations

import ast
import copy
import operator
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from msgspec import Struct, field

from depcheck.facts.model import END
from depcheck.resolve.answers import Failure
from depcheck.resolve.classes import decorator_name
from depcheck.resolve.interpreter import operations
from depcheck.resolve.interpreter.expressions import Activation
from depcheck.resolve.interpreter.records import as_named_tuple, enum_members
from depcheck.resolve.interpreter.statements import Returned, Statements
from depcheck.resolve.values import (
    OPAQUE,
    ClassValue,
    Doubt,
    ExceptionClass,
    FunctionValue,
    Instance,
    Lineage,
    ModuleValue,
    Native,
    Partial,
    Raised,
    Record,
    Unknown,
    Value,
    join,
    raised,
    unknown_from,
    unknown_named,
)

if TYPE_CHECKING:
    from depcheck.resolve.interpreter.evaluator import Evaluator

_FUEL = 10_000
_CALL_DEPTH = 8
_CONSTANTS = (str, int, type(None))
_VERSIONS_KEPT = 8
_PATHS = 16
_CHANGES_THE_CALL = ("contextmanager", "overload", "singledispatch", "jit", "fixture")
_GIVE_ITEMS = ("get", "setdefault", "values", "items")
_REFUSED_CHANGE = operations.Changer(lambda *given, **named: OPAQUE, True)


class OutOfFuel(Exception):
    """The code is too involved to follow."""


class _TooInvolved(Exception):
    """One function is; its caller can go on with an unknown result."""


class Trace(Struct):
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


class Machine(Statements):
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
        self.trace.risks += 1

    def risks(self) -> int:
        return self.trace.risks

    def may_change(self, value: Value) -> bool:
        return value not in self.evaluator.shared

    def give_up(self) -> NoReturn:
        raise _TooInvolved

    def decide(self, doubt: Unknown) -> bool:
        self._forks.append(doubt)
        self._decisions += 1
        if self._taken == len(self._choices):
            self._choices.append(False)
        self._taken += 1
        return self._choices[self._taken - 1]

    def explore(self, body: Sequence[ast.stmt], place: Callable[[], Activation]) -> Value:
        """Run a body once for each way through it. It raises only if every way does."""
        outer = self._choices, self._taken, self._forks
        self._choices, self._forks = [], []
        returns: list[Value] = []
        problems: list[Raised] = []
        try:
            for _ in range(_PATHS):
                self._taken, current = 0, place()
                try:
                    self.run(body, current)
                    returns.append(None)
                except Returned as returned:
                    returns.append(returned.value)
                except Raised as problem:
                    problems.append(problem)
                    self.trace.line = current.line
                del self._choices[self._taken :]
                while self._choices and self._choices[-1]:
                    self._choices.pop()
                if not self._choices:
                    return self._merge(returns, problems)
                self._choices[-1] = True
            raise _TooInvolved
        except _TooInvolved:
            if not self._depth:
                raise OutOfFuel from None
            self.risk()
            return OPAQUE
        finally:
            self._choices, self._taken, self._forks = outer

    def _merge(self, returns: list[Value], problems: list[Raised]) -> Value:
        if not returns:
            raise problems[0]
        if problems:
            self.risk()
            self.trace.may_raise = True
        value = join(returns)
        if len(returns) > 1 and isinstance(value, Unknown) and value.at_most is None:
            return unknown_from(value, *self._forks)
        return value

    def load(self, name: str, place: Activation) -> Value:
        return self.evaluator.load(self, place.frame, name, place.block, place.at, initial=name in place.globals)

    def is_own_method(self, node: ast.Attribute, place: Activation) -> bool:
        """A method or a property of the class whose method is being read."""
        function = place.frame.function
        is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
        if not (is_own and function and function.owner):
            return False
        bases = self.linker.classes.ancestry(function.owner).classes
        return any(one.kind == "def" for base in bases for one in self.linker.sources.members(base).get(node.attr, ()))

    def truth(self, value: Value) -> bool | Unknown:
        if isinstance(value, Unknown):
            return unknown_from(value)
        if isinstance(value, Instance):
            test = self.linker.classes.member(value.of, "__bool__").value
            return self.truth(self.call(test, [value], {})) if isinstance(test, FunctionValue) else OPAQUE
        return bool(value)

    def item(self, value: Value, key: Value) -> Value:
        if isinstance(value, Record):
            if getter := value.attributes.get("__getitem__"):
                return self.call(getter, [key], {})
            if isinstance(key, str) and key in value.items:
                return value.items[key]
        if isinstance(value, Unknown) and isinstance(value.at_most, dict):
            value = value.at_most
        if _has_item(value, key):
            self.evaluator.shared.detach(value, [key])
        if isinstance(value, str | list | tuple | dict | re.Match) and operations.is_plain(key):
            return operations.apply(operator.getitem, value, key)
        self.risk()
        return unknown_named(key if isinstance(key, str) else "", value, key)

    def attribute(self, value: Value, name: str) -> Value:
        if isinstance(value, ModuleValue):
            return self.evaluator.module_attribute(self, value.name, name)
        if isinstance(value, Record):
            return value.attributes.get(name, OPAQUE)
        if isinstance(value, Instance):
            return self._instance_attribute(value, name)
        if isinstance(value, ClassValue):
            return self._class_attribute(value, name)
        if isinstance(value, Unknown) and isinstance(value.at_most, dict) and name == "get":
            table = value.at_most
            return Native(lambda key, default=None: OPAQUE if key in table else default)
        if isinstance(value, Unknown) or operations.is_object(value) or value is None:
            self.risk()
            return unknown_named(name, value)
        if isinstance(value, dict) and name in _GIVE_ITEMS:
            self.evaluator.shared.detach(value, value)
        found = operations.attribute(value, name)
        return _REFUSED_CHANGE if isinstance(found, operations.Changer) and not self.may_change(value) else found

    def _class_attribute(self, cls: ClassValue, name: str) -> Value:
        if name == "__members__":
            return enum_members(self, cls)
        answer = self.linker.classes.member(cls, name)
        if answer.status == "missing":
            raise raised("AttributeError", f"type object {cls.name!r} has no attribute {name!r}")
        self.trace.risks += answer.status != "present" or not answer.certain
        if name == "__name__":
            return cls.name
        if isinstance(answer.value, FunctionValue) and "classmethod" in _decorators(answer.value):
            return Partial(answer.value, (cls,))
        if self.linker.classes.ancestry(cls).is_enum and answer.status == "present":
            return f"<{cls.name}.{name}>" if not self.linker.classes.ancestry(cls).builtins else OPAQUE
        return answer.value

    def _instance_attribute(self, instance: Instance, name: str) -> Value:
        if name in instance.attributes:
            return instance.attributes[name]
        found = self.linker.classes.inherited(instance.of, name)
        if found is None or not isinstance(found.value, FunctionValue):
            self.risk()
            return unknown_named(name)
        decorators = _decorators(found.value)
        if "property" in decorators or "cached_property" in decorators:
            return self.call(found.value, [instance], {})
        if "staticmethod" in decorators:
            return found.value
        return Partial(found.value, (instance.of if "classmethod" in decorators else instance,))

    def call(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        given = [*arguments, *keywords.values()]
        if isinstance(callee, Partial):
            return self.call(callee.callee, [*callee.arguments, *arguments], {**callee.keywords, **keywords})
        if isinstance(callee, Native) and (
            callee.takes_unknowns or not any(isinstance(item, Unknown) for item in given)
        ):
            return operations.apply(
                partial(callee.run, self) if callee.takes_machine else callee.run, *arguments, **keywords
            )
        if isinstance(callee, ExceptionClass | ClassValue) and (lineage := self.evaluator.lineage(callee)):
            message = arguments[0] if arguments else ""
            return Raised(lineage, message if isinstance(message, str) else getattr(message, "text", ""))
        # With unknown arguments a result is seldom known, and finding that out is costly.
        doubts = [item.doubt for item in given if isinstance(item, Unknown) and item.at_most is None]
        followed = not doubts or (Doubt.INPUT not in doubts and self._depth < 2 and len(doubts) < len(given))
        if followed and isinstance(callee, FunctionValue | ClassValue) and not callee.frame.module.is_stdlib:
            if isinstance(callee, FunctionValue):
                return self._call_once(callee, arguments, keywords)
            return self._instantiate(callee, arguments, keywords)
        self.trace.risks += not isinstance(callee, Native)
        return unknown_from(callee, *given)

    def _instantiate(self, cls: ClassValue, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        classes = self.linker.classes
        if (record := as_named_tuple(self, cls, arguments, keywords)) is not None:
            return record
        if classes.ancestry(cls).has_metaclass or classes.ancestry(cls).builtins or classes.defines(cls, "__new__"):
            self.risk()
            return OPAQUE
        instance = Instance(cls)
        if initialiser := classes.inherited(cls, "__init__"):
            decisions = self._decisions
            result = self.call(initialiser.value, [instance, *arguments], keywords)
            if self._decisions > decisions or result is not None:
                instance.attributes.clear()  # the ways through it may have disagreed
        return instance

    def _call_once(self, function: FunctionValue, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        """Helpers such as `is_available("x")` are called from many places with the same constants."""
        given = (*arguments, *keywords.values())
        if function.closure or not all(isinstance(item, _CONSTANTS) for item in given):
            return self.call_function(function, arguments, keywords)
        value, problem, trace = self.evaluator.call_with_constants(function, given, tuple(keywords), self.by_default)
        self.trace.absorb(trace)
        if problem:
            raise problem.with_traceback(None)
        return copy.copy(value) if isinstance(value, list | dict | set) else value

    def call_function(self, function: FunctionValue, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        changed = any(name.endswith(_CHANGES_THE_CALL) for name in _decorators(function))
        unfit = self._depth >= _CALL_DEPTH or changed or function.frame.module.is_stubbed
        node = None if unfit else self.linker.sources.node(function)
        outer = function.closure or Activation(function.frame, 0, END)
        variables = self._bind(node.args, arguments, keywords, outer) if isinstance(node, ast.FunctionDef) else None
        if node is None or variables is None:
            self.risk()
            return OPAQUE

        def place() -> Activation:
            at = END if function.closure is None or function.frame.function is None else outer.at
            return Activation(function.frame, 0, at, dict(variables), function.closure, function)

        self._depth += 1
        try:
            return self.explore(node.body, place)
        finally:
            self._depth -= 1

    def _bind(
        self, parameters: ast.arguments, arguments: list[Value], keywords: dict[str, Value], outer: Activation
    ) -> dict[str, Value] | None:
        positional = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        named = [parameter.arg for parameter in parameters.kwonlyargs]
        variables = dict(zip(positional, arguments, strict=False))
        variables.update((name, value) for name, value in keywords.items() if name in (*positional, *named))
        extra = {name: value for name, value in keywords.items() if name not in variables}
        if (extra and not parameters.kwarg) or (len(arguments) > len(positional) and not parameters.vararg):
            return None
        defaults = [*zip(reversed(positional), reversed(parameters.defaults), strict=False)]
        for name, default in (*defaults, *zip(named, parameters.kw_defaults, strict=True)):
            if default and name not in variables:
                variables[name] = self.expression(default, outer)
        if len(variables) < len(positional) + len(named):
            return None
        if parameters.vararg:
            variables[parameters.vararg.arg] = tuple(arguments[len(positional) :])
        if parameters.kwarg:
            variables[parameters.kwarg.arg] = extra
        return variables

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

    def catches(self, handler: ast.ExceptHandler, lineage: Lineage, place: Activation) -> bool:
        if handler.type is None:
            return True
        caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
        for item in caught:
            names = self.evaluator.exception_names(self.expression(item, place), ast.unparse(item))
            if self.decide(OPAQUE) if names is None else not names.isdisjoint(lineage):
                return True
        return False

    def as_exception(self, value: Value) -> Raised:
        if isinstance(value, Raised):
            return value
        lineage = self.evaluator.lineage(value)
        return Raised(lineage) if lineage else raised("Exception")


def _decorators(function: FunctionValue) -> list[str]:
    return list(map(decorator_name, function.binding.decorators)) if function.binding else []


def _has_item(container: Value, key: Value) -> bool:
    if isinstance(container, list):
        return isinstance(key, int) and -len(container) <= key < len(container)
    return isinstance(container, dict) and isinstance(key, str | int) and key in container
