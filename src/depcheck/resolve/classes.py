"""Classes: their order of bases, and whether they have an attribute."""

from __future__ import annotations

import ast
import builtins
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from depcheck.facts.model import Binding
from depcheck.facts.parsing import dotted_name, parse_expression
from depcheck.queries.ledger import Entry
from depcheck.resolve.answers import MISSING, PERHAPS, PRESENT, Answer, unknown
from depcheck.resolve.values import ClassValue

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_INERT_BASES = ("object", "Generic", "Protocol", "ABC")
_ENUMS = ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag")
_PLAIN_METACLASSES = ("ABCMeta", "type")
PLAIN_DECORATORS = ("dataclass", "final", "unique", "total_ordering", "runtime_checkable")
_FILLS_CLASSES = re.compile(r"setattr\((?!self\b)|locals\(\)|vars\(\)|_member_map_|extend_enum")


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


def decorator_name(text: str) -> str:
    return text.partition("(")[0].rpartition(".")[2].strip()


class Classes:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._ancestries: dict[ClassValue, Entry[Ancestry]] = linker.ledger.table()
        self._fills_classes = cache(lambda module: bool(_FILLS_CLASSES.search(linker.sources.text(module))))
        self.member = linker.ledger.memo(self._member, PERHAPS)

    def ancestry(self, cls: ClassValue) -> Ancestry:
        ledger = self._linker.ledger
        if entry := self._ancestries.get(cls):
            return ledger.use(entry)
        entry = self._ancestries[cls] = ledger.begin(Ancestry((cls,), known=1))  # for a class that inherits from itself
        try:
            entry.value = self._linearise(cls)
        finally:
            ledger.end(entry, self._ancestries, cls)
        return entry.value

    def defines(self, cls: ClassValue, name: str) -> bool:
        return any(name in self._linker.sources.members(base) for base in self.ancestry(cls).classes)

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
        texts = map(self._linker.sources.text, {base.frame.module for base in self.ancestry(cls).classes})
        if any(sign in text for text in texts for sign in (name, "setattr(", "__dict__")):
            return PERHAPS
        return self.member(cls, name)

    def is_patched(self, cls: ClassValue, name: str) -> bool:
        """Whether some code assigns the attribute from outside the class's body."""
        linker = self._linker
        assignment = re.compile(rf"\.(?<!self\.){re.escape(name)} *(?::[^=\n]+)?=[^=]")
        for base in self.ancestry(cls).classes:
            if assignment.search(linker.sources.text(base.frame.module)):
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
            decorated = any(decorator_name(text) not in PLAIN_DECORATORS for text in base.binding.decorators)
            members = linker.sources.members(base)
            if decorated or "__init_subclass__" in members or self._has_slot(members, name):
                return unknown(f"{base.name} is completed when it is created")
            if base.frame.module.is_stubbed or self._fills_classes(base.frame.module):
                return unknown(f"{base.frame.module.name} sets computed attributes")
        if not ancestry.is_enum and any(linker.patches.hands_out(base) for base in ancestry.classes):
            return unknown(f"{cls.name} is handed to code that may add to it")
        return PERHAPS if self.is_patched(cls, name) else MISSING

    def _has_slot(self, members: dict[str, list[Binding]], name: str) -> bool:
        return any(
            name in binding.text or "'" not in binding.text.replace('"', "'")
            for binding in members.get("__slots__", ())
            if binding.text != "()"
        )

    def _linearise(self, cls: ClassValue) -> Ancestry:
        text = cls.binding.text
        if not text:
            return Ancestry((cls,))
        written, metaclass = _bases(text)
        orders: list[list[ClassValue | None]] = []  # None stands for the unknown bases
        found = Ancestry((cls,), has_metaclass=metaclass is not None and not metaclass.endswith(_PLAIN_METACLASSES))
        for name in written:
            answer = self._linker.names.resolve(cls.frame, name, cls.binding.block, cls.binding.at - 1)
            base, short = answer.value, name.rpartition(".")[2]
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


@cache
def _bases(text: str) -> tuple[list[str], str | None]:
    """The dotted names of a class's bases ("?" for any other expression), and of its metaclass."""
    if re.fullmatch(r"[\w., ]+", text):
        return [name.strip() for name in text.split(",")], None
    call = parse_expression(f"f({text})")
    if not isinstance(call, ast.Call):
        return ["?"], None
    names = [dotted_name(base.value if isinstance(base, ast.Subscript) else base) or "?" for base in call.args]
    return names, next((dotted_name(item.value) or "?" for item in call.keywords if item.arg == "metaclass"), None)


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
