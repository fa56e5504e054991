"""Imports that are written as calls: `import_module("x")`, `__import__("x")` and lazy loaders."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from depcheck.facts.parsing import dotted_name

MODULE_NAME = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*")
_LAZY_LOADER = re.compile(r"(?i)lazy_?(?:loader|import|module|load)$|\blazy(?:_loader)?\.load$")


class LiteralImport(NamedTuple):
    module: str
    result: str  # the module that the call returns
    lazy: bool = False


def absolute_name(name: str, level: int, package: str) -> str:
    """A relative import that leads above the top level keeps its dots, and so names no module."""
    if not level:
        return name
    parts = package.split(".") if package else []
    if level > len(parts):
        return "." * level + name
    return ".".join([*parts[: len(parts) - level + 1], *filter(None, [name])])


def literal_import(call: ast.Call, package: str) -> LiteralImport | None:
    callee = dotted_name(call.func) or ""
    strings = [item.value for item in call.args if isinstance(item, ast.Constant) and isinstance(item.value, str)]
    if not strings:
        return None
    if _LAZY_LOADER.search(callee):
        first_only = len(call.args) == 1 or (len(call.args) == 3 and len(strings) == 2)
        named = strings[-1] if first_only and isinstance(call.args[-1], ast.Constant) else ""
        return LiteralImport(named, named, lazy=True) if MODULE_NAME.fullmatch(named) else None
    if not isinstance(call.args[0], ast.Constant):
        return None
    name = strings[0]
    rest = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    if callee.rpartition(".")[2] == "__import__" and MODULE_NAME.fullmatch(name):
        if len(call.args) > 4 or any(keyword.arg == "level" for keyword in call.keywords):
            return None
        has_fromlist = len(call.args) > 3 or any(keyword.arg == "fromlist" for keyword in call.keywords)
        return LiteralImport(name, name if has_fromlist else name.partition(".")[0])
    if callee not in ("import_module", "importlib.import_module", "_importlib.import_module"):
        return None
    if name.startswith("."):
        match rest:
            case [ast.Constant(value=str(anchor))]:
                package = anchor
            case [ast.Name(id="__package__")]:
                pass
            case _:
                return None
        name = absolute_name(name.lstrip("."), len(name) - len(name.lstrip(".")), package)
    elif callee == "import_module" and any(keyword.arg != "package" for keyword in call.keywords):
        return None  # someone's own function of that name
    return LiteralImport(name, name) if MODULE_NAME.fullmatch(name) else None


def named_in_startup_line(line: str) -> list[str]:
    """The modules that a line of a .pth file imports. Many such lines keep their code in a string, for `exec`."""
    return re.findall(r"""(?:import +|__import__\(["'])([\w.]+)""", line)
