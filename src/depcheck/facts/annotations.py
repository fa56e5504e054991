"""The types that an annotation names."""

from __future__ import annotations

import ast

from depcheck.facts.parsing import dotted_name, parse_expression

_COLLECTIONS = ("list", "List", "Sequence", "Iterable", "set", "Set", "tuple", "Tuple", "Collection", "Iterator")


def alternatives(node: ast.expr | None) -> list[ast.expr]:
    """The types that an annotation allows, None aside."""
    match node:
        case None | ast.Constant(value=None):
            return []
        case ast.Constant(value=str(quoted)):
            return alternatives(parse_expression(quoted)) if quoted.replace(".", "_").isidentifier() else [node]
        case ast.Subscript(value=wrapper, slice=inner) if (dotted_name(wrapper) or "").endswith(("Optional", "Union")):
            return [
                one for item in (inner.elts if isinstance(inner, ast.Tuple) else [inner]) for one in alternatives(item)
            ]
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return alternatives(left) + alternatives(right)
    return [node]


def element_type(node: ast.expr) -> ast.expr:
    """For anything but a collection of one type, an expression that names no class."""
    if isinstance(node, ast.Subscript) and (dotted_name(node.value) or "").rpartition(".")[2] in _COLLECTIONS:
        match node.slice:
            case ast.Tuple(elts=[item, ast.Constant(value=_)]):
                return item
        return node.slice
    return ast.Constant(...)
