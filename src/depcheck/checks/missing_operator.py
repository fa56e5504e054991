"""`missing-operator`: `torch.ops.PACKAGE.name`, where that package's code and libraries define no such operator."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from depcheck.facts.summary import string_of
from depcheck.grading.evidence import Evidence
from depcheck.modules.module import Module
from depcheck.objects.analysis import Objects
from depcheck.objects.linked import lineage_of
from depcheck.objects.syntax import is_probed, last_name
from depcheck.settings.object_rules import object_rules

RULE = "missing-operator"
_DEFINERS = ("define", "custom_op", "triton_op")
_DEFINING = re.compile("|".join((*_DEFINERS, "register_op")))  # also in the name of a helper


def check(objects: Objects, module: Module) -> Iterator[Evidence]:
    linked = objects.linked
    for rule in object_rules().operators if linked.is_root(module) else ():
        for scope in linked.scopes_with(module, objects.crossing.namespaces(module, rule.root)):
            for node in scope.flow.attributes:
                root, _, namespace = objects.inference.spelling(scope, node.value).rpartition(".")
                provider = linked.module(namespace) if root == rule.root and not node.attr.startswith("__") else None
                if not (provider and provider.owner and objects.crossing.is_foreign(module, provider)):
                    continue
                if is_probed(scope.flow, node, node.value) or objects.suppliers.is_asked_for(module, node.attr):
                    continue
                if not (
                    _may_define(objects, provider, namespace, node.attr)
                    or any(
                        _adds(objects, one, namespace, node.attr) for one in _other_definers(objects, module, provider)
                    )
                ):
                    yield Evidence(
                        rule=RULE,
                        site=linked.site(scope, node),
                        failure=lineage_of("AttributeError"),
                        detail=f"'_OpNamespace' {namespace!r} object has no attribute {node.attr!r}",
                        message=f"{module.package} uses {root}.{namespace}.{node.attr}, "
                        f"which {provider.package} does not define",
                        provider=provider.package,
                        module=namespace,
                        symbol=node.attr,
                        doubt=_doubt(objects, provider, namespace, node.attr),
                    )


def _may_define(objects: Objects, member: Module, namespace: str, name: str) -> bool:
    linked = objects.linked
    for module in linked.search.modules_with(member, name):
        texts = linked.strings_given_to_calls(module, name)
        if any(text.partition("(")[0].partition(".")[0].strip() in (name, f"{namespace}::{name}") for text in texts):
            return True
        # A decorator may name the operator after its function, in a library that the file opens or imports.
        functions = (one for one in linked.functions(module) if name in one.name and linked.header(one).decorators)
        if any(one.name.strip("_") == name for one in functions) and {namespace, None} & set(
            _libraries(objects, module) or [None]
        ):
            return True
    return linked.search.may_be_compiled_in(member, name)


def _other_definers(objects: Objects, user: Module, provider: Module) -> list[Module]:
    """One plugin may use what another adds."""
    return [
        user,
        *(
            one
            for one in objects.linked.search.root_packages()
            if one.dist_name not in (user.dist_name, provider.dist_name)
        ),
    ]


def _adds(objects: Objects, user: Module, namespace: str, name: str) -> bool:
    """Whether another package puts the operator into the namespace, itself or through a helper. To name it is not
    enough."""
    linked = objects.linked
    for module in linked.search.modules_with(user, name):
        if namespace in _libraries(objects, module):
            return True
        for call in (call for scope in linked.scopes_with_word(module, name) for call in scope.flow.calls):
            given = (*call.args, *(one.value for one in call.keywords)) if _DEFINING.search(last_name(call)) else ()
            words = (string_of(one) or getattr(one, "id", "") for one in given)
            if any(re.split("[(.]", word.removeprefix(f"{namespace}::"))[0] == name for word in words):
                return True
        decorators = (one for f in linked.functions(module) if f.name == name for one in linked.header(f).decorators)
        if any(_DEFINING.search(last_name(one)) for one in decorators):
            return True
    return bool(user.owner) and linked.search.may_be_compiled_in(user, f"{name}(Tensor")


def _libraries(objects: Objects, module: Module) -> list[str | None]:
    """The namespaces that a file opens. None stands for a computed one."""
    calls = (call for scope in objects.linked.scopes_with(module, ["Library"]) for call in scope.flow.calls)
    return [string_of(call.args[0]) for call in calls if last_name(call.func) == "Library" and call.args]


def _doubt(objects: Objects, provider: Module, namespace: str, name: str) -> str | None:
    linked = objects.linked
    opening = [one for one in linked.search.modules_with(provider, "Library") if namespace in _libraries(objects, one)]
    if not opening:
        return "another package may own that namespace"
    calls = (call for module in opening for scope in linked.scopes_with(module, _DEFINERS) for call in scope.flow.calls)
    given = (call.args[0] for call in calls if call.args and last_name(call) in _DEFINERS)
    texts = (string_of(part) or "" for one in given if isinstance(one, ast.JoinedStr) for part in one.values)
    pieces = (text.removeprefix(f"{namespace}::").partition("(")[0] for text in texts)
    return "its package computes such names" if any(piece and piece in name for piece in pieces) else None
