"""Where a file uses syntax that some Python 3 does not have."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from depcheck import limits
from depcheck.facts.features import Feature, Occurrence, needs_new_tokenizer
from depcheck.facts.parsing import Unparsable, parse_native
from depcheck.facts.source_text import SourceText

_BY_NODE = {
    "NamedExpr": Feature.WALRUS,
    "Match": Feature.MATCH,
    "TryStar": Feature.EXCEPT_STAR,
    "TypeAlias": Feature.TYPE_STATEMENT,
    "TemplateStr": Feature.TEMPLATE_STRING,
}


class Outdated(NamedTuple):
    line: int
    symbol: str
    description: str


_OUTDATED = (
    ((3, 0), "print", "the `print` statement of Python 2", re.compile(r"""^[^#]*?(^|:)\s*print +(["'\w]|>>)""")),
    ((3, 0), "exec", "the `exec` statement of Python 2", re.compile(r"""^\s*exec +["'\w]""")),
    ((3, 7), "async", "`async` as a name", re.compile(r"\.async\b|\basync *[=,().:]|\bimport +async\b")),
)


def outdated_syntax(text: str, python: tuple[int, int]) -> Outdated | None:
    """For a file that does not parse: whether the line at fault was sound in an older Python."""
    try:
        parse_native(text[: limits.LOWERED_SOURCE_BYTES])
    except Unparsable as problem:
        written = "".join(text.split("\n", problem.line)[problem.line - 1 : problem.line])[:1000]
        for since, symbol, description, pattern in _OUTDATED:
            if python >= since and pattern.search(written):
                return Outdated(problem.line, symbol, description)
    return None


def first_too_new(text: str, python: tuple[int, int]) -> Occurrence | None:
    """Raises Unparsable for a file that no Python 3 can parse."""
    found: list[Occurrence] = []
    try:
        tree = parse_native(text)
        if sys.version_info[:2] <= python:
            return None
    except Unparsable:
        from depcheck.facts.lowering import lower

        text, found, _ = lower(text)
        tree = parse_native(text)
    source = SourceText(text.encode("utf-8", "replace"))
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        found += [Occurrence(getattr(node, "lineno", 1), feature) for feature in _features(node, source)]
        if not isinstance(node, ast.JoinedStr):
            pending += ast.iter_child_nodes(node)
    too_new = [occurrence for occurrence in found if occurrence.feature.since > python]
    return min(too_new, key=lambda occurrence: occurrence.line, default=None)


def _features(node: ast.AST, source: SourceText) -> Iterator[Feature]:
    if feature := _BY_NODE.get(type(node).__name__):
        yield feature
    if parameters := getattr(node, "type_params", None):
        defaults = any(getattr(parameter, "default_value", None) for parameter in parameters)
        yield Feature.TYPE_DEFAULTS if defaults else Feature.TYPE_PARAMETERS
    if getattr(node, "is_lazy", 0):
        yield Feature.LAZY_IMPORT
    match node:
        case ast.ListComp(ast.Starred()) | ast.SetComp(ast.Starred()) | ast.GeneratorExp(ast.Starred()):
            yield Feature.UNPACKING_COMPREHENSION
        case ast.DictComp() if not node.value:
            yield Feature.UNPACKING_COMPREHENSION
        case ast.MatchValue(ast.UnaryOp(ast.UAdd())):
            yield Feature.PLUS_PATTERN
        case ast.ImportFrom(module="__future__") if any(alias.name == "annotations" for alias in node.names):
            yield Feature.FUTURE_ANNOTATIONS
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() if node.args.posonlyargs:
            yield Feature.POSITIONAL_ONLY
        case ast.arg(annotation=ast.Starred()):
            yield Feature.STAR_INDEX
        case ast.Subscript(slice=ast.Tuple(elts=items) as index) if not _has_own_parentheses(index, source):
            if any(isinstance(item, ast.Starred) for item in items):
                yield Feature.STAR_INDEX
        case ast.ExceptHandler(type=ast.Tuple() as caught) if not _has_own_parentheses(caught, source):
            yield Feature.BARE_EXCEPT_LIST
        case ast.With() | ast.AsyncWith() if (last := node.items[-1].optional_vars) is not None:
            after = source.between(last.end_lineno or 0, last.end_col_offset or 0, node.body[0].lineno, 10_000)
            if re.match(r"(\s|,|#.*\n)*\)\s*:", after) and not isinstance(last, ast.Tuple | ast.List):
                yield Feature.PARENTHESISED_WITH
        case ast.JoinedStr():
            yield from _f_string_features(source.of(node))


def _has_own_parentheses(node: ast.Tuple, source: SourceText) -> bool:
    return source.of(node).startswith("(")


def _f_string_features(written: str) -> Iterator[Feature]:
    if re.search(r"(?<!\{)\{[\w.]+ *= *[}!:]", written) and written[:1] in "fF":
        yield Feature.F_STRING_EQUALS
    if sys.version_info >= (3, 12):
        yield from (Feature.NESTED_F_STRING for literal in _f_strings(written) if needs_new_tokenizer(literal))


def _f_strings(written: str) -> Iterator[str]:
    """The text from the start of each f-string in an implicit concatenation."""
    import io
    import tokenize

    text = f"({written})"
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if tokenize.tok_name[token.type] == "FSTRING_START":
            row, column = token.start
            yield "\n".join([lines[row - 1][column:], *lines[row:]])
