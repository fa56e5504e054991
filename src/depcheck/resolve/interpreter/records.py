"""Named tuples and enums, whose members stand in the class's statement."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from depcheck.facts.summary import last_name
from depcheck.resolve.values import OPAQUE, ClassValue, FunctionValue, Native, Record, Value

if TYPE_CHECKING:
    from depcheck.resolve.interpreter.calls import Machine


class _NamedTuple(tuple[Value, ...]):
    """Its fields are attributes too."""


def named_tuple(name: Value, fields: Value, **options: Value) -> Value:
    """`collections.namedtuple`."""
    names = fields.replace(",", " ").split() if isinstance(fields, str) else fields
    if not isinstance(names, list | tuple) or not all(isinstance(field, str) for field in names):
        return OPAQUE

    def make(*given: Value, **named: Value) -> Value:
        values = {**dict(zip(names, given, strict=False)), **named}
        made = _NamedTuple(values.get(field, OPAQUE) for field in names)
        vars(made).update(zip(names, made, strict=True))
        return made

    return Native(make, True)


def as_named_tuple(machine: Machine, cls: ClassValue, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    """An object of a class that is a named tuple. None for any other class."""
    linker, binding = machine.linker, cls.binding
    members = linker.sources.members(cls)
    match [base.node for base in binding.bases]:
        case [base] if last_name(base) == "NamedTuple":
            make = named_tuple(cls.name, [name for name, bound in members.items() if bound[0].annotation])
        case [ast.Call(func=callee) as base] if last_name(callee) == "namedtuple":
            make = linker.evaluator.evaluate(cls.frame, base, binding.block, binding.at - 1)
        case _:
            return None
    if not members.keys().isdisjoint(("__getitem__", "__iter__")):
        return OPAQUE
    if isinstance(new := linker.classes.member(cls, "__new__").value, FunctionValue):
        # Such a `__new__` is as a rule there for its defaults and checks, and hands its arguments on.
        code, given = linker.sources.summary(new), new.binding and new.binding.parameters
        if not given or any(code.changes(name) for name in given.positional):
            return OPAQUE
        arguments, keywords = [], {**dict(zip(given.positional[1:], arguments, strict=False)), **keywords}
    return machine.call(make, arguments, keywords)


def enum_members(machine: Machine, cls: ClassValue) -> Value:
    """Its `__members__`, or more: every name that its body assigns."""
    ancestry = machine.linker.classes.ancestry(cls)
    if not (ancestry.is_enum and ancestry.is_complete) or machine.linker.sources.summary(cls).calls("locals", "vars"):
        return OPAQUE
    return {name: Record({"name": name, "_name_": name}) for name in machine.linker.classes.enum_names(cls)}
