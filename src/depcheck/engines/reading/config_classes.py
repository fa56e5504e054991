"""What an engine's pydantic config classes accept: their keys, and each field's choices, bounds and validators."""

from __future__ import annotations

import ast
import operator
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.constants import Constants, Scope
from depcheck.engines.reading.fields import Field, Hint, fields_of, hints_of
from depcheck.engines.reading.nodes import keywords
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.interpreter.definitions import written
from depcheck.resolve.interpreter.dry_run import Stop, dry_run
from depcheck.resolve.values import OPAQUE, ClassValue, FunctionValue, Native, Record, Value

_BOUNDS = {
    "gt": (operator.gt, "above"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "le": (operator.le, "at most"),
}
_DEEPEST = 8
_TRUTH_VALUES = ("0", "1", "0.0", "1.0", "t", "f", "y", "n", "true", "false", "yes", "no", "on", "off")
_JSON_TYPES = {"str": (str, "a string"), "list": (list, "a list"), "set": (list, "a list"), "dict": (dict, "an object")}


class Objection(NamedTuple):
    kind: Literal["unknown-key", "ignored-key", "not-a-choice", "out-of-range", "wrong-type", "stop"]
    key: tuple[str, ...]  # within the value that was given
    value: object = None
    accepted: tuple[str, ...] = ()  # keys, choices, or the bounds or the type in words
    stop: Stop | None = None


def objections(constants: Constants, field: Field, value: Value, key: tuple[str, ...] = ()) -> Iterator[Objection]:
    """To a value for one field."""
    if value is None or len(key) > _DEEPEST or not _is_pydantic(constants, field.owner):
        return
    if any(last_name(node) in ("SkipValidation", "BeforeValidator") for node in ast.walk(field.annotation)):
        return
    checked: Value = value
    for mode in ("plain", "wrap", "before"):
        for validator in _validators(constants, field, mode):
            checked, stop = _validated(constants, validator, field.owner, checked, mode)
            if stop:
                yield Objection("not-a-choice" if stop.accepted else "stop", key, value, stop.accepted, stop)
                return
    # A validator that builds the nested class itself is given the same keys.
    checked = value if isinstance(value, dict) and _builds_own_type(constants, field) else checked
    hints = [hint for hint in hints_of(constants, field.scope, field.annotation) if hint.name != "None"]
    found = list(_by_type(constants, field, hints, checked, key))
    if not found and isinstance(checked, str) and {hint.name for hint in hints} <= {"str", "Literal"}:
        stops = (
            _validated(constants, each, field.owner, checked, "after")[1]
            for each in _validators(constants, field, "after")
        )
        found = [Objection("stop", key, value, stop=stop) for stop in stops if stop][:1]
    yield from found


def _by_type(
    constants: Constants, field: Field, hints: list[Hint], value: Value, key: tuple[str, ...]
) -> Iterator[Objection]:
    names = {hint.name for hint in hints}
    if not isinstance(value, str | int | float | list | dict):
        return
    with suppress(Unreadable):
        if names == {"bool"} and str(value).lower() not in _TRUTH_VALUES:
            yield Objection("wrong-type", key, value, ("true or false",))
        elif len(names) == 1 and (wanted := _JSON_TYPES.get(hints[0].name)):
            if not isinstance(value, wanted[0]):
                yield Objection("wrong-type", key, value, (wanted[1],))
        elif names and names <= {"int", "float"}:
            if isinstance(value, int | float):
                yield from _out_of_range(constants, field, value, key)
            elif isinstance(value, str) and not any(map(str.isdigit, value)) and not _is_float(value):
                yield Objection("wrong-type", key, value, ("a number",))
        elif names == {"Literal"} and isinstance(value, str | int):
            choices = [each for hint in hints for each in constants.items(constants.value(hint.scope, hint.node))]
            if value not in choices and all(isinstance(each, str | int | None) for each in choices):
                yield Objection("not-a-choice", key, value, tuple(map(str, choices)))
        elif len(hints) == 1 and isinstance(value, dict):
            cls = constants.value(hints[0].scope, hints[0].node)
            if isinstance(cls, ClassValue):
                yield from _by_class(constants, cls, value, key)


def _by_class(
    constants: Constants, cls: ClassValue, given: dict[str, Value], key: tuple[str, ...]
) -> Iterator[Objection]:
    fields = fields_of(constants, cls)
    renames = any("alias" in name for field in fields.values() for name in _settings(field))
    rewrites = any(_mode(call) != "after" for _, call in _decorated(constants, cls, "model_validator"))
    is_known = constants.linker.classes.ancestry(cls).is_complete and _is_pydantic(constants, cls)
    if renames or rewrites or not is_known:
        return
    extra = _extra_keys(constants, cls)
    fields = {name: field for name, field in fields.items() if _is_settable(field)}
    for name, value in given.items():
        if name in fields:
            yield from objections(constants, fields[name], value, (*key, name))
        elif extra != "allow":
            accepted = tuple(each for each in fields if not each.startswith("_"))
            yield Objection("unknown-key" if extra == "forbid" else "ignored-key", (*key, name), accepted=accepted)


def _out_of_range(constants: Constants, field: Field, value: float, key: tuple[str, ...]) -> Iterator[Objection]:
    bounds = {name: constants.value(field.scope, node) for name, node in _settings(field).items() if name in _BOUNDS}
    if any(isinstance(bound, int | float) and not _BOUNDS[name][0](value, bound) for name, bound in bounds.items()):
        yield Objection(
            "out-of-range", key, value, tuple(f"{_BOUNDS[name][1]} {bound!s}" for name, bound in bounds.items())
        )


def _is_settable(field: Field) -> bool:
    """`dataclasses.field(init=False)` is not."""
    is_call = isinstance(field.default, ast.Call) and last_name(field.default.func) == "field"
    settings = field.default.keywords if isinstance(field.default, ast.Call) and is_call else ()
    return not any(each.arg == "init" and getattr(each.value, "value", None) is False for each in settings)


def _is_float(text: str) -> bool:
    return text.strip().lower().lstrip("+-") in ("inf", "infinity", "nan")


def _settings(field: Field) -> dict[str, ast.expr]:
    """The keywords of its `Field(…)`."""
    calls = (node for node in (*ast.walk(field.annotation), field.default) if isinstance(node, ast.Call))
    return {name: value for call in calls if last_name(call.func) == "Field" for name, value in keywords(call).items()}


def _decorated(constants: Constants, cls: ClassValue, decorator: str) -> Iterator[tuple[str, ast.Call]]:
    for base in constants.linker.classes.ancestry(cls).classes:
        for name, bindings in constants.linker.sources.members(base).items():
            for call in map(written, bindings[-1].decorators):
                if isinstance(call, ast.Call) and last_name(call.func) == decorator:
                    yield name, call


def _mode(call: ast.Call) -> str:
    return string_of(keywords(call).get("mode")) or "after"


def _validators(constants: Constants, field: Field, mode: str) -> Iterator[Value]:
    for name, call in _decorated(constants, field.owner, "field_validator"):
        if _mode(call) == mode and any(string_of(each) in (field.name, "*", None) for each in call.args):
            yield constants.linker.classes.member(field.owner, name).value


def _validated(
    constants: Constants, validator: Value, cls: ClassValue, value: Value, mode: str
) -> tuple[Value, Stop | None]:
    """The value that the field's own type is then asked about, and what the validator raises."""
    if not isinstance(validator, FunctionValue):
        return OPAQUE, None
    given = [cls, dict(value) if isinstance(value, dict) else value]
    if mode == "wrap":
        given.append(Native(lambda passed: Record({"passed": passed}), True))
    result, stop, _ = dry_run(constants.linker.evaluator, validator, given)
    if mode == "wrap":
        result = result.attributes.get("passed", OPAQUE) if isinstance(result, Record) else OPAQUE
    return OPAQUE if mode == "plain" else result, stop


def _builds_own_type(constants: Constants, field: Field) -> bool:
    """`if isinstance(value, dict): return PassConfig(**value)`."""
    names = set(map(last_name, ast.walk(field.annotation)))
    for validator in _validators(constants, field, "before"):
        with suppress(Unreadable):
            body = constants.body(validator)[0]
            for node in ast.walk(body):
                match node:
                    case ast.Call(func=ast.Name(id=name), keywords=[ast.keyword(arg=None, value=ast.Name(id=given))]):
                        return name in names and given in (each.arg for each in body.args.args)
    return False


def _decorating_code(constants: Constants, cls: ClassValue) -> Iterator[tuple[Scope, ast.AST]]:
    """The class's decorators, and then the bodies of those that the engine defines."""
    scope, decorators = Scope(cls.frame), list(map(written, cls.binding.decorators))
    yield from ((scope, node) for each in decorators for node in ast.walk(each))
    for name in (each.func if isinstance(each, ast.Call) else each for each in decorators):
        with suppress(Unreadable):
            if _origin(scope, name) == scope.module.partition(".")[0]:
                body, inner = constants.body(constants.value(scope, name))
                yield from ((Scope(inner.frame.parent or inner.frame), node) for node in ast.walk(body))


def _origin(scope: Scope, node: ast.AST) -> str:
    """The top-level package that a name is imported from."""
    while isinstance(node, ast.Attribute):
        node = node.value
    bindings = scope.frame.scope.bindings.get(last_name(node), ())
    imported = next((each.module for each in reversed(bindings) if each.kind in ("from", "module")), scope.module)
    return imported.partition(".")[0]


def _is_pydantic(constants: Constants, cls: ClassValue) -> bool:
    code = _decorating_code(constants, cls)
    return any(last_name(node) == "dataclass" and _origin(scope, node) == "pydantic" for scope, node in code)


def _extra_keys(constants: Constants, cls: ClassValue) -> str:
    """What pydantic does with a key that is no field."""
    named = (node for _, node in _decorating_code(constants, cls) if isinstance(node, ast.keyword))
    return next((string_of(node.value) or "allow" for node in named if node.arg == "extra"), "ignore")
