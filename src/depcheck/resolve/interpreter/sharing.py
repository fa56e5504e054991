"""Values that are remembered, and so must stay as they are.

A change to one would be seen by whatever is evaluated later, and a scan that reuses results evaluates other things.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from depcheck.resolve.values import Instance, Unknown, Value

_CONTAINERS = (list, dict, set)
_HOLDERS = (list, dict, set, tuple, Instance)


class Shared:
    def __init__(self) -> None:
        self._values: dict[int, Value] = {}  # held, so that no other value gets the same id

    def __contains__(self, value: Value) -> bool:
        return id(value) in self._values

    def clear(self) -> None:
        self._values.clear()

    def add(self, value: Value) -> None:
        """With all that it holds."""
        values, pending = self._values, [value]
        while pending:
            value = pending.pop()
            if isinstance(value, Unknown):
                value = value.at_most
            if isinstance(value, _HOLDERS) and id(value) not in values:
                values[id(value)] = value
                held = value.attributes if isinstance(value, Instance) else value
                pending += held.values() if isinstance(held, dict) else held

    def detach(self, container: Any, keys: Iterable[Value]) -> None:
        """Give a container that may change its own copies of these items, so that they may change too."""
        if container not in self:
            for key in keys:
                if isinstance(item := container[key], _CONTAINERS) and item in self:
                    container[key] = copy.copy(item)
