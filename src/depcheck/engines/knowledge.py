"""Whether an environment's engine knows an architecture, a flag or a value. None means that it cannot be told."""

from __future__ import annotations

from collections.abc import Callable

from depcheck.engines import model_support
from depcheck.engines.arguments import candidates
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.engines.reading.constants import Constants
from depcheck.engines.subcommands import has_subcommand
from depcheck.environment.model import Environment
from depcheck.model import Finding
from depcheck.settings.engines import load_engines


def knows_architecture(environment: Environment, engine: str, architecture: str) -> bool | None:
    """Whether the engine or a plugin implements it, fallbacks to transformers aside."""

    def question(installed: InstalledEngine) -> bool:
        registry = installed.registry(installed.rules.models.registry)
        if model_support.registered_name(installed, registry, architecture):
            return True
        model_support.require_unregistered(installed, registry, architecture, ())
        return False

    return _ask(environment, engine, question)


def knows_option(environment: Environment, engine: str, flag: str) -> bool | None:
    def question(installed: InstalledEngine) -> bool:
        flags = installed.options.flags
        matches = {flags[spelling] for spelling in candidates(flag, flags)}
        return not matches.pop().refusal if len(matches) == 1 else installed.plugin_has_option(flag)

    return _ask(environment, engine, question)


def knows_value(environment: Environment, engine: str, flag: str, value: str) -> bool | None:
    """For a flag with choices or a registry, "--flag.key" of a JSON argument, or a script with subcommands."""

    def question(installed: InstalledEngine) -> bool | None:
        if command := next((rule for rule in installed.rules.commands if rule.script == flag), None):
            return has_subcommand(installed, command, value)
        if not flag.startswith("-"):  # an environment variable
            return None
        if flag.partition(".")[0] not in installed.options.flags:
            return None if installed.plugin_has_option(flag.partition(".")[0]) else False
        return None if installed.accepted_values(flag) is None else installed.takes_value(flag, value)

    return _ask(environment, engine, question)


def knows_model_type(environment: Environment, library: str, model_type: str) -> bool | None:
    rules = [engine.models.library for engine in load_engines() if engine.models.library.package == library]
    try:
        return (
            model_support.library_has_type(Constants(InstalledCode(environment)), rules[0], model_type)
            if rules
            else None
        )
    except (Unreadable, RecursionError):
        return None


def knows_subject(environment: Environment, finding: Finding) -> bool | None:
    """Whether the provider knows what an `unknown-architecture`, `unknown-option` or `invalid-option-value` is about.

    The provider is the engine, and the symbol the architecture, the flag or "--flag=value".
    Or the provider is the library that reads config.json, and the symbol a model type.
    """
    if finding.provider is None or finding.symbol is None:
        return None
    provider = finding.provider.name
    if finding.rule == "unknown-architecture":
        as_type = knows_model_type(environment, provider, finding.symbol)
        return knows_architecture(environment, provider, finding.symbol) if as_type is None else as_type
    if finding.rule == "unknown-option":
        is_flag = finding.symbol.startswith("-") and "." not in finding.symbol  # not a word, nor a JSON argument's key
        return knows_option(environment, provider, finding.symbol) if is_flag else None
    if finding.rule == "invalid-option-value":
        flag, _, value = finding.symbol.partition("=")
        return knows_value(environment, provider, flag, value)
    return None


def _ask(environment: Environment, name: str, question: Callable[[InstalledEngine], bool | None]) -> bool | None:
    code = InstalledCode(environment)
    for rules in load_engines():
        installed = InstalledEngine(code, rules)
        if installed.package and installed.package.name == name:
            try:
                return question(installed)
            except (Unreadable, RecursionError):
                return None
    return None
