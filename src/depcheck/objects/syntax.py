"""Small questions about syntax that several parts of this layer ask."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from depcheck.objects.flow import Def, Flow

_PROBES = frozenset(
    {"hasattr", "dir", "vars", "type", "signature", "getfullargspec", "issubclass", "callable", "isinstance", "len"}
)


def last_name(node: ast.AST | None) -> str:
    """The `c` of `a.b.c`, of `a.b.c()` and of `a.b.c[d]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_constant(node: ast.expr | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def root_of(node: ast.expr) -> ast.Name | None:
    """The `a` of `a.b.c`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node if isinstance(node, ast.Name) else None


def positional(node: Def | ast.Lambda) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args]


def defaults(node: Def | ast.Lambda) -> dict[ast.arg, ast.expr]:
    given = node.args
    by_keyword = ((name, value) for name, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value)
    return dict([*zip(reversed(positional(node)), reversed(given.defaults), strict=False), *by_keyword])


def arguments(call: ast.Call, node: Def | ast.Lambda, skip: int = 0) -> dict[ast.arg, ast.expr]:
    """What a call gives each parameter, as far as it is written out. `skip` parameters are given already."""
    found = {}
    for parameter, value in zip(positional(node)[skip:], call.args, strict=False):
        if isinstance(value, ast.Starred):
            break
        found[parameter] = value
    named = {parameter.arg: parameter for parameter in (*node.args.args, *node.args.kwonlyargs)}
    found.update((named[keyword.arg], keyword.value) for keyword in call.keywords if keyword.arg in named)
    return found


def unpacks(call: ast.Call) -> bool:
    return any(isinstance(one, ast.Starred) for one in call.args) or any(not one.arg for one in call.keywords)


def body_of(node: Def) -> list[ast.stmt]:
    """Less the docstring, `...` and `pass`."""
    idle = (ast.Pass, ast.Constant)
    return [one for one in node.body if not isinstance(one.value if isinstance(one, ast.Expr) else one, idle)]


def is_own_object(flow: Flow, node: ast.expr) -> bool:
    """Whether it is the first parameter of the function, whatever that is called."""
    found = flow.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
    first = positional(flow.root)[:1] if not isinstance(flow.root, ast.Module) else []
    return len(found) == 1 and found[0].node in first


def is_parameter(flow: Flow, node: ast.expr | None, parameter: ast.arg) -> bool:
    return isinstance(node, ast.Name) and any(one.node is parameter for one in flow.reaching.get(node, ()))


def sources_of(flow: Flow, node: ast.AST) -> Iterator[ast.AST]:
    """Its own nodes, and those of the local values that it is made from. A parameter stands for itself."""
    pending, seen = [node], {node}
    for start in pending:
        for inner in (start,) if isinstance(start, ast.arg | ast.stmt) else ast.walk(start):
            yield inner
            for definition in flow.reaching.get(inner, ()) if isinstance(inner, ast.Name) else ():
                if definition.node and definition.node not in seen:
                    seen.add(definition.node)
                    pending.append(definition.node)


def is_probed(flow: Flow, use: ast.AST, subject: ast.expr) -> bool:
    """Whether a condition on a use asks what an object is or has, or what a callee takes."""
    wanted = ast.dump(subject)
    for node in (inner for test in flow.tests.get(use, ()) for inner in sources_of(flow, test)):
        if isinstance(node, ast.Call) and node.args:
            name, asked = last_name(node.func), node.args[0]
            if name == "isinstance" and isinstance(asked, ast.Name) and not isinstance(subject, ast.Call):
                continue  # the flow has narrowed it
            if name in ("signature", "getfullargspec"):
                return True
            is_probe = name in _PROBES or name == "getattr" or name.lstrip("_").startswith(("is_", "has_", "supports"))
            if is_probe and any(ast.dump(inner) == wanted for inner in ast.walk(asked)):
                return True
        elif isinstance(node, ast.Attribute) and node.attr in ("__class__", "__dict__", "__code__"):
            return True
    return False
