"""Where a command's result goes: text on standard output, and other formats there or in files."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from depcheck.cli import terminal
from depcheck.errors import CannotCheck
from depcheck.reports.formats import FORMAT_NAMES, format_for
from depcheck.reports.lines import Line, plain_text

_STDOUT = "-"


@dataclass(frozen=True)
class Output:
    format: str
    path: str


@dataclass(frozen=True)
class Outputs:
    wanted: tuple[Output, ...]
    colour: str

    def deliver(self, lines: Callable[[], Iterable[Line]], render: Callable[[str], str]) -> None:
        """`lines` gives the text format, and `render` any other."""
        for output in self.wanted:
            if output == Output("text", _STDOUT):
                terminal.show(lines(), self.colour)
            elif output.path == _STDOUT:
                terminal.write(render(output.format))
            else:
                _write_file(output.path, plain_text(lines()) if output.format == "text" else render(output.format))


def outputs_from(
    arguments: Namespace, formats: Sequence[str] = FORMAT_NAMES, inputs: Iterable[str | None] = ()
) -> Outputs:
    """What was asked for. A file that cannot be written is refused now, and not after minutes of work."""
    path = _STDOUT if arguments.output in (None, "/dev/stdout") else arguments.output
    suggested = format_for(path)
    chosen = Output(arguments.format or (suggested if suggested in formats else "text"), path)
    beside = [Output("text", _STDOUT)] if path != _STDOUT and not arguments.quiet else []
    wanted = (*beside, chosen, *(Output(*pair) for pair in getattr(arguments, "report", None) or ()))
    taken = {os.path.realpath(each) for each in inputs if each}
    for file in (output.path for output in wanted if output.path != _STDOUT):
        if os.path.realpath(file) in taken:
            raise CannotCheck(f"cannot write {file}: this command already uses that file")
        taken.add(os.path.realpath(file))
        _require_writable(file)
    return Outputs(wanted, arguments.color)


def _require_writable(path: str) -> None:
    if os.path.isdir(path) or not os.path.basename(path):
        raise CannotCheck(f"cannot write {path!r}: it names a folder, not a file")
    nearest = next(each for each in (Path(path), *Path(path).absolute().parents) if os.path.exists(each))
    if not os.access(nearest, os.W_OK):
        raise CannotCheck(f"cannot write {path}: permission denied")


def _write_file(path: str, text: str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8", newline="\n")
    except OSError as problem:
        raise CannotCheck(f"cannot write {path}: {problem.strerror}") from problem
