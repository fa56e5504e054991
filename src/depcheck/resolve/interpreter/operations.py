"""Python's own operations on plain data, bounded so that scanned text cannot make them costly."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from depcheck.resolve.values import (
    OPAQUE,
    ClassValue,
    FunctionValue,
    ModuleValue,
    Native,
    Raised,
    Record,
    Unknown,
    Value,
    raised,
    unknown_from,
)

_LARGEST = 200_000
_SCALARS = (str, bytes, int, float, type(None), slice, Version, Specifier, SpecifierSet, Requirement, re.Match)
_COLLECTIONS = (list, tuple, set, frozenset, dict)
_ORDERINGS: dict[type, Callable[..., Value]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mod: operator.mod,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.FloorDiv: operator.floordiv,
}
# With the largest right operand that is worked out.
_GROWING = {ast.Mult: (operator.mul, 1 << 32), ast.LShift: (operator.lshift, 64), ast.Pow: (operator.pow, 64)}
_TEXT_METHODS = frozenset(
    "startswith endswith split rsplit partition rpartition strip lstrip rstrip lower upper isdigit isnumeric isupper "  # noqa: SIM905
    "islower isidentifier removeprefix removesuffix find count index title capitalize splitlines replace format join "
    "decode encode isdecimal".split()
)
_READERS = frozenset(
    {"keys", "values", "items", "get", "copy", "union", "difference", "intersection", "index", "count"}
)
_CHANGERS = frozenset({"append", "extend", "insert", "update", "add", "setdefault", "remove", "pop", "discard", "sort"})
_WIDE_FIELD = re.compile(r"\d{4}|\*|\{[^}]*[.\[{]")


@dataclass(frozen=True, eq=False)
class Changer(Native):
    """A method that changes its container in place."""


class VersionText(str):
    """A version string that compares as a version, also against plain strings and tuples."""

    def compared(self, other: Value) -> tuple[Value, Value]:
        try:
            return Version(self), Version(".".join(map(str, other)) if isinstance(other, tuple) else str(other))
        except InvalidVersion:
            return str(self), other


def is_plain(value: Value, depth: int = 4) -> bool:
    if isinstance(value, _SCALARS):
        return True
    if isinstance(value, _COLLECTIONS) and depth:
        items = (*value, *value.values()) if isinstance(value, dict) else value
        return len(items) < _LARGEST and all(type(item) is str or is_plain(item, depth - 1) for item in items)
    return False


def apply(function: Callable[..., Value], *arguments: Value, **keywords: Value) -> Value:
    """Run one of Python's own operations. What it raises for sound reasons, the scanned code raises."""
    try:
        result = function(*arguments, **keywords)
    except InvalidVersion as problem:
        raise Raised(("InvalidVersion", "ValueError", "Exception", "BaseException"), str(problem)) from None
    except (KeyError, IndexError, ValueError) as problem:
        name = next(kind.__name__ for kind in (KeyError, IndexError, ValueError) if isinstance(problem, kind))
        raise raised(name, str(problem)) from None
    except (TypeError, AttributeError, ArithmeticError, LookupError, StopIteration, re.error):
        return OPAQUE  # more likely a gap in our model than a fault in the code
    return OPAQUE if isinstance(result, (str, bytes, *_COLLECTIONS)) and len(result) > _LARGEST else result


def listed(value: Value) -> list[Value] | Unknown:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, str | list | tuple | dict) else unknown_from(value)


def as_set(items: Iterable[Value]) -> Value:
    items = list(items)
    return apply(set, items) if is_plain(items) else unknown_from(*items)


def as_dict(pairs: list[tuple[Value, Value]]) -> Value:
    return apply(dict, pairs) if is_plain([key for key, _ in pairs]) else OPAQUE


def as_text(value: Value, quoted: bool = False) -> Value:
    if isinstance(value, Raised):
        return value.message
    return apply(repr if quoted else str, value) if is_plain(value, 2) else unknown_from(value)


@dataclass(frozen=True, eq=False)
class PartText(Unknown):
    """A string of which only parts are known, good enough to quote."""

    text: str = ""


def joined(parts: list[Value]) -> Value:
    if all(isinstance(part, str) for part in parts):
        return apply("".join, parts)
    text = "".join(
        part if isinstance(part, str) else part.text if isinstance(part, PartText) else "…" for part in parts
    )
    return PartText(unknown_from(*parts).doubt, text=text[:2000])


def binary(kind: ast.operator, left: Value, right: Value) -> Value:
    function = _ARITHMETIC.get(type(kind))
    if isinstance(left, str | PartText) and isinstance(right, str | PartText) and function is operator.add:
        return joined([left, right])
    if function in (operator.add, operator.or_):
        bounds = [side.at_most if isinstance(side, Unknown) else side for side in (left, right)]
        if all(isinstance(bound, _COLLECTIONS) for bound in bounds):
            result = apply(function, *bounds)
            exact = not isinstance(left, Unknown) and not isinstance(right, Unknown)
            return result if exact or isinstance(result, Unknown) else Unknown(unknown_from(left, right).doubt, result)
    if (growing := _GROWING.get(type(kind))) and type(left) is int and type(right) is int:
        return growing[0](left, right) if abs(left) < 1 << 32 and 0 <= right <= growing[1] else OPAQUE
    is_wide = isinstance(left, str | bytes) and _WIDE_FIELD.search(str(left))
    return (
        apply(function, left, right)
        if function and is_plain([left, right]) and not is_wide
        else unknown_from(left, right)
    )


def compare(kind: ast.cmpop, left: Value, right: Value, machine: object = None) -> bool | Unknown:
    if isinstance(kind, ast.In | ast.NotIn):
        result = _contains(right, left, machine)
        return result if isinstance(result, Unknown) else result == isinstance(kind, ast.In)
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return unknown_from(left, right)
    if isinstance(kind, ast.Is | ast.IsNot):
        if not any(side is None or isinstance(side, bool) for side in (left, right)) and left is not right:
            return OPAQUE
        return (left is right) == isinstance(kind, ast.Is)
    if not is_plain([left, right]):
        return unknown_from(*(item for side in (left, right) if isinstance(side, list | tuple) for item in side))
    if isinstance(left, VersionText):
        left, right = left.compared(right)
    elif isinstance(right, VersionText):
        right, left = right.compared(left)
    order = apply(_ORDERINGS[type(kind)], left, right)
    return order if isinstance(order, bool) else OPAQUE


def _contains(container: Value, item: Value, machine: object = None) -> bool | Unknown:
    if isinstance(container, Record) and isinstance(test := container.attributes.get("__contains__"), Native):
        found = test.run(*[machine] * test.takes_machine, item) if is_plain(item) else unknown_from(item)
        return found if isinstance(found, bool | Unknown) else OPAQUE
    if isinstance(container, Unknown):
        bounded = container.at_most is not None and _contains(container.at_most, item) is False
        return False if bounded else unknown_from(container, item)
    if not is_plain(item) or not isinstance(container, (str, SpecifierSet, Specifier, *_COLLECTIONS)):
        return unknown_from(item)
    found = apply(operator.contains, container, item)
    if found is False and isinstance(container, list | tuple):
        doubts = [held for held in container if isinstance(held, Unknown)]
        return unknown_from(*doubts) if doubts else False
    return found if isinstance(found, bool) else OPAQUE


def attribute(value: Value, name: str) -> Value:
    """An attribute of plain data."""
    if name.startswith("_") and name != "__contains__":
        return OPAQUE
    found = getattr(value, name, OPAQUE)
    if not callable(found):
        return found if is_plain(found) else OPAQUE
    if isinstance(value, str | bytes):
        return (
            Native(lambda *given, **named: _text_method(value, name, given, named)) if name in _TEXT_METHODS else OPAQUE
        )
    if isinstance(value, _COLLECTIONS):
        kind = Changer if name in _CHANGERS else Native if name in _READERS else None
        return kind(lambda *given, **named: _container_method(found, name, given, named), True) if kind else OPAQUE
    return Native(found) if name in ("contains", "group", "groups", "groupdict") else OPAQUE


def _text_method(text: str | bytes, name: str, given: tuple[Value, ...], named: dict[str, Value]) -> Value:
    size = sum(len(item) for item in (*given, *named.values()) if isinstance(item, (str, *_COLLECTIONS)))
    if (name == "format" and _WIDE_FIELD.search(str(text))) or len(text) * size > 50 * _LARGEST:
        return OPAQUE
    return getattr(text, name)(*given, **named) if is_plain([given, named]) else OPAQUE


def _container_method(
    method: Callable[..., Value], name: str, given: tuple[Value, ...], named: dict[str, Value]
) -> Value:
    stores_anything = name in ("append", "insert") or (
        name in ("update", "extend") and isinstance(given[:1] and given[0], dict | list | tuple)
    )
    if not stores_anything and not is_plain(given[:1]):
        return unknown_from(*given)
    if name == "sort":
        return None  # no caller depends on the order, and the key may be the scanned code's
    result: Any = method(*given, **named)
    if name in _CHANGERS and len(method.__self__) > _LARGEST:  # type: ignore[attr-defined]
        raise MemoryError
    return list(result) if name in ("keys", "values", "items") else cast(Value, result)


def is_object(value: Value) -> bool:
    """Whether a value is sure to be true, and not None."""
    return isinstance(value, ModuleValue | ClassValue | FunctionValue | Native | Record | Raised)
