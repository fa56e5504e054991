"""From `--launch`, `--launch-file` or an image's own command to a `Launch`."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import or_

from depcheck import limits
from depcheck.engines.display import joined, other_arguments, path, start_of
from depcheck.engines.engine_launch import read_engine_launch
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Roots
from depcheck.engines.places import Places, for_user
from depcheck.engines.program import Program
from depcheck.engines.program_finder import ProgramFinder, console_scripts, serving_words
from depcheck.engines.reading.code import InstalledCode
from depcheck.engines.roots import settled
from depcheck.engines.script_faults import worth_reporting
from depcheck.engines.shell.expansion import UNKNOWN, TooLarge
from depcheck.engines.shell.script import Argument, Invocation, Script
from depcheck.engines.subcommands import refused_subcommand
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.model import Unchecked
from depcheck.queries.store import Store
from depcheck.request import Request
from depcheck.settings.engines import load_engines
from depcheck.settings.text import STANDARD_INPUT, read_bytes

# A start script runs these on its way, and they are not what it starts.
_TOOLS = ("depcheck", "pip", "pip3", "uv", "venv", "ensurepip")
# The first lines that are no comments. A shell script never begins so.
_YAML = re.compile(r"""(?:---|%YAML|(?:- +)?["']?[\w./-]+["']?:)(?:\s|$)|\{\{-? |\{\s*"[\w-]+"\s*:""")


def read_given_launch(request: Request, environment: Environment, store: Store) -> Launch:
    finder, code = ProgramFinder(environment), InstalledCode(environment, store)
    places = for_user(environment, os.getcwd())
    is_given = request.launch is not None or request.launch_file is not None
    text = _text(request, places, finder) if is_given else ""
    if _is_yaml(text):
        programs = _of_deployment(request, text, places, finder)
    elif request.service is not None:
        raise CannotCheck("--service needs a compose file or Kubernetes manifests, given with --launch-file")
    elif not is_given:
        programs = _for_model_alone(finder, places)
    else:
        script, places = _script(request.launch_file, text, places)
        programs = finder.in_script(script, places)
        if not any(program.engine_command() for program in programs):
            # With its defaults, a script may only print its usage.
            programs += finder.in_script(replace(script, trusts_defaults=False), places)
    finder.note_unreached(programs)
    launch = _of_engines(programs, code, request.model) or _of_other_programs(programs, code, request)
    if launch is None:
        obstacles = list(dict.fromkeys([*finder.unchecked, *finder.absent]))[:3]
        remarks = "".join(f"; {each.subject}: {each.reason}" for each in obstacles)
        raise CannotCheck(
            f"{request.launch_file or 'the launch command'} starts no Python program that is in {environment.path}: "
            f"no engine, installed console script, `python -m` or Python file was found in it{remarks}"
        )
    slips, unsure = worth_reporting(finder.slips)
    # With no engine in sight, a script that is not at hand may be the one that starts the server.
    absent = (replace(each, essential=each.essential or launch.engine is None) for each in finder.absent)
    engines = [InstalledEngine(code, rules) for rules in load_engines()]
    others = [program for program in programs if not program.engine_command()]
    mistyped = filter(None, (refused_subcommand(engine, program) for program in others for engine in engines))
    return replace(
        launch,
        refusals=tuple(dict.fromkeys([*launch.refusals, *mistyped])),
        slips=slips,
        unchecked=tuple(dict.fromkeys([*finder.unchecked, *absent, *unsure, *launch.unchecked])),
    )


def read_image_launch(environment: Environment, store: Store) -> Launch | None:
    """The image's own command, when it starts an engine. Nobody asked for it, so it never stops a scan."""
    finder, places = ProgramFinder(environment), Places(environment=environment, host=None)
    try:
        programs = [program for program in _run(finder, environment.command, places) if program.engine_command()]
        launch = _of_engines(programs, InstalledCode(environment, store), None) if programs else None
    except (CannotCheck, TooLarge):
        return None
    if launch:
        unchecked = tuple(replace(each, essential=False) for each in launch.unchecked)
        launch = replace(launch, slips=worth_reporting(finder.slips)[0], unchecked=unchecked)
    # The model is usually given when the container starts, and without it nothing can be ruled out.
    return replace(launch, roots=Roots()) if launch and not launch.models else launch


def _text(request: Request, places: Places, finder: ProgramFinder) -> str:
    file = request.launch_file
    if request.launch is not None and file is not None:
        raise CannotCheck("give --launch or --launch-file, not both")
    if file is None:
        return request.launch or ""
    is_elsewhere = file != STANDARD_INPUT and not os.path.lexists(file)
    place = places.find(file, "file", places.environment.working_folder) if is_elsewhere else None
    return finder.text_of(place.data(limits.LAUNCH_FILE_BYTES) if place else read_bytes(file), file)


def _is_yaml(text: str) -> bool:
    lines = (line.strip().lstrip("\ufeff") for line in text.splitlines())
    return bool(
        _YAML.match(" ".join(islice((line for line in lines if line and not line.startswith(("#", "```"))), 2)))
    )


def _of_deployment(request: Request, text: str, places: Places, finder: ProgramFinder) -> list[Program]:
    from depcheck.engines.deployments.reader import read_deployment

    if request.launch_file is None:
        raise CannotCheck("the launch command is YAML: give a compose file or manifests to --launch-file")
    # A relative path in a container is not one from this machine's working folder.
    return read_deployment(text, str(request.launch_file), request.service, finder, replace(places, folders=()))


def _script(file: str | None, text: str, places: Places) -> tuple[Script, Places]:
    environment = places.environment
    inherited = {**os.environ, **(environment.variables if places.target_is_image else {})}
    if len(text) > limits.LAUNCH_FILE_BYTES:
        raise CannotCheck(f"{file or '--launch'} is longer than the limit of {limits.LAUNCH_FILE_BYTES:,} characters")
    beside = [os.path.dirname(os.path.abspath(file))] if file else []
    folders = (*places.folders, *beside, *filter(None, [environment.working_folder]))
    return Script(text=text, file=file and str(file), inherited=inherited, folder=os.getcwd()), replace(
        places, folders=folders
    )


def _run(finder: ProgramFinder, words: tuple[str, ...], places: Places) -> list[Program]:
    environment = places.environment
    invocation = Invocation(tuple(map(Argument, words)), {}, environment.working_folder or "/")
    return list(finder.in_command(invocation, environment.variables, places))


def _for_model_alone(finder: ProgramFinder, places: Places) -> list[Program]:
    """`--model` with no command: the image's own, or else the plainest one of the only engine."""
    environment = places.environment
    for words in (environment.command, serving_words(environment)):
        if programs := [program for program in _run(finder, words, places) if program.engine_command()]:
            return programs
    raise CannotCheck("--model needs --launch or --launch-file, unless the target has exactly one engine")


def _of_engines(programs: list[Program], code: InstalledCode, model_folder: str | None) -> Launch | None:
    engines = {rules.distribution: InstalledEngine(code, rules) for rules in load_engines()}
    distinct = {
        (program.workload, *(argument.whole_text for argument in program.invocation.arguments)): (program, it)
        for program in programs
        if (it := program.engine_command())
    }
    if len(distinct) > limits.LAUNCH_COMMANDS:
        raise CannotCheck(f"the script has more engine commands than the limit of {limits.LAUNCH_COMMANDS}")
    launches: list[Launch] = []
    absent: list[Unchecked] = []
    for program, (rules, command) in distinct.values():
        engine = engines[rules.distribution]
        if engine.package is None:
            reason = f"{rules.distribution} is not installed in {code.environment.path}"
        elif not code.exists(command.module):
            reason = f"{engine.package} has no module {command.module}"
        else:
            launch = read_engine_launch(engine, engine.package, command, program, model_folder)
            launches.append(replace(launch, unchecked=(*launch.unchecked, *_other_interpreter(engine, program))))
            if any(argument.sometimes for argument in program.arguments):
                fullest = read_engine_launch(engine, engine.package, command, _with_every_option(program), model_folder)
                launches.append(_as_possible(fullest, launch))
            continue
        absent.append(Unchecked(_name_of(program, bool(command.subcommand)), reason, True, "launch"))
    if absent and not launches:
        raise CannotCheck(f"`{absent[0].subject}` cannot start: {absent[0].reason}")
    if not launches:
        return None
    return replace(
        launches[0],
        others=tuple(launches[1:]),
        roots=_joined_roots(launches),
        refusals=tuple(dict.fromkeys(refusal for launch in launches for refusal in launch.refusals)),
        unchecked=(*absent, *(unchecked for launch in launches for unchecked in launch.unchecked)),
    )


def _with_every_option(program: Program) -> Program:
    """With the options that only some branches of its script add."""
    arguments = tuple(
        each
        for argument in program.arguments
        for each in [Argument(word, argument.file, argument.line) for word in argument.sometimes] or [argument]
    )
    start = program.invocation.arguments[: -len(program.arguments)]
    return replace(program, arguments=arguments, invocation=replace(program.invocation, arguments=start + arguments))


def _as_possible(fullest: Launch, certain: Launch) -> Launch:
    """A branch may be there for another release of the engine, so what is wrong in it is no error, and no pass."""
    doubt = "the script passes it only when a condition holds, and that condition could not be worked out"
    refusals = [refusal for refusal in fullest.refusals if refusal not in certain.refusals]
    undecided = [Unchecked(refusal.subject, doubt, True, "launch") for refusal in refusals if not refusal.doubt]
    return replace(
        fullest,
        options=certain.options,  # recorded breakages go by options that are surely given together
        complete=False,
        refusals=tuple(replace(refusal, doubt=refusal.doubt or doubt) for refusal in refusals),
        unchecked=(*fullest.unchecked, *undecided),
    )


def _joined_roots(launches: list[Launch]) -> Roots:
    """A module stays ruled out only when every command of its engine rules it out."""
    ruled_out = frozenset(
        module
        for launch in launches
        for module in launch.roots.ruled_out
        if all(module in other.roots.ruled_out for other in launches if other.engine == launch.engine)
    )
    idle = frozenset(
        line
        for launch in launches
        for line in launch.roots.idle_imports
        if all(line in other.roots.idle_imports for other in launches if other.engine == launch.engine)
    )
    return settled(replace(reduce(or_, (launch.roots for launch in launches)), ruled_out=ruled_out, idle_imports=idle))


def _other_interpreter(engine: InstalledEngine, program: Program) -> Iterator[Unchecked]:
    environment, started = program.places.environment, program.invocation.words[0]
    if not (
        environment.prefix and started.startswith("/") and UNKNOWN not in started and environment.tree.kind(started)
    ):
        return
    if program.places.in_container and not program.places.target_is_image:
        return  # the path is one of the container, and says nothing of this machine
    resolve = environment.tree.resolve
    prefixes = [resolve(posixpath.dirname(posixpath.dirname(each))) for each in (started, resolve(started))]
    installed = environment.distribution(engine.package.name) if engine.package else None
    # pip puts the scripts of /usr/bin/python3 in /usr/local/bin or ~/.local/bin.
    is_beside = installed and any(resolve(installed.location).startswith(f"{each}/lib") for each in prefixes)
    if resolve(environment.prefix) not in prefixes and not is_beside:
        reason = f"the command was checked against {environment.prefix}, which this is no part of"
        yield Unchecked(started, reason, True, "launch")


def _of_other_programs(programs: list[Program], code: InstalledCode, request: Request) -> Launch | None:
    started = [program for program in programs if program.name not in _TOOLS] or programs
    scripts = console_scripts(code.environment)
    found = [(program, _roots_of(program, code, scripts)) for program in started]
    usable = [(program, roots) for program, roots in found if roots]
    if not usable:
        return None
    engine_packages = {engine.package for engine in load_engines()}
    unchecked = [
        Unchecked(path(program.name), "it is not at hand", True, "launch") for program, roots in found if not roots
    ]
    for program, roots in usable:
        if request.model or any(entry.partition(".")[0] in engine_packages for entry in roots.entries):
            reason = "it is not an engine's server, so its options and model are not checked"
            unchecked.append(Unchecked(_name_of(program), reason, area="launch"))
    last = usable[-1][0]
    return Launch(
        command=f"{_name_of(last)} {joined(other_arguments(each.text for each in last.arguments))}".rstrip(),
        variables=last.own_variables,
        folder=last.invocation.folder,
        roots=reduce(or_, (roots for _, roots in usable)),
        unchecked=tuple(unchecked),
    )


def _name_of(program: Program, with_subcommand: bool = False) -> str:
    words = program.invocation.words
    return joined(start_of(words, len(words) - len(program.arguments) + with_subcommand))


def _roots_of(program: Program, code: InstalledCode, scripts: dict[str, str]) -> Roots | None:
    if program.kind == "console-script":
        return Roots(entries=(scripts[program.name],)) if program.name in scripts else None
    paths = [program.name]
    if program.kind == "module":
        if installed := next(filter(code.exists, (f"{program.name}.__main__", program.name)), None):
            return Roots(entries=(installed,))
        paths = [program.name.replace(".", "/") + ending for ending in ("/__main__.py", ".py")]
    place = next(filter(None, (program.places.find(path, "file") for path in paths)), None)
    return Roots(sources=(place.path,)) if place and program.places.in_target(place) else None
