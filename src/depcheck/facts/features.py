"""The syntax that each Python version added, and cheap signs of it in a file's text."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from depcheck.facts.outline import BALANCED, Masked

NEWEST_KNOWN = (3, 15)  # the last Python whose syntax is listed here


class Feature(Enum):
    FUTURE_ANNOTATIONS = ("`from __future__ import annotations`", "annotations", (3, 7))
    WALRUS = ("an assignment expression (`:=`)", ":=", (3, 8))
    POSITIONAL_ONLY = ("positional-only parameters (`/`)", "/", (3, 8))
    F_STRING_EQUALS = ("`=` in an f-string", "f-string =", (3, 8))
    PARENTHESISED_WITH = ("parenthesised context managers (`with (a as b)`)", "with", (3, 9))
    MATCH = ("a `match` statement", "match", (3, 10))
    EXCEPT_STAR = ("`except*`", "except*", (3, 11))
    STAR_INDEX = ("unpacking (`*`) in a subscript or an annotation", "*", (3, 11))
    TYPE_PARAMETERS = ("type parameters (`def f[T]`)", "type parameters", (3, 12))
    TYPE_STATEMENT = ("a `type` statement", "type", (3, 12))
    NESTED_F_STRING = ("quotes, backslashes or line breaks inside an f-string's braces", "f-string", (3, 12))
    TYPE_DEFAULTS = ("defaults for type parameters", "type parameter defaults", (3, 13))
    TEMPLATE_STRING = ("a template string", "t-string", (3, 14))
    BARE_EXCEPT_LIST = ("`except A, B` without parentheses", "except", (3, 14))
    LAZY_IMPORT = ("`lazy import`", "lazy", (3, 15))
    UNPACKING_COMPREHENSION = ("unpacking (`*`) in a comprehension", "comprehension *", (3, 15))
    PLUS_PATTERN = ("`+` before a number in a `case`", "case +", (3, 15))

    def __init__(self, description: str, symbol: str, since: tuple[int, int]) -> None:
        self.description, self.symbol, self.since = description, symbol, since


class Occurrence(NamedTuple):
    line: int
    feature: Feature


# Newest first. Each pattern starts with a literal, which the regular expression engine finds quickly.
_SIGNS = (
    (Feature.LAZY_IMPORT, re.compile(rb"lazy(?<![\w.]lazy)[ \t\\\n]+(?:import|from)\b")),
    (Feature.UNPACKING_COMPREHENSION, re.compile(rb"\(\s*\*(?:[^(),]|%s)*?\bfor\b" % BALANCED.pattern)),
    (Feature.PLUS_PATTERN, re.compile(rb"case(?<!\wcase) +\+")),
    (Feature.BARE_EXCEPT_LIST, re.compile(rb"except\b\s*(?:\*\s*)?[\w.]+\s*,")),
    (Feature.TEMPLATE_STRING, re.compile(rb"""t["'](?:(?<![\w.:"'-]..)|(?<=[^\w"']rt.))""")),
    (Feature.TYPE_DEFAULTS, re.compile(rb"def(?<!\wdef)\s+\w+\s*\[")),
    (Feature.TYPE_DEFAULTS, re.compile(rb"class(?<!\wclass)\s+\w+\s*\[")),
    (Feature.TYPE_DEFAULTS, re.compile(rb"type(?<![\w.]type)[ \t]+(?!in\b|is\b|or\b|and\b|if\b|else\b)\w+ *[=\[]")),
    (Feature.EXCEPT_STAR, re.compile(rb"except\s*\*")),
    (Feature.STAR_INDEX, re.compile(rb"\[(?<=\w\[)(?:[\w., ]*, *)?\*")),
    (Feature.STAR_INDEX, re.compile(rb": \*\w")),
    (Feature.MATCH, re.compile(rb"case(?<![\w.]case)\b[^\n]*[:(\[{|]")),
    (Feature.PARENTHESISED_WITH, re.compile(rb"with\s*\(")),
)


def newest_sign(text: Masked) -> tuple[int, int]:
    """An upper bound on the Python that a file needs. Targets before 3.8 are few, so all files may be too new."""
    texts = {Feature.UNPACKING_COMPREHENSION: text.flat}
    return next((feature.since for feature, sign in _SIGNS if sign.search(texts.get(feature, text.joined))), (3, 8))


def needs_new_tokenizer(literal: str) -> bool:
    """Whether an f-string, given with its prefix and quotes, has in its braces what only Python 3.12 allows."""
    body = literal.lstrip("(rRfF \n")
    quote = body[:3] if body[:3] in ('"""', "'''") else body[:1]
    body = body[len(quote) :]
    depth = index = 0
    in_format_spec = False
    while index < len(body):
        character = body[index]
        if depth == 0:
            if body.startswith(quote, index):
                return False
            if body.startswith("\\N{", index):
                index = body.find("}", index) % (len(body) + 1)
            elif body.startswith("{{", index) or (character == "\\" and body[index + 1 : index + 2] != "{"):
                index += 1
            elif character == "{":
                depth, in_format_spec = 1, False
        elif (
            body.startswith(quote, index)
            or (character == "\\" and not in_format_spec)
            or (character == "\n" and len(quote) == 1 and body[index - 1] != "\\")
        ):
            return True
        elif character in "'\"" and not in_format_spec:
            end = body.find(character, index + 1)
            if end > 0 and ("\\" in body[index:end] or quote in body[index:end]):
                return True
            index = max(index, end)
        else:
            depth += (character in "{[(") - (character in "}])") if not in_format_spec or character in "{}" else 0
            in_format_spec = in_format_spec or (character == ":" and depth == 1)
        index += 1
    return False
