"""Classes: their order of bases, and whether they have an attribute."""

from __future__ import annotations

import ast
import builtins
from typing import TYPE_CHECKING, NamedTuple

from depcheck.facts.code import Code
from depcheck.facts.model import Binding
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import last_name, string_of
from depcheck.modules.module import Module
from depcheck.queries.ledger import Entry
from depcheck.resolve.answers import MISSING, PERHAPS, PRESENT, Answer, unknown
from depcheck.resolve.values import ClassValue

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_INERT_BASES = ("object", "Generic", "Protocol", "ABC")
_ENUMS = ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag")
_PLAIN_METACLASSES = ("ABCMeta", "type")
PLAIN_DECORATORS = ("dataclass", "final", "unique", "total_ordering", "runtime_checkable")


class Ancestry(NamedTuple):
    """A class and its bases, in method resolution order, as far as they are known."""

    classes: tuple[ClassValue, ...]
    builtins: tuple[type, ...] = ()
    known: int = 1 << 30  # how many of `classes` surely come before every unknown base
    is_enum: bool = False
    has_metaclass: bool = False

    @property
    def is_complete(self) -> bool:
        return self.known >= 1 << 30


def decorator_name(decorator: Code) -> str:
    return decorator.head.rpartition(".")[2]


class Classes:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._ancestries: dict[ClassValue, Entry[Ancestry]] = linker.ledger.table()
        self._fills_classes = linker.memory.cache(self._sets_computed_attributes)
        self.member = linker.ledger.memo(self._member, PERHAPS)

    def ancestry(self, cls: ClassValue) -> Ancestry:
        """A class that inherits from itself is taken to have an unknown base."""
        return self._linker.ledger.remember(
            self._ancestries, cls, lambda: self._linearise(cls), Ancestry((cls,), (), 1)
        )

    def defines(self, cls: ClassValue, name: str) -> bool:
        return any(name in self._linker.sources.members(base) for base in self.ancestry(cls).classes)

    def enum_names(self, cls: ClassValue) -> list[str]:
        """Every public name that the body of an enum assigns."""
        bound = self._linker.sources.members(cls).items()
        return [name for name, bindings in bound if name[0] != "_" and any(one.kind == "assign" for one in bindings)]

    def own_bindings(self, cls: ClassValue, name: str) -> list[Binding]:
        bindings = self._linker.sources.members(cls).get(name)
        return self._linker.names.reaching(cls.frame, bindings, cls.binding.block).bindings if bindings else []

    def inherited(self, cls: ClassValue, name: str, skip: int = 0) -> Answer | None:
        """The first definition along the bases, after the first `skip` classes."""
        ancestry = self.ancestry(cls)
        for index, base in enumerate(ancestry.classes[skip:], skip):
            if bindings := self.own_bindings(base, name):
                if len(bindings) > 1 or index >= ancestry.known or base.frame.module.is_stubbed:
                    return PRESENT
                return self._linker.names.bound(base.frame, name, bindings[0], base)
        return None

    def instance_member(self, cls: ClassValue, name: str) -> Answer:
        if self.defines(cls, name) or not self.ancestry(cls).is_complete:
            return PERHAPS
        if any(self.defines(cls, hook) for hook in ("__getattr__", "__getattribute__")):
            return unknown(f"{cls.name} has a __getattr__")
        # Anyone may set attributes on an instance, so any mention of the name in the class's files may be that.
        files = map(self._linker.sources.file, dict.fromkeys(base.frame.module for base in self.ancestry(cls).classes))
        if any(file.mentions("setattr", "__dict__") or file.has_word(name) for file in files):
            return PERHAPS
        return self.member(cls, name)

    def is_patched(self, cls: ClassValue, name: str) -> bool:
        """Whether some code assigns the attribute from outside the class's body."""
        linker = self._linker
        for base in self.ancestry(cls).classes:
            if any(last_name(store.value) != "self" for store in linker.sources.file(base.frame.module).stores(name)):
                return True
        return any(
            linker.patches.touches(base.frame.module, f"{base.name}.{ending}")
            for base in self.ancestry(cls).classes
            for ending in (name, "*")
        )

    def _member(self, cls: ClassValue, name: str) -> Answer:
        if found := self.inherited(cls, name):
            return found
        linker, ancestry = self._linker, self.ancestry(cls)
        if self.defines(cls, name) or any(hasattr(base, name) for base in (type, *ancestry.builtins)):
            return PERHAPS
        if name.startswith("__") or (name.startswith("_") and ("__" in name or ancestry.is_enum)):
            return unknown("Python itself adds such names")
        if not ancestry.is_complete or ancestry.has_metaclass or name in ("register", "name", "value"):
            return unknown(f"not all bases of {cls.name} are known")
        for base in ancestry.classes:
            decorated = any(decorator_name(code) not in PLAIN_DECORATORS for code in base.binding.decorators)
            members = linker.sources.members(base)
            if decorated or "__init_subclass__" in members or self._has_slot(members, name):
                return unknown(f"{base.name} is completed when it is created")
            if base.frame.module.is_stubbed or self._fills_classes(base.frame.module):
                return unknown(f"{base.frame.module.name} sets computed attributes")
        if not ancestry.is_enum and any(linker.patches.hands_out(base) for base in ancestry.classes):
            return unknown(f"{cls.name} is handed to code that may add to it")
        return PERHAPS if self.is_patched(cls, name) else MISSING

    def _sets_computed_attributes(self, module: Module) -> bool:
        file = self._linker.sources.file(module)
        return (
            any(call.args and last_name(call.args[0]) != "self" for call in file.calls("setattr"))
            or any(not call.args for call in file.calls("locals", "vars"))
            or file.mentions("_member_map_", "extend_enum")
        )

    def _has_slot(self, members: dict[str, list[Binding]], name: str) -> bool:
        for slots in (binding.value.node for binding in members.get("__slots__", ())):
            items = getattr(slots, "elts", getattr(slots, "keys", [slots]))
            if any(string_of(item) in (name, None) for item in items):
                return True
        return False

    def _linearise(self, cls: ClassValue) -> Ancestry:
        metaclass = cls.binding.metaclass
        orders: list[list[ClassValue | None]] = []  # None stands for the unknown bases
        found = Ancestry((cls,), has_metaclass=bool(metaclass) and not metaclass.name.endswith(_PLAIN_METACLASSES))
        for name in map(_base_name, cls.binding.bases):
            root, *attributes = name.split(".")
            found_root = self._linker.names.find(cls.frame, root, cls.binding.block, cls.binding.at - 1)
            answer = self._linker.names.follow(found_root, attributes)
            base, short = answer.value if answer.status != "missing" else None, name.rpartition(".")[2]
            if answer.status == "missing" and isinstance(builtin := getattr(builtins, name, None), type):
                if builtin is not object:
                    found = found._replace(builtins=(*found.builtins, builtin))
            elif short in _INERT_BASES and not (
                isinstance(base, ClassValue) and base.frame.module.dist_name == cls.frame.module.dist_name
            ):
                continue
            elif not isinstance(base, ClassValue):
                orders.append([None])
            elif base.frame.module.name == "enum" and base.name in _ENUMS:
                mixin = (int,) if base.name.startswith("Int") else (str,) if base.name.startswith("Str") else ()
                found = found._replace(is_enum=True, builtins=(*found.builtins, *mixin))
            else:
                inherited = self.ancestry(base)
                known = min(inherited.known, len(inherited.classes))
                gap = [] if inherited.is_complete else [None]
                orders.append([*inherited.classes[:known], *gap, *inherited.classes[known:]])
                found = found._replace(
                    builtins=(*found.builtins, *inherited.builtins),
                    is_enum=found.is_enum or inherited.is_enum,
                    has_metaclass=found.has_metaclass or inherited.has_metaclass,
                )
        order = [cls, *_merge(orders)]
        known = order.index(None) if None in order else found.known
        return found._replace(classes=tuple(filter(None, order)), known=known)


def _base_name(base: Code) -> str:
    """ "?" for an expression that is neither a dotted name nor one with type arguments."""
    return base.name or (isinstance(node := base.node, ast.Subscript) and dotted_name(node.value)) or "?"


def _merge(orders: list[list[ClassValue | None]]) -> list[ClassValue | None]:
    """C3 linearisation. An unknown base keeps its place, since it might define anything."""
    merged: list[ClassValue | None] = []
    while orders := [order for order in orders if order]:
        if len(orders) == 1:
            return merged + orders[0]
        free = (order for order in orders if order[0] is None or not any(order[0] in other[1:] for other in orders))
        chosen = next(free, orders[0])
        head = chosen[0]
        merged.append(head)
        orders = [
            order[1:] if order is chosen else [item for item in order if not head or item is not head]
            for order in orders
        ]
    return merged
