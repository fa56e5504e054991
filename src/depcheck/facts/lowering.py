"""Rewrite syntax that is newer than the running Python into older syntax on the same lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import libcst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from depcheck import limits
from depcheck.facts.features import Feature, Occurrence, needs_new_tokenizer
from depcheck.facts.outline import deepest_nesting

# Stand-ins for what cannot be rewritten. They name nothing, and the interpreter takes their values as unknown.
_UNKNOWN = "0 @ 0"


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class Lowered(NamedTuple):
    text: str
    rewritten: list[Occurrence]
    laziness: list[bool]  # for each import statement, in order, whether it was written `lazy`


def lower(text: str) -> Lowered:
    """Nothing changes when libcst cannot parse the text either."""
    # libcst's native parser recurses without a check, and would take the process down.
    if deepest_nesting(text) > limits.LOWERED_NESTING:
        return Lowered(text, [], [])
    try:
        lowering = _Lowering(text)
        MetadataWrapper(libcst.parse_module(text), unsafe_skip_copy=True).visit(lowering)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, RecursionError, ValueError):
        return Lowered(text, [], [])
    except KeyError:  # what a RecursionError turns into as libcst unwinds from a block
        return Lowered(text, [], [])
    pieces, done = [], 0
    for edit in sorted(lowering.edits, key=lambda edit: (edit.start, -edit.end)):  # outermost first
        if edit.start >= done:
            pieces += [text[done : edit.start], edit.text]
            done = edit.end
    return Lowered("".join([*pieces, text[done:]]), lowering.found, lowering.laziness)


def is_refused(text: str) -> bool:
    """Whether libcst, which knows the syntax of every Python 3, finds a syntax error."""
    try:
        if deepest_nesting(text) <= limits.LOWERED_NESTING:
            libcst.parse_module(text)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError):
        return True
    except (RecursionError, ValueError, KeyError):
        pass
    return False


def _fields(parts: Iterable[libcst.CSTNode]) -> Iterator[libcst.CSTNode]:
    for part in parts:
        if expression := getattr(part, "expression", None):
            yield expression
            yield from _fields(getattr(part, "format_spec", None) or ())


class _Lowering(libcst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str) -> None:
        self.text = text
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self.edits: list[_Edit] = []
        self.found: list[Occurrence] = []
        self.laziness: list[bool] = []
        self._string_parts: set[libcst.CSTNode] = set()

    def on_visit(self, node: libcst.CSTNode) -> bool:
        if isinstance(node, libcst.TypeParameters):
            defaults = any(parameter.default for parameter in node.params)
            self._replace(node, "", Feature.TYPE_DEFAULTS if defaults else Feature.TYPE_PARAMETERS)
            return False
        if isinstance(node, libcst.BaseString) and node not in self._string_parts:
            self._lower_string(node)
        if isinstance(node, libcst.TypeAlias):
            start = self._span(node)[0]
            self._edit(node, _Edit(start, self._span(node.name)[0], ""), Feature.TYPE_STATEMENT)
            self._replace(node.value, _UNKNOWN, Feature.TYPE_STATEMENT)  # an alias does not evaluate its value
        elif isinstance(node, libcst.ExceptStarHandler):
            self._replace_star(node, " ", Feature.EXCEPT_STAR)
        elif isinstance(node, libcst.Index) and node.star:
            self._replace_star(node, "0 @ ", Feature.STAR_INDEX)  # keeps the uses, and leaves the key unknown
        elif isinstance(node, libcst.Annotation) and isinstance(node.annotation, libcst.StarredElement):
            self._replace_star(node.annotation, " ", Feature.STAR_INDEX)
        elif isinstance(node, libcst.Import | libcst.ImportFrom):
            self.laziness.append(False)
        elif isinstance(node, libcst.LazyImport | libcst.LazyImportFrom):
            self.laziness.append(True)
            start = self._span(node)[0]
            end = self.text.index("import" if isinstance(node, libcst.LazyImport) else "from", start)
            self._edit(node, _Edit(start, end, "\\\n" * self.text.count("\n", start, end)), Feature.LAZY_IMPORT)
        elif isinstance(node, libcst.BaseSimpleComp) and isinstance(node.elt, libcst.StarredElement):
            self._replace_star(node.elt, "0 @ ", Feature.UNPACKING_COMPREHENSION)
        elif isinstance(node, libcst.StarredDictComp):
            star = self.text.index("**", self._span(node)[0])
            self._edit(node, _Edit(star, star + 2, f"{_UNKNOWN}: "), Feature.UNPACKING_COMPREHENSION)
        elif isinstance(node, libcst.MatchValue) and self.text[plus := self._span(node.value)[0]] == "+":
            self._edit(node, _Edit(plus, plus + 1, ""), Feature.PLUS_PATTERN)
        if isinstance(node, libcst.ExceptHandler | libcst.ExceptStarHandler):
            self._parenthesise(node.type)
        return True

    def _lower_string(self, node: libcst.BaseString) -> None:
        """The fields stay where they are, as the items of a list, so that what they use is still seen."""
        parts = [node]
        while isinstance(joined := parts[-1], libcst.ConcatenatedString):
            parts[-1:] = joined.left, joined.right
            self._string_parts.update(parts[-2:])
        f_strings = (self.text[slice(*self._span(part))] for part in parts if isinstance(part, libcst.FormattedString))
        is_template = any(type(part).__name__ == "TemplatedString" for part in parts)
        if not is_template and not any(map(needs_new_tokenizer, f_strings)):
            return
        (done, end), text = self._span(node), f"({_UNKNOWN} @ [(0"
        fields = [self._span(field) for part in parts for field in _fields(getattr(part, "parts", ()))]
        for (start, stop), after in [*((span, "), (") for span in fields), ((end, end), ")])")]:
            self.edits.append(
                _Edit(done, start, text + after[:-1] + "\n" * self.text.count("\n", done, start) + after[-1])
            )
            done, text = stop, ""
        feature = Feature.TEMPLATE_STRING if is_template else Feature.NESTED_F_STRING
        self.found.append(Occurrence(self._range(node).start.line, feature))

    def _parenthesise(self, caught: libcst.BaseExpression | None) -> None:
        if isinstance(caught, libcst.Tuple) and not caught.lpar:
            start, end = self._span(caught)
            self._edit(caught, _Edit(start, end, f"({self.text[start:end]})"), Feature.BARE_EXCEPT_LIST)

    def _replace_star(self, node: libcst.CSTNode, text: str, feature: Feature) -> None:
        star = self.text.index("*", self._span(node)[0])
        self._edit(node, _Edit(star, star + 1, text), feature)

    def _replace(self, node: libcst.CSTNode, text: str, feature: Feature) -> None:
        start, end = self._span(node)
        self._edit(node, _Edit(start, end, " \\\n" * self.text.count("\n", start, end) + text), feature)

    def _edit(self, node: libcst.CSTNode, edit: _Edit, feature: Feature) -> None:
        self.edits.append(edit)
        self.found.append(Occurrence(self._range(node).start.line, feature))

    def _range(self, node: libcst.CSTNode) -> CodeRange:
        found = self.get_metadata(PositionProvider, node)
        assert isinstance(found, CodeRange)
        return found

    def _span(self, node: libcst.CSTNode) -> tuple[int, int]:
        found = self._range(node)
        return (
            self.line_starts[found.start.line - 1] + found.start.column,
            self.line_starts[found.end.line - 1] + found.end.column,
        )
