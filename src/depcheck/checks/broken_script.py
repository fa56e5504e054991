"""`broken-script`: bash does not read the start script as its writer meant."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.checks.context import Context
from depcheck.engines.shell.slips import Harm, Kind
from depcheck.grading.launch import slip_level
from depcheck.model import Finding

# The cause, and the cure.
_WORDING: dict[Kind, tuple[str, str]] = {
    "encoding": ("the script is saved as UTF-16 or UTF-32, which bash cannot run", "save it as UTF-8"),
    "line-end": (
        "the script's lines end with a carriage return (CRLF, as on Windows), which bash takes as part of a word",
        "save it with LF line ends, as dos2unix does",
    ),
    "space": (
        "the line has a no-break or wide space ({0}), at which bash does not split words",
        "type a plain space in its place",
    ),
    "invisible": (
        "the line has a byte-order mark or another invisible character ({0}), which bash takes as part of a word",
        "delete it, and save the script as UTF-8 with no byte-order mark",
    ),
    "prompt": ("the line begins with a pasted prompt or code fence, which bash tries to run", "delete it"),
    "after-backslash": (
        "a space follows the backslash, so bash passes that space on and does not continue the command",
        "make the backslash the last character of its line",
    ),
    "no-backslash": (
        "the line ends with no backslash, so bash does not pass the arguments below it to the command",
        "end it with a backslash, and leave no comment or empty line between continued lines",
    ),
    "dash": ("an option begins with a typographic dash ({0})", "type plain hyphens in its place"),
    "quote": ("an argument has a typographic quote ({0}), which bash does not remove", "type a plain quote"),
    "spaced-assignment": ("a space stands before the `=`, so bash runs {0} and does not set it", "delete the spaces"),
    "near-name": ("${0} is not set, but the script sets {1}; did you mean ${1}?", "correct the name, or set {0}"),
    "not-exported": ("${0} is set but not exported, so the shell that reads this line lacks it", "export {0}"),
    "unquoted": ("a number or a truth value stands where the deployment needs a string", "put it in double quotes"),
    "unset-reference": ("the container's env does not set {0}, so $({0}) stays as it is", "add {0} to its env"),
}
_DOUBTS: dict[Harm, str] = {
    "unknown": "it is outside the engine's command, and what follows from it is not known",
    "none": "bash may start the server all the same",
}


def check(context: Context) -> Iterator[Finding]:
    for slip in context.launch.slips if context.launch else ():
        cause, cure = (text.format(*slip.names) for text in _WORDING[slip.kind])
        yield Finding(
            rule="broken-script",
            severity=slip_level(slip),
            when="startup",
            message=cause,
            symbol=f"${slip.names[0]}" if slip.kind in ("near-name", "not-exported") else slip.kind,
            file=slip.file,
            line=slip.line if slip.file else None,
            reason="the cluster may add the variable" if slip.kind == "unset-reference" else _DOUBTS.get(slip.harm),
            hints=(cure,),
        )
