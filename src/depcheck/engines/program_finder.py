"""The Python programs that a script starts, out from under its wrappers, shells and containers."""

from __future__ import annotations

import codecs
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import dropwhile

from depcheck import limits
from depcheck.engines import display, mentions, script_faults, wrappers
from depcheck.engines.containers import RUNTIMES, Container, read_container
from depcheck.engines.launchers import LAUNCHERS, is_launcher, started_by
from depcheck.engines.places import Place, Places
from depcheck.engines.program import Program
from depcheck.engines.shell.expansion import UNKNOWN, TooLarge
from depcheck.engines.shell.script import Argument, Budget, Invocation, Script, Walk, walk_script
from depcheck.engines.shell.slips import Slip
from depcheck.engines.shell.tokens import Origin
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.model import Unchecked
from depcheck.settings.engines import load_engines
from depcheck.settings.text import decode_as_saved

_PYTHON = re.compile(r"python[\d.]*t?")
_SHELLS = ("sh", "bash", "dash", "zsh", "ash", "ksh")
_STEPS_FOR_A_FILE = 500
_NOT_FOLLOWED = "it has an engine command that could not be followed; pass that command to --launch"
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def referenced_in(*texts: str) -> frozenset[str]:
    return frozenset(name for text in texts for name in re.findall(r"\$[({]?(\w+)", text))


def console_scripts(environment: Environment) -> dict[str, str]:
    """The module of each."""
    return {
        entry_point.name: entry_point.module
        for distribution in environment.installed.values()
        for entry_point in distribution.entry_points
        if entry_point.group in ("console_scripts", "gui_scripts")
    }


def serving_words(environment: Environment, image: str = "") -> tuple[str, ...]:
    """The command that an image of this name starts with, or else that of the only engine installed."""
    engines = load_engines()
    named = [rule for each in engines for rule in each.commands if any(fnmatchcase(image, p) for p in rule.images)]
    installed = [engine.commands[0] for engine in engines if environment.distribution(engine.distribution)]
    if len(rules := named or installed) != 1:
        return ()
    return ("python", "-m", rules[0].module, *filter(None, [rules[0].subcommand]))


class ProgramFinder:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.scripts = {*console_scripts(environment), *(c.script for e in load_engines() for c in e.commands)}
        self.scripts |= {name for name in LAUNCHERS if "." not in name}
        self.budget = Budget()
        self.unchecked: list[Unchecked] = []
        self.absent: list[Unchecked] = []  # scripts that are not at hand
        self.slips: list[Slip] = []
        self._open: list[Script] = []
        self._wide: set[str] = set()  # the files that are saved as UTF-16 or UTF-32
        self._written: dict[str, list[int]] = {}  # by script, the lines that hold an engine command
        self._handed_on: dict[Unchecked, str] = {}  # the text of each engine command that was not followed
        self._may_run_more = False

    def text_of(self, data: bytes, name: str) -> str:
        if b"\0" in data:
            self._wide.add(name)
        return "\ufeff" * data.startswith(codecs.BOM_UTF8) + decode_as_saved(data, name)

    def _read(self, place: Place) -> str:
        self.budget.spend(_STEPS_FOR_A_FILE)
        return self.text_of(place.data(limits.LAUNCH_FILE_BYTES), place.path)

    def _leave_out(self, where: Argument, reason: str) -> None:
        file = where.file or self._file or "the launch command"
        self.unchecked.append(Unchecked(f"{file}, line {where.line or 1}", reason, True, "launch"))

    @property
    def _file(self) -> str | None:
        return (self._open[-1].file or self._open[-1].origin.file) if self._open else None

    def is_about_an_engine(self, unchecked: Unchecked) -> bool:
        return unchecked.reason is _NOT_FOLLOWED

    def note_unreached(self, programs: Sequence[Program]) -> None:
        """Engine commands that no walk came to: in a function, a branch or a variable."""
        serving = [program.invocation for program in programs if program.engine_command()]
        # `echo "$CMD" > record.txt; $CMD` writes down the very command that was checked.
        checked = tuple(f" {' '.join(invocation.words)}" for invocation in serving)
        self.unchecked = [each for each in self.unchecked if not self._handed_on.get(each, "").endswith(checked)]
        starts = {invocation.arguments[:3] for invocation in serving}
        written = [Argument("", file, line) for file, lines in self._written.items() for line in lines]
        if len(written) > len(starts) and (self._may_run_more or not starts) and not self.unchecked:
            lines = {start[0].line for start in starts}
            self._leave_out(next((each for each in written if each.line not in lines), written[0]), _NOT_FOLLOWED)

    def in_script(self, script: Script, places: Places) -> list[Program]:
        def read(path: str, folder: str) -> str | None:
            self.budget.spend(_STEPS_FOR_A_FILE)
            with suppress(CannotCheck):
                if place := places.find(path, "file", folder):
                    return self.text_of(place.data(limits.LAUNCH_FILE_BYTES), path)
            return None

        name = script.file or "the launch command"
        if len(self._open) >= limits.LAUNCH_NESTING:
            raise CannotCheck(f"{name}: scripts are nested deeper than the limit of {limits.LAUNCH_NESTING}")
        walk = walk_script(script, read, self.budget)
        self._open.append(script)
        try:
            started = [(each, list(self.in_command(each, script.inherited, places))) for each in walk.invocations]
            self._note_walk(script, walk, [(each, programs) for each, programs in started if programs])
            read_here = referenced_in(script.text, *walk.sourced.values())
            return [replace(each, referenced=each.referenced | read_here) for _, found in started for each in found]
        except TooLarge as problem:
            raise CannotCheck(f"{name}: {problem}") from problem
        finally:
            self._open.pop()

    def _note_walk(self, script: Script, walk: Walk, started: list[tuple[Invocation, list[Program]]]) -> None:
        serving = [each for each, programs in started if any(program.engine_command() for program in programs)]
        self.slips += script_faults.graded(walk, self._file, serving, started[-1][0] if started else None)
        self._may_run_more |= walk.may_run_more
        is_inline = script.file is None and len(self._open) > 1  # its text is counted in the script that holds it
        own = {} if is_inline else {script.file or "the launch command": script.text}
        for file, text in (own | walk.sourced).items():
            self._written[file] = mentions.lines_with_engine(text)
            if file in self._wide:
                self.slips.append(Slip("encoding", file, 1, harm="fatal" if started and file in own else "unknown"))

    def in_command(self, invocation: Invocation, inherited: Mapping[str, str], places: Places) -> Iterator[Program]:
        known = len(self.unchecked)
        programs = list(self._followed(invocation, inherited, places))
        serving = [program for program in programs if program.engine_command()]
        for program in serving:
            self.slips += script_faults.in_arguments(program.arguments, self._file)
        if not serving and len(self.unchecked) == known and invocation.arguments:
            if mentions.may_start_engine(invocation):
                self._leave_out(invocation.arguments[0], _NOT_FOLLOWED)
                if invocation.words[0] in ("echo", "printf"):
                    item, text = self.unchecked[-1], " ".join(" ".join(invocation.words).split())
                    # A loop may write several commands on one line. Then no one text stands for them.
                    self._handed_on[item] = "" if item in self._handed_on else text
            elif invocation.words[0].startswith("--"):
                self._leave_out(
                    invocation.arguments[0], "it begins with an option, and is no part of the command above"
                )
            elif not programs:
                self._may_run_more |= set(dropwhile(_is_plain_wrapping, invocation.words)) == {UNKNOWN}
        yield from programs

    def _followed(self, invocation: Invocation, inherited: Mapping[str, str], places: Places) -> Iterator[Program]:
        words = invocation.words
        while (inner := self._unwrapped(invocation)) is not invocation:
            invocation = inner
        if not invocation.arguments:
            return
        first, *rest = invocation.arguments
        name = posixpath.basename(first.text)
        program = Program(
            kind="console-script",
            name=name,
            invocation=invocation,
            arguments=tuple(rest),
            inherited=inherited,
            places=replace(places, folders=(invocation.folder, *places.folders)),
            is_guessed=not all(map(_is_plain_wrapping, words[: -len(invocation.arguments)])),
        )
        if carried := wrappers.carried_by(invocation.arguments):
            for text in carried:
                self.budget.spend(_STEPS_FOR_A_FILE)
                yield from self.in_script(self._inline(program, text, ()), program.places)
        elif _is_python(invocation.words):
            yield from (each for python in self._python(program) for each in self._with_started(python))
        elif name in self.scripts:
            yield from self._with_started(program)
        elif name in RUNTIMES and (container := read_container(invocation, inherited)):
            yield from self.in_container(container, first, places)
        elif name in _SHELLS:
            yield from self._shell(program)
        else:
            yield from self._executable(program, first.text)

    def _inline(self, program: Program, text: Argument, arguments: Sequence[Argument]) -> Script:
        origin = Origin(text.file or self._file, text.line or 1)
        return replace(_script(program, text.text, None, arguments), origin=origin)

    def _unwrapped(self, invocation: Invocation) -> Invocation:
        words = invocation.words
        if not words or _is_python(words) or wrappers.carried_by(invocation.arguments):
            return invocation
        if not (wrappers.is_prefix(words) or posixpath.basename(words[0]) == UNKNOWN):
            return invocation
        if words[:2] == ["command", "-v"]:
            return replace(invocation, arguments=())
        self.budget.spend(len(words))
        starts = (at for at in range(1, len(words)) if self._starts_program(words[at : at + 3], words[at - 1]))
        at = next(starts, None)
        # In `srun -J vllm vllm serve`, the first name is the value of an option.
        while at and self._may_be_a_value(words[at : at + 3]) and mentions.is_engine_command(" ".join(words[at + 1 :])):
            self.budget.spend(len(words))
            at = next(starts, None)
        assigned = {match[1]: match[2] for word in words[1:at] if (match := _VARIABLE.fullmatch(word))}
        return replace(
            invocation,
            arguments=invocation.arguments[at:] if at else (),
            variables={**invocation.variables, **assigned},
            unexported=invocation.unexported.difference(assigned),
        )

    def _may_be_a_value(self, words: Sequence[str]) -> bool:
        is_script = words[0] in self.scripts and words[0] not in LAUNCHERS and not wrappers.is_prefix(words)
        return is_script and not mentions.is_engine_command(" ".join(words[:2]))

    def _starts_program(self, words: Sequence[str], previous: str) -> bool:
        name = posixpath.basename(words[0])
        is_value = previous in ("-n", "--name", "-u", "--user", "--with", "--python", "-dmS")
        if is_value and words[1:2] != ["serve"] and not wrappers.is_carrier(name):
            return _is_python(words) and previous != "--python"  # `conda run -n vllm vllm serve`
        if _VARIABLE.match(words[0]):
            return False
        is_known = name in (*_SHELLS, *RUNTIMES) or name in self.scripts or wrappers.is_carrier(name)
        return _is_python(words) or is_known or name.endswith(".sh")

    def _python(self, program: Program) -> Iterator[Program]:
        rest = program.arguments
        while rest and re.fullmatch(r"-[bBdEiIOPqsSuv]*[XW].*|-[bBdEiIOPqsSuv]+", rest[0].text):
            rest = rest[2:] if re.fullmatch(r"-[bBdEiIOPqsSuv]*[XW]", rest[0].text) else rest[1:]
        word = rest[0].text if rest else "-"
        if module := re.fullmatch(r"-[bBdEiIOPqsSuv]*m(.*)", word):
            name = module[1] or (rest[1].text if rest[1:] else UNKNOWN)
            if UNKNOWN not in name:
                yield replace(program, kind="module", name=name, arguments=rest[1 if module[1] else 2 :])
        elif posixpath.basename(word) in self.scripts and not word.endswith(".py"):
            yield replace(program, name=posixpath.basename(word), arguments=rest[1:])
        elif not word.startswith("-"):
            yield replace(program, kind="file", name=word, arguments=rest[1:])

    def _with_started(self, program: Program) -> Iterator[Program]:
        """The program, and what it starts if it is a launcher."""
        yield program
        if not is_launcher(program.name, words := [argument.text for argument in program.arguments]):
            return
        if (started := started_by(program.name, words)) is None:
            self.absent.append(Unchecked(program.name, "the program that it starts is not at hand", area="launch"))
        else:
            name, *rest = arguments = program.arguments[started.at :]
            if started.kind != "command":
                yield replace(program, kind=started.kind, name=name.text, arguments=tuple(rest))
            elif not any(posixpath.basename(word) in LAUNCHERS for word in words[started.at :]):  # bounds the nesting
                self.budget.spend(_STEPS_FOR_A_FILE)
                invocation = replace(program.invocation, arguments=arguments)
                yield from self.in_command(invocation, program.inherited, program.places)

    def _shell(self, program: Program) -> Iterator[Program]:
        rest, is_inline = program.arguments, False
        while rest and rest[0].text.startswith(("-", "+")):
            letters = "" if rest[0].text.startswith("--") else rest[0].text
            is_inline |= "c" in letters
            rest = rest[2:] if letters.endswith(("o", "O")) else rest[1:]
        if rest and is_inline:
            yield from self.in_script(self._inline(program, rest[0], rest[2:]), program.places)
        elif rest:
            yield from self._script_file(program, rest[0].text, rest[1:])

    def _executable(self, program: Program, path: str) -> Iterator[Program]:
        """A script that is run by its own name."""
        on_path = program.variables.get("PATH", "").split(":") if program.places.target_is_image else []
        candidates = [path] if "/" in path else [posixpath.join(folder, path) for folder in on_path[:64]]
        place = next(filter(None, (program.places.find(candidate, "file") for candidate in candidates)), None)
        head = b""
        with suppress(OSError):
            if place:
                with place.tree.open(place.path) as file:
                    head = file.readline(200)
        if place and re.match(rb"#!.*python", head):
            yield replace(program, kind="file", name=place.path)
        elif path.endswith(".sh") or re.match(rb"#!.*\b(ba|da|z|a|k)?sh\b", head):
            found = list(
                self._script_file(program, place.path if place and "/" not in path else path, program.arguments)
            )
            if place and found and re.match(rb"#!.*\r", head):  # the kernel looks for "bash\r"
                self.slips.append(Slip("line-end", place.path, 1, harm="fatal"))
            yield from found

    def _script_file(self, program: Program, path: str, arguments: Sequence[Argument]) -> Iterator[Program]:
        place = program.places.find(path, "file")
        if place is None:
            reason = "the script is not at hand, so its commands were not read"
            self.absent.append(Unchecked(display.path(path), reason, area="launch"))
        elif all(place.path != script.file for script in self._open):
            try:
                yield from self.in_script(_script(program, self._read(place), place.path, arguments), program.places)
            except CannotCheck as problem:
                self.unchecked.append(Unchecked(place.path, f"its commands were not read: {problem}", True, "launch"))

    def in_container(
        self, container: Container, origin: Argument, places: Places, is_deployed: bool = False
    ) -> Iterator[Program]:
        environment = self.environment
        inherited = {"HOME": "/root", **environment.variables}
        inside = replace(places, mounts=container.mounts, in_container=True, gpus=container.gpus)

        def run(prefix: Sequence[str]) -> list[Program]:
            arguments = (*(Argument(word, origin.file, origin.line) for word in prefix), *container.arguments)
            folder = container.folder or environment.working_folder or "/"
            self.budget.spend(_STEPS_FOR_A_FILE)
            return list(self.in_command(Invocation(arguments, container.variables, folder), inherited, inside))

        if container.entrypoint is not None:
            yield from run(container.entrypoint)
        elif not container.arguments:
            yield from run(environment.command)
        else:
            first = container.arguments[0].text
            takes_arguments = is_deployed or first.startswith("-") or "/" in first or container.arguments[1:2] != ()
            # The image's own entry point is known only when the image is the target.
            found = run(environment.entrypoint) if environment.entrypoint else []
            found = found or ([] if first.startswith("-") else run(()))
            if not found and takes_arguments and not self._starts_program([first], ""):
                if self._serves(container) and (words := serving_words(environment, container.image)):
                    found = run(words)
                elif self._serves(container):
                    remark = "its entry point is not known; write the engine's command after the image's name"
                    self.unchecked.append(
                        Unchecked(f"the image {display.path(container.image)}", remark, True, "launch")
                    )
            yield from found

    def _serves(self, container: Container) -> bool:
        """Whether the image, going by its name, has an engine as its entry point."""
        names = [engine.distribution for engine in load_engines()]
        has_options = any(argument.text.startswith("--model") for argument in container.arguments)
        return UNKNOWN in container.image or has_options or any(name in container.image for name in names)


def _is_plain_wrapping(word: str) -> bool:
    return wrappers.is_prefix([word]) or bool(_VARIABLE.match(word))


def _is_python(words: Sequence[str]) -> bool:
    name = posixpath.basename(words[0]) if words else ""
    return bool(_PYTHON.fullmatch(name)) or (UNKNOWN in name and "-m" in words[1:3] and words[1].startswith("-"))


def _script(program: Program, text: str, file: str | None, arguments: Sequence[Argument]) -> Script:
    invocation = program.invocation
    return Script(
        text=text,
        file=file,
        arguments=tuple(argument.whole_text for argument in arguments),
        inherited=program.inherited,
        assigned={name: value for name, value in invocation.variables.items() if name not in invocation.unexported},
        withheld=invocation.unexported,
        folder=invocation.folder,
    )
