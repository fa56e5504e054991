"""`version-guard`: code that reads another package's version, and raises."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.severity import graded
from depcheck.checks.unmet_requirement import installed_package
from depcheck.facts.model import END, Step, line_of, position
from depcheck.graph.sites import Site, site_of_use
from depcheck.model import Finding
from depcheck.modules.module import Module
from depcheck.resolve.answers import State
from depcheck.resolve.frame import Frame
from depcheck.resolve.interpreter.evaluator import Run
from depcheck.resolve.values import FunctionValue, Raised, raised

RULE = "version-guard"
_VERSION = re.compile(r"(?i)version|\bver\b")
_CHECKING_CALL = re.compile(r"(?i)[\w.]*(check|requir|ensure|version|validat|verif|assert|depend|compat)[\w.]*\(")
_MESSAGE_CHARACTERS = 400


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    frame = context.program.linker.sources.frame(module)
    faults = [_at_step(context, frame, step) for step in frame.scope.steps if step.kind in ("raise", "evaluate", "run")]
    if context.program.checks_functions_of(module):
        faults += [*_raised_in_functions(context, module), *_called_in_functions(context, module)]
    return filter(None, (graded(context, fault) for fault in faults if fault))


def _at_step(context: ModuleContext, frame: Frame, step: Step) -> Fault | None:
    evaluator = context.program.linker.evaluator
    if frame.scope.blocks[step.block].inert:
        return None
    site = Site(frame, step.block, step.at)
    if step.kind == "raise":
        return _at_raise(context, site, step)
    if step.kind == "run" and _VERSION.search(step.text):
        run = evaluator.execute(frame, step.text, step.block, step.at)
        return _from_run(context, site._replace(at=max(step.at, position(run.trace.line))), run)
    if step.kind == "evaluate" and _CHECKING_CALL.match(step.text):
        return _from_run(context, site, evaluator.attempt(frame, step.text, step.block, step.at, by_default=True))
    return None


def _at_raise(context: ModuleContext, site: Site, step: Step) -> Fault | None:
    linker, frame = context.program.linker, site.frame
    tests = [held for _, held in frame.enclosing(step.block) if held.kind in ("if", "else")]
    if not tests or not (
        frame.function or any(_VERSION.search(text) for text in (step.text, *(held.test for held in tests)))
    ):
        return None
    state = linker.guards.state(frame, step.block, step.at)
    if state is State.DEAD or (state is not State.LIVE and frame.function):
        return None
    # The innermost condition must itself turn on a version: an outer one only says where the check applies.
    run = linker.evaluator.attempt(frame, tests[0].test, tests[0].parent, tests[0].at)
    if (
        not isinstance(linker.evaluator.truth(frame, tests[0].test, tests[0].parent, tests[0].at), bool)
        or run.met_absence
    ):
        return None
    exception = linker.evaluator.evaluate(frame, step.text, step.block, step.at)
    if not isinstance(exception, Raised):
        exception = Raised(linker.evaluator.lineage(exception) or raised("Exception").lineage)
    return _fault(context, site, exception, run.trace.versions)


def _from_run(context: ModuleContext, site: Site, run: Run) -> Fault | None:
    if run.raised is None or run.raised.raised_in is None or "ModuleNotFoundError" in run.raised.lineage:
        return None
    versions = run.trace.versions
    # A provider's own helper compares its own constants, as the check in generated protobuf code does.
    helper = context.program.linker.finder.find(run.raised.raised_in)
    if not versions and helper and helper.owner and _VERSION.search(helper.name):
        versions = [helper.owner.name]
    return None if run.trace.ends_in_absence else _fault(context, site, run.raised, versions)


def _fault(context: ModuleContext, site: Site, exception: Raised, versions: list[str]) -> Fault | None:
    importer = site.frame.module
    name = next((name for name in reversed(versions) if name != importer.dist_name), None)
    if name is None or (site.frame.function and name == "python"):
        return None
    provider = installed_package(context.environment, name)
    return Fault(
        rule=RULE,
        site=site,
        failure=exception.lineage,
        detail=" ".join(exception.message.split())[:_MESSAGE_CHARACTERS],
        message=f"{importer.package} refuses to {'load' if site.runs_on_import else 'run this'} with {provider}",
        provider=provider,
        symbol=name,
        is_deliberate=not site.runs_on_import or not _is_loaded_unasked(context, importer),
    )


def _is_loaded_unasked(context: ModuleContext, module: Module) -> bool:
    """A module that nothing imports may refuse, as a function may."""
    program = context.program
    route = program.routes.to_module(module, None)
    return (
        route is None
        or route.root is not module
        or module in program.starts.startup
        or module in program.starts.asked_for
    )


def _raised_in_functions(context: ModuleContext, module: Module) -> Iterator[Fault | None]:
    sources = context.program.linker.sources
    for line in sources.mentions(module).version_raises:
        frame = sources.frames_at(module, line)[-1]
        for step in frame.scope.steps if frame.function else ():
            if step.kind == "raise" and line_of(step.at) == line:
                yield _at_raise(context, Site(frame, step.block, step.at), step)


def _called_in_functions(context: ModuleContext, module: Module) -> Iterator[Fault | None]:
    """`require("name")` and its like, whose table of minimum versions lies elsewhere."""
    linker = context.program.linker
    for callee, arguments, line in linker.sources.mentions(module).literal_calls:
        frame = linker.sources.frames_at(module, line)[-1] if context.once(_may_refuse, callee, arguments) else None
        node = linker.sources.node(frame.function) if frame and frame.function else None
        if frame is None or node is None:
            continue
        for call in (item for item in ast.walk(node) if isinstance(item, ast.Call) and item.lineno == line):
            use = next((use for use in frame.scope.uses if use.call and line_of(use.at) == line), None)
            if use and call.args and isinstance(call.args[0], ast.Constant):
                run = linker.evaluator.attempt(frame, ast.unparse(call), use.block, use.at, by_default=True)
                yield _from_run(context, site_of_use(frame, use), run)


def _may_refuse(context: ModuleContext, callee: str, arguments: str) -> bool:
    linker = context.program.linker
    function = linker.resolve_dotted(callee).value
    if not isinstance(function, FunctionValue) or not function.binding or not function.binding.checks_versions:
        return False
    if arguments.lstrip("( \n").startswith('""'):  # the sieve dropped its text
        return True
    run = linker.evaluator.attempt(function.frame, function.name + arguments, 0, END, by_default=True)
    return run.raised is not None and bool(run.trace.versions) and not run.trace.ends_in_absence
