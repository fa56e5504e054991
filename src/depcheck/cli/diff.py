"""`depcheck diff`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from depcheck.cli.invocation import config_from, request_from
from depcheck.cli.outputs import outputs_from
from depcheck.cli.terminal import watching
from depcheck.comparison.diff import diff
from depcheck.reports import difference as report
from depcheck.reports.view import View


def run(arguments: Namespace) -> int:
    """Levels and ignores hold for both sides. The old side takes the place of a baseline."""
    config = config_from(Namespace(**vars(arguments), target=arguments.new))
    request = config.complete(replace(request_from(arguments), requirements=(arguments.new,)))
    outputs = outputs_from(arguments, ("json", "markdown"), (arguments.old, arguments.new, request.launch_file))
    with watching(arguments.quiet) as progress:
        found = diff(arguments.old, arguments.new, request, progress, config.policy.apply)
    view = View(
        fail_on=arguments.fail_on or config.fail_on,
        fail_on_unchecked=arguments.fail_on_unchecked or config.fail_on_unchecked,
        verbose=arguments.verbose,
    )
    outputs.deliver(lambda: report.lines(found, view), lambda name: report.render(name, found, view))
    return report.exit_code(found, view)
