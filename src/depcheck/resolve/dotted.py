"""Dotted names as the sieve spelt them, resolved once for all the files that mention them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from depcheck import limits
from depcheck.resolve.answers import PRESENT, Answer
from depcheck.resolve.values import ModuleValue

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker


class Dotted:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self.resolve = linker.ledger.memo(self._resolve)

    def _resolve(self, dotted: str) -> Answer:
        """A missing answer's `reason` is the name that is missing, and its `value` what that was looked up on."""
        parent, _, name = dotted.rpartition(".")
        linker = self._linker
        if not parent or dotted.count(".") >= limits.MODULE_NAME_PARTS:
            return Answer("present", value=ModuleValue(name)) if linker.finder.find(dotted) else PRESENT
        if (owner := self.resolve(parent)).status == "missing":
            return owner
        answer = linker.names.attribute(owner.value, name)
        # `from a.b import c` reaches the submodule `b` even where `a.b` is something else.
        if answer.status != "present" and not isinstance(owner.value, ModuleValue) and linker.finder.find(parent):
            answer = linker.names.lookup(parent, name)
        return Answer("missing", name, value=owner.value) if answer.status == "missing" else answer
