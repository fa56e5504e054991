"""A module that changes its own class, as in `sys.modules[__name__].__class__ = Lazy`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import Summary, last_name
from depcheck.facts.traits import gets_modules
from depcheck.modules.module import Module
from depcheck.resolve.values import ClassValue, ModuleValue, Referent

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker


def own_classes(linker: Linker, module: Module) -> list[Referent]:
    """The classes that it may take. Other objects change their class too, and must not hide the module's names."""
    file = linker.sources.file(module)

    def resolve(node: ast.expr | None) -> Referent:
        return linker.names.resolve(linker.sources.frame(module), (node and dotted_name(node)) or "")

    def may_be_the_module(owner: ast.expr, cls: Referent) -> bool:
        origin = Summary(owner, *(change.value for change in file.changes(last_name(owner))))
        if gets_modules(origin) or resolve(owner) == ModuleValue(module.name):
            return True
        # A helper may be given the module. CPython then requires a subclass of ModuleType.
        has_unknown_base = isinstance(cls, ClassValue) and not linker.classes.ancestry(cls).is_complete
        return gets_modules(file) and (has_unknown_base or file.mentions("ModuleType"))

    stores = ((one.value, resolve(change.value)) for one in file.stores("__class__") if (change := file.change_of(one)))
    return [cls for owner, cls in stores if may_be_the_module(owner, cls)]
