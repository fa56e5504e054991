"""Flags that an engine makes out of the annotated fields of a class."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from depcheck.engines.reading.constants import Constants, Scope
from depcheck.engines.reading.flag import STORED_TYPES, Flag, scalar, with_choices, with_keywords
from depcheck.engines.reading.nodes import keywords
from depcheck.facts.summary import last_name, string_of
from depcheck.resolve.interpreter.definitions import written
from depcheck.resolve.values import ClassValue
from depcheck.settings.engines import OptionsRule

_SEQUENCES = frozenset({"list", "List", "tuple", "Tuple", "set", "Set"})
_ALIAS_DEPTH = 8


@dataclass(frozen=True)
class Field:
    name: str
    scope: Scope
    annotation: ast.expr
    owner: ClassValue
    default: ast.expr

    @property
    def flag_name(self) -> str:
        return "--" + self.name.replace("_", "-")


@dataclass(frozen=True)
class Hint:
    """One member of a union."""

    name: str  # "bool", "Literal", "list"…
    scope: Scope
    node: ast.expr


def fields_of(constants: Constants, cls: ClassValue) -> dict[str, Field]:
    return {
        name: Field(name, Scope(base.frame), written(binding.annotation), cls, written(binding.value))
        for base in reversed(constants.linker.classes.ancestry(cls).classes)
        for name, bindings in constants.linker.sources.members(base).items()
        for binding in bindings
        if binding.annotation
    }


def typed_flag(constants: Constants, field: Field) -> Flag:
    """The flag for a field whose type alone decides: a `bool` is a negatable switch, a `Literal` has choices."""
    default = field.default
    if isinstance(default, ast.Call):
        default = keywords(default).get("default", default)
    flag = _flag_by_type(constants, field)
    return replace(flag, default=scalar(constants, field.scope, default), field=(field.owner, field.name))


def _flag_by_type(constants: Constants, field: Field) -> Flag:
    hints = list(hints_of(constants, field.scope, field.annotation))
    if any(hint.name == "Literal" for hint in hints):
        # In `Literal[…] | torch.dtype` or `… | type[Executor]`, the second member is for callers in Python.
        hints = [hint for hint in hints if hint.name != "type" and not isinstance(hint.node, ast.Attribute)]
    names = {hint.name for hint in hints} - {"None"}
    if "bool" in names:
        return Flag(takes="none" if names == {"bool"} else "unknown", negatable=True, switches_to=True)
    flag = _plain_flag(constants, hints)
    if flag.choices and len(names) < len({hint.name for hint in hints}):
        return replace(flag, choices=(*flag.choices, "None", ""))
    is_json = len(names) == 1 and any(name in ("dict", "Dict") or name.endswith("Config") for name in names)
    return replace(flag, form="json") if is_json else flag


def annotated_flag(constants: Constants, field: Field, rule: OptionsRule) -> tuple[list[str], Flag] | None:
    """The spellings and flag for `name: Annotated[type, "help"]` or `Annotated[type, Arg(…)]`."""
    scope, annotation = _unaliased(constants, field.scope, field.annotation)
    if not isinstance(annotation, ast.Subscript) or _generic(constants, scope, annotation) != "Annotated":
        return None
    inner, *notes = getattr(annotation.slice, "elts", [annotation.slice])
    calls = [note for note in notes if isinstance(note, ast.Call)]
    if len(calls) == len(notes) and not any(call.keywords or not call.args for call in calls):
        return None  # only markers such as `Namespace("model")`: no help text, so no flag
    given = {name: value for call in calls for name, value in keywords(call).items()}
    if getattr(given.get("no_cli"), "value", False) is True:
        return None
    hints = list(hints_of(constants, scope, inner))
    is_switch = {hint.name for hint in hints} - {"None"} == {"bool"}
    flag = Flag(takes="none", switches_to=True) if is_switch else _plain_flag(constants, hints)
    flag = replace(flag, dest=field.name, default=scalar(constants, field.scope, field.default))
    if "type_parser" in given:
        given["type"] = given["type_parser"]
        flag = replace(flag, takes="one") if flag.takes == "many" else flag
    if isinstance(extra := given.get("action_kwargs"), ast.Dict):
        given |= {string_of(key) or "": value for key, value in zip(extra.keys, extra.values, strict=True)}
    spellings = constants.strings(scope, given["cli_name"]) if "cli_name" in given else [field.flag_name]
    spellings += constants.strings(scope, given["aliases"]) if "aliases" in given else []
    return spellings, with_keywords(flag, given, scope, constants, rule)


def _plain_flag(constants: Constants, hints: list[Hint]) -> Flag:
    hints = [hint for hint in hints if hint.name != "None"]
    names = {hint.name for hint in hints}
    if names & _SEQUENCES:
        return Flag(takes="many" if len(names) == 1 else "unknown")
    stores = STORED_TYPES.get(hints[0].name) if len(names) == 1 else None
    if names == {"Literal"} and len(hints) == 1:
        flag = with_choices(Flag(), hints[0].node, hints[0].scope, constants)
        return replace(flag, stores=stores if flag.choices and not any(map(str.isdigit, flag.choices)) else None)
    if names and names <= {"int", "float"}:
        return Flag(form="number", stores=stores)
    # A type that was not followed to its end may be a list or a switch.
    return Flag(takes="unknown" if "" in names else "one", stores=stores if names == {"str"} else None)


def hints_of(constants: Constants, scope: Scope, node: ast.expr, depth: int = 0) -> Iterator[Hint]:
    scope, node = _unaliased(constants, scope, node)
    members: list[ast.expr] = []
    if depth > _ALIAS_DEPTH:
        yield Hint("", scope, node)
    elif isinstance(node, ast.BinOp):
        while isinstance(node, ast.BinOp):
            members.append(node.right)
            node = node.left
        members.append(node)
    elif isinstance(node, ast.Subscript):
        generic = _generic(constants, scope, node)
        listed = getattr(node.slice, "elts", [node.slice])
        if generic in ("Annotated", "SkipValidation", "InitVar"):
            members = listed[:1]
        elif generic in ("Union", "Optional"):
            members = [*listed, ast.Constant(None)] if generic == "Optional" else listed
        else:
            yield Hint(generic, scope, node)
    else:
        is_none = isinstance(node, ast.Constant) and node.value is None
        yield Hint("None" if is_none else last_name(node), scope, node)
    for member in members:
        yield from hints_of(constants, scope, member, depth + 1)


def _generic(constants: Constants, scope: Scope, node: ast.Subscript) -> str:
    return last_name(_unaliased(constants, scope, node.value)[1])


def _unaliased(constants: Constants, scope: Scope, node: ast.expr) -> tuple[Scope, ast.expr]:
    return (scope, node) if last_name(node).endswith("Config") else constants.unaliased(scope, node)
