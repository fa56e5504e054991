"""What a file's text seems to use, found without parsing its functions.

Nearly every use is sound, and to prove that takes only its name. The few that look wrong are then read precisely.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from depcheck.facts.code import Code
from depcheck.facts.features import Feature, newest_sign
from depcheck.facts.mentions import DEMANDING, VERSION_WORD, Mentions
from depcheck.facts.model import Scope, Shape
from depcheck.facts.nomination import unusual_layouts
from depcheck.facts.outline import BALANCED, Masked, Outline, Span
from depcheck.facts.spelling import Spellings, Words, starting_with

_KEYWORD = re.compile(rb"\s*(\w+)\s*=(?!=)")
_LAMBDA_OR_LOOP = re.compile(rb"\blambda\b[^:]*:|\bfor\b.*?\bin\b", re.DOTALL)
_INHERITED_CALL = re.compile(rb"s(?:elf|uper\([^()]*\)\s*)\.\s*(\w+)\s*\(")
_ATTRIBUTE = re.compile(rb"\s*\.\s*(\w+)\s*(\()?")
_ALIAS = re.compile(rb"=(?<![=!<>]=)\s*([A-Za-z_][\w.]*)[ \t]*(?:[\n;]|\Z)|:=\s*([A-Za-z_][\w.]*)")
_TARGETS = re.compile(rb"(?<![\w.])(\w+)\s*(?=[:=])")
_LONGEST_TARGETS = 1000
_NAME_LOOP = re.compile(rb"for\s+\w+\s+in\s*(?:\(\s*([\w.,\s]+)\)|([\w.]+\s*,[\w.,\s]*):)")
_VERSION_WORD = re.compile(VERSION_WORD.pattern.encode())
_INNER_SUBCLASS = re.compile(rb"class(?<=[ \t]class)\s+\w+\s*[(\[]")
_SUBCLASS = re.compile(rb"class\s+\w+\s*\(")
_FREE_NAME = re.compile(rb"(?!self\.)[A-Za-z_]\w*(?:\.\w+)*")
_DEFINED = re.compile(rb"def\s+(\w+)")
_DOT, _EQUALS, _BRACKET = b".=("  # `in` finds a number much sooner than a string of one byte


def mentions(outline: Outline, scope: Scope, spellings: Spellings, with_functions: bool) -> Mentions:
    text = outline if with_functions else Masked(outline.without_bodies(), [])
    found = _Sieve(text, outline.functions, scope, spellings).run()
    found.version_raises = [span.line for span in _raising_after_a_version(outline)]
    found.newest_syntax = newest_sign(outline)
    return found


def opaque(outline: Outline) -> Mentions:
    """For a file of which the sieve can vouch for no part."""
    every = [span.line for span in outline.functions]
    newest = max(newest_sign(outline), Feature.NESTED_F_STRING.since if outline.has_unusual_f_string else (3, 0))
    return Mentions(version_raises=every, unusual=[0, *every], newest_syntax=newest)


class _Sieve:
    def __init__(self, text: Masked, functions: list[Span], scope: Scope, spellings: Spellings) -> None:
        self._text, self._functions, self._scope, self._spellings = text, functions, scope, spellings
        self._calls: dict[tuple[str, str, Shape], None] = {}
        self._receivers: dict[tuple[str, str, Shape | None], None] = {}
        self._literal_calls: dict[tuple[str, Code, int], None] = {}
        self._unusual: list[int] = []

    def run(self) -> Mentions:
        text, spellings, words = self._text, self._spellings, Words(self._text.joined)
        has_stars, every_word = any(not self._scope.blocks[star.block].inert for star in self._scope.stars), words.all()
        self._unusual += _add_local_aliases(text, spellings)
        self._unusual += unusual_layouts(text, lambda name: has_stars or name in spellings.targets)
        spelt = {
            word: [target.rstrip(".") for target in spellings.spelt_out(word.decode("utf-8", "replace"))]
            for word in starting_with(every_word, {name.encode() for name in spellings.targets})
        }
        if has_stars:  # any other name may come from them
            free = every_word - spelt.keys()
            spelt |= {word: [f".{word.decode('utf-8', 'replace')}"] for word in free if _FREE_NAME.fullmatch(word)}
        chains = sorted({name for word, names in spelt.items() if _DOT in word for name in names})
        own = {name.encode(): [f"{spellings.module}.{name}"] for name in self._scope.bindings}
        for word, brackets in words.calls_of(spelt.keys() | own.keys()).items():
            # A header is no call. To look each one up would walk a chain of star imports once for every module in it.
            openings = [at for at in brackets if not text.joined.endswith(b"def " + word, 0, at)]
            lists = [BALANCED.match(text.flat, opening) for opening in openings]
            self._unusual += [opening for opening, found in zip(openings, lists, strict=True) if not found]
            for callee in spelt.get(word) or own[word]:
                self._read_calls(word, list(filter(None, lists)), callee, is_spelt=word in spelt)
        self._unusual += self._loops_over_names()
        self._unusual += filter(text.function_at, map(re.Match.start, _INNER_SUBCLASS.finditer(text.joined)))
        inherited = list(_inherited_calls(text)) if _SUBCLASS.search(text.flat) else []
        calls, receivers, literal = list(self._calls), list(self._receivers), list(self._literal_calls)
        return Mentions(chains, calls, inherited, receivers, literal, unusual=self._unusual_functions())

    def _unusual_functions(self) -> list[int]:
        text, spans = self._text, self._functions
        found = set()
        for line in text.lines_at(self._unusual):
            index = bisect_right(spans, line, key=lambda span: span.line)
            found.add(spans[index - 1].line if index and line <= spans[index - 1].end else 0)
        return sorted(found)

    def _read_calls(self, word: bytes, argument_lists: list[re.Match[bytes]], callee: str, is_spelt: bool) -> None:
        text, last = self._text, callee.rpartition(".")[2]
        written, is_foreign = word.rpartition(b".")[2].decode("utf-8", "replace"), self._spellings.is_foreign(callee)
        is_capital, is_demanding = last[:1].isupper(), DEMANDING.search(written)
        for arguments in argument_lists:
            span = text.function_at(arguments.start()) if is_demanding or not is_spelt else None
            if is_spelt or not span:  # a call of the file's own plain function matters only as it loads
                self._calls[written, callee, _shape(arguments[0])] = None
            if is_demanding and span and arguments[0][1:].lstrip(b" \t\n(rRuU")[:1] in (b'"', b"'"):
                call = "f" + text.joined[arguments.start() : arguments.end()].decode("utf-8", "replace")
                self._literal_calls[callee, Code("", "f", call), span.line] = None
            if is_foreign and is_capital:
                self._read_attribute(callee, arguments.end())

    def _read_attribute(self, target: str, dot: int) -> None:
        if attribute := _ATTRIBUTE.match(self._text.joined, dot):
            arguments = BALANCED.match(self._text.flat, attribute.end() - 1) if attribute[2] else None
            self._receivers[target, attribute[1].decode(), _shape(arguments[0]) if arguments else None] = None

    def _loops_over_names(self) -> Iterator[int]:
        for loop in _NAME_LOOP.finditer(self._text.flat):
            if any(self._spellings.spelt_out(name.strip().decode()) for name in (loop[1] or loop[2]).split(b",")):
                yield loop.start()


def _add_local_aliases(text: Masked, spellings: Spellings) -> Iterator[int]:
    """It gives the offsets of those for which there is no room."""
    for found in _ALIAS.finditer(text.joined, text.functions[0].start_offset) if text.functions else ():
        targets = spellings.spelt_out((found[1] or found[2]).decode())
        if targets and text.function_at(found.start()):
            for name in _targets_before(text, found.start(found.lastindex or 0)):
                if not all(spellings.add(name.decode(), target) for target in targets):
                    yield found.start()


def _targets_before(text: Masked, value: int) -> list[bytes]:
    """The names that a value may be assigned to."""
    line = text.joined.rfind(b"\n", max(value - _LONGEST_TARGETS, 0), value) + 1
    before = text.joined[line or max(value - _LONGEST_TARGETS, 0) : value].rstrip()
    return _TARGETS.findall(before) if before.endswith(b"=") else []


@lru_cache(maxsize=4096)
def _shape(arguments: bytes) -> Shape:
    inner = arguments[1:-1]
    if _BRACKET in inner:
        inner = BALANCED.sub(b"_", inner)
    if inner.find(b"lambda") >= 0 or inner.find(b"for") >= 0:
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


def _inherited_calls(text: Masked) -> Iterator[tuple[int, str, Shape]]:
    """Each once for a class."""
    defined, done = set(_DEFINED.findall(text.flat)), 0
    seen: set[tuple[str, Shape]] = set()
    for call in _INHERITED_CALL.finditer(text.flat):
        is_own = call[1] in defined and call[0].startswith(b"self")
        if not is_own and (span := text.function_at(call.start())):
            seen = set() if text.flat.find(b"class", done, span.start_offset) >= 0 else seen
            arguments, done = BALANCED.match(text.flat, call.end() - 1), span.end_offset
            if arguments and (found := (call[1].decode(), _shape(arguments[0]))) not in seen:
                seen.add(found)
                yield span.line, *found


def _raising_after_a_version(text: Masked) -> Iterator[Span]:
    offset = 0
    while text.functions and (word := _VERSION_WORD.search(text.masked, offset)):
        span = text.function_at(word.start())
        offset = span.end_offset if span else word.end()
        if span and text.masked.find(b"raise", word.end(), offset) >= 0:
            yield span
