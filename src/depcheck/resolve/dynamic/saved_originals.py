"""Patches that keep the original, as in `_old = lib.run` and then `lib.run = wrapper`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from depcheck.facts.model import finish, start
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import string_of
from depcheck.facts.tampering import namespace_writes
from depcheck.modules.module import Module

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker


def reads_before_it_writes(linker: Linker, writer: Module, owner: str, name: str) -> bool:
    """Whether each place where a file sets an attribute is reached only by way of reading it."""
    file = linker.sources.file(writer)
    stores: list[ast.expr] = [store.value for store in file.stores(name) if dotted_name(store.value) != "self"]
    stores += [call.args[0] for call in file.calls("setattr") if call.args[1:] and string_of(call.args[1]) == name]
    puts = (held for held, key in namespace_writes(file) if key in (name, "*"))
    stores += [held for held in puts if not (isinstance(held, ast.Name) and file.defines(held.id))]

    def follows_a_read(target: ast.expr) -> bool:
        statement, wanted = file.statement(target), (*(dotted_name(target) or "").split("."), name)
        assert isinstance(statement, ast.stmt)
        for frame in linker.sources.frames_at(writer, target.lineno):
            scope = linker.sources.with_uses(frame)
            block = scope.statement_at(start(target))[1]
            uses = (use for use in scope.uses if use.parts[: len(wanted)] == wanted and not (use.tests or use.deferred))
            steps = (step for step in scope.steps if step.module == owner and name in step.names)
            reads = [*((use.at, use.block) for use in uses), *((step.at, step.block) for step in steps)]
            if any(at < finish(statement) and frame.is_within(block, held) for at, held in reads):
                return True
        return False

    return bool(stores) and all(map(follows_a_read, stores))
