"""`unknown-option`: a word of the launch command that the engine's parser has no place for."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.checks.refusals import finding, suggestion
from depcheck.engines.launch import Refusal
from depcheck.model import Finding


def check(context: Context) -> Iterator[Finding]:
    for refusal in context.launch.refusals if context.launch else ():
        if message := _message(refusal):
            yield finding("unknown-option", refusal, message, refusal.subject)


def _message(refusal: Refusal) -> str | None:
    engine, word = refusal.engine, refusal.subject
    match refusal.cause:
        case "unknown-flag":
            return f"{engine} has no option {word}{suggestion(word, refusal.accepted)}"
        case "unknown-key":
            flag, _, key = word.rpartition(".")
            return f"{engine} has no key {key} in {flag}{suggestion(key, refusal.accepted)}"
        case "removed-flag":
            return f"{engine} no longer takes the option {word}"
        case "ambiguous-flag":
            more = ", …" if len(refusal.accepted) > 5 else ""
            return f"{engine} has several options that begin with {word}: {', '.join(refusal.accepted[:5])}{more}"
        case "not-in-file":
            return f"{engine} does not take {word} from a file of options"
        case "stray-word":
            return f"{engine} has no place for the word {word!r}{suggestion(word, refusal.accepted, cutoff=0.9)}"
    return None
