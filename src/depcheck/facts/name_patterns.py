"""Regular expressions for the names that code computes, as in `globals()[f"make_{kind}"] = …`."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from depcheck.facts.parsing import dotted_name

ANYTHING = ".*"
COPIED = "(?:.*)"  # any name, as it is spelt somewhere else


def is_loop_variable(key: ast.expr, loops: Sequence[ast.For | ast.comprehension]) -> bool:
    """Whether a key is an item as the loop gets it, or something's `__name__`."""
    if isinstance(key, ast.Attribute):
        return key.attr == "__name__"

    def stores(part: ast.AST) -> int:
        names = (node for node in ast.walk(part) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        return sum(node.id == dotted_name(key) for node in names)

    return any(stores(loop) == stores(loop.target) == 1 for loop in loops)


def reads_from(owner: ast.expr, loop: ast.For) -> bool:
    name, code = ast.unparse(owner), ast.unparse(loop)
    return any(read in code for read in (f"getattr({name},", f"vars({name})", f"{name}.__dict__"))


def pattern_of_items(source: ast.expr) -> str:
    match source:
        case ast.DictComp(key=key, generators=loops) | ast.GeneratorExp(elt=ast.Tuple(elts=[key, _]), generators=loops):
            return COPIED if is_loop_variable(key, loops) else key_pattern(key)
    return ANYTHING


def key_pattern(key: ast.expr) -> str:
    """A regular expression that keeps the constant parts of a computed name."""
    match key:
        case ast.Constant(value=str(text)):
            return re.escape(text)
        case ast.JoinedStr(values=parts):
            return "".join(map(key_pattern, parts[:4])) + ANYTHING * (len(parts) > 4)
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod()):
            return re.escape(text.partition("%")[0]) + ANYTHING
        case ast.BinOp(left=left, op=ast.Add(), right=right) if not isinstance(left, ast.BinOp):
            return key_pattern(left) + key_pattern(right)
    return ANYTHING


def is_put_into_sys_modules(value: ast.expr, function: ast.AST | None) -> bool:
    """Such a value is a submodule's alias, and is judged as one."""
    stores = (node for node in ast.walk(function) if isinstance(node, ast.Assign)) if function else ()
    stored = (node.value for node in stores if ast.unparse(node.targets[0]).startswith("sys.modules["))
    return isinstance(value, ast.Name) and any(dotted_name(item) == value.id for item in stored)
