"""The command line. Exit codes: 0 clean, 1 findings at or above `--fail-on`, 2 could not check."""

from __future__ import annotations

import atexit
import gc
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from depcheck.cli.options import parse
from depcheck.cli.terminal import complain
from depcheck.errors import CannotCheck

_COULD_NOT_CHECK = 2
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # what is made before a scan nearly all lasts


class _Terminated(KeyboardInterrupt):
    """A cancelled CI job unwinds as Ctrl-C does, so that scratch files are removed."""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(argv)
    if argv is None:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # or else the exit spends up to a tenth of a large scan's time on freeing it
    try:
        with _unwinding_on_terminate():
            code: int = import_module(f"{__name__}.{arguments.command}").run(arguments)
            return code
    except CannotCheck as problem:
        complain(str(problem))
    except KeyboardInterrupt as interrupt:
        complain("interrupted")
        return 128 + (signal.SIGTERM if isinstance(interrupt, _Terminated) else signal.SIGINT)
    except BaseException as problem:  # a library's SystemExit or panic must not pass for a verdict either
        complain(_internal_error(problem))
    return _COULD_NOT_CHECK


def _internal_error(problem: BaseException) -> str:
    import traceback

    if os.environ.get("DEPCHECK_DEBUG"):
        return "internal error\n" + "".join(traceback.format_exception(problem))
    frame = traceback.extract_tb(problem.__traceback__)[-1]
    return (
        f"internal error, so there is no verdict: {type(problem).__name__}: {problem} "
        f"(at {os.path.basename(frame.filename)}:{frame.lineno}; DEPCHECK_DEBUG=1 shows more)"
    )


@contextmanager
def _unwinding_on_terminate() -> Iterator[None]:
    def unwind(number: int, frame: object) -> None:
        raise _Terminated

    before = None
    with suppress(ValueError):  # only the main thread may set a handler
        before = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)
