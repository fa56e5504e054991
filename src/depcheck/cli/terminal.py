"""Standard output and standard error. rich is imported only for a terminal, since it doubles our start-up."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

from depcheck.errors import CannotCheck
from depcheck.progress import Progress, silent
from depcheck.reports.lines import Line, plain_text, visible, wrapped
from depcheck.settings.quoted_urls import redact


def show(lines: Iterable[Line], colour: str = "auto") -> None:
    """Print lines, wrapped to the terminal or to COLUMNS. A pipe gets whole lines, which grep can match."""
    width = _width()
    if not _coloured(colour):
        write(plain_text(lines, width))
        return
    from rich.style import Style

    def painted(text: str, style: str) -> str:
        return Style.parse(style).render(text) if style else text

    rows = wrapped(lines, width)
    write("".join(f"{painted(row.lead, row.lead_style)}{painted(row.text, row.text_style)}\n" for row in rows))


def write(text: str) -> None:
    """A reader that has gone away, as `head` does, changes neither the verdict nor the exit code."""
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        pass
    except OSError as problem:
        raise CannotCheck(f"cannot write the report: {problem.strerror}") from problem


def complain(message: str) -> None:
    """Many messages quote an argument, and a URL that was put in the wrong place has its secrets still."""
    first, *rest = redact(message).rstrip().split("\n")
    with suppress(OSError):
        _write(sys.stderr, plain_text([Line("depcheck: ", first), *(Line("  ", row) for row in rest)]))


@contextmanager
def watching(quiet: bool) -> Iterator[Progress]:
    """A line of progress on a terminal's standard error, erased at the end."""
    if quiet or not _is_terminal(sys.stderr):
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    from depcheck.queries.forks import starting_harmless_threads

    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(20), bars.TimeElapsedColumn())
    display = bars.Progress(
        *columns, console=Console(stderr=True), refresh_per_second=5, transient=True, redirect_stdout=False
    )
    task = display.add_task("starting", total=None)

    def advance(activity: str, done: int, total: int | None) -> None:
        count = f" {done:,}/{total:,}" if total else f" {done:,}" if done else ""
        display.update(task, description=visible(activity) + count, completed=done)
        display.tasks[0].total = total  # `update` cannot go back to an unknown total
        display.tasks[0].finished_time = None  # or the clock would stop with the first activity

    with ExitStack() as stack:
        with starting_harmless_threads():  # the one that redraws it: a fork shows no progress
            stack.enter_context(display)
        yield advance


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # Python flushes again on its way out, and would exit 120 with a complaint.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def _coloured(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    return os.environ.get("FORCE_COLOR", "") not in ("", "0") or _is_terminal(sys.stdout)


def _width() -> int | None:
    if (columns := os.environ.get("COLUMNS", "")).isdecimal():
        return int(columns)
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return None
