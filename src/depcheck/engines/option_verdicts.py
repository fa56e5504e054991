"""Whether the engine takes each option of a command, and its value."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

from depcheck.engines.arguments import candidates
from depcheck.engines.display import Quoter
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Cause, Launch, Option, Refusal
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.flag import Flag
from depcheck.model import Package, Unchecked
from depcheck.settings.engines import CommandRule, RegistryRule

Verdict = Refusal | Unchecked

_WORDS_FOR_NUMBERS = ("", "auto", "none", "inf", "+inf", "infinity", "nan")
_SUFFIXED_NUMBER = re.compile(r"(?<=\d)[kKmMgGtT]\b")  # engines expand `80g` within JSON


@dataclass(frozen=True, kw_only=True)
class OptionJudge:
    engine: InstalledEngine
    package: Package
    command: CommandRule
    quoter: Quoter
    extensions: tuple[str, ...]  # modules beyond the plugins that may add options and values
    missing_plugin_files: tuple[str, ...]  # the flags whose file is not at hand

    def flag(self, option: Option) -> tuple[Option, Verdict | None]:
        """The option with `known` settled."""
        engine, flags = self.engine, self.engine.options.flags
        if option.known:
            message = flags[option.flag].refusal
            return option, self.refuse("removed-flag", option, remarks=(message,)) if message else None
        try:
            is_own = option.flag in engine.rules.options.attached or engine.code.mentions(
                self.command.own_options, option.flag
            )
            if is_own or engine.plugin_has_option(option.flag, self.extensions):
                return replace(option, known=True), None
        except (Unreadable, RecursionError) as problem:
            return option, _left_out(f"option {self.quoter.flag(option.written)}", str(problem)) if flags else None
        matches = candidates(option.flag, flags)
        accepted = tuple(matches or (spelling for spelling, flag in flags.items() if not flag.refusal))
        cause: Cause = "ambiguous-flag" if matches else "unknown-flag"
        return replace(option, known=False), self.refuse(cause, option, accepted=accepted)

    def values(self, launch: Launch) -> Iterator[Verdict]:
        for option in launch.options:
            flag = self.engine.options.flags.get(option.flag)
            if flag and not flag.refusal and not option.key and flag.name != "--help":  # vLLM has `--help=topic`
                yield from self._by_parser(option, flag)
        for rule in self.engine.rules.registries:
            for spelled in rule.flags:
                setting = launch.setting([spelled])
                if setting and setting[0].known is not False:
                    yield from self._by_registry(launch, rule, spelled, *setting)

    def _by_parser(self, option: Option, flag: Flag) -> Iterator[Verdict]:
        if flag.takes in ("one", "many") and not option.values:
            yield self.refuse("needs-value", option, accepted=flag.choices or ())
        for value in option.values:
            if flag.takes == "none":
                yield self.refuse("takes-no-value", option, value=value)
            elif self.engine.registry_of(option.flag):
                continue
            elif value is None:
                if flag.choices or flag.form in ("json", "number"):
                    yield _left_out(f"value of {option.flag}", "it could not be worked out")
            elif flag.choices or flag.has_unread_choices:
                yield from self._choice(option, option.flag, value)
            elif flag.form == "number" and _is_no_number(value):
                yield self.refuse("not-a-number", option, value=value)
            elif flag.stores is int and re.fullmatch(r"-?[0-9]*\.[0-9]+", value):
                yield replace(self.refuse("out-of-range", option, value=value), what="a whole number")
            elif flag.form == "json" and (problem := _json_problem(value)):
                # Quotes may have been lost in passing the command to us, and not in the command itself.
                lost = option.file is None and '"' not in value
                doubt = "its double quotes may have been lost in quoting --launch" if lost else None
                yield self.refuse("not-json", option, value=value, remarks=(problem,), doubt=doubt)

    def _by_registry(
        self, launch: Launch, rule: RegistryRule, flag: str, option: Option, value: str | None
    ) -> Iterator[Verdict]:
        if value is None:
            yield _left_out(rule.name, f"the value of {option.flag} could not be worked out")
            return
        for verdict in (*self._choice(option, flag, value), *self._lost_module(rule, option, value)):
            if isinstance(verdict, Unchecked):
                yield verdict
            elif rule.plugin_file_flag in self.missing_plugin_files:
                reason = f"the file of {rule.plugin_file_flag} is not at hand, and may register it"
                yield _left_out(f"{flag} {self.quoter.value(flag, value)}", reason)
            else:
                needs = None if launch.has(rule.plugin_file_flag or "") else rule.checked_with
                doubt = f"it is looked up only with {needs}" if needs and not launch.has(needs) else None
                yield replace(verdict, what=verdict.what or rule.name, doubt=doubt)

    def _lost_module(self, rule: RegistryRule, option: Option, value: str) -> Iterator[Verdict]:
        try:
            if rule.tables and (module := self.engine.lost_module(rule, value, self.extensions)):
                yield replace(self.refuse("module-gone", option), subject=module, what=f"{rule.name} {value}")
        except (Unreadable, RecursionError) as problem:
            yield Unchecked(f"{rule.name} {value}", f"its module is gone, but {problem}", True, "launch")

    def _choice(self, option: Option, flag: str, value: str) -> Iterator[Verdict]:
        try:
            if not self.engine.takes_value(flag, value, self.extensions):
                accepted = tuple(filter(None, self.engine.accepted_values(flag, self.extensions) or ()))
                refusal = self.refuse("not-a-choice", option, accepted=accepted)
                yield replace(refusal, subject=flag, value=self.quoter.choice(flag, value, accepted))
        except (Unreadable, RecursionError) as problem:
            yield _left_out(f"{flag} {self.quoter.value(flag, value)}", str(problem))

    def refuse(
        self,
        cause: Cause,
        option: Option,
        value: str | None = None,
        accepted: tuple[str, ...] = (),
        remarks: tuple[str, ...] = (),
        doubt: str | None = None,
    ) -> Refusal:
        return Refusal(
            cause=cause,
            engine=self.package,
            subject=self.quoter.flag(option.flag),
            value=value and self.quoter.value(option.flag, value),
            accepted=accepted,
            remarks=remarks,
            doubt=doubt,
            file=option.file,
            line=option.line,
        )


def _left_out(subject: str, reason: str) -> Unchecked:
    """One option or value. The rest of the command was checked, so it is not essential."""
    return Unchecked(subject, reason, area="launch")


def _is_no_number(value: str) -> bool:
    text = value.strip()
    return (not re.search(r"\d", text) and text.lower() not in _WORDS_FOR_NUMBERS) or bool(re.search(r"\s-", text))


def _json_problem(value: str) -> str | None:
    """Why a value that is meant as a JSON object is not one."""
    if not value.lstrip().startswith(("{", "\u2018{", "\u201c{", "'{")):
        return None
    try:
        json.loads(_SUFFIXED_NUMBER.sub("", value))
    except RecursionError:
        return None
    except ValueError as problem:
        return None if _is_python_dictionary(value) else str(problem)
    return None


def _is_python_dictionary(value: str) -> bool:
    """Older releases take one."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return len(value) < 10_000 and isinstance(ast.literal_eval(value), dict)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False
