"""One file's text, and the only way to ask about it.

A search of the text nominates the statements that may spell a word. Those are parsed, and their trees answer.
"""

from __future__ import annotations

import ast
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from depcheck import limits
from depcheck.facts.extract import function_scope, top_level_scope
from depcheck.facts.features import Occurrence
from depcheck.facts.logical_lines import LogicalLines
from depcheck.facts.model import Binding, Scope
from depcheck.facts.outline import Outline
from depcheck.facts.parsing import Function, Unparsable, decode_source, parse, parse_lowered, parse_statement
from depcheck.facts.summary import Index, Summary, string_of
from depcheck.facts.syntax import Outdated, first_too_new, outdated_syntax
from depcheck.trees.base import Tree

# Where one string goes on in the next, or an escape stands for a letter. A word there is not in the text.
_GOES_ON = r"""(?<=[\w.:/-]["'])["']{0,2}(?:[\s\\]|#[^\n]*\n)*[rRuUfF]{0,2}["']{1,3}(?=[\w.:/-])"""
_JOINT = f"""["']{_GOES_ON}"""
_JOINTS = re.compile(rf"{_JOINT}[\w.:/-]+(?:{_JOINT}[\w.:/-]+)*")
# A pattern for each first character, since the regular expression engine finds a fixed one several times as fast.
_SEAMS = tuple(map(re.compile, (f'"{_GOES_ON}', f"'{_GOES_ON}", r"\\(?:x|u00)[4-7]")))
_SEAMS_IN_BYTES = tuple(re.compile(seam.pattern.encode()) for seam in _SEAMS)
_HOLDS_NO_USE = re.compile(r"\s*(?:(?:from [\w.]+ )?import [\w., ]+(?:#.*)?|#[^{]*)")
_GAP = r"(?:[\s\\)]|#[^\n]*\n)*"  # what may stand between two tokens
_STARTS_A_WORD, _ENDS_A_WORD = re.compile(r"(?<!\w)"), re.compile(r"(?!\w)")
_FOLLOWS_A_WORD = re.compile(r"(?<=[^.\s] )")
_CHAIN = re.compile(rf"(?:{_GAP}\.{_GAP}\w+)+")
_ASSIGNED = re.compile(rf"{_GAP}(?:=(?!=)|:)")
_DEFINED = re.compile(r"\s*[(\[\\]")
_NAMES_ONLY = re.sub(rb"\W", b" ", bytes(range(256)))
_SHORT_TAIL_BYTES = 8192


class SourceFile(Index):
    """With `sieve=False`, the whole file is parsed at the first question."""

    def __init__(self, text: str, *, sieve: bool = True) -> None:
        super().__init__()
        self._text, self._sieve = text, sieve
        self._asked: set[str] = set()
        self._has_all = False

    @classmethod
    def of(cls, data: bytes, *, sieve: bool = True) -> SourceFile:
        """Empty for bytes that are no source."""
        try:
            return cls(decode_source(data), sieve=sieve)
        except Unparsable:
            return cls("")

    def spelling(self, word: str) -> list[ast.AST]:
        self._parse(self._seams)
        self._look_for(word)
        return sorted(super().spelling(word), key=_place)

    def named(self, name: str) -> list[ast.AST]:
        self._look_for(name)
        return sorted(super().named(name), key=_place)

    def attributes(self, name: str) -> list[ast.Attribute]:
        """Each `something.name`. A word such as `forward` also stands in much prose, which is then not parsed."""
        text = self._searched
        starts = (start for start, _ in _spans_of(text, name))
        self._parse(self._lines_at(start for start in starts if not _FOLLOWS_A_WORD.match(text, start)))
        return sorted((node for node in super().named(name) if isinstance(node, ast.Attribute)), key=_place)

    def strings_with(self, word: str) -> list[str]:
        """Those that hold it as a whole word."""
        self.spelling(word)
        found = (nodes for text, nodes in self._by_word.items() if word in text and _has_whole(text, word))
        return sorted({text for nodes in found for node in nodes if (text := string_of(node))})

    def f_strings_with(self, *words: str) -> list[ast.JoinedStr]:
        """Those that have one of these words, in a field or in their text."""
        texts = (text for word in words for text in (word, *self.strings_with(word)))
        parents = (self.parent(node) for text in texts for node in self._by_word.get(text, ()))
        wholes = (self.parent(node) if isinstance(node, ast.FormattedValue) else node for node in parents)
        return list(dict.fromkeys(node for node in wholes if isinstance(node, ast.JoinedStr)))

    def has_word(self, word: str) -> bool:
        """As a name, or anywhere within a string."""
        return self.mentions(word) or bool(self.strings_with(word))

    def lines_with(self, *words: str, is_bare: bool = False) -> list[int]:
        """In order. They hold every use of these names, and perhaps more; with `is_bare`, each that no dot follows."""
        if not self._sieve:
            nodes = (node for word in words for node in self.named(word))
            return sorted({getattr(node, "lineno", 1) for node in nodes})
        lines = {line for word in words for line in self._lines_of(word, is_bare)}
        return sorted(line for line in lines if not _HOLDS_NO_USE.fullmatch(self._lines[line - 1]))

    def chains_from(self, word: str) -> set[str]:
        """Nominates what may follow a name by dots, in code or in a string: `.b.c` for `a.b.c`."""
        text = self._searched
        found = (chain[0] for _, end in _spans_of(text, word) if (chain := _CHAIN.match(text, end)))
        return {re.sub(_GAP, "", chain) for chain in set(found)}

    def lines_binding(self, word: str) -> list[int]:
        """As `lines_with`, but they hold only each `word = …`, `word: …` and `def word`, and perhaps more."""
        if not self._sieve or word not in self._searched:
            return self.lines_with(word)
        text = self._searched
        return self._lines_at(
            start
            for start, end in _spans_of(text, word)
            if _ASSIGNED.match(text, end)
            or (text[start - 1 : start] not in (".", "(", "=") and _DEFINED.match(text, end))
        )

    def tree_with(self, *words: str) -> ast.Module:
        """The file's tree. Functions that use none of these names may have lost their bodies."""
        outline, lines = Outline(self._text.encode("utf-8", "replace")), self.lines_with(*words)
        if self._sieve and not outline.has_unusual_f_string:
            outline.cut_functions()
        outline.functions = [span for span in outline.functions if not holds_one(lines, span.line, span.end)]
        for text in (outline.skeleton().decode(), self._text):
            with suppress(Unparsable):
                return parse(text)
        return ast.Module([], [])

    def definition(self, binding: Binding) -> ast.stmt | None:
        """A `def` or a `class`, less its decorators."""
        try:
            return self._cut_out(binding)[0]
        except Unparsable:
            return None

    def function_scope(self, binding: Binding, package: str, evaluates_annotations: bool) -> Scope | None:
        with suppress(Unparsable, RecursionError):
            node, parsed = self._cut_out(binding)
            if isinstance(node, Function):
                return function_scope(node, parsed, package, evaluates_annotations)
        return None

    def top_level_scope(self, package: str, evaluates_annotations: bool) -> Scope | None:
        """With its uses. Its blocks have the same numbers as in the module's facts."""
        try:
            return top_level_scope(self._text, package, evaluates_annotations, self._sieve)
        except (Unparsable, RecursionError):
            return None

    def foreign_syntax(self, python: tuple[int, int]) -> Occurrence | Outdated | None:
        """The first syntax that this Python does not have. Raises Unparsable for a file that is broken otherwise."""
        try:
            return first_too_new(self._text, python)
        except Unparsable:
            if outdated := outdated_syntax(self._text, python):
                return outdated
            raise

    def words_matching(self, pattern: re.Pattern[str]) -> list[str]:
        """Nominates the whole words in which a pattern is found."""
        return sorted(filter(pattern.search, set(re.findall(r"\w+", self.spelt_out()))))

    def spelt_out(self) -> str:
        """A text that has every name and string of the file."""
        self._parse([])
        return " ".join(self._by_word) if self._has_all else self._searched

    def quoted_line(self, number: int) -> str | None:
        """For a report alone."""
        is_there = 0 < number <= len(self._lines)
        return self._lines[number - 1].strip()[: limits.QUOTED_LINE_CHARACTERS] if is_there else None

    def _look_for(self, word: str) -> None:
        if word not in self._asked:
            self._asked.add(word)
            self._parse(self._lines_of(word))

    def _cut_out(self, binding: Binding) -> tuple[ast.stmt, str]:
        return parse_statement("\n".join(self._lines[binding.line - 1 : binding.end]), binding.line)

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    @cached_property
    def _searched(self) -> str:
        """With the same lines. It spells names as the parser normalises them, and words that two strings make."""
        return _JOINTS.sub(_spelt_both_ways, self._normalised) if self._has_seams else self._normalised

    @cached_property
    def _normalised(self) -> str:
        return self._text if self._text.isascii() else unicodedata.normalize("NFKC", self._text)

    @cached_property
    def _has_seams(self) -> bool:
        return any(seam.search(self._normalised) for seam in _SEAMS)

    @cached_property
    def _seams(self) -> list[int]:
        found = (one.start() for seam in (_SEAMS if self._has_seams else ()) for one in seam.finditer(self._searched))
        return self._lines_at(sorted(found))

    @cached_property
    def _logical_lines(self) -> LogicalLines:
        return LogicalLines(Outline(self._text.encode("utf-8", "replace")))

    def _lines_of(self, word: str, is_bare: bool = False) -> list[int]:
        text = self._searched
        return self._lines_at(
            start for start, end in _spans_of(text, word) if not (is_bare and text.startswith(".", end))
        )

    def _lines_at(self, offsets: Iterable[int]) -> list[int]:
        text, lines, line, done = self._searched, [], 1, 0
        for offset in offsets:
            line, done = line + text.count("\n", done, offset), offset
            lines.append(line)
        return lines

    def _parse(self, lines: list[int]) -> None:
        if self._has_all or (self._sieve and not lines):
            return
        statements: Iterable[ast.stmt] | None = self._logical_lines.parse(lines) if self._sieve else None
        if statements is None:
            Index.__init__(self)
            self._has_all = True
            statements = ()
            with suppress(Unparsable):
                statements = parse_lowered(self._text)[0].body
        for statement in statements:
            self.add(statement)


def holds_one(lines: list[int], first: int, last: int) -> bool:
    """Whether one of some sorted lines lies in a range."""
    index = bisect_left(lines, first)
    return index < len(lines) and lines[index] <= last


def holds_word(tree: Tree, path: str, word: str) -> bool:
    """Whether a file of any kind may hold a word. In Python, comments do not count."""
    try:
        data = tree.read(path, limits.SOURCE_FILE_BYTES)
    except OSError:
        return True
    if not path.endswith((".py", ".pyi")):
        return word.encode() in data and _has_whole(data.decode("utf-8", "replace"), word)
    return bool(word.encode() in data or _holds_a_seam(data)) and SourceFile.of(data).has_word(word)


def words_in(data: bytes, sieve: bool) -> bytes:
    """Each word of a file once: a small text in which to search for a name."""
    if not sieve or not data.isascii() or _holds_a_seam(data):
        data = SourceFile.of(data, sieve=sieve).spelt_out().encode("utf-8", "replace")
    return b" ".join(set(data.translate(_NAMES_ONLY).split()))


def listed_names(data: bytes) -> list[str]:
    """The strings that a file puts into `__all__`."""
    start = data.find(b"__all__")
    if start < 0:
        return []
    index: Index | None = None
    if data[start - 1 : start] == b"\n" and len(data) - start < _SHORT_TAIL_BYTES:  # the usual place, and quick
        with suppress(Unparsable):
            index = Summary(parse(decode_source(data[start:])))
    values = (change.value for change in (index or SourceFile.of(data)).changes("__all__"))
    items = (item for value in filter(None, values) for item in ast.walk(value))
    return list(filter(None, map(string_of, items)))


def shares_its_path(file: Index) -> bool:
    """Whether an `__init__.py` makes a namespace package in one of the ways from before PEP 420."""
    return bool(file.calls("extend_path", "declare_namespace"))


def _holds_a_seam(data: bytes) -> bool:
    return any(seam.search(data) for seam in _SEAMS_IN_BYTES)


def _spelt_both_ways(joints: re.Match[str]) -> str:
    start = re.split(r"[^\w.:/-]", joints.string[max(joints.start() - 200, 0) : joints.start()])[-1]
    joined = re.sub(_JOINT, "", start + joints[0]).removeprefix(start).replace("\n", " ")
    return f"{joined} {joined} {start}{joints[0]}"  # twice, since `start` may be only the prefix of a string


def _place(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _spans_of(text: str, word: str) -> Iterator[tuple[int, int]]:
    """Where it stands as a whole word. To compile a pattern for each word would cost more than the search."""
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if _STARTS_A_WORD.match(text, start) and _ENDS_A_WORD.match(text, end):
            yield start, end
        start = text.find(word, start + 1)


def _has_whole(text: str, word: str) -> bool:
    return any(_spans_of(text, word))
