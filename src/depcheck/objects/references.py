"""Where a dotted path into another distribution ends too early."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

from depcheck.modules.module import Module
from depcheck.objects.kinds import Kind, Object, only
from depcheck.objects.linked import ModuleValue
from depcheck.objects.scopes import Scope
from depcheck.objects.syntax import last_name, sources_of

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects


class Gap(NamedTuple):
    provider: Module
    module: str
    symbol: str  # `name` or `Class.name`
    exception: str
    detail: str
    doubt: str | None = None

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]


class References:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked

    def gap(self, user: Module, owner: Kind | None, path: list[str]) -> Gap | None:
        for index, name in enumerate(path):
            if isinstance(owner, ModuleValue):
                if self._linked.module(inner := f"{owner.name}.{name}") and index + 1 < len(path):
                    owner = ModuleValue(inner)
                    continue
                found = self._in_module(user, owner.name, name, index + 1 < len(path) and name.islower())
            elif isinstance(owner, Object):
                found = self._in_class(user, owner, name)
            else:
                break
            if found:
                return found
            owner = only(self._objects.inference.attribute(owner, name))
        return None

    def is_tested(self, scope: Scope, use: ast.AST, gap: Gap) -> bool:
        """Whether a condition on a use looks for something by a name that may be the missing one."""
        tests = (inner for test in scope.flow.tests.get(use, ()) for inner in sources_of(scope.flow, test))
        return any(
            last_name(node.func) in ("hasattr", "getattr", "find_spec") or last_name(node.func).startswith("is_")
            for node in tests
            if isinstance(node, ast.Call)
        )

    def _in_module(self, user: Module, owner: str, name: str, is_module: bool) -> Gap | None:
        linked = self._linked
        provider = linked.module(owner)
        if (
            provider is None
            or not self._objects.crossing.is_foreign(user, provider)
            or self._objects.names.fails_to_load(provider)
        ):
            return None
        answer = self._objects.names.has(owner, name)
        if (
            answer.status != "missing"
            or answer.only_with
            or self._objects.names.dotted(f"{owner}.{name}").status != "missing"
        ):
            return None
        if is_module and not self._objects.names.lacks_module(user, f"{owner}.{name}"):
            return None
        exception = "ModuleNotFoundError" if is_module else "AttributeError"
        detail = f"No module named '{owner}.{name}'" if is_module else f"module {owner!r} has no attribute {name!r}"
        return Gap(provider, owner, name, exception, detail, None if answer.certain else answer.reason)

    def _in_class(self, user: Module, owner: Object, name: str) -> Gap | None:
        cls = self._objects.crossing.provider(user, owner.cls)
        absence = self._objects.suppliers.absence(user, owner, name) if cls else None
        if cls is None or absence is None:
            return None
        home, detail = self._linked.home(cls), f"{owner.cls.name!r} has no attribute {name!r}"
        return Gap(home, home.name, f"{cls.name}.{name}", "AttributeError", detail, absence.doubt)
