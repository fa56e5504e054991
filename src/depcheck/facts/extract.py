"""Bytes of one file in, facts out."""

from __future__ import annotations

import ast
import re
from enum import IntEnum
from typing import NamedTuple

from depcheck.facts.draft import Draft, Subclass
from depcheck.facts.later_imports import inner_imports, registry_strings
from depcheck.facts.lazy_imports import lazy_imports
from depcheck.facts.library_loads import may_call_a_loader, may_open
from depcheck.facts.model import Binding, ModuleFacts, Scope, Use, position, unreadable
from depcheck.facts.outline import Outline
from depcheck.facts.parsing import Unparsable, decode_source, parse, parse_lowered, parse_native, parse_statement
from depcheck.facts.scopes import ScopeReader
from depcheck.facts.source_text import SourceText
from depcheck.facts.spelling import Spellings, spellings_of
from depcheck.facts.tampering import tampering
from depcheck.facts.uses import UseReader

# Below this size, parsing function bodies too costs next to nothing, and shows syntax errors in them.
_ALWAYS_PARSED_BYTES = 2048
_OLD_SYNTAX = (re.compile(rb"""print +["'\w>]"""), re.compile(rb"""async(?<![\w"']async) *[=,).]"""))

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Depth(IntEnum):
    """How much of a file's own uses is sieved."""

    NONE = 0  # it only provides names
    TOP_LEVEL = 1
    FUNCTIONS = 2


class Reading(NamedTuple):
    """What to read a file as. With the file's bytes, it decides the facts; its depth, only the draft."""

    module: str
    is_package: bool
    depth: Depth = Depth.FUNCTIONS

    @property
    def package(self) -> str:
        return self.module if self.is_package else self.module.rpartition(".")[0]


def extract(data: bytes, reading: Reading, *, cut: bool = True) -> tuple[ModuleFacts, Draft | None]:
    """With `cut=False` the whole file goes through the parser: slower, and the judge of the fast path."""
    try:
        text = decode_source(data)
        outline, tree, source = _parse_skeleton(text, cut)
        if outline.functions and (
            len(text) < _ALWAYS_PARSED_BYTES or any(sign.search(outline.masked) for sign in _OLD_SYNTAX)
        ):
            parse(text)
        reader = ScopeReader(source, reading.package, outline=outline)
        reader.read(tree.body)
    except Unparsable as problem:
        return unreadable(str(problem)), None
    except (RecursionError, MemoryError):
        return unreadable("is nested too deeply to be read"), None
    spellings = spellings_of(reader.scope, reading.module)
    imports = inner_imports(outline, reading.package, spellings)
    opens = may_open(data)
    facts = ModuleFacts(
        reader.scope,
        tampering(outline.masked, outline.source, reader.scope, spellings),
        imports,
        registry_strings(outline),
        opens_library=opens,
        may_load=opens or may_call_a_loader(data),
        lazy_imports=lazy_imports(tree, reading.package) if b"lazy" in outline.masked else [],
    )
    return facts, _draft(outline, reader, spellings, reading.depth) if reading.depth else None


def _draft(outline: Outline, reader: ScopeReader, spellings: Spellings, depth: Depth) -> Draft:
    bound, is_deep = list(reader.scope.bindings), depth is Depth.FUNCTIONS
    subclasses = [
        Subclass(name, binding.line, binding.end, list(members))
        for name, binding, members in reader.classes
        if is_deep and binding.text not in ("", "object")
    ]
    return Draft(outline.masked, outline.functions, spellings, bound, subclasses, is_deep, outline.has_unusual_f_string)


def top_level_uses(text: str, package: str, eager: bool) -> list[Use]:
    """The uses outside functions. Their blocks have the same numbers as in the module's facts."""
    outline, tree, source = _parse_skeleton(text, cut=True)
    uses = UseReader(source)
    reader = ScopeReader(source, package, outline=outline, on_expression=uses.read, evaluates_annotations=eager)
    reader.read(tree.body)
    return uses.uses


def postpones_annotations(text: str) -> bool:
    start = text.find("from __future__")
    while start >= 0:
        statement = text[start : start + 300]
        if "annotations" in statement.partition(")" if "(" in statement.partition("\n")[0] else "\n")[0]:
            return True
        start = text.find("from __future__", start + 1)
    return False


def parse_function(lines: list[str], binding: Binding) -> tuple[Function, str]:
    """One function out of its file's lines, and the text that the tree's positions refer to."""
    node, parsed = parse_statement("\n".join(lines[binding.line - 1 : binding.end]), binding.line)
    if not isinstance(node, Function):
        raise Unparsable(f"has no function at line {binding.line}")
    return node, parsed


def function_scope(node: Function, parsed: str, package: str, evaluates_annotations: bool) -> Scope:
    source = SourceText(parsed.encode("utf-8", "replace"))
    uses, header = UseReader(source), UseReader(source)
    reader = ScopeReader(
        source, package, in_function=True, on_expression=uses.read, evaluates_annotations=evaluates_annotations
    )
    given = node.args
    parameters = [*given.posonlyargs, *given.args, *filter(None, [given.vararg]), *given.kwonlyargs]
    parameters += filter(None, [given.kwarg])
    for parameter in parameters:
        plain = parameter.annotation and parameter not in (given.vararg, given.kwarg)
        annotation = source.of(parameter.annotation) if plain and parameter.annotation else ""
        reader.bind(parameter.arg, Binding("parameter", position(node.lineno), 0, "", annotation))
    reader.read(node.body)
    annotations = [*(parameter.annotation for parameter in parameters), node.returns] if evaluates_annotations else []
    for expression in filter(None, [*given.defaults, *given.kw_defaults, *annotations]):
        header.read(expression, 0, {})
    reader.scope.uses, reader.scope.header_uses = uses.uses, header.uses
    return reader.scope


def _parse_skeleton(text: str, cut: bool) -> tuple[Outline, ast.Module, SourceText]:
    outline = Outline(text.encode("utf-8", "replace"))
    if cut and not outline.has_unusual_f_string:
        outline.cut_functions()
    if outline.functions:
        skeleton = outline.skeleton()
        try:
            return outline, parse_native(skeleton.decode()), SourceText(skeleton)
        except Unparsable:
            pass
    tree, parsed = parse_lowered(text)
    source = SourceText(parsed.encode("utf-8", "replace"))
    if outline.has_unusual_f_string:  # the mask cannot tell where such a string ends
        outline = Outline(source.without([node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]))
        outline.has_unusual_f_string = True
    if b"def" in outline.masked:
        outline.take_functions(tree)
    return outline, tree, source
