"""What the slips of a script mean for its launch."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import get_args

from depcheck.engines.shell.script import Argument, Invocation, Walk
from depcheck.engines.shell.slips import Harm, Kind, Slip, in_argument
from depcheck.model import Unchecked

_ENDS_WITH_NUMBER = re.compile(r"(?:^|[ =])\d[\d.]*\Z")
_TIDIED: dict[Kind, str] = {
    "space": "has a space that is not ASCII, which a shell does not split at; it was read as a space",
    "after-backslash": "goes on after its backslash, so a shell ends the command there; it was read as continued",
    "no-backslash": "ends with no backslash, and the next begins with an option; it was read as continued",
}
_NEVER_TIDIED = ("dash", "quote", "spaced-assignment", "near-name", "not-exported")


def graded(walk: Walk, file: str | None, serving: Sequence[Invocation], last: Invocation | None) -> Iterator[Slip]:
    """`serving` are the commands that start an engine, and `last` is the last that starts any Python program."""
    # An odd space in `log some text` harms nothing. If the function hands it to the engine, `in_arguments` sees it.
    harms: dict[Slip, Harm] = {slip: "none" for slip in walk.in_calls if slip.kind == "space"}
    for invocation in walk.invocations:
        if posixpath.basename(invocation.words[0]) in ("echo", "printf"):
            harms.update({slip: "none" for argument in invocation.arguments[1:] for slip in argument.slips})
    for invocation in serving:
        for argument in invocation.arguments:
            harms.update({slip: "fatal" if _spoils(slip, argument) else "none" for slip in argument.slips})
    for slip in walk.slips:
        is_later = last is not None and slip.file == file and (slip.line or 0) > last.reached
        harm = harms.get(slip, "none" if is_later else "unknown")
        yield replace(slip, harm=harm) if slip.harm == "unknown" else slip


def _spoils(slip: Slip, argument: Argument) -> bool:
    """Python reads "8000\\r" as 8000."""
    return not (slip.kind == "line-end" and not slip.names and _ENDS_WITH_NUMBER.search(argument.text))


def in_arguments(arguments: Iterable[Argument], file: str | None) -> Iterator[Slip]:
    """Of an engine's command, after its variables are expanded."""
    for argument in arguments:
        if found := in_argument(argument.text):
            yield Slip(found[0], argument.file or file, argument.line, (found[1],), "fatal")


def worth_reporting(slips: Iterable[Slip]) -> tuple[tuple[Slip, ...], tuple[Unchecked, ...]]:
    """The worst of each kind in each file, and what they leave unchecked. A pasted command is only tidied."""
    worst: dict[object, Slip] = {}
    for slip in sorted(slips, key=lambda slip: (get_args(Harm).index(slip.harm), slip.line or 0)):
        variables = slip.names if slip.kind in ("near-name", "not-exported") else ()
        worst.setdefault((slip.file, slip.kind, variables), slip)
    reported, unchecked = [], []
    for slip in worst.values():
        if slip.file or slip.kind in _NEVER_TIDIED:
            reported.append(slip)
            if slip.harm == "unknown":
                reason = "bash does not read this line as it is meant, and the server may depend on it"
                reason = "its variable is not set" if slip.kind == "unset-reference" else reason
                unchecked.append(Unchecked(f"{slip.file}, line {slip.line}", reason, True, "launch"))
        elif slip.kind in _TIDIED:
            unchecked.append(Unchecked("the launch command", f"line {slip.line} {_TIDIED[slip.kind]}", area="launch"))
    return tuple(reported), tuple(unchecked)
