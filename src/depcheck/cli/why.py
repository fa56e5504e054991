"""`depcheck why`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from depcheck.cli.invocation import config_from, request_from
from depcheck.cli.outputs import outputs_from
from depcheck.cli.terminal import watching
from depcheck.diagnosis.why import why
from depcheck.errors import CannotCheck
from depcheck.logs.lines import read_lines
from depcheck.logs.reader import read_log
from depcheck.reports import diagnosis as report


def run(arguments: Namespace) -> int:
    """The config's target is not taken, as the log may come from anywhere. Its rules for a plan are."""
    if arguments.log == "-" and "-" in (arguments.target, *(arguments.requirements or ())):
        raise CannotCheck("standard input can stand for only one file")
    given = request_from(arguments)
    defaults = config_from(arguments).complete(given)
    request = replace(given, rules=defaults.rules, installer=defaults.installer, allow_change=defaults.allow_change)
    outputs = outputs_from(arguments, ("json", "markdown"), (arguments.log, request.target, *request.requirements))
    with watching(arguments.quiet) as progress:
        progress("Reading the log", 0, None)
        found = why(read_log(read_lines(arguments.log)), request, progress, wants_plan=not arguments.no_plan)
    verbose = arguments.verbose
    outputs.deliver(lambda: report.lines(found, verbose), lambda name: report.render(name, found, verbose))
    return 1 if found.dependency_faults else 0
