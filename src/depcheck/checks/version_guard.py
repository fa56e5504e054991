"""`version-guard`: code that reads another package's version, and raises."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from depcheck.facts.code import Code
from depcheck.facts.mentions import DEMANDING, VERSION_WORD
from depcheck.facts.model import END, Step, position, start
from depcheck.facts.summary import Summary, last_name, string_of
from depcheck.grading.evidence import Evidence
from depcheck.graph.sites import Site, site_of_use
from depcheck.graph.view import View
from depcheck.modules.module import Module
from depcheck.modules.requirements import installed_package
from depcheck.resolve.answers import State
from depcheck.resolve.frame import Frame
from depcheck.resolve.interpreter.evaluator import Run
from depcheck.resolve.values import FunctionValue, Raised, one_line, raised

RULE = "version-guard"
_VERSION = re.compile(r"(?i)version|\bver\b")
_CHECKING = re.compile(r"(?i)check|requir|ensure|version|validat|verif|assert|depend|compat")


def check(view: View, module: Module) -> Iterator[Evidence | None]:
    yield from on_import(view, module)
    if view.checks_functions_of(module):
        mentions = view.mentions(module)
        for frame in view.frames_of(module, mentions.version_raises):
            yield from (_at_raise(view, frame, step) for step in frame.scope.steps if _is_a_guard(frame, step))
        calling = [
            line
            for callee, call, line in mentions.literal_calls
            if callee[0] == "." or view.once(_may_refuse, callee, call)
        ]
        for frame in view.frames_of(module, [*calling, *mentions.unusual]):
            yield from _demands(view, frame)


def on_import(view: View, module: Module) -> Iterator[Evidence | None]:
    frame = view.frame(module)
    for step in (step for step in frame.scope.steps if step.code and not frame.scope.blocks[step.block].inert):
        site = Site(frame, step.block, step.at)
        if step.kind == "raise" or step.code.callee == "sys.exit":
            yield _at_raise(view, frame, step)
        elif step.kind == "run" and step.code.summary.matches(_VERSION):
            run = view.evaluator.execute(frame, step.code, step.block, step.at)
            yield _from_run(view, site._replace(at=max(step.at, position(run.trace.line))), run)
        elif step.kind == "evaluate" and _CHECKING.search(step.code.callee):
            yield _from_run(view, site, view.evaluator.attempt(frame, step.code, step.block, step.at, by_default=True))
    for code, block, at in _calls_of_own_guards(view, frame):
        yield _from_run(view, Site(frame, block, at), view.evaluator.attempt(frame, code, block, at, by_default=True))


def _calls_of_own_guards(view: View, top: Frame) -> Iterator[tuple[Code, int, int]]:
    """The top level's calls of the file's own functions, whatever their names, that have a guard."""
    bindings, raising = top.scope.bindings, view.mentions(top.module).version_raises
    values = ((one.value, one.block, one.at - 1) for bound in bindings.values() for one in bound)
    for code, block, at in (*values, *((one.code, one.block, one.at) for one in top.scope.steps)) if raising else ():
        lines = [one.line for one in bindings.get(code.callee, ()) if one.kind == "def" and one.line in raising]
        if any(_is_a_guard(frame, step) for frame in view.frames_of(top.module, lines) for step in frame.scope.steps):
            yield code, block, at


def _is_a_guard(frame: Frame, step: Step) -> bool:
    """For a step of a function: whether it raises under a test that names a version, or a local name for one."""
    if step.kind != "raise" or step.code.name == "AssertionError":
        return False
    test = next((held.test for _, held in frame.enclosing(step.block) if held.kind in ("if", "else")), Code()).summary
    locals_ = (one for name in test.of(ast.Name) for one in frame.scope.bindings.get(name.id, ()) if one.at < step.at)
    return any(part.has_name(VERSION_WORD) for part in (test, *(binding.value.summary for binding in locals_)))


def _at_raise(view: View, frame: Frame, step: Step) -> Evidence | None:
    tests = [held for _, held in frame.enclosing(step.block) if held.kind in ("if", "else")]
    if not tests:
        return None
    # The innermost condition must itself turn on a version: an outer one only says where the check applies.
    run = view.evaluator.test(frame, tests[0].test, tests[0].parent, tests[0].at, by_default=True)
    if not isinstance(run.value, bool) or run.trace.ends_in_absence:
        return None
    if not (versions := run.trace.versions or _probed(view, frame, tests[0].test)):
        return None
    state = view.state(frame, step.block, step.at, by_default=True)  # last, since it may run all of a long `try`
    if state is State.DEAD or (state is not State.LIVE and frame.function):
        return None
    said = view.evaluator.attempt(frame, step.code, step.block, step.at)
    exception = said.value if step.kind == "raise" else said.raised
    if not isinstance(exception, Raised):
        exception = Raised(view.evaluator.lineage(exception) or raised("Exception").lineage)
    return _evidence(view, Site(frame, step.block, step.at), exception, versions)


def _probed(view: View, frame: Frame, test: Code) -> list[str]:
    """The installed distributions that lack what a `try` imported, where its handler sets a flag in this test."""
    flags = (one for name in test.summary.of(ast.Name) for one in frame.scope.bindings.get(name.id, ()))
    failures = (view.first_attempt(Site(frame, flag.block, flag.at)) for flag in flags)
    own = (one for one in failures if one and not one.is_absence and one.file == frame.module.file)
    providers = (view.module((one.module or "").partition(".")[0]) for one in own)
    return [provider.owner.name for provider in providers if provider and provider.owner]


def _from_run(view: View, site: Site, run: Run) -> Evidence | None:
    if run.raised is None or run.raised.raised_in is None or "ModuleNotFoundError" in run.raised.lineage:
        return None
    versions = run.trace.versions
    # A provider's own helper compares its own constants, as the check in generated protobuf code does.
    helper = view.module(run.raised.raised_in)
    if not versions and helper and helper.owner and _VERSION.search(helper.name):
        versions = [helper.owner.name]
    return None if run.trace.ends_in_absence else _evidence(view, site, run.raised, versions)


def _evidence(view: View, site: Site, exception: Raised, versions: list[str]) -> Evidence | None:
    importer = site.frame.module
    name = next((name for name in reversed(versions) if name != importer.dist_name), None)
    if name is None or (site.frame.function and name == "python"):
        return None
    provider = installed_package(view.environment, name)
    return Evidence(
        rule=RULE,
        site=site,
        failure=exception.lineage,
        detail=one_line(exception.message),
        message=f"{importer.package} refuses to {'load' if site.runs_on_import else 'run this'} with {provider}",
        provider=provider,
        symbol=name,
        is_deliberate=True,
    )


def _demands(view: View, frame: Frame) -> Iterator[Evidence | None]:
    """`require("name")` and its like, whose table of minimum versions lies elsewhere."""
    uses = {use.at: use for use in frame.scope.uses if use.call and DEMANDING.search(use.parts[-1])}
    for call in view.summary(frame.function).of(ast.Call) if uses else ():
        use = uses.get(start(call.func))
        is_literal = bool(call.args) and string_of(call.args[0]) is not None
        if use is None or not is_literal or last_name(call.func) != use.parts[-1]:
            continue
        if _checks_versions(view, view.resolve(frame, ".".join(use.parts), use.block, use.at)):
            run = view.evaluator.attempt(frame, call, use.block, use.at, by_default=True)
            yield _from_run(view, site_of_use(frame, use), run)


def _checks_versions(view: View, function: object) -> bool:
    return isinstance(function, FunctionValue) and view.summary(function).matches(VERSION_WORD)


def _may_refuse(view: View, callee: str, call: Code) -> bool:
    """`call` is as the sieve saw it: a string with anything but a name in it is empty."""
    function, node = view.qualified(callee).value, call.node
    if not isinstance(function, FunctionValue) or not _checks_versions(view, function):
        return False
    if not isinstance(node, ast.Call) or Summary(node).quotes("") or len(Summary(node).of(ast.Name)) > 1:
        return True
    run = view.evaluator.attempt(
        function.frame, ast.Call(ast.Name(function.name, ast.Load()), node.args, node.keywords), 0, END, by_default=True
    )
    return run.raised is not None and not run.trace.ends_in_absence
