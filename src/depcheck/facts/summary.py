"""What a piece of syntax spells, calls and changes. Questions go by word, so that a file need not be parsed whole."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)

MUTATORS = frozenset(
    {"append", "extend", "insert", "update", "add", "setdefault", "remove", "pop", "discard", "clear", "sort"}
)
ASSIGNED, ITEM_ASSIGNED = "=", "[]="
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WORD_FIELDS: dict[type, str] = {
    ast.Name: "id",
    ast.Attribute: "attr",
    ast.arg: "arg",
    ast.keyword: "arg",
    ast.alias: "name",
    ast.Constant: "value",
    **dict.fromkeys(_DEFINITIONS, "name"),
}


class Change(NamedTuple):
    """`target = value`, `target[key] = value`, or a call such as `target.insert(key, value)`."""

    target: ast.Name | ast.Attribute
    how: str  # ASSIGNED, ITEM_ASSIGNED or the method's name
    key: ast.expr | None
    value: ast.expr | None


class Index:
    """Nodes by the word that they spell: a name, an attribute, a definition, a parameter, an import or a string."""

    def __init__(self) -> None:
        self._nodes: list[ast.AST] = []
        self._by_word: dict[str, list[ast.AST]] = defaultdict(list)
        self._parents: dict[ast.AST, ast.AST] = {}

    def spelling(self, word: str) -> list[ast.AST]:
        return self._by_word.get(word, [])

    def named(self, name: str) -> list[ast.AST]:
        """As `spelling`, less the strings."""
        return [node for node in self._by_word.get(name, ()) if not isinstance(node, ast.Constant)]

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def statement(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.stmt) and node in self._parents:
            node = self._parents[node]
        return node

    def mentions(self, *words: str) -> bool:
        return any(map(self.spelling, words))

    def quotes(self, word: str) -> bool:
        return any(isinstance(node, ast.Constant) for node in self.spelling(word))

    def defines(self, name: str) -> bool:
        return any(isinstance(node, _DEFINITIONS) for node in self.named(name))

    def calls(self, *names: str) -> list[ast.Call]:
        """Those whose callee ends in one of these names."""
        pairs = ((node, self.parent(node)) for name in names for node in self.named(name))
        return [call for node, call in pairs if isinstance(call, ast.Call) and call.func is node]

    def changes(self, name: str) -> list[Change]:
        targets = (node for node in self.named(name) if isinstance(node, ast.Name | ast.Attribute))
        return list(filter(None, map(self.change_of, targets)))

    def stores(self, name: str) -> list[ast.Attribute]:
        """The targets of `something.name = …`."""
        targets = (change.target for change in self.changes(name) if change.how == ASSIGNED)
        return [
            one for one in targets if isinstance(one, ast.Attribute) and type(self.parent(one)) is not ast.AugAssign
        ]

    def change_of(self, target: ast.Name | ast.Attribute) -> Change | None:
        changed: ast.Name | ast.Attribute | ast.Subscript = target
        key = None
        while isinstance(outer := self.parent(changed), ast.Subscript) and outer.value is changed:
            changed, key = outer, key or outer.slice
        if isinstance(changed.ctx, ast.Store):
            if isinstance(outer, ast.AnnAssign) and not outer.value:
                return None
            value = outer.value if isinstance(outer, ast.Assign | ast.AnnAssign | ast.AugAssign) else None
            return Change(target, ITEM_ASSIGNED if key else ASSIGNED, key, value)
        if isinstance(outer, ast.Attribute) and outer.attr in MUTATORS and not key:
            call = self.parent(outer)
            if isinstance(call, ast.Call) and call.func is outer:
                key = call.args[0] if len(call.args) > 1 else None
                return Change(target, outer.attr, key, call.args[-1] if call.args else None)
        return None

    def add(self, tree: ast.AST) -> None:
        nodes, parents = [tree], self._parents
        for node in nodes:
            if (field := _WORD_FIELDS.get(type(node))) and isinstance(word := getattr(node, field), str):
                self._by_word[word].append(node)
            for child in _children(node):
                parents[child] = node
                nodes.append(child)
        self._nodes += nodes


class Summary(Index):
    """Of syntax that is at hand in full: an expression, a function, a class or some statements."""

    def __init__(self, *trees: ast.AST | None) -> None:
        super().__init__()
        for tree in filter(None, trees):
            self.add(tree)

    def of(self, kind: type[Node]) -> list[Node]:
        return [node for node in self._nodes if isinstance(node, kind)]

    def matches(self, pattern: re.Pattern[str]) -> bool:
        """Whether a pattern is found in a name or in a string."""
        return any(map(pattern.search, self._by_word))

    def has_name(self, pattern: re.Pattern[str]) -> bool:
        """As `matches`, less the strings."""
        found = (nodes for word, nodes in self._by_word.items() if pattern.search(word))
        return any(not isinstance(node, ast.Constant) for nodes in found for node in nodes)

    def raises(self, exception: str) -> bool:
        return any(isinstance(self.statement(node), ast.Raise) for node in self.spelling(exception))


def last_name(node: ast.AST | None) -> str:
    """The `c` of `a.b.c`, or a plain name; empty for anything else."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_of_sys(node: ast.AST, attribute: str) -> bool:
    """Whether it is `sys.modules` or the like. Many files import `sys` as `_sys`."""
    return isinstance(node, ast.Attribute) and node.attr == attribute and last_name(node.value).endswith("sys")


def string_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _children(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.iter_child_nodes`, less the contexts and operators, which trees share."""
    for field in node._fields if type(node) not in (ast.Name, ast.Constant) else ():
        child = getattr(node, field, None)
        if type(child) is list:
            yield from (item for item in child if isinstance(item, ast.AST) and item._fields)
        elif isinstance(child, ast.AST) and child._fields:
            yield child
