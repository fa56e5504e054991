"""The checks that an engine makes on its arguments before argparse sees them."""

from __future__ import annotations

from collections.abc import Sequence

from depcheck.engines.reading.constants import Constants
from depcheck.resolve.interpreter.dry_run import dry_run
from depcheck.resolve.values import FunctionValue, Instance


def refusal_of(constants: Constants, places: Sequence[str], words: Sequence[str]) -> str | None:
    """The message with which the method at one of these places refuses the words. None when it is not seen to."""
    method = constants.first(places)
    if not (isinstance(method, FunctionValue) and method.owner):
        return None
    stop = dry_run(constants.linker.evaluator, method, [Instance(method.owner), [*words]]).stop
    return stop.message if stop else None
