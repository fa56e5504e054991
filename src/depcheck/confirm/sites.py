"""Where a finding is: its module, its statement, and the call on its line."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.facts.parsing import Unparsable, decode_source, parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def module_name(file: str) -> str | None:
    """The name that imports a source file or an extension module."""
    *folders, name = file.split("/")
    stem, _, suffix = name.partition(".")
    if suffix != "py" and not suffix.endswith(("so", "pyd")):
        return None
    parts = folders if stem == "__init__" else [*folders, stem]
    return ".".join(parts) if parts and all(part.replace("-", "_").isidentifier() for part in parts) else None


def full_path(environment: Environment, file: str) -> str | None:
    candidates = (f"{entry}/{file}" for entry in environment.search_path)
    return next((path for path in candidates if environment.tree.info(path)), None)


@dataclass(frozen=True)
class Site:
    """One line of a parsed file."""

    line: int
    enclosing: tuple[ast.AST, ...]  # the nodes that span the line, outermost first

    @property
    def lines(self) -> range:
        """The lines that a traceback may give for it: Pythons differ on statements that span several."""
        statements = [node for node in self.enclosing if isinstance(node, ast.stmt)]
        if not statements:
            return range(self.line, self.line + 1)
        innermost = statements[-1]
        body = getattr(innermost, "body", None)
        last = body[0].lineno - 1 if body else innermost.end_lineno or self.line
        first = min(one.lineno for one in (innermost, *getattr(innermost, "decorator_list", ())))
        return range(min(first, self.line), max(last, self.line) + 1)

    def local_imports(self) -> str:
        """Code that binds what the enclosing functions import before the line."""
        imports = [
            ast.unparse(node)
            for function in self.enclosing
            if isinstance(function, _Function)
            for node in ast.walk(function)
            if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno < self.line
        ]
        return "".join(f"try: {statement}\nexcept ImportError: pass\n" for statement in imports)

    def bindings(self) -> Iterator[str]:
        """For each call that starts on the line, code that fits its arguments to the callee without calling it."""
        for call in self.enclosing:
            if isinstance(call, ast.Call) and self.line in (call.lineno, call.func.end_lineno):
                positional = sum(not isinstance(argument, ast.Starred) for argument in call.args)
                keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
                unpacks = positional + len(keywords) < len(call.args) + len(call.keywords)
                if callee := self._callee(call.func):
                    yield f"bind({callee}, {positional}, {keywords}, {unpacks})"

    def _callee(self, callee: ast.expr) -> str | None:
        owner = ".".join(node.name for node in self.enclosing if isinstance(node, ast.ClassDef))
        match callee:
            case ast.Attribute(ast.Name("self"), name) if owner:
                return f"method_of({owner}.__mro__, {name!r})"
            case ast.Attribute(ast.Call(ast.Name("super")), name) if owner:
                return f"method_of({owner}.__mro__[1:], {name!r})"
            case ast.Attribute(ast.Name(receiver), name) if annotation := self._annotation(receiver):
                return f"method_of(({annotation}).__mro__, {name!r})"
        return ast.unparse(callee) if _is_dotted(callee) else None

    def _annotation(self, parameter: str) -> str | None:
        functions = [node for node in self.enclosing if isinstance(node, _Function)]
        for argument in ast.walk(functions[-1].args) if functions else ():
            if isinstance(argument, ast.arg) and argument.arg == parameter and argument.annotation:
                return ast.unparse(argument.annotation).strip("'")
        return None


def read_site(environment: Environment, file: str, line: int) -> Site:
    try:
        path = full_path(environment, file) or file
        tree = parse(decode_source(environment.tree.read(path, limits.SOURCE_FILE_BYTES)))
    except (OSError, Unparsable):
        return Site(line, ())
    located = (node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr))
    return Site(line, tuple(node for node in located if node.lineno <= line <= (node.end_lineno or line)))


def _is_dotted(expression: ast.expr) -> bool:
    while isinstance(expression, ast.Attribute):
        expression = expression.value
    return isinstance(expression, ast.Name)
