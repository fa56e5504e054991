"""A scope in its place: a module's top level, or a function within it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from depcheck.facts.model import Block, Scope

if TYPE_CHECKING:
    from depcheck.modules.module import Module
    from depcheck.resolve.values import FunctionValue


class Frame(Struct, eq=False):
    module: Module
    scope: Scope
    function: FunctionValue | None = None

    @property
    def parent(self) -> Frame | None:
        return self.function.frame if self.function else None

    @property
    def package(self) -> str:
        module = self.module
        return module.name if module.locations else module.name.partition(":")[0].rpartition(".")[0]

    @property
    def function_name(self) -> str | None:
        return self.function.name if self.function else None

    def enclosing(self, block: int) -> Iterator[tuple[int, Block]]:
        """A block and those around it, from the inside out, less the scope itself."""
        blocks = self.scope.blocks
        while block:
            yield block, blocks[block]
            block = blocks[block].parent

    def caught_by(self, body: int) -> list[str]:
        """The classes that the handlers of a `try` name. One that is no dotted name is empty."""
        blocks = self.scope.blocks
        return [caught.name for index in blocks[body].handlers for caught in blocks[index].catches]

    def is_within(self, block: int, outer: int) -> bool:
        blocks = self.scope.blocks
        while block > outer:
            block = blocks[block].parent
        return block == outer
