"""What the start of a dotted use stands for, when it is no plain name. `objects/` knows the other objects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from depcheck.facts.model import END, Binding, Use
from depcheck.facts.uses import CALLED, listed_names
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import OPAQUE, ClassValue, ModuleValue, Referent, Value


class Receiver(NamedTuple):
    value: Referent  # a module, a function, or a class
    attributes: tuple[str, ...]  # what the use goes on to look up
    is_instance: bool = False  # of that class
    doubt: str | None = None


def receivers(linker: Linker, frame: Frame, use: Use) -> Iterator[Receiver]:
    names, (root, *rest) = linker.names, use.parts
    attributes = tuple(rest)

    def looped(listed: tuple[str, ...]) -> Iterator[Receiver]:
        values = (names.resolve(frame, name, use.block, use.at) for name in listed)
        doubt = "the receiver is one of several modules in a loop"
        return (Receiver(value, attributes, False, doubt) for value in values if isinstance(value, ModuleValue))

    if use.looping:
        yield from looped(use.looping)
        return
    if CALLED in use.parts:
        split = use.parts.index(CALLED)
        made = names.resolve(frame, ".".join(use.parts[:split]), use.block, use.at)
        if _makes_foreign_instances(linker, frame, use.parts[0], made):
            yield Receiver(made, use.parts[split + 1 :], True)
        return
    answer = names.find(frame, root, use.block, use.at)
    if answer.value is not OPAQUE:
        yield Receiver(answer.value, attributes)
    elif attributes:
        match names.reaching(frame, frame.scope.bindings.get(root, []), use.block, use.at).bindings:
            case [Binding(kind="element", value=items)]:
                yield from looped(listed_names(items.node))


def _is_imported_from_afar(linker: Linker, frame: Frame, dotted: str) -> bool:
    root = dotted.partition(".")[0]
    bindings = linker.names.scope_of(frame, root, 0, END)[0].scope.bindings.get(root, ())
    return any(one.module.partition(".")[0] not in ("", frame.module.name.partition(".")[0]) for one in bindings)


def _makes_foreign_instances(linker: Linker, frame: Frame, written: str, value: Value) -> bool:
    classes = linker.classes
    return (
        isinstance(value, ClassValue)
        and value.name[:1].isupper()
        and _is_imported_from_afar(linker, frame, written)
        and not classes.defines(value, "__new__")
        and not classes.ancestry(value).has_metaclass
    )
