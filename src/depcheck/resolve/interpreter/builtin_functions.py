"""Models of Python's built-in functions, for the abstract interpreter."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from depcheck.resolve.interpreter import operations
from depcheck.resolve.values import (
    ENVIRONMENT,
    OPAQUE,
    ClassValue,
    ModuleValue,
    Native,
    Partial,
    Raised,
    Record,
    Unknown,
    Value,
    unknown_from,
    unknown_named,
)

if TYPE_CHECKING:
    from depcheck.resolve.interpreter.calls import Machine

_NOTHING = Record({})
_PATTERN_CHARACTERS, _SUBJECT_CHARACTERS, _REPEATS = 200, 120, 8
_REPEATED_GROUP = re.compile(r"\)[*+{]")


def _plain(function: Callable[..., Value]) -> Native:
    return Native(lambda *given, **named: function(*given, **named) if operations.is_plain([given, named]) else OPAQUE)


def _over_items(function: Callable[..., Value]) -> Native:
    def run(source: Value = ()) -> Value:
        bound = source.at_most if isinstance(source, Unknown) else source
        items = operations.listed(bound)
        if isinstance(items, Unknown):
            return unknown_from(source)
        result = function(items)
        if not isinstance(source, Unknown):
            return result
        return Unknown(source.doubt, result) if isinstance(result, list | tuple | set) else unknown_from(source)

    return Native(run, True)


def _quantifier(deciding: bool) -> Native:
    def run(machine: Machine, source: Value) -> Value:
        items = operations.listed(source)
        truths = [items] if isinstance(items, Unknown) else [machine.truth(item) for item in items]
        if any(truth is deciding for truth in truths):
            return deciding
        return unknown_from(*truths) if any(isinstance(truth, Unknown) for truth in truths) else not deciding

    return Native(run, True, True)


def _hasattr(machine: Machine, owner: Value, name: Value) -> Value:
    if isinstance(name, str) and isinstance(owner, ModuleValue | ClassValue):
        if owner == ModuleValue("sys") and name in ("pypy_version_info", "getwindowsversion"):
            return name == "getwindowsversion" and machine.linker.environment.python.platform == "win32"
        answer = machine.linker.names.attribute(owner, name)
        # A submodule is an attribute only once something has imported it.
        if answer.status != "unknown" and answer.certain and (not answer.loads or _is_bound(machine, owner, name)):
            return answer.status == "present"
    return ENVIRONMENT


def _is_bound(machine: Machine, owner: ModuleValue | ClassValue, name: str) -> bool:
    linker = machine.linker
    module = linker.finder.find(owner.name)
    return bool(module and (name in linker.sources.facts(module).scope.bindings or linker.dynamic.is_lazy(module)))


def _dir(machine: Machine, owner: Value) -> Value:
    return Record({"__contains__": Native(lambda name: _hasattr(machine, owner, name))})


def _getattr(machine: Machine, owner: Value, name: Value, default: Value = _NOTHING) -> Value:
    if not isinstance(name, str):
        machine.risk()
        return unknown_from(owner, name)
    if isinstance(owner, Unknown):
        machine.trace.risks += default is _NOTHING
        return unknown_named(name, owner)
    try:
        return machine.attribute(owner, name)
    except Raised as problem:
        if default is _NOTHING or "AttributeError" not in problem.lineage:
            raise
        return default


def _map(machine: Machine, function: Value, source: Value) -> Value:
    items = operations.listed(source)
    if isinstance(items, Unknown):
        return items
    return [machine.call(function, [item], {}) for item in items if machine.spend()]


def _isinstance(value: Value, kind: Value) -> Value:
    listed = kind if isinstance(kind, tuple) else [kind]
    kinds = [_TYPES.get(item) if isinstance(item, Native) else None for item in listed]
    if not operations.is_plain(value, 1):
        return unknown_from(value)
    if any(known and isinstance(value, known) for known in kinds):
        return True
    return False if all(kinds) else OPAQUE


def _import(machine: Machine, name: Value, *rest: Value, **named: Value) -> Value:
    if not isinstance(name, str) or len(rest) > 3 or named.get("level"):
        machine.risk()
        return OPAQUE
    module = machine.import_module(name, None)
    return module if (rest[2] if len(rest) > 2 else named.get("fromlist")) else ModuleValue(name.partition(".")[0])


def _dict(source: Value = (), **named: Value) -> Value:
    if isinstance(source, dict):
        return {**source, **named}
    pairs = operations.listed(source)
    if isinstance(pairs, Unknown):
        return unknown_from(source)
    items = [(pair[0], pair[1]) for pair in pairs if isinstance(pair, tuple | list) and len(pair) == 2]
    return operations.as_dict([*items, *named.items()]) if len(items) == len(pairs) else unknown_from(source)


def _sorted(items: list[Value]) -> Value:
    return sorted(items) if operations.is_plain(items) else OPAQUE


def pattern_method(method: str) -> Native:
    """A function of `re`. Patterns that could take long on a short text are not run."""

    def run(pattern: Value, *rest: Value, **named: Value) -> Value:
        texts = [item for item in rest if isinstance(item, str)]
        if not isinstance(pattern, str) or not operations.is_plain([rest, named]) or len(pattern) > _PATTERN_CHARACTERS:
            return OPAQUE
        longest = max(map(len, texts), default=0)
        repeats = sum(map(pattern.count, "*+{"))
        is_linear = method == "match" and repeats <= 1 and sum(map(pattern.count, "|?")) <= 4
        most = 16 if _REPEATED_GROUP.search(pattern) else longest if is_linear else _SUBJECT_CHARACTERS
        if longest > most or repeats > _REPEATS:
            return OPAQUE
        return OPAQUE if pattern.count(".*") + pattern.count(".+") > 2 else getattr(re, method)(pattern, *rest, **named)

    return Native(run)


PATTERN_METHODS = ("match", "search", "fullmatch", "findall", "split", "sub")


def compiled_pattern(pattern: Value) -> Record:
    return Record({name: Partial(pattern_method(name), (pattern,)) for name in PATTERN_METHODS})


def comparison(kind: ast.cmpop) -> Native:
    return Native(lambda left, right: operations.compare(kind, left, right), True)


BUILTINS: dict[str, Value] = {
    "str": Native(lambda value="": operations.as_text(value), True),
    "repr": Native(lambda value: operations.as_text(value, True), True),
    "int": _plain(int),
    "float": _plain(float),
    "min": _plain(min),
    "max": _plain(max),
    "len": Native(lambda value: len(value)),
    "zip": _plain(lambda *sources: list(zip(*sources, strict=False))),
    "enumerate": _plain(lambda source: list(enumerate(source))),
    "range": _plain(lambda *bounds: list(range(*bounds)) if len(range(*bounds)) < 1000 else OPAQUE),
    "bool": Native(lambda machine, value=False: machine.truth(value), True, True),
    "list": _over_items(list),
    "tuple": _over_items(tuple),
    "set": _over_items(operations.as_set),
    "frozenset": _over_items(operations.as_set),
    "sorted": _over_items(_sorted),
    "reversed": _over_items(lambda items: items[::-1]),
    "dict": Native(_dict, True),
    "any": _quantifier(True),
    "all": _quantifier(False),
    "map": Native(_map, True, True),
    "hasattr": Native(_hasattr, True, True),
    "dir": Native(_dir, False, True),
    "getattr": Native(_getattr, True, True),
    "isinstance": Native(_isinstance, True),
    "callable": Native(lambda value: True if operations.is_object(value) else False if value is None else OPAQUE),
    "print": Native(lambda *given, **named: None, True),
    "__import__": Native(_import, True, True),
    "__debug__": True,
}
_TYPES: dict[Value, type] = {BUILTINS[kind.__name__]: kind for kind in (str, int, float, bool, list, tuple, dict, set)}
