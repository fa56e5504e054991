"""The places where a module writes to its own namespace, or gives it away."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from depcheck.facts import traits
from depcheck.facts.model import start
from depcheck.facts.name_patterns import (
    ANYTHING,
    COPIED,
    is_loop_variable,
    is_put_into_sys_modules,
    key_pattern,
    pattern_of_items,
    reads_from,
)
from depcheck.facts.parsing import dotted_name
from depcheck.facts.source_file import holds_one
from depcheck.facts.summary import is_of_sys, last_name, string_of
from depcheck.resolve.answers import PRESENT
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import FunctionValue, ModuleValue, Unknown

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_NAMESPACE_WORDS = ("globals", "vars", "locals", "exec", "modules", "import_module")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_READERS = ("eval", "__import__", "getattr", "hasattr", "dir", "list", "set", "sorted", "len", "dict", "tuple", "vars")
_READING_NAME = re.compile(r"(?i)lazy_?loader|type_hints|doctest|getmembers|\.format|\.get$|\.copy$|isinstance|print")
_LEAVES_DUNDERS_OUT = re.compile(r"""__all__|__path__|["']__?["']|startswith\(|\bis\w+\(|callable\(|match\(""")


@dataclass
class Openings:
    names: set[str] = field(default_factory=set)
    patterns: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)  # modules whose namespaces are copied in
    listed_by: list[str] = field(default_factory=list)  # modules whose names it writes, with values of its own
    exporters: list[str] = field(default_factory=list)  # those whose decorators write names that they mention
    takes_all: bool = False
    descriptor: bytes = b""  # the serialised description from which a protobuf builder makes names


class Search:
    """One walk over a module, for the places where its namespace, or the module itself, is written to or given away."""

    def __init__(self, linker: Linker, frame: Frame, openings: Openings) -> None:
        self._linker, self._frame, self._openings = linker, frame, openings
        self._namespace_names: set[str] = set()
        self._module_names: set[str] = set()
        self._tree = ast.Module([], [])
        self._lines: list[int] = []

    def run(self) -> None:
        file = self._linker.sources.file(self._frame.module)
        uses = (file.parent(node) for word in _NAMESPACE_WORDS for node in file.named(word))
        uses = (file.parent(node) if isinstance(node, ast.Attribute) and node.attr == "get" else node for node in uses)
        reaching = [node for node in uses if isinstance(node, ast.expr) and self._reaches_it(node, file.parent(node))]
        if not reaching:
            return
        statements = map(file.statement, reaching)
        aliases = [last_name(target) for one in statements if isinstance(one, ast.Assign) for target in one.targets]
        words = (*_NAMESPACE_WORDS, *filter(None, aliases))
        self._tree, self._lines = file.tree_with(*words), file.lines_with(*words)
        for statement in self._tree.body:
            self._visit(statement, (), None)

    def _reaches_it(self, node: ast.expr, parent: ast.AST | None) -> bool:
        """Whether an expression may lead to a write into the module's own namespace."""
        if isinstance(parent, ast.Compare) or last_name(parent) in ("get", "keys"):
            return False
        is_exec = isinstance(node, ast.Call) and last_name(node.func) == "exec"
        return is_exec or self._is_namespace(node, None) or self._is_module(node)

    def _visit(self, node: ast.AST, loops: tuple[ast.For, ...], function: ast.AST | None) -> None:
        if isinstance(node, ast.stmt):
            first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
            if not holds_one(self._lines, first, node.end_lineno or first):
                return
        if isinstance(node, _SCOPES):
            if getattr(node, "name", None) in ("__getattr__", "__dir__"):
                return  # a hook only keeps what it has served
            function, loops = node, ()
        elif isinstance(node, ast.For):
            loops = (*loops, node)
        elif isinstance(node, ast.Assign):
            self._assignment(node, loops, function)
        elif isinstance(node, ast.Call):
            self._call(node, loops, function)
        for child in ast.iter_child_nodes(node):
            self._visit(child, loops, function)

    def _assignment(self, node: ast.Assign, loops: tuple[ast.For, ...], function: ast.AST | None) -> None:
        targets = list(node.targets)
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                targets += target.elts
            elif isinstance(target, ast.Name) and self._is_namespace(node.value, function):
                self._namespace_names.add(target.id)
            elif isinstance(target, ast.Name) and self._is_module(node.value):
                self._module_names.add(target.id)
            elif isinstance(target, ast.Subscript) and self._is_namespace(target.value, function):
                self._key(target.slice, loops, function)
            elif isinstance(target, ast.Attribute) and self._is_module(target.value):
                self._openings.names.add(target.attr)

    def _call(self, node: ast.Call, loops: tuple[ast.For, ...], function: ast.AST | None) -> None:
        callee, arguments = dotted_name(node.func) or "", [*node.args, *(keyword.value for keyword in node.keywords)]
        if isinstance(node.func, ast.Attribute) and self._is_namespace(node.func.value, function):
            if node.func.attr in ("setdefault", "__setitem__") and node.args:
                self._key(node.args[0], loops, function)
            elif node.func.attr == "update":
                self._openings.names.update(keyword.arg for keyword in node.keywords if keyword.arg)
                for source in (*node.args, *(keyword.value for keyword in node.keywords if not keyword.arg)):
                    self._update(source, function)
        elif callee == "setattr" and len(node.args) == 3 and self._is_module(node.args[0]):
            if not is_put_into_sys_modules(node.args[2], function):
                self._key(node.args[1], loops, function)
        elif callee == "exec" and len(arguments) == 1 and function is None:
            self._openings.patterns.append(ANYTHING)
        elif any(self._is_namespace(item, function) or self._is_module(item) for item in arguments):
            self._given_away(node, callee)

    def _given_away(self, node: ast.Call, callee: str) -> None:
        if callee in _READERS or _READING_NAME.search(callee):
            return
        if self._only_reads(node, callee):
            return
        if (served := self._served_by_hook(node, callee)) is not None:
            self._openings.names.update(served)
            return
        if "Descriptors" in callee or "BuildServices" in callee:
            literals = (item.value for item in ast.walk(self._tree) if isinstance(item, ast.Constant))
            self._openings.descriptor = max(
                (item for item in literals if isinstance(item, bytes)), key=len, default=b""
            )
            if self._openings.descriptor:
                return
        self._openings.patterns.append(ANYTHING)

    def _served_by_hook(self, call: ast.Call, callee: str) -> list[str] | None:
        """For a helper that only installs a `__getattr__`, the names in the literal tables that it is given."""
        linker = self._linker
        helper = linker.sources.summary(linker.names.resolve(self._frame, callee, 0, start(call)))
        keys = {string_of(item.slice) for item in helper.of(ast.Subscript) if isinstance(item.ctx, ast.Store)}
        tables = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
        if "__getattr__" not in keys or keys - {"__getattr__", "__dir__"} or not helper.raises("AttributeError"):
            return None
        names = [key for table in tables for key in (table.keys if isinstance(table, ast.Dict) else [None])]
        literal = [str(key.value) for key in names if isinstance(key, ast.Constant)]
        return literal if literal and len(literal) == len(names) else None

    def _only_reads(self, call: ast.Call, callee: str) -> bool:
        """Whether a function does nothing with its parameters but look into them."""
        linker = self._linker
        value = linker.names.resolve(self._frame, callee, 0, start(call))
        node = linker.sources.node(value) if isinstance(value, FunctionValue) else None
        if node is None or call.keywords or node.args.vararg:
            return False
        given = zip((*node.args.posonlyargs, *node.args.args), call.args, strict=False)
        return traits.only_looks_into(
            node, {parameter.arg for parameter, item in given if type(item) is not ast.Constant}
        )

    def _update(self, source: ast.expr, function: ast.AST | None) -> None:
        match source:
            case ast.Attribute(value=owner, attr="__dict__") | ast.Call(func=ast.Name(id="vars"), args=[owner]):
                self._openings.takes_all = True
                value = self._value(owner, function)
                if isinstance(value, ModuleValue):
                    self._openings.copied.append(value.name)
                    return
            case ast.Dict(keys=keys) if all(keys):
                for key in filter(None, keys):
                    self._key(key, (), function)
                return
        value = self._value(source, function)
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            self._openings.names.update(value)
        else:
            self._openings.patterns.append(pattern_of_items(source))

    def _key(self, key: ast.expr, loops: tuple[ast.For, ...], function: ast.AST | None) -> None:
        if isinstance(key, ast.Constant):
            self._openings.names.add(str(key.value))
            return
        clauses = [ast.comprehension(loop.target, loop.iter, [], 0) for loop in loops]
        listed = ast.ListComp(key, clauses) if loops else ast.List([key], ast.Load())
        keys = self._value(ast.copy_location(listed, loops[0] if loops else key), function)
        if isinstance(keys, list) and all(isinstance(item, str) for item in keys):
            self._openings.names.update(keys)
        elif origin := self._lister(key, loops, function):
            self._openings.listed_by.append(origin)
            self._openings.takes_all |= not _LEAVES_DUNDERS_OUT.search(ast.unparse(loops[-1]))
        else:
            self._openings.patterns.append(COPIED if is_loop_variable(key, loops) else key_pattern(key))

    def _lister(self, key: ast.expr, loops: tuple[ast.For, ...], function: ast.AST | None) -> str | None:
        """The module whose names a key runs over."""
        match loops[-1].iter if is_loop_variable(key, loops[-1:]) and isinstance(key, ast.Name) else None:
            case ast.Attribute(value=owner, attr="__all__") if not reads_from(owner, loops[-1]):
                return None  # it may list names that only this loop defines
            case ast.Attribute(value=owner, attr="__all__") | ast.Call(func=ast.Name(id="dir" | "vars"), args=[owner]):
                value = self._value(owner, function)
                module = self._linker.finder.find(value.name) if isinstance(value, ModuleValue) else None
                return module.name if module and module is not self._frame.module else None
        return None

    def _value(self, node: ast.expr, function: ast.AST | None) -> object:
        if function is not None:
            return PRESENT.value
        value = self._linker.evaluator.evaluate(self._frame, node, 0, start(node))
        return value.at_most if isinstance(value, Unknown) else value

    def _is_namespace(self, node: ast.expr, function: ast.AST | None) -> bool:
        match node:
            case ast.Call(func=ast.Name(id=name), args=[]):
                return name == "globals" or (name in ("vars", "locals") and function is None)
            case ast.Attribute(value=owner, attr="__dict__") | ast.Call(func=ast.Name(id="vars"), args=[owner]):
                return self._is_module(owner)
        return isinstance(node, ast.Name) and node.id in self._namespace_names

    def _is_module(self, node: ast.expr) -> bool:
        match node:
            case (
                ast.Subscript(value=table, slice=key)
                | ast.Call(func=ast.Attribute(value=table, attr="get"), args=[key])
            ) if is_of_sys(table, "modules") or dotted_name(table) == "modules":
                return dotted_name(key) == "__name__" or string_of(key) == self._frame.module.name
            case ast.Call(func=callee, args=[key]) if last_name(callee) == "import_module":
                return dotted_name(key) == "__name__" or string_of(key) == self._frame.module.name
        return isinstance(node, ast.Name) and node.id in self._module_names
