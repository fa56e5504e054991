"""The modules that a file names in its functions and in strings, found without parsing either."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from depcheck.facts.literal_imports import absolute_name, literal_import
from depcheck.facts.model import Step, position
from depcheck.facts.outline import BALANCED, Outline
from depcheck.facts.parsing import parse_expression
from depcheck.facts.spelling import ASSIGNED, Spellings

_IMPORT = re.compile(rb"import(?<![\w.\"']import)[ \t]*(\([^)]*\)|[ \t](?:[^\n;\\]|\\\n)+)")
_FROM = re.compile(rb"from[ \t]*(\.*)[ \t]*([\w.\x80-\xff]*)[ \t\\\n]*$")
_IMPORTING_CALL = re.compile(rb"(?:import_module|__import__|[Ll]azy\w*)\((?=\s*[\"'])")
_IMPORTING_SIGNS = (re.compile(rb"mport_(?:module|_)\(\s*[\"']"), re.compile(rb"zy\w*\(\s*[\"']"))  # quick to find
_REGISTRY_NAME = rb"[A-Za-z_]\w*(?=[.:])(?:(?:\.\w+)*:[A-Za-z_][\w.]*|(?:\.[A-Za-z_]\w*){2,})"
_REGISTRY_STRINGS = [re.compile(rb"""%s(?<![\w."']%s)(%s)%s""" % (q, q, _REGISTRY_NAME, q)) for q in (b'"', b"'")]
_JOINED_BEFORE = re.compile(rb"""[+"']([\s\\]*)\Z""")
_JOINED_AFTER = re.compile(rb"""([\s\\]*)(?:[+%.]|[rRfFuU]{0,2}["'])""")
_WIDEST_GAP = 200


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
        if assigned := ASSIGNED.match(before.removesuffix(b"importlib.")):
            spellings.add(assigned[1].decode(), literal.result)


def registry_strings(outline: Outline) -> list[tuple[str, int]]:
    """Each with the line where it first stands."""
    masked, flat = outline.masked, outline.flat
    strings = [string for sign in _REGISTRY_STRINGS for string in sign.finditer(masked)]
    found: dict[bytes, tuple[str, int]] = {}
    start = line = depth = 0
    for string in sorted(strings, key=re.Match.start):
        counted, start = start, string.start()  # counting on from the last one keeps a large registry linear
        line += masked.count(b"\n", counted, start)
        depth += flat.count(b"(", counted, start) - flat.count(b")", counted, start)
        if string[0] not in found and not _is_a_part(masked, string, in_brackets=depth > 0):
            found[string[0]] = string[1].decode(), line
    return sorted(found.values())


def _is_a_part(masked: bytes, string: re.Match[bytes], in_brackets: bool) -> bool:
    """Whether more is joined to a string. Across lines, that takes an open bracket."""
    before = _JOINED_BEFORE.search(masked, max(string.start() - _WIDEST_GAP, 0), string.start())
    gaps = [joined[1] for joined in (before, _JOINED_AFTER.match(masked, string.end())) if joined]
    return any(in_brackets or b"\n" not in gap.replace(b"\\\n", b"") for gap in gaps)
