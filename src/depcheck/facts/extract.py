"""Bytes of one file in, facts out."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from depcheck.facts import nomination
from depcheck.facts.later_imports import inner_imports, registry_strings
from depcheck.facts.lazy_imports import lazy_imports
from depcheck.facts.library_loads import may_call_a_loader, may_open
from depcheck.facts.logical_lines import LogicalLines
from depcheck.facts.mentions import Mentions
from depcheck.facts.model import Binding, ModuleFacts, Scope, position, unreadable
from depcheck.facts.outline import Outline
from depcheck.facts.parsing import Function, Unparsable, decode_source, parse, parse_lowered
from depcheck.facts.scopes import ScopeReader, has_own_importer
from depcheck.facts.sieve import mentions, opaque
from depcheck.facts.source_text import SourceText
from depcheck.facts.spelling import spellings_of
from depcheck.facts.summary import Summary
from depcheck.facts.tampering import tampering
from depcheck.facts.uses import UseReader

# Below this size, parsing function bodies too costs next to nothing, and shows syntax errors in them.
_ALWAYS_PARSED_BYTES = 2048
_OLD_SYNTAX = (re.compile(rb"""print +["'\w>]"""), re.compile(rb"""async(?<![\w"']async) *[=,).]"""))


class Depth(IntEnum):
    """How much of a file's own uses is sieved."""

    NONE = 0  # it only provides names
    TOP_LEVEL = 1
    FUNCTIONS = 2


class Reading(NamedTuple):
    """What to read a file as. With the file's bytes, it decides the facts; its depth, only the mentions."""

    module: str
    is_package: bool
    depth: Depth = Depth.FUNCTIONS
    sieve: bool = True  # without it, every function is parsed: slow, and the judge of the sieve

    @property
    def package(self) -> str:
        return self.module if self.is_package else self.module.rpartition(".")[0]


def extract(data: bytes, reading: Reading) -> tuple[ModuleFacts, Mentions]:
    try:
        text = decode_source(data)
        outline, tree, source, is_whole = _parse_skeleton(text, reading.sieve)
        if not is_whole and (
            len(text) < _ALWAYS_PARSED_BYTES or any(sign.search(outline.masked) for sign in _OLD_SYNTAX)
        ):
            parse(text)
        reader = ScopeReader(source, reading.package, outline=outline)
        reader.read(tree.body)
        scope, spellings = reader.scope, spellings_of(reader.scope, reading.module)
        nominees = _Nominees(text, outline, None if reading.sieve and not outline.has_unusual_f_string else tree)
        summary = nominees.summary(nomination.naming_modules(outline))
        imports = inner_imports(summary, outline.is_in_a_function, reading.package, spellings, has_own_importer(scope))
        summary = nominees.summary(nomination.tampering(outline, spellings.targets))
        changes = tampering(summary, reader.calls, spellings, lambda: tree if is_whole else parse(text))
    except Unparsable as problem:
        return unreadable(str(problem)), Mentions()
    except (RecursionError, MemoryError):
        return unreadable("is nested too deeply to be read"), Mentions()
    opens = may_open(data)
    facts = ModuleFacts(
        scope,
        changes,
        imports,
        registry_strings(summary),
        opens_library=opens,
        may_load=opens or may_call_a_loader(data),
        lazy_imports=lazy_imports(tree, reading.package) if b"lazy" in outline.masked else [],
        postpones_annotations=any(step.module == "__future__" and "annotations" in step.names for step in scope.steps),
    )
    if reading.depth and reading.sieve and not outline.has_unusual_f_string:
        return facts, mentions(outline, scope, spellings, reading.depth is Depth.FUNCTIONS)
    return facts, opaque(outline) if reading.depth else Mentions()


class _Nominees:
    """The statements on nominated lines, or else all that the file has."""

    def __init__(self, text: str, outline: Outline, whole: ast.Module | None) -> None:
        self._text, self._outline, self._whole, self._is_whole = text, outline, whole, False
        self._lines: LogicalLines | None = None
        self._summary = Summary()

    def summary(self, lines: list[int]) -> Summary:
        """Of these lines, and of those that were given before."""
        if not self._is_whole and (lines or self._whole):
            self._lines = self._lines or LogicalLines(self._outline)
            statements = None if self._whole else self._lines.parse(lines)
            if statements is None:
                self._summary, self._is_whole = Summary(self._whole or parse(self._text)), True
            for statement in statements or ():
                self._summary.add(statement)
        return self._summary


def top_level_scope(text: str, package: str, evaluates_annotations: bool, sieve: bool) -> Scope:
    outline, tree, source, _ = _parse_skeleton(text, sieve)
    uses = UseReader(source)
    reader = ScopeReader(
        source, package, outline=outline, on_expression=uses.read, evaluates_annotations=evaluates_annotations
    )
    reader.read(tree.body)
    reader.scope.uses = uses.uses
    return reader.scope


def function_scope(node: Function, parsed: str, package: str, evaluates_annotations: bool) -> Scope:
    source = SourceText(parsed.encode("utf-8", "replace"))
    uses, header = UseReader(source), UseReader(source)
    reader = ScopeReader(
        source, package, in_function=True, on_expression=uses.read, evaluates_annotations=evaluates_annotations
    )
    given = node.args
    parameters = [*given.posonlyargs, *given.args, *filter(None, [given.vararg]), *given.kwonlyargs]
    parameters += filter(None, [given.kwarg])
    defaults = dict(zip(given.kwonlyargs, given.kw_defaults, strict=True))
    defaults.update(zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False))
    for parameter in parameters:
        default = None if isinstance(defaults.get(parameter), ast.Constant) else defaults.get(parameter)
        plain = parameter.annotation and parameter not in (given.vararg, given.kwarg)
        annotation = source.code(parameter.annotation if plain else None)
        reader.bind(
            parameter.arg,
            Binding("parameter", position(node.lineno), 0, value=source.code(default), annotation=annotation),
        )
    reader.read(node.body)
    annotations = [*(parameter.annotation for parameter in parameters), node.returns] if evaluates_annotations else []
    for expression in filter(None, [*given.defaults, *given.kw_defaults, *annotations]):
        header.read(expression, 0, {})
    reader.scope.uses, reader.scope.header_uses = uses.uses, header.uses
    return reader.scope


def _parse_skeleton(text: str, cut: bool) -> tuple[Outline, ast.Module, SourceText, bool]:
    """The last tells whether the tree has the bodies of its functions."""
    outline = Outline(text.encode("utf-8", "replace"))
    if cut and not outline.has_unusual_f_string:
        outline.cut_functions()
    if outline.functions:
        with suppress(Unparsable):
            tree, parsed = parse_lowered(outline.skeleton().decode())
            return outline, tree, SourceText(parsed.encode()), False
    tree, parsed = parse_lowered(text)
    source = SourceText(parsed.encode("utf-8", "replace"))
    if outline.has_unusual_f_string:  # the mask cannot tell where such a string ends
        outline = Outline(source.without([node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]))
        outline.has_unusual_f_string = True
    if b"def" in outline.masked:
        outline.take_functions(tree)
    return outline, tree, source, True
