"""Classes and modules that a package hands to its own decorators and helpers, which may add names to them."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from depcheck.linking.finder import Module
from depcheck.linking.values import ClassValue

if TYPE_CHECKING:
    from depcheck.linking.linker import Linker

_FIRST_ARGUMENT = re.compile(r"""([\w.]+)\(\s*(?:["']([\w.]+)["']|(?:\w+\.)*(\w+))\s*[,)]""")
_ONLY_LOOKS = re.compile(r"(?i)register|dispatch|overload|wraps|implements|doc|isinstance|issubclass|append|add$")


class Handouts:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._of_home = cache(self._gather)

    def has_class(self, cls: ClassValue) -> bool:
        return cls.name in self._of_home(cls.frame.module.home)

    def has_name(self, module: Module, name: str) -> bool:
        """Whether something of this name is decorated with the module's name, by code that sets attributes."""
        return f"{module.name}:{name}" in self._of_home(module.home)

    def _gather(self, home: str) -> set[str]:
        found: set[str] = set()
        for module in [module for module in self._linker.patches.modules if module.home == home]:
            scope = self._linker.sources.facts(module).scope
            calls = [("", step.text) for step in scope.steps if step.kind == "evaluate"]
            calls += [
                (name, text) for name, items in scope.bindings.items() for item in items for text in item.decorators
            ]
            for name, text in calls:
                call = _FIRST_ARGUMENT.match(text)
                if call and not _ONLY_LOOKS.search(call[1]) and not call[1].endswith("set_module"):
                    found.add(call[3] or f"{call[2]}:{name}")
        return found
