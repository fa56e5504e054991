"""The words of a masked file, and the full names that its imported names stand for."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, compress, count, repeat
from operator import itemgetter

from depcheck.facts.model import IN_CLASS, Fact, Scope, is_under_main

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.\"'") | set(range(128, 256))
_SEPARATORS = bytes(byte if byte in _WORD_BYTES or byte == ord("(") else ord(" ") for byte in range(256))
_HEAD, _TAIL = itemgetter(0), itemgetter(2)
_MOST_TARGETS = 32


class Words:
    """The dotted names of a masked file. Few of them matter, so they are sorted out with no Python step for each."""

    def __init__(self, masked: bytes) -> None:
        self._text = masked.translate(_SEPARATORS)
        self._pieces = self._text.split(b"(")[:-1]
        self._callees = list(map(_TAIL, map(bytes.rpartition, self._pieces, repeat(b" "))))

    def all(self) -> set[bytes]:
        return set(self._text.replace(b"(", b" ").split())

    def calls_of(self, callees: Container[bytes]) -> dict[bytes, list[int]]:
        """Where the arguments open, by what is called."""
        calls = zip(self._callees, accumulate(map(len, self._pieces)), count(), strict=False)
        found: dict[bytes, list[int]] = {}
        for callee, length, brackets in compress(calls, map(callees.__contains__, self._callees)):
            found.setdefault(callee, []).append(length + brackets)
        return found


def starting_with(words: set[bytes], roots: Container[bytes]) -> Iterator[bytes]:
    return compress(words, map(roots.__contains__, map(_HEAD, map(bytes.partition, words, repeat(b".")))))


class Spellings(Fact):
    """A name may stand for several things, as after `try: import a as x` with a fallback."""

    module: str
    dist_name: str
    targets: dict[str, list[str]]

    def add(self, name: str, target: str) -> bool:
        """False when the name has too many already. Each `x = x.y` would double them."""
        known = self.targets.setdefault(name, [])
        if target not in known and len(known) < _MOST_TARGETS:
            known.append(target)
        return target in known

    def of(self, name: str) -> Sequence[str]:
        return self.targets.get(name, ())

    def spelt_out(self, dotted: str) -> list[str]:
        root, dot, rest = dotted.partition(".")
        return [target + dot + rest for target in self.of(root)]

    def is_foreign(self, target: str) -> bool:
        return target.partition(".")[0] != self.dist_name


def spellings_of(scope: Scope, module: str) -> Spellings:
    found = Spellings(module, module.partition(".")[0], {})
    for name, bindings in scope.bindings.items():
        for binding in bindings:
            if binding.kind in ("module", "from"):
                if not scope.blocks[binding.block].inert or is_under_main(scope, binding.block):
                    origin = f"{binding.module}.{binding.symbol}".rstrip(".")
                    found.targets.setdefault(name.removeprefix(IN_CLASS), []).append(origin)
            elif binding.kind == "class" or binding.may_take_any_keyword:
                found.add(name, f"{module}.{name}")
            elif binding.kind == "assign" and binding.value.name:
                for target in found.spelt_out(binding.value.name):
                    found.add(name, target)
    return found
