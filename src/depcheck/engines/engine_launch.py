"""One engine command, read against the installed engine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from depcheck import limits
from depcheck.engines.arguments import Parsed, parse_arguments
from depcheck.engines.display import HIDDEN, Quoter, joined, start_of
from depcheck.engines.display import path as path_shown
from depcheck.engines.engine_checks import check_refusals, idle_in_checks
from depcheck.engines.engine_models import ModelReader
from depcheck.engines.field_verdicts import field_refusals
from depcheck.engines.gpu_count import gpu_refusals
from depcheck.engines.idle_imports import idle_for_launch
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Option, Refusal, Roots
from depcheck.engines.option_verdicts import OptionJudge, Verdict
from depcheck.engines.places import NotAtHand
from depcheck.engines.program import Program
from depcheck.engines.reading.early_checks import refusal_of
from depcheck.engines.roots import command_roots, registry_roots, settled
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.engines.shell.script import Argument
from depcheck.engines.variable_verdicts import variable_refusals
from depcheck.errors import CannotCheck
from depcheck.model import Package, Unchecked
from depcheck.settings.engines import CommandRule

_ANOTHER_SERVER = "with no config.json at hand, it may be another server's command"


def read_engine_launch(
    engine: InstalledEngine, package: Package, command: CommandRule, program: Program, model_folder: str | None
) -> Launch:
    arguments = program.arguments[1:] if command.subcommand else program.arguments
    quoter = Quoter(engine, {**program.substituted, **program.variables}, program.places)
    launch, parsed, verdicts = _parse(quoter, package, program, arguments, model_first=bool(command.subcommand))
    launch = replace(launch, model_name=_model_name(engine, command, launch, parsed))
    roots = command_roots(engine, command, program.variables)
    if flag := _hand_off(engine, launch):
        reason = f"{flag} passes the command to another server, whose options and models are not read"
        unread = Unchecked("the command's options", reason, True, "launch")
        return replace(launch, roots=Roots(entries=roots.entries), unchecked=(unread,))

    models = ModelReader(engine, program, launch, quoter)
    models.read(launch.model_name, model_folder)
    plugin_files, missing_files, plugin_roots = _plugin_files(engine, program, launch)
    # With no config.json to say that this is a language model, the command may be the other server's.
    other_server = [command.other_server] if command.other_server and not models.found else []
    judge = OptionJudge(
        engine=engine,
        package=package,
        command=command,
        quoter=quoter,
        extensions=(*plugin_files, *other_server),
        missing_plugin_files=missing_files,
    )
    judged = [judge.flag(option) for option in launch.options]
    launch = replace(
        launch, options=tuple(option for option, _ in judged), models=tuple(model for model, _ in models.found)
    )
    verdicts += [verdict for _, verdict in judged if verdict]
    verdicts += [*_stray_words(quoter, package, command, arguments, parsed), *judge.values(launch)]
    if launch.complete and not command.subcommand:  # behind a subcommand, a bare word may stand for the flag
        verdicts += _missing_flags(engine, package, program, launch)
    if not parsed.unknown_words:
        verdicts += _early_refusals(engine, package, program, parsed, may_be_other_server=bool(other_server))
    if not launch.has("--help"):
        doubt = _ANOTHER_SERVER if other_server else None
        verdicts += [replace(each, doubt=each.doubt or doubt) for each in _after_parsing(judge, launch, verdicts)]
    verdicts += [*gpu_refusals(engine, package, program, launch), *variable_refusals(quoter, package, program)]

    roots |= models.judge(package) | plugin_roots
    for rule in engine.rules.registries:
        roots |= registry_roots(engine, rule, launch, plugin_files)
        roots |= Roots(idle_imports=idle_for_launch(engine, rule, launch, plugin_files))
    roots |= Roots(idle_imports=idle_in_checks(engine, launch))
    verdicts = [*verdicts, *models.verdicts]
    return replace(
        launch,
        roots=settled(replace(roots, entries=tuple(name for name in roots.entries if name not in plugin_files))),
        refusals=tuple(verdict for verdict in verdicts if isinstance(verdict, Refusal)),
        unchecked=tuple(verdict for verdict in verdicts if isinstance(verdict, Unchecked)),
    )


def _parse(
    quoter: Quoter, package: Package, program: Program, arguments: Sequence[Argument], model_first: bool
) -> tuple[Launch, Parsed, list[Verdict]]:
    engine = quoter.engine
    table, rule = engine.options, engine.rules.options
    verdicts: list[Verdict] = (
        [] if table.flags else [Unchecked("the command's options", table.gap or "", True, "launch")]
    )
    _require_few(arguments)
    parsed = parse_arguments(arguments, table.flags, rule, model_first)
    options, complete = parsed.options, not parsed.unknown_words
    verdicts += (_unknown_word(word) for word in parsed.unknown_words if not word.sometimes)
    config = next((option for option in parsed.options if option.flag == rule.config_flag and option.values), None)
    if config:
        path = config.values[0]
        subject = f"the options in {quoter.path(config.flag, path) if path else config.flag}"
        if all(argument.text != config.flag for argument in arguments):
            reason = f"the engine reads the file only when it is given as `{config.flag} FILE`, with a space"
            verdicts.append(Unchecked(subject, reason, True, "launch"))
            complete = False
        else:
            try:
                from_file = parse_arguments(_option_file(engine, program, path), table.flags, rule).options
                verdicts += _refused_in_file(engine, package, from_file)
                options = (*from_file, *parsed.options)
            except NotAtHand as problem:
                verdicts.append(Unchecked(subject, str(problem), True, "launch"))
                complete = False
    words = program.invocation.words
    launch = Launch(
        command=joined(
            [*start_of(words, len(words) - len(arguments)), *_shown(quoter, arguments, parsed, model_first)]
        ),
        engine=engine.rules.distribution,
        workload=program.workload and path_shown(program.workload),
        options=options,
        variables=program.own_variables,
        folder=program.invocation.folder,
        complete=complete,
    )
    return launch, parsed, verdicts


def _after_parsing(judge: OptionJudge, launch: Launch, earlier: Sequence[Verdict]) -> list[Refusal]:
    """One refusal an option: the parser's, or else its class's, or else that of a later check."""
    told = {each.subject for each in earlier if isinstance(each, Refusal)}
    found = [each for each in field_refusals(judge, launch) if each.subject not in told]
    told.update(each.subject for each in found)
    return found + [each for each in check_refusals(judge, launch) if each.subject not in told]


def _unknown_word(word: Argument) -> Unchecked:
    reason = "a word could not be worked out, and may hold further options"
    if word.shape == "list":
        reason += "; pass the script's arguments too, as in --launch 'bash start.sh --port 80'"
    elif word.shape != "optional":
        reason += "; export its variable, even if it is empty, or pass the finished command to --launch"
    return Unchecked(
        f"{word.file or 'the launch command'}, line {word.line}", reason, word.shape != "optional", "launch"
    )


def _shown(quoter: Quoter, arguments: Sequence[Argument], parsed: Parsed, model_first: bool) -> Iterator[str]:
    """Word for word, with all hidden that may be a secret."""
    for at, argument in enumerate(arguments):
        option, text = parsed.owners.get(at), argument.text
        if option is None:
            is_model = model_first and at == 0
            yield quoter.path(quoter.engine.rules.models.flag, text) if is_model else quoter.stray(text)
            continue
        flag = ".".join([option.flag, *option.key])
        if parsed.owners.get(at - 1) is option:
            yield quoter.value(flag, text)
        else:
            name, sign, value = text.partition("=")
            shown = quoter.flag(name)
            yield shown if HIDDEN in shown or not sign else f"{shown}={quoter.value(flag, value)}"


def _option_file(engine: InstalledEngine, program: Program, path: str | None) -> list[Argument]:
    from depcheck.engines.option_file import read_option_file

    place = program.places.find(path, "file") if path else None
    if place is None:
        raise NotAtHand("the file is not at hand")
    found = read_option_file(place, engine.options.flags, engine.file_reader.keeps_keys)
    _require_few(found)
    if held := program.held_lines.get(place.path):
        return [word._replace(file=held[0], line=held[1] + (word.line or 1) - 1) for word in found]
    return found


def _refused_in_file(engine: InstalledEngine, package: Package, options: Sequence[Option]) -> Iterator[Refusal]:
    for option in options:
        flag = engine.options.flags.get(option.written)
        if flag and flag.name == option.written and engine.file_reader.refuses(flag):
            refusal = Refusal(
                cause="not-in-file", engine=package, subject=flag.name, file=option.file, line=option.line
            )
            yield replace(refusal, remarks=("give it on the command line",))


def _missing_flags(engine: InstalledEngine, package: Package, program: Program, launch: Launch) -> Iterator[Refusal]:
    if any(option.known is not True or option.flag == "--help" for option in launch.options):
        return  # a mistyped flag may be the missing one, and is reported for itself
    start = program.invocation.arguments[0]
    for name in dict.fromkeys(flag.name for flag in engine.options.flags.values() if flag.is_required):
        if not launch.has(name):
            yield Refusal(cause="needs-flag", engine=package, subject=name, file=start.file, line=start.line)


def _early_refusals(
    engine: InstalledEngine, package: Package, program: Program, parsed: Parsed, may_be_other_server: bool
) -> Iterator[Refusal]:
    rule = engine.rules.options
    if any(option.flag == rule.config_flag and None in option.values for option in parsed.options):
        return
    if message := refusal_of(engine.constants, rule.early_checks, [argument.text for argument in program.arguments]):
        start = program.invocation.arguments[0]
        yield Refusal(
            cause="refused-early",
            engine=package,
            subject=message,
            what=message,
            doubt=_ANOTHER_SERVER if may_be_other_server else None,
            file=start.file,
            line=start.line,
        )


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
    quoter: Quoter, package: Package, command: CommandRule, arguments: Sequence[Argument], parsed: Parsed
) -> list[Verdict]:
    table = quoter.engine.options
    if table.gap:
        return []
    leads_with_model = bool(command.subcommand and parsed.positionals and parsed.positionals[0] is arguments[0])
    known = [
        word for word in parsed.positionals[max(table.positionals, leads_with_model) :] if UNKNOWN not in word.text
    ]
    refusals: list[Verdict] = []
    for word in known[:1]:
        at = next(at for at, argument in enumerate(arguments) if argument is word)
        shown, before = quoter.stray(word.text), parsed.owners.get(at - 1)
        remarks: tuple[str, ...] = ()
        if before and not before.values:
            remarks = (f"{quoter.flag(before.written)} takes no value",)
        elif shown == HIDDEN:
            remarks = (f"it is argument {at + 1}, and is not quoted because it may be a secret",)
        accepted = tuple(table.flags) if not shown[:1].isalnum() or not remarks else ()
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
                place.data(limits.SOURCE_FILE_BYTES)  # one that cannot be read is not at hand
                modules.append(engine.code.add_file(place))
                sources += [place.path] if program.places.in_target(place) else []
                missing.pop()
    return tuple(modules), tuple(missing), Roots(sources=tuple(sources))
