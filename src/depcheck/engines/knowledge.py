"""Whether an environment's engine knows an architecture, a flag or a value. None means that it cannot be told."""

from __future__ import annotations

from depcheck.environment.model import Environment
from depcheck.model import Finding


def knows_architecture(environment: Environment, engine: str, architecture: str) -> bool | None:
    """Whether the engine or a plugin implements it, fallbacks to transformers aside."""
    return None


def knows_option(environment: Environment, engine: str, flag: str) -> bool | None:
    return None


def knows_value(environment: Environment, engine: str, flag: str, value: str) -> bool | None:
    return None


def knows_subject(environment: Environment, finding: Finding) -> bool | None:
    """Whether the engine knows what an `unknown-architecture`, `unknown-option` or `invalid-option-value` is about.

    The finding's provider is the engine. Its symbol is the architecture, the flag, or "--flag=value".
    """
    if finding.provider is None or finding.symbol is None:
        return None
    engine = finding.provider.name
    if finding.rule == "unknown-architecture":
        return knows_architecture(environment, engine, finding.symbol)
    if finding.rule == "unknown-option":
        return knows_option(environment, engine, finding.symbol)
    if finding.rule == "invalid-option-value":
        flag, _, value = finding.symbol.partition("=")
        return knows_value(environment, engine, flag, value)
    return None
