"""The precise uses behind what the sieve made suspect."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from depcheck.checks.context import ModuleContext
from depcheck.facts.model import Use
from depcheck.modules.module import Module
from depcheck.resolve.frame import Frame

_RENAMED = re.compile(r" +as +(\w+)")
_LINE_END = re.compile(r" *(?:\n|\Z)")
_ASSIGNED_CHAIN = re.compile(r"(\w+) *= *(?:[\w.]*\.)?")


def uses_of(
    context: ModuleContext, module: Module, words: Iterable[str], lines: Iterable[int] = ()
) -> Iterator[tuple[Frame, Use]]:
    """The uses in every scope that mentions one of these words, or a local name for one."""
    program = context.program
    text, wanted = program.linker.sources.text(module), set(words)
    for word in list(wanted):
        wanted.update(_local_names(text, word))
    found = program.sites.lines_using(module, rf"(?:{'|'.join(map(re.escape, sorted(wanted)))})\b") if wanted else []
    return program.sites.uses_on(module, [*found, *lines], program.checks_functions_of(module))


def _local_names(text: str, word: str) -> Iterator[str]:
    """From `import … word as name`, and from `name = module.word` at the top level."""
    start = -1
    while (start := text.find(word, start + 1)) >= 0:
        end = start + len(word)
        found = _RENAMED.match(text, end)
        if not found and _LINE_END.match(text, end):
            found = _ASSIGNED_CHAIN.fullmatch(text, text.rfind("\n", 0, start) + 1, start)
        if found:
            yield found[1]
