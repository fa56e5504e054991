"""`depcheck hook`: what pre-commit runs. It scans requirement sets only, and so never pre-commit's own environment."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace

from depcheck.cli import terminal
from depcheck.cli.gate import gate_from
from depcheck.cli.invocation import config_from, request_from
from depcheck.cli.requirement_sets import affected_sets
from depcheck.errors import CannotCheck
from depcheck.index.inputs import declared_parts
from depcheck.index.parts import Parts
from depcheck.pipeline import scan
from depcheck.reports import text
from depcheck.reports.lines import Line, heading
from depcheck.request import Request


def run(arguments: Namespace) -> int:
    config = config_from(arguments)
    gate = gate_from(arguments, config)
    # The config's roots describe the project's main target, and need not exist in each of its sets.
    defaults = replace(
        config.defaults, packages=(), entries=(), sources=(), launch=None, launch_file=None, service=None, model=None
    )
    # As if for a project file, so that the config's extras and groups count.
    shared = replace(config, defaults=defaults).complete(
        replace(request_from(arguments), requirements=("pyproject.toml",))
    )
    # A baseline holds every set, so it is never written from only those that changed.
    files = affected_sets(() if arguments.update_baseline else arguments.files, shared)
    if not files and (arguments.update_baseline or not arguments.files):
        raise CannotCheck("git tracks no requirements or lock file here; name the files")
    scanned, refused = {}, False
    for request in _requests(shared, files):
        try:
            with terminal.watching(arguments.quiet) as progress:
                scanned[request] = scan(request, progress)
        except CannotCheck as problem:
            terminal.complain(f"could not check {request.requirements[0]}: {problem}")
            refused = True
    if refused and arguments.update_baseline:
        raise CannotCheck("the baseline is unchanged, since a set could not be checked")
    codes = set()
    for request, judged in zip(scanned, gate.judge(list(scanned.values())), strict=True):
        # What matches nothing in this set may match in another.
        report = replace(judged, stale=tuple(each for each in judged.stale if each.kind == "expired-ignore"))
        view = gate.view(request, report)
        terminal.show([heading(f"== {request.requirements[0]}"), *text.lines(report, view), Line()], arguments.color)
        codes.add(view.exit_code(report))
    if not files:
        terminal.show([Line(text="Nothing was checked: these files list no requirements.")], arguments.color)
    return 2 if refused else min(codes - {0}, default=0)


def _requests(shared: Request, files: Sequence[str]) -> Iterator[Request]:
    """Each set takes those of the named extras and groups that it has. Some set of the repository must have each."""
    declared = {}
    if shared.extras or shared.groups:
        declared = {file: _parts(file) for file in {*files, *affected_sets((), shared)}}
        if all(declared[file] for file in files):
            Parts.union(list(filter(None, declared.values()))).require(shared, "this repository")
    for file in files:
        chosen = (declared.get(file) or Parts()).chosen_by(shared)
        extras, groups = tuple(sorted(chosen.extras)), tuple(sorted(chosen.groups))
        yield replace(shared, requirements=(file,), extras=extras, groups=groups)


def _parts(file: str) -> Parts | None:
    try:
        return declared_parts(file)
    except CannotCheck:  # its own scan will say what is wrong with it
        return None
