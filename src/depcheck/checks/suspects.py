"""The precise uses behind what the sieve made suspect."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from depcheck.checks.context import ModuleContext
from depcheck.facts.model import Use
from depcheck.linking.frame import Frame
from depcheck.linking.module import Module


def uses_of(
    context: ModuleContext, module: Module, words: Iterable[str], lines: Iterable[int] = ()
) -> Iterator[tuple[Frame, Use]]:
    """The uses in every scope that mentions one of these words, or a local name for one."""
    program = context.program
    text, wanted = program.linker.sources.text(module), set(words)
    for word in list(wanted):
        wanted.update(re.findall(rf"{re.escape(word)} +as +(\w+)", text))
        if re.search(rf"[ .]{re.escape(word)} *\n", text):
            wanted.update(re.findall(rf"(?m)^(\w+) *= *[\w.]*\b{re.escape(word)} *$", text))
    found = program.sites.lines_using(module, rf"(?:{'|'.join(map(re.escape, sorted(wanted)))})\b") if wanted else []
    return program.sites.uses_on(module, [*found, *lines], program.checks_functions_of(module))
