"""One engine command, read against the installed engine."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from depcheck import limits
from depcheck.engines.arguments import Parsed, parse_arguments
from depcheck.engines.display import display, value_without_secrets, without_secrets
from depcheck.engines.engine_models import ModelReader
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Refusal, Roots
from depcheck.engines.option_verdicts import OptionJudge, Verdict
from depcheck.engines.places import NotAtHand
from depcheck.engines.programs import Program
from depcheck.engines.roots import command_roots, registry_roots, settled
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.engines.shell.script import Argument
from depcheck.errors import CannotCheck
from depcheck.model import Package, Unchecked
from depcheck.settings.credentials import hide_credentials, is_secret_flag
from depcheck.settings.engines import CommandRule


def read_engine_launch(
    engine: InstalledEngine, package: Package, command: CommandRule, program: Program, model_folder: str | None
) -> Launch:
    arguments = program.arguments[1:] if command.subcommand else program.arguments
    launch, parsed, verdicts = _parse(engine, program, arguments, model_first=bool(command.subcommand))
    roots = command_roots(engine, command, program.variables)
    if flag := _hand_off(engine, launch):
        reason = f"{flag} passes the command to another server, whose options and models are not read"
        return replace(
            launch, roots=Roots(entries=roots.entries), unchecked=(Unchecked("the command's options", reason),)
        )

    models = ModelReader(engine, program, launch)
    models.read(_model_name(engine, command, launch, parsed), model_folder)
    plugin_files, missing_files, plugin_roots = _plugin_files(engine, program, launch)
    # With no config.json to say that this is a language model, the command may be the other server's.
    other_server = [command.other_server] if command.other_server and not models.found else []
    judge = OptionJudge(
        engine=engine,
        package=package,
        command=command,
        extensions=(*plugin_files, *other_server),
        missing_plugin_files=missing_files,
    )
    judged = [judge.flag(option) for option in launch.options]
    launch = replace(
        launch, options=tuple(option for option, _ in judged), models=tuple(model for model, _ in models.found)
    )
    verdicts += [verdict for _, verdict in judged if verdict]
    verdicts += [*_stray_words(engine, package, command, arguments, parsed), *judge.values(launch)]

    roots |= models.judge(package) | plugin_roots
    for rule in engine.rules.registries:
        roots |= registry_roots(engine, rule, launch, plugin_files)
    verdicts = list(map(_fit_to_show, (*verdicts, *models.verdicts)))
    return replace(
        launch,
        roots=settled(replace(roots, entries=tuple(name for name in roots.entries if name not in plugin_files))),
        refusals=tuple(verdict for verdict in verdicts if isinstance(verdict, Refusal)),
        unchecked=tuple(verdict for verdict in verdicts if isinstance(verdict, Unchecked)),
    )


def _fit_to_show(verdict: Verdict) -> Verdict:
    if isinstance(verdict, Unchecked):
        return replace(verdict, subject=hide_credentials(verdict.subject))
    if verdict.value is None or verdict.cause == "unknown-model-type":
        return verdict
    return replace(verdict, value="***" if is_secret_flag(verdict.subject) else value_without_secrets(verdict.value))


def _parse(
    engine: InstalledEngine, program: Program, arguments: Sequence[Argument], model_first: bool
) -> tuple[Launch, Parsed, list[Verdict]]:
    table, rule = engine.options, engine.rules.options
    verdicts: list[Verdict] = [] if table.flags else [Unchecked("the command's options", table.gap or "")]
    _require_few(arguments)
    parsed = parse_arguments(arguments, table.flags, rule, model_first)
    options, complete = parsed.options, not parsed.unknown_words
    for word in parsed.unknown_words:
        where = f"{word.file or 'the launch command'}, line {word.line}"
        verdicts.append(Unchecked(where, "a word could not be worked out, and may hold further options"))
    for option in parsed.options:
        if option.flag == rule.config_flag and option.values:
            try:
                from_file = _option_file(engine, program, arguments, option.values[0])
                options = (*parse_arguments(from_file, table.flags, rule).options, *parsed.options)
            except NotAtHand as problem:
                verdicts.append(Unchecked(f"the options in {option.values[0] or rule.config_flag}", str(problem)))
                complete = False
            break
    launch = Launch(
        command=display(program.invocation.words),
        engine=engine.rules.distribution,
        options=options,
        variables=program.own_variables,
        complete=complete,
    )
    return launch, parsed, verdicts


def _option_file(
    engine: InstalledEngine, program: Program, arguments: Sequence[Argument], path: str | None
) -> list[Argument]:
    from depcheck.engines.option_file import read_option_file

    flag = engine.rules.options.config_flag
    if all(argument.text != flag for argument in arguments):
        raise NotAtHand(f"the engine reads the file only when it is given as `{flag} FILE`, with a space")
    place = program.places.find(path, "file") if path else None
    if place is None:
        raise NotAtHand("the file is not at hand")
    found = read_option_file(place, engine.options.flags)
    _require_few(found)
    return found


def _require_few(arguments: Sequence[Argument]) -> None:
    if len(arguments) > limits.LAUNCH_ARGUMENTS:
        raise CannotCheck(f"the launch command has more arguments than the limit of {limits.LAUNCH_ARGUMENTS}")


def _hand_off(engine: InstalledEngine, launch: Launch) -> str | None:
    for hand_off in engine.rules.options.hand_offs:
        if launch.has(hand_off.flag) and launch.value(hand_off.flag) not in hand_off.unless:
            return hand_off.flag
    return None


def _model_name(engine: InstalledEngine, command: CommandRule, launch: Launch, parsed: Parsed) -> str | None:
    by_flag = launch.value(engine.rules.models.flag)
    by_position = parsed.positionals[0].text if parsed.positionals and command.subcommand else None
    on_command_line = any(option.flag == engine.rules.models.flag for option in parsed.options)
    name = by_flag if on_command_line else by_position or by_flag
    return None if name is None or UNKNOWN in name else name


def _stray_words(
    engine: InstalledEngine, package: Package, command: CommandRule, arguments: Sequence[Argument], parsed: Parsed
) -> list[Verdict]:
    if engine.options.gap:
        return []
    leads_with_model = bool(command.subcommand and parsed.positionals and parsed.positionals[0] is arguments[0])
    refusals: list[Verdict] = []
    for word in parsed.positionals[max(engine.options.positionals, leads_with_model) :][:1]:
        at = next(at for at, argument in enumerate(arguments) if argument is word)
        *_, before, shown = "", *without_secrets(argument.text for argument in arguments[: at + 1])
        remarks = (f"{before} takes no value",) if before.startswith("-") and "=" not in before else ()
        accepted = () if remarks else tuple(engine.options.flags)
        refusal = Refusal(cause="stray-word", engine=package, subject=shown, accepted=accepted, remarks=remarks)
        refusals.append(replace(refusal, file=word.file, line=word.line))
    return refusals


def _plugin_files(
    engine: InstalledEngine, program: Program, launch: Launch
) -> tuple[tuple[str, ...], tuple[str, ...], Roots]:
    """Of files such as `--tool-parser-plugin`'s: their module names, the flags of those not at hand, and roots."""
    modules, missing, sources = [], [], []
    for flag in filter(launch.has, filter(None, (rule.plugin_file_flag for rule in engine.rules.registries))):
        missing.append(flag)
        place = program.places.find(launch.value(flag) or UNKNOWN, "file")
        with suppress(CannotCheck):
            if place:
                modules.append(engine.sources.add_file(place.path, place.data(limits.SOURCE_FILE_BYTES)))
                sources += [place.path] if program.places.in_target(place) else []
                missing.pop()
    return tuple(modules), tuple(missing), Roots(sources=tuple(sources))
