"""Why CPython refuses to compile a file, and for which versions that is proven.

The Python that runs depcheck is the judge for its own version and older ones. A newer one may know more syntax, so
there libcst must refuse the file too, and the line at fault must show no sign of newer syntax.
"""

from __future__ import annotations

import codecs
import re
import sys
import warnings

from depcheck import limits
from depcheck.facts.features import NEWEST_KNOWN, newest_sign
from depcheck.facts.lazy_imports import misplaced_lazy_import
from depcheck.facts.model import Fact
from depcheck.facts.outline import Masked
from depcheck.facts.parsing import Undecodable, Unparsable, decode_source, parse_lowered, parse_native

Version = tuple[int, int]
_HOST: Version = sys.version_info[:2]
_LAST: Version = (99, 0)
# Up to 3.8 the grammar allowed a few forms with these that it has since dropped.
_OLD_GRAMMAR = re.compile(r"\b(?:async|await|yield|lambda|for|del|__debug__)\b|\)\s*=")
_F_STRING = re.compile(r"""(?i)\b(?:r?f|fr)["']""")
# The compiler's own limits, which differ between versions.
_LIMITS = ("too many", "asynchronous comprehension")
_KNOWN_DAMAGE = (
    (re.compile(r"^<{7} .*\n(?:.*\n)*?={7}$", re.MULTILINE), "it holds merge markers"),
    (re.compile(r"\Aversion https://git-lfs"), "it is a Git LFS pointer"),
)


class Refusal(Fact):
    line: int
    cause: str  # for people
    message: str  # the exception's
    first: Version = (3, 0)  # the Pythons for which it is proven
    last: Version = _LAST
    is_null_bytes: bool = False

    def exception(self, python: Version) -> str:
        return "ValueError" if self.is_null_bytes and python < (3, 11) else "SyntaxError"

    def holds_for(self, python: Version) -> bool:
        return self.first <= python <= self.last


def refusal(data: bytes) -> Refusal | None:
    """None for a file that compiles, and for one that is beyond depcheck's own limits."""
    if (offset := data.find(b"\0")) >= 0:
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        cause = "it is UTF-16 text" if is_wide else "it holds NUL bytes"
        message = "source code string cannot contain null bytes"
        return Refusal(data.count(b"\n", 0, offset) + 1, cause, message, is_null_bytes=True)
    try:
        text = decode_source(data)
    except Undecodable as problem:
        return Refusal(problem.line, f"it {problem}", str(problem.__cause__))
    except Unparsable:  # a codec that a .pth file may register
        return None
    if problem_in_text := _compiler_error(text):
        return _beside_newer_syntax(text) or _of_syntax(text, problem_in_text)
    return _of_stray_bytes(data) if "\N{REPLACEMENT CHARACTER}" in text else None


def _compiler_error(text: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "", "exec", dont_inherit=True)
    except SyntaxError as problem:
        return None if problem.msg.startswith(_LIMITS) else problem
    except (RecursionError, MemoryError, ValueError):
        pass
    return None


def _of_stray_bytes(data: bytes) -> Refusal | None:
    """Bytes that are not UTF-8 were allowed in comments before Python 3.15."""
    try:
        data.decode()
    except UnicodeDecodeError as problem:
        return Refusal(data.count(b"\n", 0, problem.start) + 1, "it is not UTF-8 text", str(problem), (3, 15))
    return None


def _beside_newer_syntax(text: str) -> Refusal | None:
    """What a newer Python refuses only after it has parsed the file."""
    try:
        tree, lowered = parse_lowered(text)
    except Unparsable:
        return None
    if misplaced := misplaced_lazy_import(tree):
        line, cause = misplaced
        return Refusal(line, cause, cause, last=max(_HOST, NEWEST_KNOWN))
    problem = _compiler_error(lowered)
    # Lowering blanks the value of a `type` statement, and with it a `:=` that a `nonlocal` may refer to.
    return _of_syntax(lowered, problem) if problem and "nonlocal" not in problem.msg else None


def _of_syntax(text: str, problem: SyntaxError) -> Refusal | None:
    line = problem.lineno or 1
    written = "".join(text.split("\n", line)[line - 1 : line])[:1000]
    first = (3, 9) if _OLD_GRAMMAR.search(written) else (3, 0)
    cause = next((cause for sign, cause in _KNOWN_DAMAGE if sign.search(text)), problem.msg)
    try:
        parse_native(text)
    except Unparsable:
        may_be_newer = newest_sign(Masked(written.encode(), [])) > _HOST or (
            _HOST < (3, 12) and _F_STRING.search(written)
        )
        is_proven = not may_be_newer and len(text) <= limits.LOWERED_SOURCE_BYTES and _is_refused_by_libcst(text)
        return Refusal(line, cause, problem.msg, first, max(_HOST, NEWEST_KNOWN) if is_proven else _HOST)
    return Refusal(line, cause, problem.msg, first, max(_HOST, NEWEST_KNOWN))  # such as `return` outside a function


def _is_refused_by_libcst(text: str) -> bool:
    from depcheck.facts.lowering import is_refused

    return is_refused(text)
