"""`depcheck scan`."""

from __future__ import annotations

import gc
import os
import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from depcheck.cli.gate import gate_from
from depcheck.cli.invocation import config_from, request_from
from depcheck.cli.outputs import outputs_from
from depcheck.cli.terminal import watching
from depcheck.errors import CannotCheck
from depcheck.pipeline import scan
from depcheck.reports import formats, text


def run(arguments: Namespace) -> int:
    config = config_from(arguments)
    request = config.complete(request_from(arguments))
    if request.target and os.path.isfile(request.target):
        _refuse_log(request.target)
    gate = gate_from(arguments, config)
    inputs = (request.target, *request.requirements, request.launch_file, gate.baseline_path, arguments.config)
    outputs = outputs_from(arguments, inputs=inputs)
    with watching(arguments.quiet) as progress, _garbage_left_to_the_exit():
        found = scan(request, progress)
    (report,) = gate.judge([found])
    view = gate.view(request, report)
    outputs.deliver(lambda: text.lines(report, view), lambda name: formats.render(name, report, view))
    return view.exit_code(report)


def _refuse_log(target: str) -> None:
    from depcheck.logs.lines import looks_like_log

    if looks_like_log(target):
        raise CannotCheck(f"{target} looks like a log. For its cause and cure, run: depcheck why {shlex.quote(target)}")


@contextmanager
def _garbage_left_to_the_exit() -> Iterator[None]:
    """A large scan leaves millions of objects. Walking and freeing them takes seconds, just before the process ends."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
