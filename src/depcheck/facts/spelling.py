"""The words of a masked file, and the full names that its imported names stand for."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence

from depcheck.facts.model import IN_CLASS, Scope, is_under_main

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.\"'") | set(range(128, 256))
_SEPARATORS = bytes(byte if byte in _WORD_BYTES or byte in b"(:" else ord(" ") for byte in range(256))
_DOTTED = re.compile(r"[A-Za-z_][\w.]*")


def words(masked: bytes) -> Iterator[str]:
    """Each dotted name once, ending in "(" where it is called, and each name-like string with its quotes."""
    text = masked.translate(_SEPARATORS).replace(b"(", b"( ").decode("utf-8", "replace")
    found = set(text.split())
    for word in [word for word in found if ":" in word]:
        found.discard(word)
        found.update([word.rstrip(":")] if word[0] in "\"'" else filter(None, word.split(":")))
    return iter(found)


def occurrences(masked: bytes, word: bytes, start: int = 0, end: int = sys.maxsize) -> Iterator[int]:
    """Where a word starts, and is not the tail of a longer one."""
    offset = start
    while (offset := masked.find(word, offset + 1, end)) >= 0:
        if masked[offset - 1] not in _WORD_BYTES:
            yield offset


class Spellings:
    """A name may stand for several things, as after `try: import a as x` with a fallback."""

    def __init__(self, scope: Scope, module: str) -> None:
        self.module = module
        self._home = module.partition(".")[0]
        self._targets: dict[str, list[str]] = {}
        self._type_targets: dict[str, list[str]] = {}  # imported for type checkers only
        self._types: dict[str, list[str]] = {}
        for name, bindings in scope.bindings.items():
            for binding in bindings:
                if binding.kind in ("module", "from"):
                    for_types = scope.blocks[binding.block].inert and not is_under_main(scope, binding.block)
                    known = self._type_targets if for_types else self._targets
                    known.setdefault(name.removeprefix(IN_CLASS), []).append(binding.text.replace(":", "."))
                elif binding.kind == "class" and binding.text:
                    self.add(name, f"{module}.{name}")
                elif binding.kind == "assign" and len(binding.text) < 100 and _DOTTED.fullmatch(binding.text):
                    for target in self.spelt_out(binding.text):
                        self.add(name, target)

    def add(self, name: str, target: str) -> None:
        known = self._targets.setdefault(name, [])
        if target not in known:
            known.append(target)

    def of(self, name: str) -> Sequence[str]:
        return self._targets.get(name, ())

    def spelt_out(self, dotted: str) -> list[str]:
        root, dot, rest = dotted.partition(".")
        return [target + dot + rest for target in self.of(root)]

    def is_foreign(self, target: str) -> bool:
        return target.partition(".")[0] != self._home

    def foreign_types(self, annotation: str) -> list[str]:
        """The classes of other packages, the standard library aside, that an annotation names."""
        found = self._types.get(annotation)
        if found is None:
            found = self._types[annotation] = [
                target + dot + rest
                for root, dot, rest in (name.partition(".") for name in _DOTTED.findall(annotation))
                for target in (*self.of(root), *self._type_targets.get(root, ()))
                if self.is_foreign(target) and target.partition(".")[0] not in sys.stdlib_module_names
            ]
        return found
