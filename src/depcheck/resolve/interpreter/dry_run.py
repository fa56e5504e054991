"""Whether a function is sure to stop with an exception, when only some of its arguments are known.

The usual interpreter tries each way through a condition that it cannot decide, and a long list of checks has too many.
This one steps over such a statement, and forgets what it may have changed.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from depcheck.facts.model import END
from depcheck.resolve.interpreter.builtin_functions import BUILTINS
from depcheck.resolve.interpreter.calls import Machine, OutOfFuel
from depcheck.resolve.interpreter.evaluator import Evaluator
from depcheck.resolve.interpreter.expressions import Activation
from depcheck.resolve.interpreter.statements import Returned
from depcheck.resolve.values import OPAQUE, FunctionValue, Instance, Native, Raised, Unknown, Value, raised

_FUEL = 200_000
_LONGEST_MESSAGE = 300
_CHANGEABLE = (list, dict, set)


class Stop(NamedTuple):
    """A `raise` or an `assert` of the scanned code."""

    exception: str
    message: str  # the code's own words. What it fills in may be a secret, and is left out
    file: str
    line: int


class _Undecided(Exception):
    """The statement in hand cannot be followed."""


def dry_run(evaluator: Evaluator, function: FunctionValue, given: Mapping[str, Value]) -> Stop | None:
    """`given` holds arguments by name. The others are unknown."""
    node = evaluator.linker.sources.node(function)
    if node is None:
        return None
    variables = {each.arg: given.get(each.arg, OPAQUE) for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    machine = _DryRun(evaluator)
    try:
        machine.run(node.body, Activation(function.frame, 0, END, variables, function.closure, function))
    except Raised as problem:
        return machine.stops.get(problem)
    except (Returned, OutOfFuel, RecursionError, MemoryError):
        pass
    return None


class _DryRun(Machine):
    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__(evaluator, False)
        self._fuel = _FUEL
        self.stops: dict[Raised, Stop] = {}

    def decide(self, doubt: Unknown) -> bool:
        raise _Undecided

    def give_up(self) -> NoReturn:
        raise _Undecided

    def run(self, body: Sequence[ast.stmt], place: Activation) -> None:
        for statement in body:
            try:
                super().run([statement], place)
            except _Undecided:
                self.risk()
                self._forget(statement, place)
                if _may_leave(statement):
                    if node := place.function and self.linker.sources.node(place.function):
                        self._forget(node, place)
                    raise Returned(OPAQUE) from None

    def _forget(self, skipped: ast.AST, place: Activation) -> None:
        for node in ast.walk(skipped):
            match node:
                case ast.Name(id=name, ctx=context):
                    holder = place.holder(name) or place
                    if not isinstance(context, ast.Load) or isinstance(holder.variables.get(name), _CHANGEABLE):
                        holder.variables[name] = OPAQUE
                case ast.Attribute(value=ast.Name(id=name), attr=attribute, ctx=ast.Store() | ast.Del()):
                    if isinstance(owner := (place.holder(name) or place).variables.get(name), Instance):
                        owner.attributes[attribute] = OPAQUE
                case ast.alias(name=name, asname=other):
                    place.variables[other or name.partition(".")[0]] = OPAQUE

    def load(self, name: str, place: Activation) -> Value:
        if name in _BUILTINS and name not in place.frame.scope.bindings:
            return _BUILTINS[name]
        return self._settled(super().load(name, place))

    def attribute(self, value: Value, name: str) -> Value:
        return self._settled(super().attribute(value, name))

    def _settled(self, value: Value) -> Value:
        """A plugin may add to a module's table before the function runs."""
        is_open = isinstance(value, Unknown) or (isinstance(value, _CHANGEABLE) and not self.may_change(value))
        return OPAQUE if is_open else value

    def _call_once(self, function: FunctionValue, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return self.call_function(function, arguments, keywords)

    def _Call(self, node: ast.Call, place: Activation) -> Value:
        result = super()._Call(node, place)
        if isinstance(result, Unknown) and getattr(node.func, "id", "") not in BUILTINS:
            for argument in node.args:
                if isinstance(argument, ast.Name):
                    self._forget(argument, place)  # the callee may have changed it
        return result

    def _fails_unseen(self, node: ast.Try, risks: int, before: dict[str, Value], place: Activation) -> bool:
        """A handler that ends by raising stops the function too, and no unknown code is taken to end an iteration."""
        rescues = (each for each in node.handlers if not (each.body and isinstance(each.body[-1], ast.Raise)))
        if self.risks() > risks and any(getattr(each.type, "id", "") != "StopIteration" for each in rescues):
            raise _Undecided
        return False

    def _Raise(self, node: ast.Raise, place: Activation) -> None:
        try:
            super()._Raise(node, place)
        except Raised as problem:
            self._note(problem, node, next(iter(getattr(node.exc, "args", ())), None), place)
            raise

    def _Assert(self, node: ast.Assert, place: Activation) -> None:
        if self.truth(self.expression(node.test, place)) is False:
            self._note(problem := raised("AssertionError"), node, node.msg, place)
            raise problem

    def _note(self, problem: Raised, statement: ast.stmt, message: ast.expr | None, place: Activation) -> None:
        words = " ".join(_own_words(message).split())[:_LONGEST_MESSAGE]
        self.stops.setdefault(problem, Stop(problem.lineage[0], words, place.frame.module.file, statement.lineno))


def _own_words(message: ast.expr | None) -> str:
    match message:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=pieces):
            return "".join(map(_own_words, pieces))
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


_BUILTINS = {"next": Native(_next)}
