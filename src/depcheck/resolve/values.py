"""What the scanned code's expressions are worth, as far as files can tell."""

from __future__ import annotations

import builtins
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct
from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

if TYPE_CHECKING:
    from depcheck.facts.model import Binding
    from depcheck.facts.parsing import Function
    from depcheck.resolve.frame import Frame
    from depcheck.resolve.interpreter.state import Activation

_MESSAGE_CHARACTERS = 400

Lineage: TypeAlias = tuple[str, ...]  # the names of an exception's class and of its bases


class Doubt(IntEnum):
    """Why a value is not known. Where two meet in one operation, the higher holds."""

    OPAQUE = 0  # it comes from code that cannot be followed
    INPUT = 1  # it comes from a caller's arguments, so some caller can make it anything
    ENVIRONMENT = 2  # it seems to ask what is installed


@dataclass(frozen=True, eq=False)
class Unknown:
    doubt: Doubt
    at_most: Value = None  # a container that holds all that the real one can


OPAQUE, INPUT, ENVIRONMENT = (Unknown(doubt) for doubt in Doubt)

_ABOUT_THE_ENVIRONMENT = re.compile(
    r"(?i)version|availab|install|(^|_)(has|have)_|support|legacy|compat|platform|_(ge|gte|lt|le|gt)_|(^|_)(old|new)(er)?_"
)


def unknown_from(*operands: Value) -> Unknown:
    doubts = [operand.doubt for operand in operands if isinstance(operand, Unknown)]
    return (OPAQUE, INPUT, ENVIRONMENT)[max(doubts, default=0)]


def unknown_named(name: str, *operands: Value) -> Unknown:
    """The unknown result of an attribute or a function of this name."""
    return ENVIRONMENT if _ABOUT_THE_ENVIRONMENT.search(name) else unknown_from(*operands)


def join(values: list[Value]) -> Value:
    """One value for several that a name may have."""
    first = values[0]
    if all(value is first or (type(value) is type(first) and _equal(value, first)) for value in values[1:]):
        return first
    bounds = [value.at_most if isinstance(value, Unknown) else value for value in values]
    if len(tables := [bound for bound in bounds if isinstance(bound, dict)]) == len(bounds):
        return Unknown(Doubt.OPAQUE, {key: item for table in tables for key, item in table.items()})
    if len(groups := [bound for bound in bounds if isinstance(bound, list | tuple | set | frozenset)]) == len(bounds):
        return Unknown(Doubt.OPAQUE, [item for group in groups for item in group])
    return unknown_from(*values)


def _equal(left: Value, right: Value) -> bool:
    try:
        return bool(left == right)
    except RecursionError:
        return False


class ModuleValue(Struct, frozen=True):
    name: str


class ClassValue(Struct, frozen=True, eq=False):
    name: str
    frame: Frame
    binding: Binding


class FunctionValue(Struct, frozen=True, eq=False):
    name: str
    frame: Frame  # the scope that defines it
    binding: Binding | None  # None for one that the interpreter saw defined
    owner: ClassValue | None = None
    node: Function | None = None
    closure: Activation | None = None


@dataclass(frozen=True, eq=False)
class Instance:
    of: ClassValue
    attributes: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Partial:
    """A callable with its first arguments given, such as a bound method."""

    callee: Value
    arguments: tuple[Value, ...]
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Native:
    """A function that depcheck models itself."""

    run: Callable[..., Value]
    takes_unknowns: bool = False
    takes_machine: bool = False  # the interpreter, as its first argument


@dataclass(frozen=True, eq=False)
class Record:
    """An object of which only these attributes are known."""

    attributes: dict[str, Value]
    items: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class ExceptionClass:
    lineage: Lineage


class Raised(Exception):
    """The scanned code raises. Also serves as the value of the exception."""

    def __init__(self, lineage: Lineage, message: str = "") -> None:
        super().__init__(message)
        self.lineage, self.message = lineage, message
        self.raised_in: str | None = None  # the module whose `raise` it is

    def __repr__(self) -> str:
        return f"{self.lineage[0]}: {self.message}" if self.message else self.lineage[0]


# What a name can be known to stand for without the interpreter.
Referent: TypeAlias = ModuleValue | ClassValue | FunctionValue | Unknown
# Plain data stands for itself. Its items are values too.
Data: TypeAlias = (
    bool
    | int
    | float
    | str
    | bytes
    | slice
    | list[Any]
    | tuple[Any, ...]
    | dict[Any, Any]
    | set[Any]
    | frozenset[Any]
    | Version
    | Specifier
    | SpecifierSet
    | Requirement
    | re.Match[str]
    | None
)
Value: TypeAlias = Referent | Data | Instance | Partial | Native | Record | ExceptionClass | Raised


def builtin_lineage(name: str) -> Lineage | None:
    found = getattr(builtins, name, None)
    if isinstance(found, type) and issubclass(found, BaseException):
        return tuple(base.__name__ for base in found.__mro__[:-1])
    return None


def lineage_of(name: str) -> Lineage:
    return builtin_lineage(name) or (name, "Exception", "BaseException")


def raised(name: str, message: str = "") -> Raised:
    return Raised(lineage_of(name), message)


def one_line(message: str) -> str:
    """An exception's message, fit to quote. It is cut between words."""
    return textwrap.shorten(message[: 4 * _MESSAGE_CHARACTERS], _MESSAGE_CHARACTERS, placeholder=" …")


IMPORT_ERROR, NO_MODULE = lineage_of("ImportError"), lineage_of("ModuleNotFoundError")
