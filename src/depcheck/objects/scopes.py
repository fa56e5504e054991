"""Where an expression stands, and the parts of definitions that hold expressions."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

from depcheck.facts.code import Code
from depcheck.facts.model import END, Binding
from depcheck.facts.summary import string_of
from depcheck.graph.sites import Site
from depcheck.modules.module import Module
from depcheck.objects.flow import Flow
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue

Class: TypeAlias = ClassValue
Function: TypeAlias = FunctionValue
Named: TypeAlias = ModuleValue | ClassValue | FunctionValue

NO_FLOW = Flow(ast.Module([], []))


class Scope(NamedTuple):
    """Where an expression stands: in a function that no other holds, or in a module's top level."""

    module: Module
    function: Function | None = None
    flow: Flow = NO_FLOW
    at: int = END  # the place of an expression that is kept with the facts, and so has no position of its own


class Variable(NamedTuple):
    """One assignment or declaration, in a module or in the body of a class."""

    scope: Scope
    value: ast.expr | None = None
    annotation: ast.expr | None = None
    is_bound: bool = True  # False for a bare annotation


class Header(NamedTuple):
    scope: Scope
    decorators: tuple[ast.expr, ...]
    bases: tuple[ast.expr, ...]
    metaclass: ast.expr | None


class Star(NamedTuple):
    provider: Module
    site: Site


def variable_of(module: Module, binding: Binding) -> Variable:
    value = binding.value.node if binding.kind == "assign" else None
    return Variable(Scope(module, at=binding.at - 1), value, binding.annotation.node, binding.kind != "declare")


def has_one(code: Code, words: Collection[str]) -> bool:
    if code.name:
        return code.name.partition(".")[0] in words
    nominated = [word for word in words if word in code._text]
    if not nominated:
        return False
    summary = code.summary
    return summary.mentions(*nominated) or any(
        word in (string_of(one) or "") for one in summary.of(ast.Constant) for word in nominated
    )
