"""The words of a command as reports show them.

Any word may be a secret, and a typing error can move a secret to any place. So a word is shown only when it is known
to be something else: an option's name, a number, a choice or a model. Everything else becomes `***`.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from depcheck.engines.installed import InstalledEngine
from depcheck.engines.places import Places
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.shell.expansion import UNKNOWN

HIDDEN = "***"

_BLANKS = " \t\r\n\u00a0\u3000\ufeff\u200b" + UNKNOWN
_TRUTH_VALUES = ("true", "false", "yes", "no", "on", "off", "none", "0", "1")
_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,6})?(e-?\d)?[kKmMgG]?")
_NAME_PART = re.compile(r"[a-z]{0,14}(\d{1,2}[a-z]{0,6}){0,2}")  # "awq", "qwen3", "w8a8"
_RUN = re.compile(r"[A-Z]?[a-z]{1,14}|[A-Z]{1,12}|\d{1,4}")
_FLAG = re.compile(r"(\W{1,8})([\w.-]*)(.*)", re.DOTALL | re.ASCII)
_QUOTE = "[\"'\u2018\u2019\u201c\u201d]?"
# Keys, short numbers and truth values, up to the first string value or the first mistake.
_JSON_START = re.compile(
    rf"{_QUOTE}(?:[{{,] ?{_QUOTE}[a-z_]{{1,40}}{_QUOTE} ?: ?(?:(?:\d(?:\.\d)?|true|false|null)(?![\w.]))?\}}*){{0,64}}"
)
_SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Quoter:
    """Says which words of one engine's command are safe to show."""

    engine: InstalledEngine
    variables: Mapping[str, str]
    places: Places

    def flag(self, word: str) -> str:
        return _flag(word, self.engine.options.flags)

    def value(self, flag: str, value: str) -> str:
        """Any value of any flag. One that the engine lets be any text is hidden."""
        rules, declared = self.engine.rules, self.engine.options.flags.get(flag)
        text = value.strip(_BLANKS)
        if flag in (rules.models.flag, rules.models.config_flag, rules.options.config_flag, *rules.models.draft_flags):
            return self.path(flag, value)
        if self.engine.registry_of(flag) or (declared and (declared.choices or declared.has_unread_choices)):
            return self.choice(flag, value, self._accepted(flag))
        if declared and declared.form == "json":
            start = _JSON_START.match(value)
            shown = start[0] if start else ""
            return value if shown.strip(_BLANKS) == text else shown + HIDDEN
        if declared and declared.form == "number":
            return value if _NUMBER.fullmatch(text) else self.choice(flag, value, ())
        return value if not text or text.lower() in _TRUTH_VALUES else HIDDEN

    def choice(self, flag: str, value: str, accepted: Sequence[str]) -> str:
        """A word that stands where the engine wants one of a few names."""
        text = value.strip(_BLANKS)
        is_name = _is_name(text) and not self._is_from_other_variable(flag, text)
        return value if is_name or _is_near(text, accepted, 0.7) else HIDDEN

    def path(self, flag: str, value: str) -> str:
        """A model's folder or name on a hub, or a file."""
        text = value.strip(_BLANKS)
        if not text or self.places.find(text, "directory") or self.places.find(text, "file"):
            return value
        return HIDDEN if not text.startswith(("/", "./")) and self._is_from_other_variable(flag, text) else path(value)

    def stray(self, word: str) -> str:
        """A word that belongs to no flag, such as `true` or a flag with the wrong dash."""
        text = word.strip(_BLANKS)
        if not text or text.lower() in _TRUTH_VALUES:
            return word
        flags, parts = self.engine.options.flags, _FLAG.fullmatch(word)
        name = parts[2] if parts else word
        if not _is_near(name, [spelling.lstrip("-") for spelling in flags], 0.9):
            return HIDDEN
        return _flag(word, flags) if parts else word

    def _accepted(self, flag: str) -> Sequence[str]:
        with suppress(Unreadable, RecursionError):
            return self.engine.accepted_values(flag) or ()
        return ()

    def _is_from_other_variable(self, flag: str, text: str) -> bool:
        """`--quantization $QUANT` holds a method, but `--quantization $API_KEY` may hold anything."""
        holders = [name for name, value in self.variables.items() if len(value) >= _SHORTEST_SECRET and value in text]
        parts = [part for name in holders for part in name.lower().split("_") if len(part) > 2]
        return bool(holders) and not any(part in flag for part in parts)


def path(text: str) -> str:
    """A file, a script, an image or a model, if each part of its name reads as words."""
    if url := re.match(r"[a-z0-9]{1,8}://", text):
        return url[0] + HIDDEN
    runs = [(part, _RUN.findall(part)) for part in re.split(rf"[-_./:~{_BLANKS}]", text)]
    is_plain = all("".join(found) == part and len(found) <= 5 for part, found in runs)
    return text.replace(UNKNOWN, "…") if is_plain else HIDDEN


def variable(name: str) -> str:
    """A name that is set in the environment. A lost space can join a secret to it."""
    return name if _is_name(name, longest=96) else f"{name.partition('_')[0]}_{HIDDEN}"


def start_of(words: Sequence[str], count: int) -> list[str]:
    """The words that say which program runs: an interpreter's options, the module or file, and a subcommand."""
    return [_flag(word, ()) if word.startswith("-") else _program(word) for word in words[:count]]


def other_arguments(words: Iterable[str]) -> list[str]:
    """Of a program whose options are not known."""
    return [_flag(word, ()) if word.startswith("-") else word if word == UNKNOWN else HIDDEN for word in words]


def joined(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _program(word: str) -> str:
    whole, name = path(word), path(posixpath.basename(word))
    return f"…/{name}" if whole == HIDDEN and "/" in word else whole


def _flag(word: str, declared: Collection[str]) -> str:
    """The name that a word starts with. A secret may be joined to it, or may itself start with a dash."""
    parts = _FLAG.fullmatch(word)
    if parts is None:
        return HIDDEN
    dashes, name, rest = parts.groups()
    spelling = name.partition(".")[0].replace("_", "-")
    names = [each.lstrip("-") for each in declared]
    if spelling not in names and not _is_near(spelling, names, 0.9):
        starts = [each for each in names if len(each) > 4 and spelling.startswith(each)]
        if starts and spelling[len(longest := max(starts, key=len))] != "-" and len(spelling) > len(longest) + 2:
            return dashes + name[: len(longest)] + HIDDEN
        if not _is_name(spelling.lower(), longest=64) or (dashes == "-" and len(name) > 5):
            return dashes + HIDDEN
    if not _is_name(name.partition(".")[2], longest=128):
        return f"{dashes}{name.partition('.')[0]}.{HIDDEN}"
    return dashes + name + (rest if not rest.strip(_BLANKS) else f"={HIDDEN}" if rest[0] == "=" else HIDDEN)


def _is_name(text: str, longest: int = 32) -> bool:
    has_one_case = text in (text.lower(), text.upper())
    return len(text) <= longest and has_one_case and all(map(_NAME_PART.fullmatch, re.split("[-_.,]", text.lower())))


def _is_near(text: str, known: Iterable[str], cutoff: float) -> bool:
    """So like a known name that it cannot hold much else."""
    close = get_close_matches(text[:200].lower(), [name.lower() for name in known], n=1, cutoff=cutoff)
    return bool(close) and len(text) <= len(close[0]) + 2


def _quoted(word: str) -> str:
    plain = re.sub(f"[{UNKNOWN}…]", "_", word.replace(HIDDEN, "_"))
    return (word if shlex.quote(plain) == plain else shlex.quote(word)).replace(UNKNOWN, "…")
