"""What a file's text seems to use, found without parsing its functions.

Nearly every use is sound, and to prove that takes only its name. The few that look wrong are then read precisely.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat

from depcheck.facts.literal_imports import absolute_name, literal_import
from depcheck.facts.model import Binding, Bindings, Mentions, Scope, Shape, Step, position
from depcheck.facts.outline import BALANCED, Outline
from depcheck.facts.parsing import parse_expression
from depcheck.facts.spelling import Spellings, Words, occurrences

_IMPORT = re.compile(rb"import(?<![\w.\"']import)[ \t]*(\([^)]*\)|[ \t](?:[^\n;\\]|\\\n)+)")
_FROM = re.compile(rb"from[ \t]*(\.*)[ \t]*([\w.\x80-\xff]*)[ \t\\\n]*$")
_IMPORTING_CALL = re.compile(rb"(?:import_module|__import__|[Ll]azy\w*)\((?=\s*[\"'])")
_IMPORTING_SIGNS = (re.compile(rb"mport_(?:module|_)\(\s*[\"']"), re.compile(rb"zy\w*\(\s*[\"']"))  # quick to find
_KEYWORD = re.compile(rb"\s*(\w+)\s*=(?!=)")
_LAMBDA_OR_LOOP = re.compile(rb"\blambda\b[^:]*:|\bfor\b.*?\bin\b", re.DOTALL)
_DEMANDING = re.compile(r"(?i)import|require|version|depend")
_INHERITED_CALL = re.compile(rb"s(?:elf|uper\([^()]*\))\.(\w+)\(")
_ANNOTATED = re.compile(
    r"\b(\w+)\s*:\s*([^=:,*/)\s]*(?:[,*/)\s][^=:,*/)\s]*)*?)\s*(?==|,\s*\*{0,2}\w+\s*[:=,)]|,?\s*[*/]|,?\s*\)$)"
)
_ASSIGNED = re.compile(rb"[ \t]+(\w+)(?::[^=\n]+)? *= *$")
_REGISTRY_NAME = rb"[A-Za-z_]\w*(?=[.:])(?:(?:\.\w+)*:[A-Za-z_][\w.]*|(?:\.[A-Za-z_]\w*){2,})"
_REGISTRY_STRINGS = [re.compile(rb"%s(?<![\w.]%s)(%s)%s" % (q, q, _REGISTRY_NAME, q)) for q in (b'"', b"'")]
_ATTRIBUTE = re.compile(rb"(\w+)(\()?")
_VERSION_TEST = re.compile(rb"if [^:]{0,200}(?:ersion|VERSION|_ver\b)|ersion(?:__|\(|\.parse)")
_NAME_LOOP = re.compile(rb"for \w+ in [(\[]?\s*([\w.]+)\s*,\s*[\w.]+[\w.,\s]*[)\]:]")
_DOT, _EQUALS, _BRACKET = b".=("  # `in` finds a number much sooner than a string of one byte
_VERSION_REACH = 500  # bytes of code before a `raise`


def inner_imports(outline: Outline, package: str, spellings: Spellings) -> list[Step]:
    """The imports in functions. Their names join `spellings`."""
    masked, steps = outline.masked, []
    if not outline.functions:
        return []
    first = outline.functions[0].start_offset
    for found in _IMPORT.finditer(masked, first):
        source = _FROM.search(masked, masked.rfind(b"\n", 0, max(found.start() - 40, 0)) + 1, found.start())
        if not outline.function_at(start := (source or found).start()):
            continue
        line = outline.line_at(start)
        listed = found[1].decode("utf-8", "replace").replace("\\", " ").strip("() \t\n").split(",")
        aliases = [(item[0], item[-1]) for item in map(str.split, listed) if item]
        if source:
            module = absolute_name(source[2].decode(), len(source[1]), package)
            steps.append(Step("import", position(line), 0, module, tuple(name for name, _ in aliases)))
            for name, alias in aliases:
                spellings.add(alias, f"{module}.{name}")
        else:
            for name, alias in aliases:
                steps.append(Step("import", position(line), 0, name))
                top = name.partition(".")[0]
                spellings.add(*((top, top) if alias == name else (alias, name)))
    may_import = any(sign.search(masked, first) for sign in _IMPORTING_SIGNS) and b"\ndef import_module(" not in masked
    for found in _IMPORTING_CALL.finditer(masked, first) if may_import else ():
        if outline.function_at(found.start()):
            steps += _literal_import_steps(outline, found, outline.line_at(found.start()), package, spellings)
    return steps


def _literal_import_steps(
    outline: Outline, found: re.Match[bytes], line: int, package: str, spellings: Spellings
) -> Iterator[Step]:
    arguments = BALANCED.match(outline.flat, found.end() - 1)
    call = arguments and parse_expression(outline.masked[found.start() : arguments.end()].decode("utf-8", "replace"))
    if isinstance(call, ast.Call) and (literal := literal_import(call, package)):
        yield Step("lazy" if literal.lazy else "import", position(line), 0, literal.module)
        before = outline.masked[outline.masked.rfind(b"\n", 0, found.start()) + 1 : found.start()]
        if assigned := _ASSIGNED.match(before.removesuffix(b"importlib.")):
            spellings.add(assigned[1].decode(), literal.result)


def mentions(
    outline: Outline,
    scope: Scope,
    classes: list[tuple[str, Binding, Bindings]],
    imports: list[Step],
    spellings: Spellings,
) -> Mentions:
    found, words = Mentions(imports), Words(outline.masked)
    calls: dict[tuple[str, Shape], None] = {}
    receivers: dict[tuple[str, str, Shape | None], None] = {}
    spelt = {
        word: [target.rstrip(".") for target in spellings.spelt_out(word.decode("utf-8", "replace"))]
        for word in words.starting_with({name.encode() for name in spellings.names})
    }
    demanding = {name.encode(): f"{spellings.module}.{name}" for name in scope.bindings if _DEMANDING.search(name)}
    for word, openings in words.calls_of(spelt.keys() | demanding.keys()).items():
        lists = list(filter(None, map(BALANCED.match, repeat(outline.flat), openings)))
        for callee in spelt.get(word, ()):
            _read_calls(outline, word, lists, callee, spellings.is_foreign(callee), calls, receivers)
            if _DEMANDING.search(callee.rpartition(".")[2]):
                found.literal_calls += _literal_calls(outline, lists, callee)
        if word in demanding:
            found.literal_calls += _literal_calls(outline, lists, demanding[word])
    receivers.update(dict.fromkeys(_annotated_uses(outline, spellings)))
    found.chains = sorted({name for word, names in spelt.items() if _DOT in word for name in names})
    found.calls, found.receiver_uses = list(calls), list(receivers)
    found.literal_calls = sorted(set(found.literal_calls))
    found.strings = _registry_strings(outline)
    found.inherited_calls = _inherited_calls(outline, classes)
    found.version_raises = _version_raises(outline)
    found.module_loops = [
        outline.line_at(loop.start()) for loop in _NAME_LOOP.finditer(outline.masked) if spellings.of(loop[1].decode())
    ]
    return found


def _registry_strings(outline: Outline) -> list[tuple[str, int]]:
    """Each with the line where it first stands."""
    found = {string[0]: string for sign in _REGISTRY_STRINGS for string in [*sign.finditer(outline.masked)][::-1]}
    return sorted((string[1].decode(), outline.line_at(string.start())) for string in found.values())


def _read_calls(
    outline: Outline,
    word: bytes,
    argument_lists: list[re.Match[bytes]],
    callee: str,
    is_foreign: bool,
    calls: dict[tuple[str, Shape], None],
    receivers: dict[tuple[str, str, Shape | None], None],
) -> None:
    masked, is_capital = outline.masked, callee.rpartition(".")[2][:1].isupper()
    for arguments in argument_lists:
        # Within a package, only keywords can be handed on to another distribution.
        if is_foreign or is_capital or _EQUALS in arguments[0]:
            calls[callee, _shape(arguments[0])] = None
        if is_foreign and is_capital:
            offset = arguments.start() - len(word)
            if assigned := _ASSIGNED.match(masked, masked.rfind(b"\n", 0, offset) + 1, offset):
                end = next((span.end_offset for span in outline.functions if span.end_offset > offset), offset)
                receivers.update(dict.fromkeys(_receiver_uses(outline, assigned[1], callee, offset, end)))


def _literal_calls(
    outline: Outline, argument_lists: list[re.Match[bytes]], callee: str
) -> Iterator[tuple[str, str, int]]:
    for arguments in argument_lists:
        if arguments[0][1:].lstrip()[:1] in b"\"'" and arguments[0] != b"()":
            text = outline.masked[arguments.start() : arguments.end()].decode("utf-8", "replace")
            yield callee, text, outline.line_at(arguments.start())


@lru_cache(maxsize=4096)
def _shape(arguments: bytes) -> Shape:
    inner = arguments[1:-1]
    if _BRACKET in inner:
        inner = BALANCED.sub(b"_", inner)
    if inner.find(b"lambda") >= 0 or inner.find(b"for ") >= 0:
        inner = _LAMBDA_OR_LOOP.sub(b"_ ", inner)
    positional, keywords, star, double_star = 0, [], False, False
    for argument in inner.split(b","):
        argument = argument.strip()
        if _EQUALS in argument and (keyword := _KEYWORD.match(argument)):
            keywords.append(keyword[1].decode())
        elif argument[:1] == b"*":
            star, double_star = star or argument[1:2] != b"*", double_star or argument[1:2] == b"*"
        elif argument:
            positional += 1
    return Shape(positional, tuple(keywords), star, double_star)


def _inherited_calls(outline: Outline, classes: list[tuple[str, Binding, Bindings]]) -> list[tuple[str, str, Shape]]:
    found: dict[tuple[str, str, Shape], None] = {}
    lines = [span.line for span in outline.functions]
    for name, binding, members in classes:
        methods = outline.functions[bisect_right(lines, binding.line) : bisect_right(lines, binding.end)]
        if not methods or binding.text in ("", "object"):
            continue
        start, end = methods[0].start_offset, methods[-1].end_offset
        for call in _INHERITED_CALL.finditer(outline.masked, start, end):
            method = call[1].decode()
            if call[0][1] == ord("e") and (
                method in members or outline.masked.find(b"self.%s =" % call[1], start, end) >= 0
            ):
                continue
            if arguments := BALANCED.match(outline.flat, call.end() - 1):
                found[name, method, _shape(arguments[0])] = None
    return list(found)


def _annotated_uses(outline: Outline, spellings: Spellings) -> Iterator[tuple[str, str, Shape | None]]:
    type_names = spellings.foreign_type_names
    for span in outline.functions if type_names else ():
        if ":" not in span.parameters or not any(map(span.parameters.__contains__, type_names)):
            continue
        for name, annotation in _ANNOTATED.findall(span.parameters):
            for target in spellings.foreign_types(annotation):
                variable = name.encode()
                yield from _receiver_uses(outline, variable, target, span.start_offset, span.end_offset)
                if "[" in annotation:
                    body = outline.masked[span.start_offset : span.end_offset]
                    for item in re.findall(rb"for (\w+) in (\w+)\b", body):
                        if item[1] == variable:
                            yield from _receiver_uses(outline, item[0], target, span.start_offset, span.end_offset)


def _receiver_uses(
    outline: Outline, variable: bytes, target: str, start: int, end: int
) -> Iterator[tuple[str, str, Shape | None]]:
    for offset in occurrences(outline.masked, variable + b".", start, end):
        if attribute := _ATTRIBUTE.match(outline.masked, offset + len(variable) + 1):
            arguments = BALANCED.match(outline.flat, attribute.end() - 1) if attribute[2] else None
            yield target, attribute[1].decode(), _shape(arguments[0]) if arguments else None


def _version_raises(outline: Outline) -> list[int]:
    masked = outline.masked
    if not outline.functions or not (b"ersion" in masked or b"VERSION" in masked):
        return []
    return [
        outline.line_at(offset)
        for offset in occurrences(masked, b"raise ", outline.functions[0].start_offset)
        if (span := outline.function_at(offset))
        and _VERSION_TEST.search(masked, max(span.start_offset, offset - _VERSION_REACH), offset)
    ]
