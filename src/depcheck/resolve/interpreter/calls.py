"""Calls and attributes, evaluated in the abstract, and the ways through a function."""

from __future__ import annotations

import ast
import copy
import operator
import re
from collections.abc import Callable, Sequence
from functools import partial

from depcheck.facts.model import END
from depcheck.resolve.classes import decorator_name
from depcheck.resolve.interpreter import operations
from depcheck.resolve.interpreter.records import as_named_tuple, enum_members
from depcheck.resolve.interpreter.state import Activation, OutOfFuel, TooInvolved
from depcheck.resolve.interpreter.statements import Returned, Statements
from depcheck.resolve.values import (
    OPAQUE,
    ClassValue,
    Doubt,
    ExceptionClass,
    FunctionValue,
    Instance,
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

_CALL_DEPTH = 8
_CONSTANTS = (str, int, type(None))
_PATHS = 16
_CHANGES_THE_CALL = ("contextmanager", "overload", "singledispatch", "jit", "fixture")
_GIVE_ITEMS = ("get", "setdefault", "values", "items")
_REFUSED_CHANGE = operations.Changer(lambda *given, **named: OPAQUE, True)


class Machine(Statements):
    def load(self, name: str, place: Activation) -> Value:
        return self.evaluator.load(self, place.frame, name, place.block, place.at, initial=name in place.globals)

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
            raise TooInvolved
        except TooInvolved:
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


def _decorators(function: FunctionValue) -> list[str]:
    return list(map(decorator_name, function.binding.decorators)) if function.binding else []


def _has_item(container: Value, key: Value) -> bool:
    if isinstance(container, list):
        return isinstance(key, int) and -len(container) <= key < len(container)
    return isinstance(container, dict) and isinstance(key, str | int) and key in container
