"""What an expression may stand for. A tuple of kinds lists the alternatives, and an empty one means "not known"."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from enum import IntEnum
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from depcheck.objects.flow import Def
from depcheck.objects.linked import ModuleValue
from depcheck.objects.scopes import Class, Function, Scope

_MOST_ALTERNATIVES = 8


class Basis(IntEnum):
    """How an object's class is known, from the surest to the least sure."""

    MADE = 0  # the code calls or names that very class
    SELF = 1  # it is a method's own object, so perhaps of a subclass
    DECLARED = 2  # by an annotation, or by what an attribute is given
    PASSED = 3  # by what the callers in its file pass
    LIKELY = 4  # by what only some paths return, or by the attributes that are read

    @property
    def doubt(self) -> str | None:
        return (
            None,
            "the object may be of a subclass",
            "the object's class is known only from an annotation or an assignment",
            "the object's class is inferred from its callers",
            "the object's class is inferred from the code around it",
        )[self]


class Object(Struct, frozen=True):
    cls: Class
    basis: Basis
    is_class: bool = False  # the class itself, and no instance


class Method(Struct, frozen=True):
    function: Function
    receiver: Object


class Super(Struct, frozen=True):
    receiver: Object


class Plain(Struct, frozen=True):
    """Of a built-in type."""

    type: type
    items: Kinds = ()  # what indexing it gives
    shape: tuple[Kinds, ...] | None = None  # of a tuple whose length is known


class Awaitable(Struct, frozen=True):
    result: Kinds


class Partial(Struct, frozen=True):
    scope: Scope
    call: ast.Call  # of `functools.partial`


class Inner(Struct, frozen=True):
    """A lambda, or a function within another."""

    node: Def | ast.Lambda


Kind: TypeAlias = "Object | Method | Super | Plain | Awaitable | Partial | Inner | Function | ModuleValue"
Kinds: TypeAlias = "tuple[Kind, ...]"
NONE = Plain(type(None))


def union(alternatives: Iterable[Kinds]) -> Kinds:
    """One alternative that is not known makes the whole unknown."""
    found: dict[Kind, None] = {}
    for kinds in alternatives:
        if not kinds:
            return ()
        found.update(dict.fromkeys(kinds))
    return tuple(found) if len(found) <= _MOST_ALTERNATIVES else ()


def present(kinds: Kinds) -> Kinds:
    """Less None: code that uses an object has ruled that out, or fails with every version."""
    return tuple(kind for kind in kinds if kind != NONE)


def only(kinds: Kinds) -> Kind | None:
    found = present(kinds)
    return found[0] if len(found) == 1 else None


def weakened(kinds: Kinds, basis: Basis) -> Kinds:
    return tuple(dict.fromkeys(_weakened(kind, basis) for kind in kinds))


def _weakened(kind: Kind, basis: Basis) -> Kind:
    if isinstance(kind, Object) and kind.basis < basis:
        return replace(kind, basis=basis)
    if isinstance(kind, Method) and kind.receiver.basis < basis:
        return Method(kind.function, replace(kind.receiver, basis=basis))
    if isinstance(kind, Plain) and (kind.items or kind.shape):
        shape = kind.shape and tuple(weakened(item, basis) for item in kind.shape)
        return Plain(kind.type, weakened(kind.items, basis), shape)
    return kind
