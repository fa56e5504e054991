"""Dotted names as the sieve spelt them, resolved once for all the files that mention them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from depcheck import limits
from depcheck.checks.context import Context
from depcheck.facts.model import Use
from depcheck.linking.answers import PRESENT, Answer
from depcheck.linking.finder import Module
from depcheck.linking.frame import Frame
from depcheck.linking.linker import Linker
from depcheck.linking.values import ModuleValue


class Dotted(dict[str, Answer]):
    """A missing answer's `reason` is the name that is missing, and its `value` what that was looked up on."""

    def __init__(self, linker: Linker) -> None:
        super().__init__()
        self._linker = linker

    def __missing__(self, dotted: str) -> Answer:
        parent, _, name = dotted.rpartition(".")
        linker = self._linker
        if not parent or dotted.count(".") >= limits.MODULE_NAME_PARTS:
            answer = Answer("present", value=ModuleValue(name)) if linker.finder.find(dotted) else PRESENT
        elif (owner := self[parent]).status == "missing":
            answer = owner
        else:
            answer = linker.names.attribute(owner.value, name)
            if answer.status == "missing" or not isinstance(answer.value, ModuleValue):
                # `from a.b import c` reaches the submodule `b` even where `a.b` is something else.
                shadowed = linker.finder.find(parent) if not isinstance(owner.value, ModuleValue) else None
                answer = linker.names.lookup(parent, name) if shadowed and answer.status != "present" else answer
            if answer.status == "missing":
                answer = Answer("missing", name, value=owner.value)
        self[dotted] = answer
        return answer


def uses_of(
    context: Context, module: Module, words: Iterable[str], lines: Iterable[int] = ()
) -> Iterator[tuple[Frame, Use]]:
    """The uses in every scope that mentions one of these words, or a local name for one."""
    program = context.program
    text, wanted = program.linker.sources.text(module), set(words)
    for word in list(wanted):
        wanted.update(re.findall(rf"{re.escape(word)} +as +(\w+)", text))
        if re.search(rf"[ .]{re.escape(word)} *\n", text):
            wanted.update(re.findall(rf"(?m)^(\w+) *= *[\w.]*\b{re.escape(word)} *$", text))
    # An import statement is checked as such.
    found = program.sites.lines_with(module, rf"(?:{'|'.join(map(re.escape, sorted(wanted)))})\b") if wanted else []
    return program.sites.uses_on(module, [*found, *lines], program.checks_functions_of(module))
