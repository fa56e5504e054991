"""Shell text to words and operators."""

from __future__ import annotations

import re
from bisect import bisect_left
from dataclasses import dataclass

from depcheck import limits


class ShellSyntaxError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


@dataclass(frozen=True)
class Text:
    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Parameter:
    """`$name`, or `${name[index]<operator><argument>}`. A form that is not understood has no name."""

    name: str
    quoted: bool
    index: str | None = None
    operator: str = ""
    argument: tuple[Part, ...] = ()


@dataclass(frozen=True)
class Substitution:
    """`$(…)` or backquotes."""

    tokens: tuple[Token, ...]
    quoted: bool


Part = Text | Parameter | Substitution


@dataclass(frozen=True)
class Word:
    parts: tuple[Part, ...]
    line: int

    @property
    def bare(self) -> str | None:
        """The text of a word with no quote and no expansion, which alone can be a keyword."""
        first = self.parts[0] if len(self.parts) == 1 else None
        return first.text if isinstance(first, Text) and not first.quoted else None


@dataclass(frozen=True)
class Operator:
    text: str
    line: int


Token = Word | Operator

_GAP = re.compile(r"(?:[ \t]|\\\n|\\ (?=[ \t]*-))*(?:#[^\n]*)?")  # `\ --flag` is a continuation pasted on one line
_REDIRECTION = re.compile(r"&>>?|\d{0,9}(?:<<<|<<-?|>>|[<>]&|<>|>\||[<>](?!\())")
_OPERATOR = re.compile(r"\n|;;&?|;&?|&&|\|\||\|&?|[&()]")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_IN_QUOTES = re.compile(r"""[^"\\$`]+""")
_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII)
_BRACED = re.compile(r"([A-Za-z_]\w*|\d{1,4}|[@*])(?:\[([^\]\n$]*)\])?(:?[-=+?]|##?|%%?|(?=\}))", re.ASCII)
_ANSI_QUOTES = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_BACKQUOTES = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_PARENTHESIS = re.compile(r"[()]")
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}


def tokenize(text: str) -> tuple[Token, ...]:
    """Redirections, here-documents and comments are left out."""
    return _Lexer(text, first_line=1, depth=0).tokens(nested=False)


class _Lexer:
    def __init__(self, text: str, first_line: int, depth: int) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.first_line = first_line
        self.newlines = [match.start() for match in re.finditer("\n", text)]
        self.here_documents: list[str] = []

    @property
    def line(self) -> int:
        return self.first_line + bisect_left(self.newlines, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def ahead(self, *texts: str) -> bool:
        return self.text.startswith(texts, self.at)

    def tokens(self, nested: bool) -> tuple[Token, ...]:
        """Up to the end, or when nested up to the parenthesis that closes a substitution."""
        found: list[Token] = []
        start, open_parentheses, open_cases = self.line, 0, 0
        while self.take(_GAP) and self.at < len(self.text):
            line = self.line
            if self.ahead("(("):
                self.skip_arithmetic()
                found.append(Word((Parameter("", True),), line))
            elif redirection := self.take(_REDIRECTION):
                self.skip_target(redirection[0])
            elif operator := self.take(_OPERATOR):
                if operator[0] == ")" and nested and not open_parentheses and not open_cases:
                    return tuple(found)
                open_parentheses = max(0, open_parentheses + (operator[0] == "(") - (operator[0] == ")"))
                found.append(Operator(operator[0], line))
                if operator[0] == "\n":
                    self.skip_here_documents()
            else:
                word = self.word()
                if not found or isinstance(found[-1], Operator):
                    open_cases = max(0, open_cases + (word.bare == "case") - (word.bare == "esac"))
                found.append(word)
        if nested:
            raise ShellSyntaxError(start, "a `$(` is never closed")
        return tuple(found)

    def skip_target(self, redirection: str) -> None:
        self.take(_GAP)
        target = self.word()
        if redirection.lstrip("0123456789") in ("<<", "<<-"):
            self.here_documents.append("".join(part.text for part in target.parts if isinstance(part, Text)))

    def skip_here_documents(self) -> None:
        for delimiter in self.here_documents:
            end = re.compile(rf"^\t*{re.escape(delimiter)}$", re.MULTILINE).search(self.text, self.at)
            self.at = end.end() if end else len(self.text)
        self.here_documents.clear()

    def skip_arithmetic(self) -> None:
        line, depth = self.line, 0
        for match in _PARENTHESIS.finditer(self.text, self.at):
            depth += 1 if match[0] == "(" else -1
            if not depth:
                self.at = match.end()
                return
        raise ShellSyntaxError(line, "a `((` is never closed")

    def word(self) -> Word:
        line = self.line
        parts: list[Part] = []
        while True:
            if self.ahead("<(", ">("):
                parts.append(self.substitution(quoted=True))
            elif plain := self.take(_PLAIN):
                parts.append(Text(plain[0]))
            elif self.ahead("'", '"', "\\", "$", "`"):
                parts += self.special(quoted=False)
            else:
                return Word(tuple(parts), line)

    def special(self, quoted: bool) -> list[Part]:
        """What begins with a quote, a backslash or a dollar sign."""
        if self.depth >= limits.LAUNCH_NESTING:
            raise ShellSyntaxError(self.line, f"nested deeper than the limit of {limits.LAUNCH_NESTING}")
        self.depth += 1
        character = self.text[self.at]
        if character == "\\":
            parts = self.escape(quoted)
        elif character == "'":
            parts = [self.single_quotes(quoted)]
        elif character == '"':
            parts = self.until('"', _IN_QUOTES, quoted=True)
            # Quotes make a word even of nothing, unless it is a list of nothing, as "$@" may be.
            if not any(isinstance(part, Parameter) and "@" in (part.name, part.index) for part in parts):
                parts = [Text("", True), *parts]
        elif character == "`":
            parts = [self.backquotes(quoted)]
        else:
            parts = [self.dollar(quoted)]
        self.depth -= 1
        return parts

    def until(self, closer: str, plain: re.Pattern[str], quoted: bool, skip: int = 1) -> list[Part]:
        line = self.line
        self.at += skip
        parts: list[Part] = []
        while not self.ahead(closer):
            if self.at >= len(self.text):
                raise ShellSyntaxError(line, f"no closing {closer}")
            parts += [Text(text[0], quoted)] if (text := self.take(plain)) else self.special(quoted)
        self.at += 1
        return parts

    def escape(self, quoted: bool) -> list[Part]:
        escaped = self.text[self.at + 1 : self.at + 2]
        self.at = min(self.at + 2, len(self.text))
        if escaped in ("\n", ""):
            return []
        return [Text("\\" + escaped if quoted and escaped not in '$`"\\' else escaped, True)]

    def single_quotes(self, quoted: bool) -> Text:
        if quoted:  # as in "${name:-'text'}", where the mark is only a character
            self.at += 1
            return Text("'", True)
        end = self.text.find("'", self.at + 1)
        if end < 0:
            raise ShellSyntaxError(self.line, "no closing '")
        text, self.at = self.text[self.at + 1 : end], end + 1
        return Text(text, True)

    def backquotes(self, quoted: bool) -> Substitution:
        line = self.line
        match = self.take(_BACKQUOTES)
        if not match:
            raise ShellSyntaxError(line, "no closing `")
        inner = re.sub(r"\\([$`\\])", r"\1", match[1])
        return Substitution(_Lexer(inner, line, self.depth).tokens(nested=False), quoted)

    def substitution(self, quoted: bool) -> Substitution:
        if self.depth >= limits.LAUNCH_NESTING:
            raise ShellSyntaxError(self.line, f"nested deeper than the limit of {limits.LAUNCH_NESTING}")
        self.at += 2
        self.depth += 1
        tokens = self.tokens(nested=True)
        self.depth -= 1
        return Substitution(tokens, quoted)

    def dollar(self, quoted: bool) -> Part:
        if self.ahead("$(("):
            self.skip_arithmetic()
            return Parameter("", True)
        if self.ahead("$("):
            return self.substitution(quoted)
        if self.ahead("${"):
            self.at += 2
            head = self.take(_BRACED)
            argument = tuple(self.until("}", _IN_BRACES, quoted, skip=0))
            return Parameter(head[1], quoted, head[2], head[3], argument) if head else Parameter("", quoted)
        if not quoted and (ansi := self.take(_ANSI_QUOTES)):
            return Text(re.sub(r"\\(.)", lambda escape: _ANSI_ESCAPES.get(escape[1], escape[0]), ansi[1]), True)
        self.at += 1
        name = self.take(_NAME)
        return Parameter(name[0], quoted) if name else Text("$", True)
