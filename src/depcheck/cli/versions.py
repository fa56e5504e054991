"""`depcheck versions`."""

from __future__ import annotations

from argparse import Namespace

from depcheck.cli.invocation import request_from
from depcheck.cli.outputs import outputs_from
from depcheck.cli.terminal import watching
from depcheck.repair.versions import provider_ranges
from depcheck.reports import history


def run(arguments: Namespace) -> int:
    outputs = outputs_from(arguments, ("json",))
    with watching(arguments.quiet) as progress:
        found = provider_ranges(arguments.distribution, arguments.name, request_from(arguments), progress)
    outputs.deliver(lambda: history.lines(found, arguments.verbose), lambda _: history.render(found))
    return 0
