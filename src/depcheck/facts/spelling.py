"""The words of a masked file, and the full names that its imported names stand for."""

from __future__ import annotations

import re
import sys
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, compress, count, repeat
from operator import itemgetter

from depcheck.facts.model import IN_CLASS, Fact, Scope, is_under_main

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.\"'") | set(range(128, 256))
_SEPARATORS = bytes(byte if byte in _WORD_BYTES or byte == ord("(") else ord(" ") for byte in range(256))
_HEAD, _TAIL = itemgetter(0), itemgetter(2)
_MOST_TARGETS = 32
_DOTTED = re.compile(r"[A-Za-z_][\w.]*")


class Words:
    """The dotted names of a masked file. Few of them matter, so they are sorted out with no Python step for each."""

    def __init__(self, masked: bytes) -> None:
        self._text = masked.translate(_SEPARATORS)
        self._pieces = self._text.split(b"(")[:-1]
        self._callees = list(map(_TAIL, map(bytes.rpartition, self._pieces, repeat(b" "))))

    def all(self) -> set[bytes]:
        return set(self._text.replace(b"(", b" ").split())

    def starting_with(self, roots: Container[bytes]) -> Iterator[bytes]:
        """Each once."""
        words = list(self.all())
        return compress(words, map(roots.__contains__, map(_HEAD, map(bytes.partition, words, repeat(b".")))))

    def calls_of(self, callees: Container[bytes]) -> dict[bytes, list[int]]:
        """Where the arguments open, by what is called."""
        calls = zip(self._callees, accumulate(map(len, self._pieces)), count(), strict=False)
        found: dict[bytes, list[int]] = {}
        for callee, length, brackets in compress(calls, map(callees.__contains__, self._callees)):
            found.setdefault(callee, []).append(length + brackets)
        return found


def occurrences(masked: bytes, word: bytes, start: int = 0, end: int = sys.maxsize) -> Iterator[int]:
    """Where a word starts, and is not the tail of a longer one."""
    offset = start
    while (offset := masked.find(word, offset + 1, end)) >= 0:
        if masked[offset - 1] not in _WORD_BYTES:
            yield offset


class Spellings(Fact):
    """A name may stand for several things, as after `try: import a as x` with a fallback."""

    module: str
    dist_name: str
    targets: dict[str, list[str]]
    type_targets: dict[str, list[str]]  # imported for type checkers only

    def add(self, name: str, target: str) -> bool:
        """False when the name has too many already. Each `x = x.y` would double them."""
        known = self.targets.setdefault(name, [])
        if target not in known and len(known) < _MOST_TARGETS:
            known.append(target)
        return target in known

    @property
    def foreign_type_names(self) -> list[str]:
        """The names that `foreign_types` can make something of."""
        known = (*self.targets.items(), *self.type_targets.items())
        return [name for name, targets in known if any(map(self._is_third_party, targets))]

    def of(self, name: str) -> Sequence[str]:
        return self.targets.get(name, ())

    def spelt_out(self, dotted: str) -> list[str]:
        root, dot, rest = dotted.partition(".")
        return [target + dot + rest for target in self.of(root)]

    def is_foreign(self, target: str) -> bool:
        return target.partition(".")[0] != self.dist_name

    def foreign_types(self, annotation: str) -> list[str]:
        """The classes of other packages, the standard library aside, that an annotation names."""
        return [
            target + dot + rest
            for root, dot, rest in (name.partition(".") for name in _DOTTED.findall(annotation))
            for target in (*self.of(root), *self.type_targets.get(root, ()))
            if self._is_third_party(target)
        ]

    def _is_third_party(self, target: str) -> bool:
        top = target.partition(".")[0]
        return top != self.dist_name and top not in sys.stdlib_module_names


def spellings_of(scope: Scope, module: str) -> Spellings:
    found = Spellings(module, module.partition(".")[0], {}, {})
    for name, bindings in scope.bindings.items():
        for binding in bindings:
            if binding.kind in ("module", "from"):
                for_types = scope.blocks[binding.block].inert and not is_under_main(scope, binding.block)
                known = found.type_targets if for_types else found.targets
                known.setdefault(name.removeprefix(IN_CLASS), []).append(
                    f"{binding.module}.{binding.symbol}".rstrip(".")
                )
            elif binding.kind == "class" or binding.may_take_any_keyword:
                found.add(name, f"{module}.{name}")
            elif binding.kind == "assign" and binding.value.name:
                for target in found.spelt_out(binding.value.name):
                    found.add(name, target)
    return found
