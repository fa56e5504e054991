"""Link an environment and check it."""

from __future__ import annotations

import gc
import sys
from contextlib import closing

from depcheck.checks.context import Context
from depcheck.checks.node_needs import node_needs
from depcheck.checks.run import run_checks
from depcheck.checks.unchecked import unchecked
from depcheck.engines.launch import Launch
from depcheck.environment.model import Environment
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.graph.program import Program
from depcheck.graph.selection import Selection
from depcheck.model import Report, Target
from depcheck.progress import Progress
from depcheck.queries.store import Store
from depcheck.request import Request

_BLOCKS_WORTH_COLLECTING = 2_000_000


def analyse(
    environment: Environment,
    request: Request,
    launch: Launch | None,
    selection: Selection,
    store: Store,
    progress: Progress,
) -> tuple[Report, Program]:
    def work() -> tuple[Report, Program]:
        variables = launch.variables if launch else None
        program = Program(environment, selection, store, request.jobs, variables, request.sieve)
        with closing(program.linker.fact_cache):
            program.link(progress)
        context = Context(environment, request, program, launch)
        findings, coverage = run_checks(context, progress)
        report = Report(target=_target(context), findings=findings, coverage=coverage, unchecked=unchecked(context))
        if not request.focus:  # or else these few would replace a whole scan's results
            program.keep_results()
        return report, program

    # An earlier scan's parts refer to each other, and the collector rests during a scan.
    if sys.getallocatedblocks() > _BLOCKS_WORTH_COLLECTING:
        gc.collect()
    return with_deep_stack(work)


def _target(context: Context) -> Target:
    environment, python = context.environment, context.environment.python
    needs = node_needs(context.devices)
    return Target(
        kind=environment.kind,
        path=environment.path,
        python=python.full_version,
        platform=f"{python.platform}-{python.machine}",
        interpreter=python.executable,
        search_path=environment.search_path,
        roots=tuple(dict.fromkeys(context.program.starts.names)),
        launch=context.launch.command if context.launch else None,
        launches=context.launch.commands if context.launch else (),
        notices=(*environment.notices, *needs),
        gpu_needs=next(iter(needs), None),
    )
