"""A function's parameters, from its tree or from their masked text."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from depcheck.facts.parsing import Unparsable, parse

_INNERMOST_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_QUOTED = re.compile(r""" "[^"]*" | '[^']*' """, re.VERBOSE)
_PLAIN_PARAMETER = re.compile(r"\s*(\*{0,2})([A-Za-z_]\w*|/|)\s*(?::[^=]*)?(=.*)?", re.DOTALL | re.ASCII)


class Parameters(NamedTuple):
    positional: tuple[str, ...]
    by_position_only: int
    keyword_only: tuple[str, ...]
    required: frozenset[str]
    takes_more: bool  # *args
    takes_any: str | None  # the name of **kwargs


def parameters_of(given: ast.arguments) -> Parameters:
    positional = tuple(parameter.arg for parameter in (*given.posonlyargs, *given.args))
    by_keyword = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    required = {parameter.arg for parameter, default in by_keyword if not default}
    return Parameters(
        positional,
        len(given.posonlyargs),
        tuple(parameter.arg for parameter in given.kwonlyargs),
        frozenset(required.union(positional[: len(positional) - len(given.defaults)])),
        given.vararg is not None,
        given.kwarg.arg if given.kwarg else None,
    )


def read_parameters(text: str) -> Parameters | None:
    """`text` has its parentheses. The parser, which is far slower, gets only the unusual lists."""
    return _split(text) or _parse(text)


def _split(text: str) -> Parameters | None:
    if text[:1] != "(" or "lambda" in text:
        return None
    inner, nested = _QUOTED.sub("_", text[1:-1]), 1
    if "==" in inner or "!=" in inner or "<=" in inner or ">=" in inner:
        return None
    while nested:
        inner, nested = _INNERMOST_BRACKETS.subn("_", inner)
    positional: list[str] = []
    keyword_only: list[str] = []
    required: list[str] = []
    names, by_position_only, takes_more, takes_any = positional, 0, False, None
    for piece in inner.split(","):
        if not (parameter := _PLAIN_PARAMETER.fullmatch(piece)):
            return None
        stars, name, default = parameter.groups()
        if stars == "**":
            takes_any = name
        elif stars:
            names, takes_more = keyword_only, bool(name)
        elif name == "/":
            by_position_only = len(positional)
        elif name:
            names.append(name)
            required += () if default else (name,)
    return Parameters(
        tuple(positional), by_position_only, tuple(keyword_only), frozenset(required), takes_more, takes_any
    )


def _parse(text: str) -> Parameters | None:
    try:
        node = parse(f"def f{text}: pass").body[0]
    except Unparsable:
        return None
    return parameters_of(node.args) if isinstance(node, ast.FunctionDef) else None
