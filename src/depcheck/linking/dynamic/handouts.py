"""Classes and modules that are handed to decorators and helpers, which may add names to them."""

from __future__ import annotations

import re
from itertools import islice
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
        self._handed: set[str] = set()
        self._searched = 0  # of the modules that have been seen

    def has_class(self, cls: ClassValue) -> bool:
        return cls.name in self._gathered()

    def has_name(self, module: Module, name: str) -> bool:
        """Whether something of this name is decorated with the module's name, by code that sets attributes."""
        return f"{module.name}:{name}" in self._gathered()

    def _gathered(self) -> set[str]:
        found, modules = self._handed, self._linker.patches.modules
        if self._searched == len(modules):
            return found
        fresh, self._searched = list(islice(modules, self._searched, None)), len(modules)
        for module in fresh:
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
