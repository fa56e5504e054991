"""What an engine's parser says of one flag, from the keywords of `add_argument`."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.constants import Constants, Scope
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.values import OPAQUE, ClassValue, Value
from depcheck.settings.engines import OptionsRule

Takes = Literal["none", "one", "optional", "many", "unknown"]

_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "count", "help", "version")
STORED_TYPES: dict[str, Callable[[str], Value]] = {"int": int, "float": float, "str": str, "Literal": str}
_RESPELLINGS = frozenset({"lower", "upper", "replace", "strip"})


@dataclass(frozen=True, kw_only=True)
class Flag:
    name: str = ""  # its first long spelling
    takes: Takes = "one"
    negatable: bool = False  # argparse adds `--no-…`
    choices: tuple[str, ...] | None = None
    has_unread_choices: bool = False
    any_spelling: bool = False  # case and dashes are evened out before the choices are tried
    form: Literal["number", "json"] | None = None
    is_required: bool = False
    action: tuple[str, ...] = ()  # of an action class that does not take one value: its name, and its `nargs`
    refusal: str | None = None  # the parser keeps the flag only to stop with this message
    # What the parser stores. Two declarations of one flag may differ in these.
    dest: str = dataclasses.field(default="", compare=False)  # empty when an action class may store anything
    default: Value = dataclasses.field(default=OPAQUE, compare=False)
    stores: Callable[[str], Value] | None = dataclasses.field(default=None, compare=False)
    switches_to: bool | None = dataclasses.field(default=None, compare=False)
    field: tuple[ClassValue, str] | None = dataclasses.field(default=None, compare=False)  # that it is made from


def with_keywords(
    flag: Flag, given: Mapping[str, ast.expr], scope: Scope, constants: Constants, rule: OptionsRule
) -> Flag:
    if action := given.get("action"):
        flag = _with_action(flag, action)
    if count := given.get("nargs"):
        counts: dict[object, Takes] = {"?": "optional", "+": "many", 0: "none", 1: "one", None: "one"}
        flag = replace(flag, takes=counts.get(getattr(count, "value", ...), "unknown"))
    if action and (own := _own_action(action, string_of(count), scope, constants)):
        flag = replace(flag, action=own)
    if "dest" in given:
        flag = replace(flag, dest=string_of(given["dest"]) or "?")
    if default := given.get("default"):
        flag = replace(flag, default=scalar(constants, scope, default))
    if getattr(given.get("required"), "value", None) is True:
        flag = replace(flag, is_required=True)
    if choices := given.get("choices"):
        flag = with_choices(flag, choices, scope, constants)
    if converter := given.get("type"):
        flag = _with_converter(flag, converter, rule)
    if message := given.get(rule.refusal_keyword or ""):
        with suppress(Unreadable):
            text = constants.value(scope, message)
            flag = replace(flag, refusal=text if isinstance(text, str) else None)
    return flag


def scalar(constants: Constants, scope: Scope, node: ast.expr) -> Value:
    """A default that is written out, or named."""
    with suppress(Unreadable):
        value = constants.value(scope, node) if isinstance(node, ast.Constant | ast.UnaryOp | ast.Attribute) else OPAQUE
        return value if isinstance(value, str | int | float | None) else OPAQUE
    return OPAQUE


def with_choices(flag: Flag, choices: ast.expr, scope: Scope, constants: Constants) -> Flag:
    try:
        listed = constants.items(constants.value(scope, choices))
    except Unreadable:
        listed = []
    if not listed or not all(item is None or isinstance(item, (str, int)) for item in listed):
        return replace(flag, choices=None, has_unread_choices=True)
    return replace(flag, choices=tuple(dict.fromkeys(map(str, listed))), has_unread_choices=False)


def _with_action(flag: Flag, action: ast.expr) -> Flag:
    if last_name(action) == "BooleanOptionalAction":
        return replace(flag, takes="none", negatable=True, switches_to=True)
    if string_of(action) in _SWITCHES:
        on = {"store_true": True, "store_false": False}.get(string_of(action) or "")
        return replace(flag, takes="none", negatable=False, switches_to=on, default=OPAQUE if on is None else not on)
    flag = flag if string_of(action) == "store" else replace(flag, stores=None)
    return replace(flag, takes="one" if string_of(action) in ("store", "append") else "unknown", negatable=False)


def _own_action(action: ast.expr, count: str | None, scope: Scope, constants: Constants) -> tuple[str, ...]:
    if last_name(action) == "BooleanOptionalAction":
        return (last_name(action),)
    with suppress(Unreadable):
        found = constants.value(scope, action) if count in ("*", "+") else None
        if count and isinstance(found, ClassValue) and found.frame.module.dist_name == scope.frame.module.dist_name:
            bases = constants.linker.classes.ancestry(found).classes[1:2]
            return (found.name, count) if all(base.name == "Action" for base in bases) else ()
    return ()


def _with_converter(flag: Flag, converter: ast.expr, rule: OptionsRule) -> Flag:
    """argparse converts a value before it tries the choices, so an unknown converter leaves them open."""
    if isinstance(converter, ast.Call) and last_name(converter.func) in rule.plain_converters:
        wrapped = [argument for argument in converter.args if not isinstance(argument, ast.Constant)]
        return _with_converter(flag, wrapped[0], rule) if wrapped else flag
    name = dotted_name(converter)
    flag = replace(flag, stores=STORED_TYPES.get(name or ""))
    if name in ("int", "float", "json.loads"):
        return replace(flag, form="json" if name == "json.loads" else "number")
    if name == "str" or name in rule.plain_converters:
        return replace(flag, form=None)
    if _only_respells(converter):
        return replace(flag, form=None, any_spelling=True)
    return replace(flag, form=None, choices=None, has_unread_choices=flag.has_unread_choices or bool(flag.choices))


def _only_respells(converter: ast.expr) -> bool:
    """`str.lower`, or `lambda s: s.lower().replace("-", "_")`."""
    if not isinstance(converter, ast.Lambda):
        return last_name(converter) in _RESPELLINGS
    body = converter.body
    while isinstance(body, ast.Call) and isinstance(body.func, ast.Attribute) and body.func.attr in _RESPELLINGS:
        if any(string_of(argument) not in ("-", "_") for argument in body.args):
            return False
        body = body.func.value
    return isinstance(body, ast.Name)
