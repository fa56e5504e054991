"""What the reached modules do to each other, and to the import system."""

from __future__ import annotations

from collections import defaultdict

from depcheck.facts.model import Tampering
from depcheck.linking.finder import Module


class Patches:
    def __init__(self) -> None:
        self.assigned: dict[str, list[Module]] = defaultdict(list)  # "module.name" or "module.*", and by whom
        self.aliases: dict[str, Module] = {}  # keys that are put into sys.modules
        self.alias_prefixes: list[tuple[str, Module]] = []
        self.finders: list[Module] = []
        self.path_editors: list[Module] = []
        self._endings: set[tuple[str, str]] = set()  # the package of each, with its last part and its last two
        self.modules: dict[Module, None] = {}  # all that have been seen

    def add(self, module: Module, tampering: Tampering) -> None:
        if module in self.modules:
            return
        self.modules[module] = None
        for name in tampering.patches:
            self.assigned[name].append(module)
            parts = name.split(".")
            self._endings.update((parts[0], ".".join(parts[-length:])) for length in (1, 2))
        for key in tampering.aliases:
            if key.endswith("*"):
                self.alias_prefixes.append((key[:-1], module))
            elif key != module.name:
                self.aliases.setdefault(key, module)
        if tampering.installs_finder:
            self.finders.append(module)
        if tampering.edits_sys_path:
            self.path_editors.append(module)

    def replaces(self, owner: str, name: str) -> bool:
        return f"{owner}.{name}" in self.assigned

    def touches(self, module: Module, ending: str) -> bool:
        """Whether "function" or "Class.name" is assigned anywhere in a module's package, which may re-export it."""
        return (module.name.partition(".")[0], ending) in self._endings
