"""What the start of a dotted use stands for, when that is less than certain."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from depcheck.facts.annotations import alternatives, element_type
from depcheck.facts.model import END, Binding, Use
from depcheck.facts.parsing import dotted_name
from depcheck.facts.uses import CALLED, listed_names
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import OPAQUE, ClassValue, FunctionValue, ModuleValue, Referent, Value

_ASKING = (("hasattr",), ("getattr",), ("type",))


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
    elif attributes and (binding := _only_binding(linker, frame, root, use.block, use.at)):
        if binding.kind == "element" and (listed := listed_names(binding.value.node)):
            yield from looped(listed)
        elif frame.function:
            yield from (one for one in _typed(linker, frame, binding, attributes) if not _is_narrowed(frame, root))


def _only_binding(linker: Linker, frame: Frame, name: str, block: int, at: int) -> Binding | None:
    found = linker.names.reaching(frame, frame.scope.bindings.get(name, []), block, at).bindings
    return found[0] if len(found) == 1 else None


def _typed(linker: Linker, frame: Frame, binding: Binding, attributes: tuple[str, ...]) -> Iterator[Receiver]:
    node = binding.value.node if binding.kind in ("assign", "element") else None
    if binding.kind == "assign" and isinstance(node, ast.Call):
        made = linker.names.resolve(frame, binding.value.callee, binding.block, binding.at - 1)
        if _makes_foreign_instances(linker, frame, binding.value.callee, made):
            yield Receiver(made, attributes, True, "the object may have been changed since it was made")
        return
    annotations = alternatives(binding.annotation.node)
    if binding.kind == "element" and isinstance(node, ast.Name):
        source = _only_binding(linker, frame, node.id, binding.block, binding.at - 1)
        collections = alternatives(source.annotation.node if source else None)
        annotations = [element for collection in collections for element in alternatives(element_type(collection))]
    classes = [_named_class(linker, frame, dotted_name(annotation) or "") for annotation in annotations]
    first = classes[0] if classes and all(classes) else None
    # Of a union, only what all its members have in common can be judged.
    found = [linker.classes.member(cls, attributes[0]) for cls in classes if cls]
    if first and all(answer.status == found[0].status and _is_alike(answer.value, found[0].value) for answer in found):
        yield Receiver(first, attributes, True, "the receiver's class is known only from an annotation")


def _is_alike(left: Value, right: Value) -> bool:
    if isinstance(left, FunctionValue) and isinstance(right, FunctionValue) and left.binding and right.binding:
        return left.binding.parameters == right.binding.parameters
    return left is right


def _named_class(linker: Linker, frame: Frame, dotted: str) -> ClassValue | None:
    """Annotations also see what is imported for type checkers only."""
    value, (root, *attributes) = linker.names.resolve(frame, dotted), dotted.split(".")
    top = linker.sources.frame(frame.module)
    hidden = [item for item in top.scope.bindings.get(root, ()) if top.scope.blocks[item.block].inert]
    if not isinstance(value, ClassValue) and len(hidden) == 1:
        answer = linker.names.follow(linker.names.bound(top, root, hidden[0]), attributes)
        value = answer.value if answer.status == "present" else OPAQUE
    if not isinstance(value, ClassValue) or value.frame.module.is_stdlib:
        return None
    return value if _is_imported_from_afar(linker, frame, root) else None


def _is_imported_from_afar(linker: Linker, frame: Frame, dotted: str) -> bool:
    root = dotted.partition(".")[0]
    bindings = linker.names.scope_of(frame, root, 0, END)[0].scope.bindings.get(root, ())
    return any(one.module.partition(".")[0] not in ("", frame.module.name.partition(".")[0]) for one in bindings)


def _is_narrowed(frame: Frame, name: str) -> bool:
    """Whether the function asks what the object is. Only a test that encloses the use would matter, but any may."""
    uses = frame.scope.uses
    return any(use.parts in _ASKING and after.parts == (name,) for use, after in pairwise(uses) if use.call)


def _makes_foreign_instances(linker: Linker, frame: Frame, written: str, value: Value) -> bool:
    classes = linker.classes
    return (
        isinstance(value, ClassValue)
        and value.name[:1].isupper()
        and _is_imported_from_afar(linker, frame, written)
        and not classes.defines(value, "__new__")
        and not classes.ancestry(value).has_metaclass
    )
