"""Patterns that say which lines are worth parsing. They may nominate too many, and never too few."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from depcheck.facts.byte_classes import none_of
from depcheck.facts.later_imports import REGISTRY_NAME
from depcheck.facts.outline import BALANCED, Masked

# Each starts with a literal, which the regular expression engine finds quickly.
_IMPORTS = [re.compile(rb"import(?:(?<![\w.\"']import)\b|_module\b|__\b)"), re.compile(rb"(?:azy|AZY)[\w\s.)]*\(")]
_STRINGS = [
    re.compile(rb"""%s(?:%s%s|(?<=[\w.:].)(?:\s|"")*[rRuU]?["'][\w.:])""" % (quote, REGISTRY_NAME.encode(), quote))
    for quote in (b'"', b"'")
]
_TAMPERING = [
    re.compile(rb"global\s"),
    re.compile(rb"setattr\b(?!\(self,)"),
    re.compile(rb"__dict__[\s)]*(?:\[|\.\s*(?:update|setdefault))"),
    re.compile(rb"vars[\s)]*\("),
    re.compile(rb"as(?<=\Was)[\s(]+(?:\w+[\s()]*,[\s(]*)*\w+[\s)]*\."),  # a target may be an attribute
    re.compile(rb"for(?<=\Wfor)[\s(]+(?:\w+[\s()]*,[\s(]*)*\w+[\s)]*\."),
    re.compile(rb"modules[\s)]*(?:\[|\.\s*(?:update|setdefault))"),
    re.compile(rb"sys[\s)]*\.\s*(?:meta_)?path\b"),
    re.compile(rb"addsitedir"),
    re.compile(rb"environ\b(?!\.get\()"),
]
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")  # the parser normalises such names
_DOT_THEN_EQUALS = re.compile(rb"\.%s*=(?!=)(?<![<>!]=)" % none_of(b"=.\n"))
_CLOSED_THEN_EQUALS = re.compile(rb"\)%s*=(?!=)(?<![<>!]=)" % none_of(b"=()\n"))
_WORD = re.compile(rb"\w+")

_KEYWORDS = b"and as assert await case del elif else except for from if import in is lambda match not or raise return"
_AFTER_A_KEYWORD = [rb"(?<=\b%s%%s)" % word for word in (*_KEYWORDS.split(), b"while", b"with", b"yield")]
_LOOSE_DOT = re.compile(rb"\.(?:(?<=\s\.)(?<!from \.)\s*|(?<!\.\.)(?<!from \.)\s+)[A-Za-z_]")
# A bracket that makes no call or index, and one that may do so although it stands apart.
_FREE_BRACKET = re.compile(
    rb"\((?:(?<![\w)]\()|(?<=[defhnrst]\()(?:%s))" % b"|".join(one % rb"\(" for one in _AFTER_A_KEYWORD)
)
_KEYWORD_BEFORE = re.compile(b"|".join(one % b"" for one in _AFTER_A_KEYWORD))
_LONE_OPERAND = re.compile(rb"\(\s*([A-Za-z_][\w.]*)((?:%s[\w.]*)*)\s*\)\s*(\S?)" % BALANCED.pattern)
_NUMBER_BEFORE = re.compile(rb"(?<=\W\d)")
_TARGET_LIST = re.compile(rb"%s *=(?!=)" % BALANCED.pattern)
_SPACE, _WORD_BYTES = frozenset(b" \t\n"), frozenset(b"".join(_WORD.findall(bytes(range(128)))))


def naming_modules(text: Masked) -> list[int]:
    """The lines that may import something in a function, or hold a string that names a module."""
    first = text.functions[0].start_offset if text.functions else len(text.joined)
    imports = (found.start() for sign in _IMPORTS for found in sign.finditer(text.joined, first))
    offsets = [*filter(text.function_at, imports), *_offsets(text, _STRINGS)]
    return text.lines_at([*offsets, *(_offsets(text, [_NOT_ASCII]) if not text.masked.isascii() else ())])


def tampering(text: Masked, imported: Iterable[str]) -> list[int]:
    """The lines that may write into a namespace, or change the import system or the variables."""
    return text.lines_at([*_offsets(text, _TAMPERING), *_stores(text, {name.encode() for name in imported})])


def unusual_layouts(text: Masked, is_known: Callable[[str], bool]) -> Iterator[int]:
    """The offsets where the sieve's patterns, which are written for the usual layout, may miss something."""
    flat, masked = text.flat, text.masked
    yield from _offsets(text, [] if masked.isascii() else [_NOT_ASCII])
    for dot in _offsets(text, [_LOOSE_DOT]):
        end = token_end(flat, dot)
        yield from [dot] if flat[end - 1] in _WORD_BYTES and not _NUMBER_BEFORE.match(flat, end) else ()
    for start in map(re.Match.start, _FREE_BRACKET.finditer(flat)):
        end = token_end(flat, start)
        is_apart = end < start and flat[end - 1] in _WORD_BYTES and not _KEYWORD_BEFORE.match(flat, end)
        if is_apart and not _TARGET_LIST.match(flat, start):  # `f (x)`
            yield start
        elif masked[start] == ord("(") and (operand := _LONE_OPERAND.match(flat, start)):
            name, is_call, following = operand.groups()
            is_value = flat[end - 1] in b"=,(" and is_known(name.partition(b".")[0].decode())
            is_kept = is_value and (not is_call or name.rpartition(b".")[2][:1].isupper())
            is_looped = not is_call and flat.endswith((b"in", b"for"), 0, end)
            goes_on = following and (
                following in b".(=:" or (following == b")" and flat[end - 2 : end] in (b" (", b"((", b"\n("))
            )
            yield from [start] if is_kept or is_looped or goes_on else ()


def token_end(flat: bytes, offset: int) -> int:
    """Of the last token before an offset."""
    while flat[offset - 1] in _SPACE and offset > 1:
        offset -= 1
    return offset


def _offsets(text: Masked, signs: list[re.Pattern[bytes]]) -> list[int]:
    return [found.start() for sign in signs for found in sign.finditer(text.joined)]


def _stores(text: Masked, imported: set[bytes]) -> Iterator[int]:
    """Each `=` outside brackets that has an imported name and a dot before it, or a target of several lines."""
    flat, offsets, last = text.flat, [], 0
    for found in _DOT_THEN_EQUALS.finditer(flat):
        line, last = flat.rfind(b"\n", last, found.start()) + 1 or last, found.end()
        offsets += [last] if not imported.isdisjoint(_WORD.findall(flat, line, last)) else []
    last = 0
    for found in _CLOSED_THEN_EQUALS.finditer(flat):
        line, last = flat.rfind(b"\n", last, found.start()) + 1 or last, found.end()
        offsets += [last] if flat.count(b"(", line, last) < flat.count(b")", line, last) else []
    depth = 0
    for done, offset in pairwise([0, *sorted(offsets)]):
        depth += flat.count(b"(", done, offset) - flat.count(b")", done, offset)
        yield from [offset] if depth <= 0 else ()
