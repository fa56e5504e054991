"""The modules that a file names in its functions and in strings."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from depcheck.facts.literal_imports import absolute_name, literal_import
from depcheck.facts.model import Step, finish, start
from depcheck.facts.spelling import Spellings
from depcheck.facts.summary import Summary, last_name, string_of

REGISTRY_NAME = r"[A-Za-z_]\w*(?=[.:])(?:(?:\.\w+)*:[A-Za-z_][\w.]*|(?:\.[A-Za-z_]\w*){2,})"
_REGISTRY_STRING = re.compile(REGISTRY_NAME, re.ASCII)


def inner_imports(
    summary: Summary, is_inner: Callable[[int], bool], package: str, spellings: Spellings, has_own_importer: bool
) -> list[Step]:
    """`is_inner` tells whether a line is in a function. The imported names join `spellings`."""
    steps = []
    for node in summary.of(ast.Import):
        for alias in node.names if is_inner(node.lineno) else ():
            steps.append(Step("import", start(node), finish(node), 0, alias.name))
            top = alias.name.partition(".")[0]
            spellings.add(*((alias.asname, alias.name) if alias.asname else (top, top)))
    for origin in summary.of(ast.ImportFrom):
        if is_inner(origin.lineno):
            module = absolute_name(origin.module or "", origin.level, package)
            names = tuple(alias.name for alias in origin.names)
            steps.append(Step("import", start(origin), finish(origin), 0, module, names))
            for alias in origin.names:
                spellings.add(alias.asname or alias.name, f"{module}.{alias.name}")
    for call in summary.of(ast.Call) if not has_own_importer else ():
        if call.args and is_inner(call.lineno) and (found := literal_import(call, package)):
            steps.append(Step("lazy" if found.lazy else "import", start(call), finish(call), 0, found.module))
            for name in _assigned_names(summary.parent(call)):
                spellings.add(name, found.result)
    return sorted(steps, key=lambda step: step.at)


def registry_strings(summary: Summary) -> list[tuple[str, int]]:
    """ "package.module:Class" and "package.module.Class", each with the position where it first stands."""
    found: dict[str, int] = {}
    for node in summary.of(ast.Constant):
        text = string_of(node)
        if text and _REGISTRY_STRING.fullmatch(text) and not _is_a_part(summary.parent(node)):
            found[text] = min(start(node), found.get(text, start(node)))
    return sorted(found.items())


def _is_a_part(parent: ast.AST | None) -> bool:
    """Whether a longer string is made of it, or it is only a docstring."""
    return isinstance(parent, ast.BinOp | ast.JoinedStr | ast.Attribute | ast.AugAssign | ast.Expr)


def _assigned_names(statement: ast.AST | None) -> Iterator[str]:
    match statement:
        case ast.Assign(targets=targets):
            yield from (last_name(target) for target in targets if isinstance(target, ast.Name))
        case ast.AnnAssign(target=ast.Name(id=name)):
            yield name
