"""Whether some package may define an operator, such as `torch.ops.NAMESPACE.name`."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING, NamedTuple

from depcheck.facts.summary import string_of
from depcheck.modules.module import Module
from depcheck.objects.syntax import last_name, sources_of

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_DEFINERS = ("define", "custom_op", "triton_op", "register_op")
_DEFINING = re.compile("|".join(_DEFINERS))  # also in the name of a helper


class _Registration(NamedTuple):
    """A call that may define an operator."""

    module: Module
    is_computed: bool
    pieces: list[str]  # the strings from which it makes the name


class Operators:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self._registrations = objects.linked.memo(self._read_registrations)

    def may_exist(self, user: Module, provider: Module, name: str) -> bool:
        """`provider` is the package that the namespace is named after. Any root may add to that."""
        search, namespace = self._linked.search, provider.name
        packages = dict.fromkeys(map(search.representative, (provider, user, *search.root_packages())))
        return (
            self._is_its_own(provider, name)
            or any(self._adds(package, namespace, name) for package in packages)
            or (bool(user.owner) and search.may_be_compiled_in(user, f"{name}(Tensor"))
        )

    def doubt(self, user: Module, provider: Module, name: str) -> str | None:
        search, namespace = self._linked.search, provider.name
        if not any(namespace in self._libraries(one) for one in search.modules_with(provider, "Library")):
            return "another package may own that namespace"
        found = (one for member in (provider, user) for one in self._registrations(search.representative(member)))
        pieces = (
            piece for one in found if one.is_computed and self._may_serve(one.module, namespace) for piece in one.pieces
        )
        parts = (_operator(piece, namespace) for piece in pieces)
        return "such names are computed" if any(len(part) > 1 and part in name for part in parts) else None

    def _is_its_own(self, provider: Module, name: str) -> bool:
        linked, namespace = self._linked, provider.name
        for module in linked.search.modules_with(provider, name):
            if any(
                _operator(text, namespace) == name
                for text in self._objects.spelling.strings_given_to_calls(module, name)
            ):
                return True
            # A decorator may name the operator after its function, in a library that the file opens or imports.
            namesakes = (one for one in linked.functions(module) if one.name.strip("_") == name)
            if any(linked.header(one).decorators for one in namesakes) and self._may_serve(module, namespace):
                return True
        return linked.search.may_be_compiled_in(provider, name)

    def _adds(self, package: Module, namespace: str, name: str) -> bool:
        """To name it is not enough: the same file must register it, or register names that it computes."""
        linked = self._linked
        for module in linked.search.modules_with(package, name):
            namesakes = [one for one in linked.functions(module) if one.name == name]
            marks = (mark for one in namesakes for mark in self._objects.decorators.names(one))
            is_named = bool(namesakes) or self._objects.spelling.spells_as_data(module, name)
            is_add_on = package.name.partition(".")[0] != namespace
            if (is_add_on and namespace in self._libraries(module)) or any(map(_DEFINING.search, marks)):
                return True
            for found in (one for one in self._registrations(package) if one.module is module):
                is_given = (found.is_computed and is_named) or name in (
                    _operator(one, namespace) for one in found.pieces
                )
                if is_given and self._may_serve(module, namespace):
                    return True
        return False

    def _read_registrations(self, package: Module) -> list[_Registration]:
        linked, found = self._linked, []
        for module in dict.fromkeys(one for word in _DEFINERS for one in linked.search.modules_with(package, word)):
            for scope in self._objects.spelling.scopes_with(
                module, self._objects.spelling.words_matching(module, _DEFINING)
            ):
                for call in (call for call in scope.flow.calls if _DEFINING.search(last_name(call.func))):
                    named = (one.value for one in call.keywords if one.arg and one.arg.endswith("name"))
                    if given := next(named, next(iter(call.args), None)):
                        pieces = filter(None, map(string_of, sources_of(scope.flow, given)))
                        found.append(_Registration(module, not isinstance(given, ast.Constant), list(pieces)))
        return found

    def _may_serve(self, module: Module, namespace: str) -> bool:
        """A file that opens only other namespaces defines its operators there."""
        return not {namespace, None}.isdisjoint(self._libraries(module) or [None])

    def _libraries(self, module: Module) -> list[str | None]:
        """The namespaces that a file opens. None stands for a computed one."""
        calls = (call for scope in self._objects.spelling.scopes_with(module, ["Library"]) for call in scope.flow.calls)
        return [string_of(call.args[0]) for call in calls if last_name(call.func) == "Library" and call.args]


def _operator(schema: str, namespace: str) -> str:
    """The `name` of `namespace::name.overload(Tensor x)`."""
    return re.split("[(.]", schema.removeprefix(f"{namespace}::"))[0].strip()
