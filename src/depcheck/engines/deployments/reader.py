"""From a deployment's text to the programs that its containers start."""

from __future__ import annotations

import io
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import BinaryIO

from depcheck import limits
from depcheck.engines import display, mentions
from depcheck.engines.deployments import compose, kubernetes
from depcheck.engines.deployments.documents import Node, odd_layout, read_documents
from depcheck.engines.deployments.workload import Workload
from depcheck.engines.places import Places
from depcheck.engines.program import Program
from depcheck.engines.program_finder import ProgramFinder, referenced_in
from depcheck.engines.shell.expansion import UNKNOWN, TooLarge
from depcheck.engines.shell.script import Argument
from depcheck.errors import CannotCheck
from depcheck.model import Unchecked
from depcheck.settings.engines import load_engines
from depcheck.trees.base import FileInfo, Kind, Tree

# Images that are named after an engine, and run something else.
_COMPANION = re.compile(r"router|proxy|gateway|exporter|operator|controller|bench|\bsim\b|\bui\b|omni")


def read_deployment(text: str, file: str, service: str | None, finder: ProgramFinder, places: Places) -> list[Program]:
    try:
        workloads = _chosen(_workloads(text, file, finder), service, file)
    except RecursionError:
        raise CannotCheck(f"{file} is nested too deeply") from None
    if len(workloads) > limits.DEPLOYMENT_CONTAINERS:
        raise CannotCheck(f"{file} has more than {limits.DEPLOYMENT_CONTAINERS} containers; pick one with --service")
    lines = text.split("\n")
    is_picked = len(workloads) == 1
    runs = [_Run(each, finder, places, lines, is_picked or _has_engine_image(each)) for each in workloads]
    for at, run in enumerate(runs):
        if not run.serves and _names_a_model(run.workload):
            if any(other.serves for other in runs):
                reason = "its image's entry point is not known; check it by itself with --service"
                finder.unchecked.append(
                    Unchecked(f"the container {display.path(run.workload.name)}", reason, area="launch")
                )
            else:
                runs[at] = _Run(run.workload, finder, places, lines, True)
    serving = [run for run in runs if run.serves]
    for run in runs:
        run.report(finder, is_checked=run.serves or not serving)
    return [program for run in serving or runs for program in run.programs]


def _workloads(text: str, file: str, finder: ProgramFinder) -> list[Workload]:
    documents = read_documents(text, file)
    folder = os.path.dirname(os.path.abspath(file)) if os.path.isfile(file) else os.getcwd()
    found = list(kubernetes.workloads(documents))
    for document in (each for each in documents if not each["kind"]):
        found += compose.workloads(document, folder)
        finder.unchecked += compose.other_files(document, folder)
    if found:
        return found
    if any(each["kind"].text == "Kustomization" or each["resources"].items for each in documents):
        raise CannotCheck(f"{file} is a kustomization: pipe the output of `kubectl kustomize` to --launch-file -")
    advice = odd_layout(text) or "for a Helm chart, pipe the output of `helm template` to --launch-file -"
    raise CannotCheck(f"{file} is YAML, and holds no compose service or Kubernetes container; {advice}")


def _chosen(workloads: list[Workload], service: str | None, file: str) -> list[Workload]:
    chosen = [each for each in workloads if service is None or each.is_called(service)]
    if not chosen:
        names = ", ".join(dict.fromkeys(display.path(each.name) for each in workloads[:20]))
        raise CannotCheck(f"--service: {file} has no {service}; it has {names}")
    return chosen


def _has_engine_image(workload: Workload) -> bool:
    name = posixpath.basename(workload.container.image).partition(":")[0]
    return any(engine.distribution in name for engine in load_engines()) and not _COMPANION.search(name)


def _names_a_model(workload: Workload) -> bool:
    """Whether it passes an engine's flag for the model to an entry point that we cannot see."""
    flags = {engine.models.flag for engine in load_engines()}
    container = workload.container
    is_hidden = container.entrypoint is None and not _COMPANION.search(container.image)
    return is_hidden and any(argument.text.partition("=")[0] in flags for argument in container.arguments)


def _is_whole_command(arguments: tuple[Argument, ...]) -> bool:
    """`sleep infinity`, rather than a model and its options."""
    first, second = [*(argument.text for argument in arguments), "-", "-"][:2]
    return not first.startswith("-") and (not second.startswith(("-", UNKNOWN)) or first.endswith("tail"))


class _Run:
    """What one container starts. It has a finder of its own, so that a sidecar's faults are not the engine's."""

    def __init__(
        self, workload: Workload, outer: ProgramFinder, places: Places, lines: list[str], is_target: bool
    ) -> None:
        self.workload, self._lines = workload, lines
        self._referenced = referenced_in(*(node.text for node in workload.node.walk())) | set(workload.substituted)
        self._finder = finder = ProgramFinder(outer.environment)
        finder.budget = outer.budget
        container = workload.container
        is_whole = _is_whole_command(container.arguments) and not outer.environment.entrypoint
        if container.entrypoint is None and (is_whole or not is_target):
            container = replace(container, entrypoint=())  # no engine's entry point stands before its words
        places = replace(places, held_files=_HeldFiles(workload.files))
        try:
            found = list(finder.in_container(container, workload.node.argument(""), places, is_deployed=True))
        except (CannotCheck, TooLarge) as problem:
            words = " ".join(argument.text for argument in container.arguments)
            if is_target or isinstance(problem, TooLarge) or mentions.is_engine_command(words):
                raise CannotCheck(f"{workload.node.file}, line {workload.node.line}: {problem}") from problem
            found = []
        finder.note_unreached(found)
        self.programs = [self._placed(program) for program in found]
        self.serves = any(program.engine_command() for program in found)
        self._is_target = is_target

    def report(self, outer: ProgramFinder, is_checked: bool) -> None:
        finder = self._finder
        if is_checked or self._is_target:
            outer.unchecked += finder.unchecked
            outer.absent += (replace(each, essential=not self.serves) for each in finder.absent)
        else:
            outer.unchecked += filter(finder.is_about_an_engine, finder.unchecked)
        if is_checked:
            outer.slips += self.workload.slips
            for slip in finder.slips:
                file, line = self._in_deployment(slip.file, slip.line)
                outer.slips.append(replace(slip, file=file, line=line))

    def _placed(self, program: Program) -> Program:
        arguments = tuple(self._on_own_lines(program.invocation.arguments))
        nodes = self.workload.variable_nodes.items()
        return replace(
            program,
            invocation=replace(program.invocation, arguments=arguments),
            arguments=arguments[len(arguments) - len(program.arguments) :],
            workload=self.workload.name,
            referenced=program.referenced | self._referenced,
            substituted=self.workload.substituted,
            variable_lines={name: (node.file, node.line) for name, node in nodes},
            held_lines={path: (node.file, node.line) for path, node in self.workload.files.items()},
        )

    def _in_deployment(self, file: str | None, line: int | None) -> tuple[str | None, int | None]:
        held = self.workload.files.get(file or "")
        return (
            (file or self.workload.node.file, line)
            if held is None
            else (held.file, min(held.line + (line or 1) - 1, held.last_line))
        )

    def _on_own_lines(self, arguments: tuple[Argument, ...]) -> Iterator[Argument]:
        """YAML folds the lines of a long command into one, so each flag is looked for in the file."""
        reached = 0
        for argument in arguments:
            file, line = self._in_deployment(argument.file, argument.line)
            holder = next((each for each in self.workload.words if each.line <= (line or 0) <= each.last_line), None)
            if line and holder and file == holder.file:
                line = max(line, reached) if reached <= holder.last_line else line
                word = re.compile(rf"(?<![\w-]){re.escape(argument.text.strip().partition('=')[0][:200])}(?![\w-])")
                later = (
                    range(line, min(holder.last_line, len(self._lines)) + 1) if argument.text.strip()[:1] == "-" else ()
                )
                reached = line = next((each for each in later if word.search(self._lines[each - 1])), line)
            yield argument._replace(file=file, line=line)


class _HeldFiles(Tree):
    """The files that a deployment holds, as a container sees them."""

    def __init__(self, files: Mapping[str, Node]) -> None:
        self._files = {path: node.text.encode("utf-8", "replace") for path, node in files.items()}

    def entries(self, path: str) -> Mapping[str, Kind]:
        return {posixpath.basename(each): "file" for each in self._files if posixpath.dirname(each) == path}

    def open(self, path: str) -> BinaryIO:
        if path not in self._files:
            raise FileNotFoundError(path)
        return io.BytesIO(self._files[path])

    def info(self, path: str) -> FileInfo | None:
        return None  # it has no stamp, so nothing about it is cached
