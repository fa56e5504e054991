"""Whether a function is sure to stop with an exception, when only some of its arguments are known.

The usual interpreter tries each way through a condition that it cannot decide, and a long list of checks has too many.
This one steps over such a statement, and forgets what it may have changed.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, cast

from depcheck.facts.model import END
from depcheck.resolve.frame import Frame
from depcheck.resolve.interpreter.builtin_functions import BUILTINS
from depcheck.resolve.interpreter.calls import Machine
from depcheck.resolve.interpreter.evaluator import Evaluator
from depcheck.resolve.interpreter.state import Activation, OutOfFuel
from depcheck.resolve.interpreter.statements import Returned
from depcheck.resolve.values import (
    OPAQUE,
    ClassValue,
    FunctionValue,
    Instance,
    ModuleValue,
    Native,
    Raised,
    Record,
    Unknown,
    Value,
    raised,
)

MISSING_NAME = "cannot import name"  # in place of an exception, for a `from` import that fails
_FUEL = 200_000
_LONGEST_MESSAGE = 300
_CHANGEABLE = (list, dict, set)


class Stop(NamedTuple):
    """An exception that the scanned code is sure to raise."""

    exception: str
    message: str  # the code's own words and numbers. Any text that it fills in may be a secret, and is left out
    file: str
    line: int
    absent: str | None = None  # the package that is not installed, where that is the cause
    accepted: tuple[str, ...] = ()  # the names that a value was looked for among


class Result(NamedTuple):
    value: Value = OPAQUE
    stop: Stop | None = None
    returned_at: int | None = None  # the line of its `return`, when nothing below that line can have run


class Known(dict[str, Value]):
    """The known attributes of an object. Each that is read is added to `read`."""

    def __init__(self, values: Mapping[str, Value], read: list[str]) -> None:
        super().__init__(values)
        self.read = read


class _Undecided(Exception):
    """The statement in hand cannot be followed."""


def dry_run(
    evaluator: Evaluator,
    function: FunctionValue,
    given: Mapping[str, Value] | Sequence[Value],
    environment_variables: Mapping[str, str] | None = None,
) -> Result:
    """`given` holds arguments by name or by position. The others are unknown, as are other environment variables."""
    node = evaluator.linker.sources.node(function)
    if node is None:
        return Result()
    names = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    named = given if isinstance(given, Mapping) else dict(zip(names, given, strict=False))
    variables = {name: named.get(name, OPAQUE) for name in names}
    machine = _DryRun(evaluator, environment_variables or {})
    try:
        machine.run(node.body, Activation(function.frame, 0, END, variables, function.closure, function))
    except Returned as returned:
        goes_back = any(
            isinstance(each, ast.For | ast.While | ast.Try) and each.lineno < machine.returned_at
            for each in ast.walk(node)
        )
        return Result(returned.value, None, None if machine.has_skipped or goes_back else machine.returned_at)
    except Raised as problem:
        return Result(stop=machine.stops.get(problem))
    except (OutOfFuel, RecursionError, MemoryError):
        return Result()
    return Result(None)


class _DryRun(Machine):
    def __init__(self, evaluator: Evaluator, environment_variables: Mapping[str, str]) -> None:
        super().__init__(evaluator, False)
        self._fuel = _FUEL
        self._getenv = Native(lambda name, default=None: environment_variables.get(name, OPAQUE))
        self.stops: dict[Raised, Stop] = {}
        self._absent: str | None = None
        self._accepted: tuple[str, ...] = ()
        self._line = self.returned_at = 0
        self.has_skipped = False
        self._is_raising = False  # what a message reads is not what decided it

    def decide(self, doubt: Unknown) -> bool:
        raise _Undecided

    def give_up(self) -> NoReturn:
        raise _Undecided

    def run(self, body: Sequence[ast.stmt], place: Activation) -> None:
        for statement in body:
            self._line = getattr(statement, "lineno", self._line)
            try:
                super().run([statement], place)
            except _Undecided:
                self.has_skipped = True
                self.risk()
                self._forget(statement, place)
                if _may_leave(statement):
                    if node := place.function and self.linker.sources.node(place.function):
                        self._forget(node, place)
                    raise Returned(OPAQUE) from None
            self._absent, self._accepted, self._is_raising = None, (), False

    def _forget(self, skipped: ast.AST, place: Activation) -> None:
        for node in ast.walk(skipped):
            match node:
                case ast.Name(id=name, ctx=context):
                    holder = place.holder(name) or place
                    if not isinstance(context, ast.Load) or isinstance(holder.variables.get(name), _CHANGEABLE):
                        place.variables[name] = OPAQUE
                case ast.Attribute(ctx=ast.Store() | ast.Del()):
                    self.assign(node, OPAQUE, place)
                case ast.alias(name=name, asname=other):
                    place.variables[other or name.partition(".")[0]] = OPAQUE

    def assign(self, target: ast.expr, value: Value, place: Activation) -> None:
        match target:
            case ast.Attribute(value=ast.Name(id=name), attr=attribute) if holder := place.holder(name):
                if isinstance(owner := holder.variables[name], Record) and isinstance(owner.attributes, Known):
                    owner.attributes[attribute] = value
        super().assign(target, value, place)

    def load(self, name: str, place: Activation) -> Value:
        if name in _BUILTINS and name not in place.frame.scope.bindings:
            return _BUILTINS[name]
        value = super().load(name, place)
        if value is None:
            self._absent = self._stands_in_for(place.frame, name)
        return self._settled(value)

    def _stands_in_for(self, frame: Frame, name: str) -> str | None:
        """The package in `try: import ray`, for the name in `except ImportError: ray = None`."""
        failures = (
            self.linker.failures.first_attempt(frame, each.block) for each in frame.scope.bindings.get(name, ())
        )
        return next(((each.module or "").partition(".")[0] for each in failures if each and each.is_absence), None)

    def import_module(self, name: str, place: Activation | None, symbols: tuple[str, ...] = ()) -> Value:
        try:
            return super().import_module(name, place, symbols)
        except Raised as problem:
            top = name.partition(".")[0]
            self._absent = None if self.linker.finder.find(top) else top
            if place and self._absent:
                self._note(problem, self._line, problem.message, place)
            raise

    def attribute(self, value: Value, name: str) -> Value:
        if isinstance(value, ModuleValue) and value.name == "os" and name in ("getenv", "environ"):
            return self._getenv if name == "getenv" else Record({"get": self._getenv, "__getitem__": self._getenv})
        if name == "__members__" and (members := self._members(value)):
            return members
        if isinstance(value, Record | Instance) and isinstance(value.attributes, Known) and not self._is_raising:
            value.attributes.read.append(name)
        return self._settled(super().attribute(value, name))

    def _members(self, value: Value) -> tuple[str, ...]:
        """The names in an enumeration."""
        ancestry = self.linker.classes.ancestry(value) if isinstance(value, ClassValue) else None
        is_plain = ancestry and ancestry.is_enum and not ancestry.has_metaclass
        return tuple(self.linker.classes.enum_names(ancestry.classes[0])) if ancestry and is_plain else ()

    def _settled(self, value: Value) -> Value:
        """A plugin may add to a module's table before the function runs."""
        is_open = isinstance(value, Unknown) or (isinstance(value, _CHANGEABLE) and not self.may_change(value))
        return OPAQUE if is_open else value

    def _Subscript(self, node: ast.Subscript, place: Activation) -> Value:
        holder, key = self.expression(node.value, place), self.expression(node.slice, place)
        if isinstance(key, str) and (members := self._members(holder)) and key not in members:
            self._accepted = members
            raise self._note(raised("KeyError"), node.lineno, "", place)
        return self.item(holder, key)

    def _Compare(self, node: ast.Compare, place: Activation) -> Value:
        match node:
            case ast.Compare(ops=[ast.NotIn() | ast.In()], comparators=[listed]):
                choices = self.expression(listed, place)
                if isinstance(choices, list | tuple) and all(isinstance(each, str) for each in choices):
                    self._accepted = tuple(choices)
                node = ast.Compare(node.left, node.ops, [ast.Constant(cast(Any, choices))])
        return super()._Compare(node, place)

    def _call_once(self, function: FunctionValue, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return self.call_function(function, arguments, keywords)

    def _Call(self, node: ast.Call, place: Activation) -> Value:
        name = getattr(node.func, "id", "")
        try:
            result = super()._Call(node, place)
        except Raised as problem:
            if name in ("int", "float") and problem.lineage[0] == "ValueError":
                self._note(
                    problem, node.lineno, "it must be a whole number" if name == "int" else "it must be a number", place
                )
            raise
        if isinstance(result, Unknown) and name not in BUILTINS:
            for argument in node.args:
                if isinstance(argument, ast.Name):
                    self._forget(argument, place)  # the callee may have changed it
        return result

    def _fails_unseen(self, node: ast.Try, risks: int, before: dict[str, Value], place: Activation) -> bool:
        """A handler that ends by raising stops the function too, and no unknown code is taken to end an iteration."""
        rescues = (each for each in node.handlers if not (each.body and isinstance(each.body[-1], ast.Raise)))
        if self.trace.risks > risks and any(getattr(each.type, "id", "") != "StopIteration" for each in rescues):
            raise _Undecided
        return False

    def _Return(self, node: ast.Return, place: Activation) -> None:
        try:
            super()._Return(node, place)
        finally:
            self.returned_at = getattr(node, "lineno", 0)  # the outermost function's is the last to finish

    def _ImportFrom(self, node: ast.ImportFrom, place: Activation) -> None:
        try:
            super()._ImportFrom(node, place)
        except Raised as problem:
            self.stops.setdefault(problem, Stop(MISSING_NAME, "", place.frame.module.file, node.lineno))
            raise

    def _Raise(self, node: ast.Raise, place: Activation) -> None:
        self._is_raising = True
        try:
            super()._Raise(node, place)
        except Raised as problem:
            self._note(problem, node.lineno, self._words(next(iter(getattr(node.exc, "args", ())), None), place), place)
            raise

    def _Assert(self, node: ast.Assert, place: Activation) -> None:
        if self.truth(self.expression(node.test, place)) is False:
            self._is_raising = True
            words = self._words(node.msg, place) if node.msg else f"it asserts that {ast.unparse(node.test)}"
            raise self._note(raised("AssertionError"), node.lineno, words, place)

    def _note(self, problem: Raised, line: int, words: str, place: Activation) -> Raised:
        message = " ".join(words.split())[:_LONGEST_MESSAGE]
        stop = Stop(problem.lineage[0], message, place.frame.module.file, line, self._absent, self._accepted)
        self.stops.setdefault(problem, stop)
        return problem

    def _words(self, message: ast.expr | None, place: Activation) -> str:
        match message:
            case ast.Constant(value=str(text)):
                return text
            case ast.JoinedStr(values=pieces):
                return "".join(self._words(piece, place) for piece in pieces)
            case ast.FormattedValue(value=ast.Name() | ast.Attribute() as filled):
                value = self._table_value(filled, place)
                return str(value) if isinstance(value, int | float) and abs(value) < 10**12 else "…"
        return "…"


def _may_leave(node: ast.AST, in_loop: bool = False) -> bool:
    """Whether what follows the statement may be passed over."""
    if isinstance(node, ast.Return) or (isinstance(node, ast.Break | ast.Continue) and not in_loop):
        return True
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
        return False
    in_loop = in_loop or isinstance(node, ast.For | ast.While)
    return any(_may_leave(child, in_loop) for child in ast.iter_child_nodes(node))


def _next(items: Value, *default: Value) -> Value:
    if not isinstance(items, list):
        return OPAQUE
    if not (items or default):
        raise raised("StopIteration")
    return items.pop(0) if items else default[0]


def _is_callable(value: Value) -> Value:
    return False if isinstance(value, (*_CHANGEABLE, tuple, str)) else cast(Native, BUILTINS["callable"]).run(value)


_BUILTINS = {"next": Native(_next), "callable": Native(_is_callable)}
