"""An expression or a statement as a value. It is stored as text, and parsed when someone looks inside."""

from __future__ import annotations

import ast
from functools import lru_cache

from msgspec import Struct

from depcheck.facts.parsing import Unparsable, parse_expression, parse_statement
from depcheck.facts.summary import Summary


class Code(Struct, array_like=True, omit_defaults=True, gc=False, frozen=True):
    """False when there is none, or when it was too long to keep."""

    name: str = ""  # `a.b.c`, when that is all of it
    callee: str = ""  # the `a.b` of `a.b(…)`
    _text: str = ""  # empty for a name
    unpacked: Code | None = None  # the whole value, for one target of `a, b = value`
    is_statement: bool = False  # one that is no expression

    def __bool__(self) -> bool:
        return bool(self.name or self._text)

    def __str__(self) -> str:
        """The same for every layout."""
        return ast.unparse(node) if (node := self.node) else ""

    @property
    def head(self) -> str:
        """The dotted name that it is, or that it calls."""
        return self.name or self.callee

    @property
    def node(self) -> ast.expr | None:
        return None if self.is_statement else _expression(self.name or self._text)

    @property
    def summary(self) -> Summary:
        return Summary(self.node or self.statement())

    def statement(self, line: int = 1) -> ast.stmt | None:
        try:
            return parse_statement(self.name or self._text, line)[0] if self else None
        except Unparsable:
            return None

    def item(self, index: int) -> Code:
        return Code(_text=f"({self.name or self._text}\n)[{index}]", unpacked=self) if self else self


NO_CODE = Code()


@lru_cache(4096)
def _expression(text: str) -> ast.expr | None:
    return parse_expression(text) if text else None
