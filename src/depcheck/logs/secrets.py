"""A log's text as reports show it. People paste those into public issues."""

from __future__ import annotations

import re

from depcheck import limits
from depcheck.settings.quoted_urls import redact

_HIDDEN = "***"
_SITE = re.compile(r"""[^\s'"(]*[/\\](?:site|dist)-packages[/\\]""")
_HOME = re.compile(r"(?:/home|/Users|[A-Z]:\\+Users)[/\\]+[^\s/\\]+")
_SECRET_NAME = r"(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth(?:orization)?|cookie|signature)"
# A string that is cut short runs to the end of the line.
_QUOTED = r"""(?P<quote>"{3}|'{3}|["'])(?P<inside>(?:\\.?|(?!(?P=quote))[^\\])*)(?:(?P=quote)|$)"""
_VALUE = rf"""(?:b?{_QUOTED}|\\".*?\\"|[^\s,;)}}]+)"""
_NAMED = re.compile(
    rf"""((?:{_SECRET_NAME}(?: provided| is)?(?:\\?["'])?\s*[=:]\s*"""
    rf"""|--[\w-]{{0,40}}{_SECRET_NAME}(?:\s+|["'], )|(?:password|api[ _-]?key) (?=["']))"""
    rf"(?:(?:Bearer|Basic|Token) )?|\b(?:Bearer|Basic) ){_VALUE}",
    re.IGNORECASE,
)
_KNOWN_TOKEN = re.compile(r"\b(?:sk-|pk-|hf_(?=[a-z]*[A-Z\d])|gh[pousr]_|glpat-|xox\w-|pypi-|AKIA|eyJ)[\w.-]{8,}")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{12,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MANGLED = re.compile(r"((?<=symbol: )\w+)")
_STRING = re.compile(_QUOTED)
_COOKIES = re.compile(r"(?<=cookie: )\S+=.*", re.IGNORECASE)
_ARGUMENTS = re.compile(r"(?<=unrecognized arguments: ).*")


def hide(message: str) -> str:
    """One line of bounded length, without logins, tokens, home folders or the values of unknown flags."""
    text = _HOME.sub("~", _SITE.sub("", redact(message[: 4 * limits.QUOTED_LINE_CHARACTERS])))
    text = _ARGUMENTS.sub(lambda rest: " ".join(map(_flag_alone, rest[0].split())), text)
    text = _KNOWN_TOKEN.sub(_HIDDEN, _NAMED.sub(rf"\1{_HIDDEN}", _COOKIES.sub(_HIDDEN, text)))
    parts = _MANGLED.split(text)
    text = "".join(part if place % 2 else _LONG_WORD.sub(_unless_words, part) for place, part in enumerate(parts))
    return text if len(text) <= limits.QUOTED_LINE_CHARACTERS else text[: limits.QUOTED_LINE_CHARACTERS] + "..."


def hide_in_source(line: str) -> str:
    """Any string in a line of code may be a password."""
    return hide(_STRING.sub(_quotes_alone, line))


def _quotes_alone(string: re.Match[str]) -> str:
    return string["quote"] + (_HIDDEN if string["inside"] else "") + string["quote"]


def _flag_alone(word: str) -> str:
    name, equals, _ = word.partition("=")
    return name + (f"={_HIDDEN}" if equals else "") if word.startswith("--") else _HIDDEN


def _unless_words(found: re.Match[str]) -> str:
    """A class's name has long pieces, as `Qwen3MoeForCausalLM` does. Random text changes case and kind all the time."""
    word = found[0]
    pieces = _PIECE.findall(word)
    is_hexadecimal = len(word) >= 20 and re.fullmatch("[0-9a-fA-F]+", word)
    has_words = sum(len(piece) for piece in pieces if len(piece) > 2 and piece[-1].islower()) >= len(word) * 0.6
    is_plain = len(pieces) <= 2 and len(word) < 28
    return word if not is_hexadecimal and (is_plain or (has_words and len(word) / len(pieces) > 2.6)) else _HIDDEN
